package crash

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/state"
)

// upload is one version of a source file. Its two rows occur in no other.
type upload struct {
	path, first, last, content string
	bad                        bool
	overwritten                bool // by its partner, so that it need not arrive
}

var uploadTime = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// upload puts a new version of a file in place, with the size and time of any earlier one.
func (w *world) upload(m image, name string) image {
	m = m.then("the partner uploads " + name)
	m.files = slices.DeleteFunc(m.files, func(f file) bool {
		for i, old := range m.uploads {
			m.uploads[i].overwritten = old.overwritten || f.path() == name && f.content == old.content
		}
		return f.path() == name
	})
	u := upload{path: name, first: fmt.Sprintf("first%02d", len(m.uploads)), last: fmt.Sprintf("last%02d", len(m.uploads))}
	u.content = "id,n\n" + u.first + ",1\n" + strings.Repeat("-", w.padding) + u.last + ",2\n"
	if u.bad = path.Base(name) == "bad.csv"; u.bad {
		u.content += "\"never closed,3\n"
	}
	m.uploads, m.files = append(m.uploads, u), append(m.files, durableFile(name, u.content, uploadTime))
	return m
}

// takeOutputs is the reader, which takes away whatever shows in the output folders.
func (w *world) takeOutputs(m image) image {
	m = w.readTable(m.then("the reader takes the outputs"))
	m.files = slices.DeleteFunc(m.files, func(f file) bool {
		shows := slices.Contains(w.outputs, path.Dir(f.path())) && !batch.IsTemporary(path.Base(f.path()))
		if shows {
			m.taken = append(m.taken, durableFile(f.path(), w.unpack(f.content), f.modified))
		}
		return shows
	})
	return m
}

// unpack returns the text of an output.
func (w *world) unpack(content string) string {
	archive, err := zip.NewReader(strings.NewReader(content), int64(len(content)))
	if err != nil {
		return content
	}
	var text strings.Builder
	for _, entry := range archive.File {
		r, err := entry.Open()
		w.must(err)
		_, err = io.Copy(&text, r)
		w.must(err)
	}
	return text.String()
}

// progress is how far a flow must have come.
type progress int

const (
	crashed   progress = iota // nothing is doubled or torn, and no source is touched before its outputs show
	recovered                 // also, each file has all its effects or none
	finished                  // each has all, and nothing is left over
)

// check tests the invariant on an image whose outputs have been taken.
func (w *world) check(m image, stage progress) error {
	err := cmp.Or(w.checkNames(m, stage), w.checkNumbers(m, stage))
	for _, u := range m.uploads {
		if err == nil {
			err = w.checkUpload(m, u, stage)
		}
	}
	if err != nil {
		return fmt.Errorf("%w, after:%s\nThe folders hold:\n%v\nThe reader has:\n%v", err, m.story, m, image{files: m.taken})
	}
	return nil
}

func (w *world) checkUpload(m image, u upload, stage progress) error {
	var shown, committed int
	for _, dir := range w.outputs {
		var first, last int
		for _, f := range m.taken {
			if path.Dir(f.path()) == dir {
				first, last = first+strings.Count(f.content, u.first), last+strings.Count(f.content, u.last)
			}
		}
		if first != last || first > 1 || u.bad && first > 0 {
			return fmt.Errorf("%s has had the first row of %s %d times, and the last %d times", dir, u.path, first, last)
		}
		if shown += first; dir != w.early {
			committed += first
		}
	}
	archive := w.archive
	if u.bad {
		archive = w.errors
	}
	var inPlace, archived int
	for _, f := range m.files {
		if matches, _ := path.Match(archive, f.path()); matches && archive != "" && f.content == u.content {
			archived++
		} else if path.Dir(f.path()) == path.Dir(u.path) && f.content == u.content {
			inPlace++
		}
	}
	stays := w.stays && !u.bad
	delivered := shown == len(w.outputs) || u.bad
	touched := archived > 0 || inPlace == 0 && !u.overwritten
	complete := delivered && (u.overwritten || (inPlace == 1) == stays && (archived == 1) == (archive != ""))
	lost := archive != "" && inPlace+archived == 0 && !u.overwritten
	if lost || touched && !delivered || archived > 1 || inPlace > 1 ||
		stage >= recovered && (touched || committed > 0) && !complete || stage == finished && !complete && !u.overwritten {
		return fmt.Errorf("%s (%s) has %d of %d outputs, and is in place %d times and archived %d times", u.path, u.first, shown, len(w.outputs), inPlace, archived)
	}
	return nil
}

// checkNumbers wants no number twice, and no gap once the journal has been carried out.
func (w *world) checkNumbers(m image, stage progress) error {
	if !w.numbered {
		return nil
	}
	names := map[string]bool{}
	for _, f := range m.taken {
		name := path.Base(f.path())
		if path.Ext(name) == ".ok" {
			continue
		} else if names[name] {
			return fmt.Errorf("%s has come twice", name)
		}
		names[name] = true
	}
	for number := 1; number <= len(names) && stage >= recovered; number++ {
		if !names[fmt.Sprint(number, ".csv")] {
			return fmt.Errorf("the number %d is missing among %d outputs", number, len(names))
		}
	}
	return nil
}

// checkNames looks at the markers, and for what should not be there.
func (w *world) checkNames(m image, stage progress) error {
	unmarked := map[string]int{}
	for _, f := range m.taken {
		if name, isMarker := strings.CutSuffix(f.path(), ".ok"); isMarker {
			unmarked[name]--
		} else if !strings.Contains(f.content, "last") {
			return fmt.Errorf("the output %s is not whole", name)
		} else if w.marked {
			unmarked[name]++
		}
	}
	for name, n := range unmarked {
		if n < 0 || n > 0 && stage >= recovered {
			return fmt.Errorf("%s has come %+d times more often than its marker", name, n)
		}
	}
	if stage < finished {
		return nil
	}
	for _, f := range m.files {
		if strings.Contains(f.path(), "/originals/") && !w.clears { // they are kept on purpose, also those that a crash has torn
			continue
		}
		// Nothing is promised of a bad file's download, which no commit covers.
		whole := f.path() == "data/inbound/bad.csv" || slices.ContainsFunc(m.uploads, func(u upload) bool { return u.content == f.content })
		if whole = whole || inDatabase(f.path()); strings.Contains(path.Base(f.path()), ".flowrun") || f.path() != "" && (!whole || w.clears && within(f.path(), dataDir)) {
			return fmt.Errorf("%s is left over", f.path())
		}
	}
	memory := state.Memory()
	for _, changes := range m.writes {
		w.must(memory.Write(changes))
	}
	if steps, err := batch.PendingSteps(memory); len(steps) > 0 || err != nil {
		return fmt.Errorf("the journal still holds %v (error: %w)", steps, err)
	}
	return nil
}

// survives restarts from an image, and checks the invariant at each stage. By chance, recovery runs
// alone first, and the partner uploads a file again.
func (w *world) survives(m image) error {
	m = w.takeOutputs(m)
	if err := w.check(m, crashed); err != nil {
		return err
	}
	if w.reuploads {
		m = w.upload(m, w.sources[0])
	}
	if w.random.IntN(3) == 0 {
		m = w.takeOutputs(w.run(m, process{recoverOnly: true}).end)
		if err := w.check(m, recovered); err != nil {
			return err
		}
	}
	last := w.run(m, process{})
	if last.run.Status != state.Succeeded && (w.errors == "" || last.run.FailedFiles != 1) {
		return fmt.Errorf("the restart failed, after:%s", last.end.story)
	}
	return w.check(w.takeOutputs(last.end), finished)
}
