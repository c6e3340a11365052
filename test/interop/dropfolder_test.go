//go:build interop

package interop

import (
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/test/realserver"
)

func TestOpenSSHAccountsWithFewRights(t *testing.T) {
	const look, rename = "stat,lstat,fstat,opendir,read", "rename,posix-rename"
	for denied, needsDirect := range map[string]bool{
		look: false, look + ",remove": false, rename: true, rename + ",remove": true, look + "," + rename + ",remove,mkdir": true,
	} {
		server := start(t, realserver.OpenSSH, "ForceCommand internal-sftp -P "+denied)
		for _, way := range []string{"WriteFile", "FileAction"} {
			t.Run(way+" without "+denied, func(t *testing.T) {
				drop, rig := folder(t, server), New(t, nodes.Builtin())
				rig.Connections["to"] = Connection(drop.Store.Location())
				rig.Chain("timer", rig.Collect(Settings{"RemotePostProc": "Delete"}))
				settings := Settings{"Action": "Copy", "Destination": Settings{"Connection": "to"}}
				if way == "WriteFile" {
					settings = Settings{"Connection": "to", "Path": "/%FILENAME%"}
					rig.Chain("collect", Node("ReadFile", nil), Node(way, settings))
				} else {
					rig.Chain("collect.Files", Node(way, settings))
				}
				rig.Put("a.csv", "1")
				rig.Put("b.csv", "2")
				if needsDirect {
					rig.MustFail("set Direct")
					rig.Expect(drop.Dir, nil)
					settings["Direct"] = true
				}
				rig.MustRun()
				rig.Expect(drop.Dir, map[string]string{"a.csv": "1", "b.csv": "2"})
				rig.Expect(rig.In, nil)
			})
		}
	}
}
