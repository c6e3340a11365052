package flowtest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/flowrun/flowrun/engine/runner"
)

// maxDiffLines keeps the difference of one file short enough to read.
const maxDiffLines = 60

// Status is how a case went.
type Status string

// The statuses.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Updated Status = "updated"
)

// Result is what a case showed.
type Result struct {
	Flow, Case string
	Status     Status
	// Problem says why the outputs were not compared, such as a run that failed and should not have.
	Problem     string       `json:",omitempty"`
	Differences []Difference `json:",omitempty"`
}

// Difference is one file that is not as expected.
type Difference struct {
	Path string // in the case's expected folder
	Kind string // changed, missing or unexpected
	Diff string // in unified form, from the expected content to the flow's
}

// Run runs the case. With update, the outputs become the expected files, unless the case has a
// Problem. The error is a flows.Problems if the flow or the case is wrong.
func (c *Case) Run(ctx context.Context, options runner.Options, update bool) (Result, error) {
	result := Result{Flow: c.Flow, Case: c.Name, Status: Failed}
	outcome, failures, err := c.execute(ctx, options)
	result.Problem = c.checkFailures(failures)
	if err != nil || result.Problem != "" {
		return result, err
	}
	dir := filepath.Join(c.dir, expectedDir)
	expected, err := readFiles(dir)
	if err != nil {
		return result, err
	}
	if len(expected) == 0 && !update {
		result.Problem = "nothing is expected yet; run flowrun test with --update, and check what it writes to " + dir
		return result, nil
	}
	result.Differences = compare(expected, outcome)
	if len(result.Differences) == 0 {
		result.Status = Passed
	} else if update {
		result.Status, err = Updated, c.expect(outcome)
	}
	return result, err
}

func (c *Case) execute(ctx context.Context, options runner.Options) (outcome files, failures []string, err error) {
	r := &caseRun{Case: c, placed: map[string]string{}}
	if r.scratch, err = os.MkdirTemp("", "flowrun-test-"); err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(r.scratch)
	if err = r.load(options); err == nil {
		failures, err = r.run(ctx)
	}
	if err == nil {
		outcome, err = r.outcome()
	}
	return outcome, failures, err
}

// checkFailures says what is wrong with the way in which the runs ended.
func (c *Case) checkFailures(failures []string) string {
	if len(failures) == 0 && c.fails != "" {
		return fmt.Sprintf("the run succeeded, and should have failed with %q", c.fails)
	}
	for _, failure := range failures {
		if c.fails == "" {
			return fmt.Sprintf("the run failed: %s\nIf it should, give a part of that text as \"Fails\" in %s", failure, filepath.Join(c.dir, caseFile))
		} else if !strings.Contains(failure, c.fails) {
			return fmt.Sprintf("the run should have failed with %q, and failed with: %s", c.fails, failure)
		}
	}
	return ""
}

func (c *Case) expect(outcome files) error {
	attributes := filepath.Join(casesDir(c.Flow), ".gitattributes")
	if _, err := os.Stat(attributes); errors.Is(err, fs.ErrNotExist) {
		if err := os.WriteFile(attributes, []byte("# Samples and expected files keep their line ends on every system.\n* -text\n"), 0o666); err != nil {
			return err
		}
	}
	dir := filepath.Join(c.dir, expectedDir)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return outcome.write(dir)
}

func compare(expected, got files) (differences []Difference) {
	all := maps.Clone(expected)
	maps.Copy(all, got)
	for _, name := range all.names() {
		before, wanted := expected[name]
		after, made := got[name]
		d := Difference{Path: name, Kind: "changed"}
		switch {
		case isClutter(path.Base(name)), wanted && made && before == after:
			continue
		case !made:
			d.Kind = "missing"
		case !wanted:
			d.Kind = "unexpected"
		}
		d.Diff = diff(before, after)
		differences = append(differences, d)
	}
	return differences
}

func diff(before, after string) string {
	if strings.Contains(before+after, "\x00") {
		return fmt.Sprintf("binary content: %d bytes expected, and %d written\n", len(before), len(after))
	}
	lines := slices.Collect(strings.Lines(udiff.Unified("expected", "got", before, after)))
	lines = lines[min(len(lines), 2):] // those two name the files
	if more := len(lines) - maxDiffLines; more > 0 {
		lines = append(lines[:maxDiffLines], fmt.Sprintf("... and %d more lines\n", more))
	}
	return strings.Join(lines, "")
}
