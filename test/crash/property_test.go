package crash

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/state"
)

// generator makes a random flow, both as vertices and in a rig. Each source has three files to choose from.
type generator struct {
	*rand.Rand
	rig     *rig
	count   int
	sources int
}

const maxSources = 4

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func fileName(source, number int) string { return fmt.Sprintf("s%df%d", source, number) }

// add wires a new vertex to a pin. Scopes are the nodes whose batches are open there, and files
// those that can arrive.
func (g *generator) add(from, kind string, scopes []*vertex, files []string, depth int) *vertex {
	g.count++
	v := &vertex{id: fmt.Sprintf("n%03d", g.count), kind: kind, failsOn: "nothing"}
	set, outerScopes, outerFiles := settings{}, scopes, files
	switch kind {
	case "ListFiles":
		files = nil
		for i := range pick(g, 0, 1, 2, 3, 3, 3) {
			files = append(files, fileName(g.sources, i))
		}
		g.sources++
		v.files, v.tolerant = files, g.IntN(2) == 0
		set = g.rig.List(settings{"DeduplicateFiles": true, "FileNamePattern": append([]string{"none"}, files...),
			"OnFileError": map[bool]string{true: "Continue", false: "Stop"}[v.tolerant]}).Settings
		fallthrough
	case "Open":
		v.mode = pick(g, "Auto", "Always", "Never")
		if set["BatchMode"] = v.mode; v.mode != "Never" {
			scopes = append(slices.Clip(scopes), v)
		}
	case "Gather":
		if i := g.IntN(len(scopes) + 1); i < len(scopes) {
			v.scope, scopes, set["BatchScope"] = scopes[i], scopes[:i+1], scopes[i].id
		}
		if len(files) > 0 && g.IntN(8) == 0 {
			v.failsOn = pick(g, files...)
		}
		set["FailsOn"] = v.failsOn
	case "Trip":
		if len(files) > 0 {
			v.failsOn, v.blame = pick(g, files...), g.IntN(4) > 0
		}
		set["FailsOn"], set["Blame"] = v.failsOn, v.blame
	}
	g.rig.Chain(from, enginetest.Node(kind, set).As(v.id))
	for _, pin := range map[string][]string{"ListFiles": {"Continue", "Failed"}, "Gather": {"Continue"}}[kind] {
		g.rig.Chain(v.id+"."+pin, enginetest.Node("Signal", settings{"Pin": v.id + "." + pin}).As(v.id+pin))
	}
	g.addOutputs(v, scopes, files, depth)
	if kind == "ListFiles" && g.sources < maxSources && g.IntN(5) == 0 {
		v.then = g.add(v.id+".Continue", kind, outerScopes, outerFiles, depth+1)
	}
	return v
}

func (g *generator) addOutputs(v *vertex, scopes []*vertex, files []string, depth int) {
	if v.kind == "Gather" {
		if depth < 6 && g.IntN(4) == 0 {
			v.output = append(v.output, g.add(v.id, "Gather", scopes, nil, depth+1))
		}
		return
	}
	for range 1 + g.IntN(2) {
		kind := pick(g, "Gather", "Gather", "Open", "Trip", "ListFiles")
		if depth == 0 && v.kind == "Open" {
			kind = "ListFiles"
		}
		if depth >= 4 || kind == "ListFiles" && g.sources == maxSources {
			kind = "Gather"
		}
		v.output = append(v.output, g.add(v.id, kind, scopes, files, depth+1))
	}
}

func TestRandomFlowsFollowTheModel(t *testing.T) {
	files := enginetest.New(t, nodes.Builtin())
	for i := range maxSources * 3 {
		files.Put(fileName(i/3, i%3), "content")
	}
	var failures, outputs int
	for i := range 300 * *effort {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			got, want := &observed{}, &model{}
			g := &generator{Rand: rand.New(rand.NewPCG(*seed, uint64(i))), rig: enginetest.New(t, nodes.Builtin().With(got.nodeTypes()...))}
			g.rig.In = files.In
			top := []*vertex{g.add("timer", pick(g, "ListFiles", "ListFiles", "Open"), nil, nil, 0)}
			flow, problems := g.rig.Load()
			if flow == nil {
				t.Fatalf("%v\n%s", problems, g.rig.JSON())
			}
			kept := state.Memory()
			if err := flow.OpenWith(state.New(kept)); err != nil {
				t.Fatal(err)
			}
			defer flow.Close()
			for range 2 { // the second run takes what the first has left
				run, fails := flow.RunOnce(t.Context())[0], want.run(top)
				var marks []string
				if err := state.New(kept).Taken(func(r state.Receipt) { marks = append(marks, r.Place.Path) }); err != nil {
					t.Fatal(err)
				}
				diff := cmp.Diff([][]string{counting(want.outputs), counting(want.marks), want.signals}, [][]string{got.outputs, marks, got.signals},
					cmpopts.SortSlices(func(a, b string) bool { return a < b }), cmpopts.EquateEmpty())
				if diff != "" || fails != (run.Status == state.Failed) {
					t.Fatalf("should fail: %v; error: %q; outputs, marks and signals (-model +engine):\n%s\n%s", fails, run.Error, diff, describe(top, ""))
				}
				if fails {
					failures++
				}
			}
			outputs += len(got.outputs)
		})
	}
	t.Logf("%d failed runs, %d outputs", failures, outputs)
}

func describe(vertices []*vertex, indent string) (text string) {
	for _, v := range vertices {
		text += fmt.Sprintf("%s%s %s %s %v tolerant=%v failsOn=%s blame=%v", indent, v.id, v.kind, v.mode, v.files, v.tolerant, v.failsOn, v.blame)
		if v.scope != nil {
			text += " scope=" + v.scope.id
		}
		text += "\n" + describe(v.output, indent+"  ")
		if v.then != nil {
			text += describe([]*vertex{v.then}, indent+"  then ")
		}
	}
	return text
}
