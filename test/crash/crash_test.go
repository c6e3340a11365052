package crash

import (
	"path"
	"strings"
	"testing"
)

func inEachScenario(t *testing.T, test func(*world)) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			test(newWorld(t, s))
		})
	}
}

// crashes returns every instant of a run from an image.
func (w *world) crashes(from image) []image {
	return w.run(w.takeOutputs(from), process{watched: true}).crashes
}

// powerCuts returns what the images may come to: with all that is unsynced lost, with only the
// content lost, and a sample of the cases in between.
func (w *world) powerCuts(images []image, samples int) []image {
	var extremes, between []image
	for _, m := range images {
		extremes = append(extremes, m.cutPower(func(int) int { return 0 }), m.cutPower(func(n int) int { return n }))
		for range 2 * *effort {
			between = append(between, m.cutPower(func(n int) int { return w.random.IntN(n + 1) }))
		}
	}
	extremes = distinct(extremes)
	return append(extremes, sample(w, distinct(append(extremes, between...))[len(extremes):], samples)...)
}

func (w *world) survivesAll(images []image) error {
	for _, m := range images {
		if err := w.survives(m); err != nil {
			return err
		}
	}
	return nil
}

func TestCrashAtEveryCall(t *testing.T) {
	inEachScenario(t, func(w *world) { w.must(w.survivesAll(distinct(w.crashes(w.start())))) })
}

func TestPowerCutAtEveryCall(t *testing.T) {
	inEachScenario(t, func(w *world) { w.must(w.survivesAll(w.powerCuts(w.crashes(w.start()), 8))) })
}

// What the first process left unsynced is still so when the power goes under the second.
func TestSecondCrashDuringTheRestart(t *testing.T) {
	inEachScenario(t, func(w *world) {
		for _, first := range sample(w, distinct(w.crashes(w.start())), 4) {
			if w.reuploads {
				first = w.upload(first, w.sources[0])
			}
			second := w.crashes(first)
			w.must(w.survivesAll(sample(w, distinct(second), 3)))
			w.must(w.survivesAll(sample(w, w.powerCuts(second, 2), 3)))
			w.must(w.survivesAll(w.powerCuts(second[len(second)-1:], 1)))
		}
	})
}

func TestAMissingSyncIsCaught(t *testing.T) {
	for name, noSync := range map[string]func(string) bool{
		"of anything":          func(string) bool { return true },
		"of staged files":      func(name string) bool { return strings.HasSuffix(name, ".tmp") },
		"of the staging":       func(name string) bool { return path.Base(name) == "staging" },
		"of the output folder": func(name string) bool { return name == "data/each" },
		"of the folder above":  func(name string) bool { return name == dataDir },
		"of the source folder": func(name string) bool { return name == "disk/in" },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, scenarios[0])
			w.noSync = noSync
			if w.survivesAll(w.powerCuts(w.crashes(w.start()), 8)) == nil {
				t.Error("no power cut broke the invariant")
			}
		})
	}
}
