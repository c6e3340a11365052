//go:build unix

package ownstore

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/local"
	"github.com/flowrun/flowrun/store/storetest"
)

var vault = store.RegisterProtocol(store.ProtocolInfo{
	Name: "Vault", Schemes: []string{"vault"}, Port: 7000, Settings: []string{"RemoteHost", "Port"},
})

// vaultDriver keeps its files on this machine. It shows only the methods of store.Driver.
type vaultDriver struct{ store.Driver }

func newVaultDriver(l store.Location, env store.Env) (store.Driver, error) {
	disk, err := local.New(l, env)
	return vaultDriver{disk}, err
}

func TestAFlowTakesFromAndWritesToAnAddedStore(t *testing.T) {
	registry := nodes.Builtin()
	registry.Drivers[vault] = newVaultDriver

	rig := enginetest.New(t, registry)
	rig.Put("in/a.txt", "hello")
	rig.Connections["out"] = enginetest.Settings{"TransferProtocol": "vault", "RemoteHost": "safe", "RemotePath": rig.In}
	rig.Chain("timer",
		enginetest.Node("CollectFiles", enginetest.Settings{"RemotePath": "vault://safe" + rig.In + "/in", "LocalFileGroup": "/inbound", "RemotePostProc": "Delete"}),
		enginetest.Node("ReadFile", nil),
		enginetest.Node("WriteFile", enginetest.Settings{"Connection": "out", "Path": "out/%FILENAME%"}))
	rig.MustRun()

	if got, err := os.ReadFile(filepath.Join(rig.In, "out/a.txt")); string(got) != "hello" {
		t.Errorf("the output holds %q, %v", got, err)
	}
	if left, err := os.ReadDir(filepath.Join(rig.In, "in")); len(left) > 0 || err != nil {
		t.Errorf("%v is left, %v", left, err)
	}
}

func TestAnAddedStorePassesTheSuite(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Server {
		l, dir := store.Defaults(), t.TempDir()
		l.RemotePath = "vault://safe" + dir
		s, err := store.Open(l, store.Drivers{vault: newVaultDriver}, store.Env{})
		if err != nil || s.Location().Address() != "safe:7000" {
			t.Fatalf("opened %v, %v", s, err)
		}
		return storetest.Server{Store: s, Dir: dir}
	})
}

func TestTheEditorLearnsWhichSettingsApply(t *testing.T) {
	for _, s := range engine.LocationSettings() {
		if offered := slices.Contains(s.For, "Vault"); offered != (s.Name == "RemoteHost" || s.Name == "Port") {
			t.Errorf("%s applies to %v", s.Name, s.For)
		}
	}
}
