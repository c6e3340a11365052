package expr

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"
)

// Names holds what a template's tokens stand for.
type Names struct {
	File   string // the name of the current stream
	Source string // the name of the source file
	RelDir string // the file's subfolder, with forward slashes
	Schema string
	RunID  string
	Time   time.Time

	Sequence int64 `json:",omitempty"` // the number of a writer's file
}

// Timestamp gives t as %TIMESTAMP% does: in UTC, sortable, as in 20270102T061245123Z.
func Timestamp(t time.Time) string {
	return strings.Replace(t.UTC().Format("20060102T150405.000Z"), ".", "", 1)
}

// Expand fills in the tokens. Values stay text: only RelDir adds folders, and none leaves one.
// A folder whose name comes out empty, as RelDir's does at the top, is left out.
func (t Template) Expand(n Names) string {
	path := pathBuilder{text: make([]byte, 0, 128)}
	for _, p := range t.parts {
		switch p.token {
		case "":
			path = path.withFolders(p.text, false)
		case relDir:
			if n.RelDir == "." {
				n.RelDir = ""
			}
			path = path.withFolders(n.RelDir, true)
		default:
			path = path.withValue(n.value(p))
		}
	}
	return string(path.defused().text)
}

func (n *Names) value(p part) string {
	dot := strings.LastIndexByte(n.File, '.')
	if dot <= 0 { // ".profile" has no extension
		dot = len(n.File)
	}
	switch p.token {
	case fileName:
		return n.File
	case baseName:
		return n.File[:dot]
	case extension:
		return n.File[dot:]
	case sourceName:
		return n.Source
	case schema:
		return n.Schema
	case runID:
		return n.RunID
	case timestamp:
		return Timestamp(n.Time)
	case sequence:
		return fmt.Sprintf("%0*d", len(p.text), n.Sequence)
	}
	return strings.TrimPrefix(n.Time.UTC().Format(p.text), ".")
}

// pathBuilder is passed by value, which keeps its buffer on the stack.
type pathBuilder struct {
	text     []byte
	segment  int  // where the last segment starts
	hasValue bool // whether a value went into that segment
}

func (b pathBuilder) withValue(value string) pathBuilder {
	start := len(b.text)
	b.text, b.hasValue = append(b.text, value...), true
	for i := start; i < len(b.text); i++ {
		if os.IsPathSeparator(b.text[i]) {
			b.text[i] = '_'
		}
	}
	return b
}

func (b pathBuilder) withFolders(path string, isValue bool) pathBuilder {
	for more := true; more; {
		var name string
		name, path, more = strings.Cut(path, "/")
		if isValue {
			b = b.withValue(name)
		} else {
			b.text = append(b.text, name...)
		}
		if more && (!b.hasValue || len(b.text) > b.segment) {
			b.text = append(b.defused().text, '/')
		}
		if more {
			b.segment, b.hasValue = len(b.text), false
		}
	}
	return b
}

// defused turns a last segment that values have made "." or ".." into a plain name.
func (b pathBuilder) defused() pathBuilder {
	if name := b.text[b.segment:]; b.hasValue && (string(name) == "." || string(name) == "..") {
		copy(name, "__")
	}
	return b
}

// Matcher returns a test of whether a name could be an expansion of the whole template, in any
// letter case.
func (t Template) Matcher() func(name string) bool {
	var pattern strings.Builder
	mayBeEmpty := false // whether the segment so far is only tokens that can come out empty
	atStart := true
	for _, p := range t.parts {
		if p.token != "" {
			pattern.WriteString(p.pattern())
			mayBeEmpty = (atStart || mayBeEmpty) && (p.token == relDir || p.token == extension)
			atStart = false
			continue
		}
		literal := p.text
		if mayBeEmpty && literal[0] == '/' {
			// Either the folder is there, with its slash, or this is the start of a segment.
			pattern.WriteString(`/?`)
			literal = literal[1:]
		}
		pattern.WriteString(regexp.QuoteMeta(string([]rune(literal)))) // patterns must be valid UTF-8
		mayBeEmpty, atStart = false, strings.HasSuffix(p.text, "/")
	}
	re, err := regexp.Compile(`(?is)^` + pattern.String() + `$`)
	if err != nil {
		return func(string) bool { return false } // too long for a pattern, and so for any name
	}
	return re.MatchString
}

func (p part) pattern() string {
	switch p.token {
	case extension:
		return `(?:\.[^./]*)?`
	case relDir:
		return `.*`
	case timestamp:
		return `\d{8}T\d{9}Z`
	case sequence:
		return `\d+`
	case date:
		return strings.Repeat(`\d`, len(strings.TrimPrefix(p.text, ".")))
	}
	return `[^/]+`
}
