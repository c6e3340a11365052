package collectfiles_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func TestALimitOnOpenFilesFailsNoFile(t *testing.T) {
	rig := enginetest.New(t, nodes.Builtin())
	server, err := sftptest.Start(sftptest.Config{Dir: rig.In, MaxHandles: 20, DenyExtraHandles: true})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	want := map[string]string{}
	for i := range 300 {
		want[fmt.Sprint(i)] = strings.Repeat("x", i)
		rig.Put(fmt.Sprint(i), strings.Repeat("x", i))
	}
	rig.Connections["partner"] = enginetest.Connection(server.Location())
	rig.Chain("timer", rig.Collect(enginetest.Settings{"Connection": "partner", "RemotePostProc": "Delete", "OnFileError": "Continue", "ErrorFolder": "failed"}))
	rig.MustRun()
	rig.Expect("inbound", want)
	if left, err := os.ReadDir(rig.In); len(left) > 0 || err != nil {
		t.Errorf("%v is left, %v", left, err)
	}
}

func TestDatasetsAreTakenAndArchived(t *testing.T) {
	rig := enginetest.New(t, nodes.Builtin())
	server, err := ftptest.Start(ftptest.Config{Dir: rig.In, Mainframe: true})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	rig.Put("PROD.IN.MONDAY", "1,2")
	rig.Put("PROD.OTHER", "3")
	rig.Connections["host"] = enginetest.Connection(server.Location())
	rig.Chain("timer", rig.Collect(enginetest.Settings{
		"Connection": "host", "RemotePath": "'PROD.IN.'", "RemotePostProc": "Move", "ArchiveFolder": "'PROD.DONE.'", "ArchiveFileName": "%FILENAME%",
	}))
	rig.MustRun()
	rig.Expect("inbound", map[string]string{"MONDAY": "1,2"})
	if left, _ := filepath.Glob(filepath.Join(rig.In, "*")); len(left) != 2 || filepath.Base(left[0]) != "PROD.DONE.MONDAY" {
		t.Errorf("the server has %v", left)
	}
}
