// Package selection decides which files in a folder a source takes, and in what order.
package selection

import (
	"fmt"
	"strings"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
)

// MatchOn says what patterns are matched against.
type MatchOn int

// What a pattern sees.
const (
	MatchAuto MatchOn = iota + 1
	MatchName
	MatchPath
)

// Choices implements engine.Dropdown.
func (MatchOn) Choices() []string { return []string{"Auto", "Name", "Path"} }

// Order is the order in which files are taken.
type Order int

// The orders.
const (
	ByName Order = iota + 1
	ByModified
	BySize
)

// Choices implements engine.Dropdown.
func (Order) Choices() []string { return []string{"Name", "Modified", "Size"} }

// Confirm is a way to tell that an upload has ended.
type Confirm int

// The ways to confirm.
const (
	ConfirmNone Confirm = iota + 1
	ConfirmSize
	ConfirmRename
	ConfirmSizeAndRename
)

// Choices implements engine.Dropdown.
func (Confirm) Choices() []string { return []string{"None", "Size", "Rename", "SizeAndRename"} }

// Moment is a setting that holds a date, or a date and a time.
type Moment struct{ Time time.Time }

// UnmarshalText reads the ISO forms. A time without a zone is UTC.
func (m *Moment) UnmarshalText(text []byte) (err error) {
	iso := strings.Replace(strings.ToUpper(strings.TrimSpace(string(text))), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly, ""} {
		if m.Time, err = time.Parse(layout, iso); err == nil {
			if layout == "" {
				m.Time = time.Time{}
			}
			return nil
		}
	}
	return fmt.Errorf("%q is not a date with its year first; write it like 2027-01-31 or 2027-01-31T08:00:00+01:00", text)
}

// Selection is the group of settings that says which files to take.
type Selection struct {
	FileNamePattern []string `default:"*" main:"true" doc:"The pattern, or a list of patterns, that a file's whole name must match. One that starts with ! excludes. Upload leftovers (.filepart, .part, .partial, .crdownload) and Office lock files (~$) match only a pattern that spells them out."`
	ExcludePattern  []string `doc:"Patterns for files to leave alone."`
	PatternSyntax   Syntax   `default:"Glob" doc:"A glob has *, ?, [a-c], [!a], {a,b} and **, with \\ to escape them."`
	MatchOn         MatchOn  `default:"Auto" doc:"Whether patterns see a file's name or its path below RemotePath. Auto uses the path for a pattern that has a /."`
	CaseSensitive   bool     `doc:"Tell upper from lower case in patterns."`
	RecurseSubDirs  bool     `doc:"Look into subfolders too."`
	FollowLinks     bool     `doc:"In a Local folder, also follow links that lead out of it. Set this only if everyone who can write to the folder may read all that flowrun can."`
	MaxDepth        int      `min:"0" max:"100" doc:"How many levels of subfolders to look into. 0 means all, up to the limit of 100."`

	OlderThanHrs  float64 `min:"0" max:"1000000" doc:"Take only files that were last modified at least this many hours ago. Fractions are allowed."`
	ModifiedAfter Moment  `doc:"Take only files modified after this date, such as 2027-01-31 or 2027-01-31T08:00:00+01:00. Without a zone, it is UTC."`

	OrderBy    Order `default:"Name" doc:"The order in which files are taken."`
	Descending bool  `doc:"Reverse that order."`
	MaxFiles   int   `min:"0" doc:"The most files to take in one run; the rest wait. 0 means all. Skipped and failed files do not count."`
	MinFiles   int   `min:"0" doc:"Fail the run if fewer new files are ready: the delivery that did not come. Nothing is taken then, unless the shortfall is of duplicates that show only as the files are read."`

	ConfirmComplete Confirm       `default:"Size" doc:"How to tell that an upload has ended. Size: a file from the last day must stay unchanged for SettleSeconds. Rename: the server must let flowrun rename the file, and back."`
	SettleSeconds   float64       `default:"60" min:"0" max:"86400" doc:"How long a file must stay unchanged, counted across runs. A run waits up to five minutes for it. Two seconds are enough where the system says that no program is writing the file, or a DoneFile vouches for it. 0 takes every file at once."`
	DoneFile        expr.Template `doc:"Take a file only once this marker, such as %FILENAME%.ok, is beside it. Markers are neither taken nor removed, so a file that is over a minute newer than its marker must also have been unchanged for five minutes."`
}

// Check applies the rules between the settings.
func (s *Selection) Check(c *engine.Checker) {
	for setting, patterns := range map[string][]string{"FileNamePattern": s.FileNamePattern, "ExcludePattern": s.ExcludePattern} {
		if c.Known("PatternSyntax") {
			CheckPatterns(c, setting, patterns, s.PatternSyntax)
		}
	}
	for _, pattern := range s.FileNamePattern {
		if strings.Contains(pattern, "/") && !strings.Contains(pattern, "**/") && s.PatternSyntax != Regex && !s.RecurseSubDirs && c.Known("RecurseSubDirs") {
			c.Warnf("FileNamePattern", "%q names a subfolder, where the node does not look; set RecurseSubDirs, or move the folder into RemotePath", pattern)
		}
	}
	if s.MaxDepth > 0 && !s.RecurseSubDirs && c.Known("RecurseSubDirs") {
		c.Warnf("MaxDepth", "this has no effect; set RecurseSubDirs too")
	}
	if !s.DoneFile.IsZero() {
		CheckDerivedName(c, "DoneFile", s.DoneFile, "%FILENAME%.ok")
	}
}

// CheckDerivedName checks a template for a file that lies beside the source file, and that the node
// has to tell from the files it takes.
func CheckDerivedName(c *engine.Checker, setting string, name expr.Template, example string) {
	matches := name.Matcher()
	switch {
	case strings.Contains(name.String(), "/"):
		c.Errorf(setting, "this is a name in the file's own folder; give it without a /, as in %s", example)
	case name.IsZero() || matches("orders.csv") && matches("report.pdf"):
		c.Errorf(setting, "any file could have this name; add a fixed part, as in %s", example)
	}
}
