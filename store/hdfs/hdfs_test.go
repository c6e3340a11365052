package hdfs

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/storetest"
)

func TestSilentServer(t *testing.T) { storetest.Silence(t, store.HDFS, New) }

func TestOnlyTheRenameLosesItsFlag(t *testing.T) {
	for request, want := range map[string]string{
		"rename2\x0a\x02/a\x12\x02/b\x18\x01": "rename2\x0a\x02/a\x12\x02/b\x18\x00",
		"getFileInfo\x0a\x02/b":               "getFileInfo\x0a\x02/b",
	} {
		if got := withoutOverwrite([]byte(request), "/b"); string(got) != want {
			t.Errorf("%q became %q", request, got)
		}
	}
}

func TestTheLibraryStillRecordsOpenFiles(t *testing.T) {
	if underConstruction(new(hdfs.FileReader)) { // panics if the field is gone
		t.Error("a new reader is under construction")
	}
}

func TestExceptions(t *testing.T) {
	if err := fromException("java.io.FileNotFoundException", ""); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	if err := fromException("org.apache.hadoop.hdfs.server.namenode.SafeModeException", ""); !store.IsTransient(err) {
		t.Errorf("safe mode gave %v", err)
	}
	err := fromException("org.apache.hadoop.hdfs.protocol.DSQuotaExceededException", "The quota of /in is exceeded\n\tat org.apache")
	if store.IsTransient(err) || !strings.Contains(err.Error(), "quota of /in") || strings.Contains(err.Error(), "\n") {
		t.Errorf("a full quota gave %q", err)
	}
}
