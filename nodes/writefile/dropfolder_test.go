package writefile_test

import (
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

// toPartner returns a rig that writes the files "a" and "b" to a server, and that server's folder.
func toPartner(t *testing.T, config sftptest.Config, write Settings) (*Rig, string) {
	config.Dir = t.TempDir()
	server, err := sftptest.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	rig := New(t, nodes.Builtin())
	rig.Put("a", "1")
	rig.Put("b", "2")
	rig.Connections["partner"], write["Connection"] = Connection(server.Location()), "partner"
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("WriteFile", write))
	return rig, config.Dir
}

func TestNestedFoldersAreMadeInADropFolder(t *testing.T) {
	rig, remote := toPartner(t, sftptest.Config{WriteOnly: true}, Settings{"Path": "2027/01/%FILENAME%"})
	rig.MustRun()
	rig.Expect(remote, map[string]string{"2027/01/a": "1", "2027/01/b": "2"})
}

func TestAFailedRunIntoADropFolderIsWarnedOfOnce(t *testing.T) {
	rig, _ := toPartner(t, sftptest.Config{WriteOnly: true}, Settings{"Path": "%FILENAME%"})
	rig.Nodes[1].Settings["DeduplicateFiles"] = true
	rig.Chain("list.Continue", Node("ListFiles", Settings{"TransferProtocol": "Local", "RemotePath": rig.In, "MinFiles": 3}))
	rig.MustFail("MinFiles")
	rig.Nodes[len(rig.Nodes)-1].Disabled = true
	rig.MustRun()
	rig.MustRun()
	if strings.Count(rig.Log(), "temporary files") != 1 {
		t.Error(rig.Log())
	}
}

func TestTryingADestinationAcceptsWhatARunWould(t *testing.T) {
	for note, config := range map[string]sftptest.Config{"does not exist yet": {}, "drop folder": {WriteOnly: true}} {
		rig, _ := toPartner(t, config, Settings{"Path": "%FILENAME%"})
		if !config.WriteOnly {
			rig.Connections["partner"]["RemotePath"] = "/new"
		}
		flow, problems := rig.Load()
		if flow == nil {
			t.Fatal(problems)
		}
		if err := flow.Open(); err != nil {
			t.Fatal(err)
		}
		var got string
		for _, check := range flow.TryConnections(t.Context()) {
			got += check.Error + check.Note
			if check.Error != "" {
				t.Error(check.Error)
			}
		}
		if err := flow.Close(); err != nil || !strings.Contains(got, note) {
			t.Errorf("got %q, %v; want %q", got, err, note)
		}
	}
}
