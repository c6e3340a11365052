package engine_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// listing returns a flow's Nodes and Wires for sources such as "id:folder" or "id:folder:pattern", with "-" before a disabled one.
func listing(r *Rig, sources string) string {
	nodes, wires := `{"Id": "timer", "Type": "Timer"}`, ""
	for source := range strings.FieldsSeq(sources) {
		id, folder, _ := strings.Cut(source, ":")
		folder, pattern, _ := strings.Cut(folder, ":")
		id, disabled := strings.CutPrefix(id, "-")
		nodes += fmt.Sprintf(`, {"Id": %q, "Type": "ListFiles", "Disabled": %t, "Settings": {"TransferProtocol": "Local", "RemotePath": %q, "FileNamePattern": %q, "DeduplicateFiles": true}}`,
			id, disabled, r.In+"/"+folder, pattern+"*")
		wires += fmt.Sprintf(`{"From": "timer", "To": %q},`, id)
	}
	return fmt.Sprintf(`"Nodes": [%s], "Wires": [%s]`, nodes, wires)
}

// runFile saves a flow and runs it. The outcome is the number of files taken, or the error.
func runFile(t *testing.T, r *Rig, path, members, want string) {
	t.Helper()
	if err := os.WriteFile(path, []byte("{"+members+"}"), 0o666); err != nil {
		t.Fatal(err)
	}
	flow, problems := runner.LoadFile(path, r.Options)
	if flow == nil {
		t.Fatal(problems)
	}
	if err := flow.Open(); err != nil {
		t.Fatal(err)
	}
	defer flow.Close()
	run := flow.RunOnce(t.Context())[0]
	if got := fmt.Sprintf("%d files. %s", run.Files, run.Error); !strings.Contains(got, want) || (run.Status == state.Succeeded) != strings.HasSuffix(want, "files.") {
		t.Fatalf("got %q, want %q from %s", got, want, members)
	}
}

func twoFolders(t *testing.T) *Rig {
	t.Chdir(t.TempDir())
	r := New(t, nodes.Builtin())
	r.Put("x/1", "")
	r.Put("y/1", "")
	r.Put("z/1", "")
	r.Put("z/2", "")
	return r
}

func TestMarksFollowARenamedNode(t *testing.T) {
	const none, one, two = "0 files.", "1 files.", "2 files."
	for name, steps := range map[string][]string{
		"renamed again and again": {"a:x", one, "b:x", none, "c:x", none, "A:x", none},
		"both renamed":            {"a:x b:y", two, "c:x d:y", none},
		"swapped":                 {"a:x b:y", two, "b:x a:y", none},
		"swapped in one folder":   {"a:z:1 b:z:2", two, "b:z:1 a:z:2", none, "c:z:1 d:z:2", none},
		"another pattern":         {"a:z:1", one, "a:z", one, "b:z:2", none},
		"the Id used again":       {"a:x", one, "b:x a:y", one, "b:x a:y", none},
		"copied":                  {"a:x", one, "a:x b:x", one},
		"put back later":          {"a:x", one, "", none, "b:y", one, "b:y c:x", none},
		"disabled for a while":    {"a:x", one, "-a:x b:x", one, "a:x b:x", none},
		"renamed and moved":       {"a:x", one, "b:y", one, "b:y", none, "a:y", none, "c:x", none},
		"replaced":                {"a:x", one, "b:y", one, "-b:y", none, "b:y", none},
		"twins renamed together":  {"a:x b:x", two, "c:x d:x", none, "a:x d:x", none, "c:x d:x", none},
	} {
		t.Run(name, func(t *testing.T) {
			r := twoFolders(t)
			for i := 0; i < len(steps); i += 2 {
				runFile(t, r, "flow.json", listing(r, steps[i]), steps[i+1])
			}
		})
	}
}

