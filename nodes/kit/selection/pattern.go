package selection

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/flowrun/flowrun/engine"
)

// Syntax is the language of a pattern.
type Syntax int

// The syntaxes.
const (
	Glob Syntax = iota + 1
	Regex
	Exact
)

// Choices implements engine.Dropdown.
func (Syntax) Choices() []string { return []string{"Glob", "Regex", "Exact"} }

// Patterns tells whether a file's relative path is wanted.
type Patterns struct{ include, exclude []pattern }

type pattern struct {
	text    string
	onPath  bool
	matches func(string) bool
}

// Patterns compiles the patterns among the settings.
func (s *Selection) Patterns() (*Patterns, error) {
	p := &Patterns{}
	for i, text := range slices.Concat(s.FileNamePattern, s.ExcludePattern) {
		text, negated := strings.CutPrefix(text, "!")
		if text == "" {
			continue
		}
		matches, err := compile(text, s.PatternSyntax, s.CaseSensitive)
		if err != nil {
			return nil, err
		}
		compiled := pattern{strings.ToLower(text), s.MatchOn == MatchPath || s.MatchOn != MatchName && strings.Contains(text, "/"), matches}
		if negated || i >= len(s.FileNamePattern) {
			p.exclude = append(p.exclude, compiled)
		} else {
			p.include = append(p.include, compiled)
		}
	}
	if len(p.include) == 0 {
		p.include = []pattern{{matches: matchAll}}
	}
	return p, nil
}

// Recurses reports whether files in subfolders are wanted too.
func (s *Selection) Recurses() bool { return s.RecurseSubDirs }

func matchAll(string) bool { return true }

func compile(text string, syntax Syntax, caseSensitive bool) (func(string) bool, error) {
	fold, flags := strings.ToLower, "(?is)"
	if caseSensitive {
		fold, flags = func(s string) string { return s }, "(?s)"
	}
	switch folded := fold(text); {
	case syntax == Exact:
		return func(name string) bool { return fold(name) == folded }, nil
	case syntax == Regex:
		if _, err := regexp.Compile(text); err != nil {
			return nil, fmt.Errorf("%q is not a regular expression (%w); correct it, or set PatternSyntax to Glob", text, err)
		}
		whole, err := regexp.Compile(flags + "^(?:" + text + ")$")
		return whole.MatchString, err
	case !doublestar.ValidatePattern(text):
		return nil, fmt.Errorf(`%q is not a glob; close each [ and {, or put a \ before it`, text)
	default:
		return func(name string) bool { return doublestar.MatchUnvalidated(folded, fold(name)) }, nil
	}
}

// Match reports whether the file at this relative path is wanted.
func (p *Patterns) Match(relative string) bool {
	name := path.Base(relative)
	matches := func(one pattern) bool {
		if one.onPath {
			return one.matches(relative)
		}
		return one.matches(name)
	}
	spellings := leftover(name)
	return slices.ContainsFunc(p.include, func(one pattern) bool { return one.spellsOut(spellings) && matches(one) }) &&
		!slices.ContainsFunc(p.exclude, matches)
}

// leftover returns, for the name of an unfinished upload or a lock file, the ways in which a pattern
// can ask for it.
func leftover(name string) (spellings []string) {
	if strings.HasPrefix(name, "~$") {
		return []string{"~"}
	}
	for _, ending := range []string{".filepart", ".part", ".partial", ".crdownload"} {
		if strings.EqualFold(path.Ext(name), ending) {
			word := ending[1:]
			return []string{ending, "{" + word + ",", "," + word + ",", "," + word + "}", "(" + word + "|", "|" + word + "|", "|" + word + ")"}
		}
	}
	return nil
}

func (p pattern) spellsOut(spellings []string) bool {
	return spellings == nil || slices.ContainsFunc(spellings, func(s string) bool { return strings.Contains(p.text, s) })
}

// CheckPatterns reports the patterns that do not compile, and warns of those that are probably misspelt.
func CheckPatterns(c *engine.Checker, setting string, patterns []string, syntax Syntax) {
	holds := func(text string, parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
	for _, text := range patterns {
		text = strings.TrimPrefix(text, "!")
		_, err := compile(text, syntax, true)
		switch {
		case err != nil:
			c.Errorf(setting, "%v", err)
		case strings.HasPrefix(text, "/") || syntax != Regex && strings.HasPrefix(text, "./"):
			c.Errorf(setting, "%q can never match, because paths are relative; leave out what comes before the first name", text)
		case syntax != Glob:
		case holds(text, `\.`, `\d`, `\w`, ".+", "]+", ".*.", ".*_") || strings.HasPrefix(text, "^") || strings.HasSuffix(text, "$") || text == ".*":
			c.Warnf(setting, "%q looks like a regular expression, and is read as a glob; set PatternSyntax to Regex, or write it like *.csv", text)
		case holds(text, ";", "|") || holds(text, ",*", ", *", " *.") && !holds(text, "{"):
			c.Warnf(setting, "%q is read as one pattern; give several as a list, with one in each entry", text)
		}
	}
}
