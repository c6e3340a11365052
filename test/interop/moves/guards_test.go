//go:build interop && linux

package moves

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/store"
)

// testGuards has each kind as a source and as a target of runs that must touch nothing, and then of one that does.
func testGuards(t *testing.T, all servers) {
	kinds := slices.Sorted(maps.Keys(all))
	for i, kind := range kinds {
		t.Run(kind.String(), func(t *testing.T) {
			t.Parallel()
			from, to := all.folder(t, kind), all.folder(t, kinds[(i+1)%len(kinds)])
			from.Put(t, "a", []byte("1"))
			from.Put(t, "b", []byte("2"))
			run := func(action Settings, flags []string, status, left, there int, words ...string) {
				t.Helper()
				shell, arguments := moveFlow(t, from.settings(), to.settings(), action)
				said := shell.Run(t, status, append(arguments, flags...)...).Output()
				if len(from.names()) != left || len(to.names()) != there || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(said, w) }) {
					t.Errorf("the source has %q and the target %q; want %q in:\n%s", from.names(), to.names(), words, said)
				}
				if flags == nil {
					said += shell.Run(t, 0, "runs", "--json").Output() + shell.Run(t, 0, "runs", "test", "last", "--json").Output()
				}
				wantNoCredential(t, said, from.Store.Location(), to.Store.Location())
			}
			run(nil, []string{"--dry-run"}, 0, 2, 0, "move a to", "move b to")
			run(Settings{"MaxFilesToDelete": 1}, nil, 1, 2, 0, "MaxFilesToDelete allows 1")
			to.Put(t, "b", []byte("theirs"))
			run(nil, nil, 1, 2, 1, "exists already")
			run(Settings{"IfExists": "KeepBoth"}, nil, 0, 0, 3)
		})
	}
}

func wantNoCredential(t *testing.T, said string, locations ...store.Location) {
	t.Helper()
	for _, l := range locations {
		for _, secret := range []string{l.Password, url.QueryEscape(l.Password), l.SecretAccessKey, "sig=", "Signature="} {
			if secret != "" && strings.Contains(said, secret) {
				t.Errorf("%q shows in:\n%s", secret, said)
			}
		}
	}
}