func TestABookmarkFollowsItsRenamedNode(t *testing.T) {
	r := New(t, nodes.Builtin())
	r.Put("a.csv", "id\n1\n")
	r.Chain("timer", r.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("Bookmark", Settings{"Field": "id"}),
		Node("WriteRecords", Settings{"Path": "/out/new.jsonl"}))
	r.MustRun()
	r.Put("a.csv", "id\n1\n2\n")
	renamed := strings.NewReplacer(`"bookmark"`, `"mark"`, "/out/", "/second/").Replace(string(r.JSON()))
	runFile(t, r, t.TempDir()+"/flow.json", strings.Trim(renamed, "{}"), "1 files.")
	r.Expect("second", map[string]string{"new.jsonl": `{"id":"2"}` + "\n"})
}

func TestARenamedFlowIsRefused(t *testing.T) {
	const refused = `set the flow's Name to "first"`
	r := twoFolders(t)
	flow := listing(r, "a:x")
	runFile(t, r, "first.json", flow, "1 files.")
	runFile(t, r, "copy.json", flow, "1 files.")
	runFile(t, r, "first.json", `"Name": "other", `+flow, refused)
	if err := os.Remove("first.json"); err != nil {
		t.Fatal(err)
	}
	runFile(t, r, "second.json", flow, refused)
	runFile(t, r, "second.json", flow, refused)
	runFile(t, r, "third.json", listing(r, "a:y"), "1 files.")
	runFile(t, r, "salted.json", strings.Replace(flow, `"Ded`, `"DeduplicateHashSalt": "new", "Ded`, 1), "1 files.")
	runFile(t, r, "second.json", `"Name": "first", `+flow, "0 files.")
	runFile(t, r, "later.json", flow, "1 files.")
}

func TestARenamedFlowIsRefusedInAnotherWorkersFolder(t *testing.T) {
	const refused = `set the flow's Name to "first"`
	r := twoFolders(t)
	r.Options.DataDir, r.Options.Shared = r.In, byName{flows: map[string]*turns{}}
	flow, one, other := listing(r, "a:x"), t.TempDir(), t.TempDir()
	runFile(t, r, one+"/first.json", flow, "1 files.")
	runFile(t, r, other+"/second.json", flow, refused)
	runFile(t, r, other+"/first.json", `"Name": "renamed", `+flow, refused)
	runFile(t, r, other+"/copy.json", flow, "1 files.")
}

func TestASourceThatKeptNoMarksIsReplacedFreely(t *testing.T) {
	r := twoFolders(t)
	runFile(t, r, "flow.json", strings.Replace(listing(r, "a:x b:y"), `Files": true`, `Files": false`, 1), "2 files.")
	runFile(t, r, "flow.json", listing(r, "c:z b:y"), "2 files.")
}

func TestACopyForAnotherPartnerNeedsItsOwnName(t *testing.T) {
	r := twoFolders(t)
	r.Options.Registry.Drivers[store.SFTP] = r.Options.Registry.Drivers[store.Local]
	partner := func(name, host string) string {
		return fmt.Sprintf(`"Name": %q, `, name) + strings.Replace(listing(r, "a:x"), `"Local"`, `"SFTP", "UserName": "u", "RemoteHost": "`+host+`"`, 1)
	}
	runFile(t, r, "one.json", partner("orders", "one.invalid"), "1 files.")
	runFile(t, r, "two.json", partner("orders", "two.invalid"), "Give this flow a Name of its own")
	runFile(t, r, "two.json", partner("two", "two.invalid"), "1 files.")
	runFile(t, r, "edited.json", partner("orders", "one.invalid"), "0 files.")
	runFile(t, r, "edited.json", partner("orders", "moved.invalid"), "0 files.")
	// An Id that has been out of use does not bring another partner's marks.
	runFile(t, r, "edited.json", `"Name": "orders", `+listing(r, ""), "0 files.")
	runFile(t, r, "edited.json", partner("orders", "three.invalid"), "1 files.")
}
