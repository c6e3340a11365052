package main

import (
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func TestSmallFilesStayOnTheServer(t *testing.T) {
	rig := New(t, nodes.Builtin().With(sizeGateType))
	rig.Put("empty.csv", "")
	rig.Put("full.csv", "id\n1\n")
	rig.Chain("timer", rig.Collect(Settings{"RemotePostProc": "Delete", "OnFileError": "Continue"}), Node("SizeGate", nil))
	rig.MustFail("empty.csv", "only 0 bytes")
	rig.Expect(rig.In, map[string]string{"empty.csv": ""})
}
