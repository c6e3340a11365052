package fileaction_test

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/s3/s3test"
)

// removals are the ways to take a file away once it is in the connection "to". The source is called source.
func removals(ifExists string) map[string]func(*Rig) {
	to := Settings{"Connection": "to"}
	remove := Node("FileAction", Settings{"Action": "Delete", "MaxFilesToDelete": 9}).As("delete")
	return map[string]func(*Rig){
		"Move": func(r *Rig) {
			r.Chain("source.Files", Node("FileAction", Settings{"Action": "Move", "IfExists": ifExists, "Destination": to}))
		},
		"Copy and Delete": func(r *Rig) {
			r.Chain("source.Files", Node("FileAction", Settings{"Action": "Copy", "IfExists": ifExists, "Destination": to}))
			r.Chain("source.Files", remove)
		},
		"WriteFile and Delete": func(r *Rig) {
			r.Chain("source", Node("ReadFile", nil), Node("WriteFile", Settings{"Connection": "to", "Path": "/%FILENAME%", "IfExists": ifExists}))
			r.Chain("source.Files", remove)
		},
	}
}

func TestAFileIsNeverTakenForItsOwnCopy(t *testing.T) {
	// Each gives two addresses of a folder that holds the new file a, and a way to read that folder.
	aliases := map[string]func(*feed) (from, to Settings, read func() files){
		"two endpoints": func(f *feed) (from, to Settings, read func() files) {
			bucket := s3test.Start(f.t)
			bucket.Put("a", "only")
			from, to = Connection(bucket.Location), Connection(bucket.Location)
			to["Endpoint"] = strings.Replace(bucket.Location.Endpoint, "127.0.0.1", "localhost", 1)
			return from, to, bucket.Objects
		},
		"two protocols": func(f *feed) (from, to Settings, read func() files) {
			f.must(os.WriteFile(filepath.Join(f.out, "a"), []byte("only"), 0o666))
			server, err := ftptest.Start(ftptest.Config{Dir: f.out})
			f.must(err)
			f.t.Cleanup(server.Close)
			return Connection(server.Location()), f.server(f.out), func() files { return f.Files(f.out) }
		},
	}
	for alias, serve := range aliases {
		for _, ifExists := range []string{"Replace", "ReplaceIfNewer", "Skip", "KeepBoth"} {
			for removal, wire := range removals(ifExists) {
				t.Run(alias+", "+removal+", "+ifExists, func(t *testing.T) {
					t.Parallel()
					f := newFeed(t)
					from, to, read := serve(f)
					f.Connections["from"], f.Connections["to"] = from, to
					f.Chain("timer", Node("ListFiles", Settings{"Connection": "from", "ConfirmComplete": "None"}).As("source"))
					wire(f.Rig)
					for range 2 {
						if ifExists == "KeepBoth" || removal == "WriteFile and Delete" {
							f.MustRun()
						} else {
							f.MustFail("is the file itself")
						}
						left := read()
						if ifExists == "KeepBoth" && len(left) == 1 {
							continue // under a new name
						}
						if said := f.Log(); !maps.Equal(left, files{"a": "only"}) || !strings.Contains(said, "is the file itself") {
							t.Fatalf("the folder holds %q:\n%s", left, said)
						}
					}
				})
			}
		}
	}
}

func TestARepeatedMoveDoesNotFindTheFileItself(t *testing.T) {
	f, bucket := newFeed(t), s3test.Start(t)
	bucket.Put("bad", "only")
	to := Connection(bucket.Location)
	to["Endpoint"] = strings.Replace(bucket.Location.Endpoint, "127.0.0.1", "localhost", 1)
	f.wire(Node("ListFiles", Connection(bucket.Location)), Settings{"Action": "Move", "When": "OnFailure", "Destination": to})
	f.probe()
	f.MustFail("unfit")
	f.MustFail("exists already")
	if got := bucket.Objects(); !maps.Equal(got, files{"bad": "only"}) {
		t.Errorf("the bucket holds %q", got)
	}
}

func TestATwinInAnotherFolderIsReplaced(t *testing.T) {
	for removal, wire := range removals("Replace") {
		f, bucket := newFeed(t), s3test.Start(t)
		bucket.Put("in/a", "same")
		bucket.Put("out/a", "same")
		f.Connections["to"] = Connection(bucket.Location)
		f.Connections["to"]["RemotePath"] = "/out"
		f.Chain("timer", Node("ListFiles", Settings{"Connection": "to", "RemotePath": "/in"}).As("source"))
		wire(f.Rig)
		// A probe whose removal fails is removed by the next run.
		bucket.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodDelete {
				s3test.Refuse(w, http.StatusServiceUnavailable, "SlowDown")
			} else {
				next.ServeHTTP(w, r)
			}
		})
		if removal == "WriteFile and Delete" {
			f.MustRun()
		} else {
			f.MustFail("503")
		}
		bucket.Intercept(nil)
		f.MustRun()
		if got := bucket.Objects(); !maps.Equal(got, files{"out/a": "same"}) {
			t.Errorf("%s: the bucket holds %q", removal, got)
		}
	}
}

func TestALinkIsNotMovedOntoItsFile(t *testing.T) {
	f := newFeed(t)
	links := t.TempDir()
	f.must(os.Symlink(filepath.Join(f.In, "a"), filepath.Join(links, "a")))
	f.wire(Node("ListFiles", local(links)), Settings{"Action": "Move", "IfExists": "Replace", "Destination": local(f.In)})
	f.MustRun()
	f.Expect(f.In, all)
}
