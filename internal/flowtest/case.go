// Package flowtest is `flowrun test`: it runs a flow, in a sandbox, on the sample files of a case, and compares
// all that the flow did with what the case expects. docs/testing-flows.md gives the folders' layout.
package flowtest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/nodes/kit/selection"
)

// What a case's folder holds.
const (
	inputDir     = "input"
	expectedDir  = "expected"
	referenceDir = "reference"
	caseFile     = "case.json"
	databaseFile = "database.sql"
)

// sampleAge is how long before the run a sample was modified, unless its case says.
const sampleAge = time.Hour

// Case is one test of a flow.
type Case struct {
	// Flow is the flow's file, and Name that of the case's folder.
	Flow, Name string

	dir      string
	samples  files
	database string // the content of databaseFile
	instance string
	params   map[string]string
	now      time.Time
	modified map[string]time.Time // by the sample's path
	fails    string
}

func casesDir(flow string) string { return strings.TrimSuffix(flow, filepath.Ext(flow)) + ".tests" }

// FirstInput suggests the folder for a flow's first samples.
func FirstInput(path string) string {
	flow, _ := flows.CutInstance(path)
	return filepath.Join(casesDir(flow), "first", inputDir)
}

// Cases reads the cases of a flow. A path such as orders.json@north gives those of one instance.
func Cases(path string) (cases []*Case, err error) {
	flow, only := flows.CutInstance(path)
	first := ""
	if file, _ := flows.Read(flow); file != nil && len(file.Instances) > 0 { // loading reports the problems
		first = file.Instances[0].Name
	}
	entries, err := os.ReadDir(casesDir(flow))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		dir := filepath.Join(casesDir(flow), entry.Name())
		if info, err := os.Stat(dir); err != nil || !info.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		c := &Case{Flow: flow, Name: entry.Name(), dir: dir, params: map[string]string{}, modified: map[string]time.Time{},
			now: time.Date(2025, time.January, 31, 8, 0, 0, 0, time.UTC)}
		if err := c.read(); err != nil {
			return nil, err
		}
		c.instance = cmp.Or(c.instance, first)
		if only == "" || strings.EqualFold(only, c.instance) {
			cases = append(cases, c)
		}
	}
	return cases, nil
}

func (c *Case) read() error {
	entries, err := os.ReadDir(c.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if !slices.Contains([]string{inputDir, referenceDir, expectedDir, caseFile, databaseFile}, name) && !isClutter(name) && !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, ".md") {
			return fmt.Errorf("%s is no part of a case; samples belong in %s, beside %s and %s",
				filepath.Join(c.dir, name), filepath.Join(casesDir(c.Flow), "CASE", inputDir), expectedDir, caseFile)
		}
	}
	if c.samples, err = readFiles(filepath.Join(c.dir, inputDir)); err != nil {
		return err
	}
	script, err := os.ReadFile(filepath.Join(c.dir, databaseFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	c.database = string(script)
	path := filepath.Join(c.dir, caseFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	document, problems := flows.ParseDocument(path, content)
	if document == nil {
		return problems
	}
	if at, err := c.configure(document.Root); err != nil {
		return flows.Problems{{File: path, Pos: at, Message: err.Error()}}
	}
	return nil
}

// configure applies case.json. With an error, it says where that is.
func (c *Case) configure(root *flows.Value) (flows.Pos, error) {
	for _, m := range root.Members {
		var err error
		switch key := strings.ToLower(m.Key); {
		case key == "now":
			c.now, err = moment(m.Value)
		case key == "instance" && m.Value.Kind == flows.String:
			c.instance = m.Value.Text
		case key == "instance":
			err = errors.New(`Instance is the name of one of the flow's Instances, such as "north"`)
		case key == "fails" && m.Value.Kind == flows.String && m.Value.Text != "":
			c.fails = m.Value.Text
		case key == "fails":
			err = errors.New(`Fails is a part of the expected error's text, such as "line 3"`)
		case (key == "params" || key == "modified") && m.Value.Kind != flows.Object:
			err = fmt.Errorf("%s is %s; give an object in { }", m.Key, m.Value.Kind)
		case key == "params":
			for _, param := range m.Value.Members {
				if c.params[param.Key], err = paramText(param.Value); err != nil {
					return param.Pos, err
				}
			}
		case key == "modified":
			for _, sample := range m.Value.Members {
				if _, ok := c.samples[sample.Key]; !ok {
					return sample.Pos, errors.New(flows.Unknown("sample", sample.Key, c.samples.names()))
				}
				if c.modified[sample.Key], err = moment(sample.Value); err != nil {
					return sample.Pos, err
				}
			}
		default:
			err = errors.New(flows.Unknown("key", m.Key, []string{"Instance", "Params", "Now", "Modified", "Fails"}))
		}
		if err != nil {
			return m.Pos, err
		}
	}
	return flows.Pos{}, nil
}

// paramText spells a value as --param takes it.
func paramText(v *flows.Value) (string, error) {
	if v.Kind == flows.Object {
		return "", errors.New("a parameter is a text, a number, true, false or a list; give one of these")
	}
	parts := []string{v.Text}
	if v.Kind == flows.List {
		parts = nil
		for _, item := range v.Items {
			parts = append(parts, item.Text)
		}
	}
	return strings.Join(parts, ","), nil
}

func moment(v *flows.Value) (time.Time, error) {
	var m selection.Moment
	err := m.UnmarshalText([]byte(v.Text))
	if err == nil && m.Time.IsZero() {
		err = errors.New("give a time, such as 2027-01-31T08:00:00Z")
	}
	return m.Time.UTC(), err
}

func (c *Case) modifiedAt(sample string) time.Time {
	if at, ok := c.modified[sample]; ok {
		return at
	}
	return c.now.Add(-sampleAge)
}
