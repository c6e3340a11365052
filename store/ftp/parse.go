package ftp

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/flowrun/flowrun/store"
)

// parser holds the settings that bear on listings.
type parser struct {
	zone        *time.Location // nil when unknown
	pattern     *regexp.Regexp
	allVersions bool
}

func newParser(location store.Location) (p parser, err error) {
	p.allVersions = location.AllVersions
	if location.ServerTimeZone != "" {
		if p.zone, err = time.LoadLocation(location.ServerTimeZone); err != nil {
			return p, fmt.Errorf("ServerTimeZone: %w; give a name such as Europe/Berlin or UTC", err)
		}
	}
	if location.ListPattern != "" {
		if p.pattern, err = regexp.Compile(location.ListPattern); err != nil {
			return p, fmt.Errorf("ListPattern: %w", err)
		}
		if p.pattern.SubexpIndex("name") < 0 {
			return p, fmt.Errorf("ListPattern has no group for the file's name; add one, such as (?P<name>.+)")
		}
	}
	return p, nil
}

// listing gathers the entries of one folder, line by line.
type listing struct {
	parser
	facts bool // the lines come from MLSD
	now   time.Time

	entries    []store.Entry
	understood int    // lines that were entries, "." and ".." too
	unread     string // the first line in no known form
	wrapped    string // a long VMS name, whose details follow on the next line
	mvs        string // the heading of a z/OS listing
	newest     map[string]vmsVersion
}

type vmsVersion struct{ index, number int }

type lineForms struct{ dos, vms, noise *regexp.Regexp }

var forms = sync.OnceValue(func() lineForms {
	return lineForms{
		dos: regexp.MustCompile(`^\s*(\d{2,4}[-/.]\d\d[-/.]\d{2,4}\s+\d?\d:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?)\s+(?:<(DIR|JUNCTION|SYMLINKD?)> {1,10}|(\d[\d,.]*) )(.+)$`),
		vms: regexp.MustCompile(`^(\S+;\d+)\s+(?:\d+(?:/\d+)?\s+(\d?\d-[A-Za-z]{3}-\d{4}\s+\d?\d:\d\d(?::\d\d)?)|%\w+-|(?i:no privilege|insufficient privilege))`),
		// Headings and totals.
		noise: regexp.MustCompile(`^\s*$|^(?i:total|insgesamt|gesamt):? +\d[\d.,]*[kKMGT]?$|^Directory \S*\[\S+\]$|^(?:Grand t|T)otal of \d+ `),
	}
})

func (l *listing) add(line string) {
	if name := l.wrapped; name != "" {
		l.wrapped = ""
		if strings.IndexAny(line, " \t") == 0 && l.addVMS(name+line) {
			return
		}
		l.missed(name)
	}
	if l.facts {
		if entry, ok := parseFacts(line); ok {
			l.keep(entry)
		} else if line != "" {
			l.missed(line)
		}
		return
	}
	if (l.understood == 0 || l.mvs != "") && l.addMVS(line) {
		return
	}
	if l.addUnix(line) || l.addDOS(line) || l.addVMS(line) || forms().noise.MatchString(line) || l.addByPattern(line) {
		return
	}
	if _, _, ok := cutVersion(line); ok && !strings.Contains(line, " ") {
		l.wrapped = line
	} else {
		l.missed(line)
	}
}

func (l *listing) missed(line string) {
	if l.unread == "" {
		l.unread = line
	}
}

func (l *listing) keep(entry store.Entry) {
	l.understood++
	// Some servers list whole paths. A name never holds a slash.
	name := strings.TrimSuffix(entry.Name, "/")
	name = name[strings.LastIndexByte(name, '/')+1:]
	if name != "" && name != "." && name != ".." {
		entry.Name = strings.Clone(name) // lets go of the line
		l.entries = append(l.entries, entry)
	}
}

func (l *listing) finish() []store.Entry {
	if l.wrapped != "" {
		l.missed(l.wrapped)
	}
	return l.entries
}

// parseFacts reads a line of MLSD or MLST. The folder itself and its parent get the name ".".
func parseFacts(line string) (store.Entry, bool) {
	facts, name, _ := strings.Cut(line, "; ")
	if before, after, _ := strings.Cut(line, " "); !strings.Contains(strings.ToLower(before), "link:") {
		facts, name = before, after // the last semicolon is often left out; only a link's target holds spaces
	}
	entry, typed := store.Entry{Name: name, Size: -1}, false
	for fact := range strings.SplitSeq(strings.ToLower(facts), ";") {
		switch key, value, _ := strings.Cut(fact, "="); key {
		case "size":
			entry.Size = parseSize(value)
		case "modify":
			entry.Modified = parseTimestamp(value)
		case "type":
			switch typed = true; {
			case value == "file":
			case value == "dir":
				entry.Kind = store.Folder
			case value == "cdir" || value == "pdir":
				entry.Kind, entry.Name = store.Folder, "."
			case strings.Contains(value, "link"):
				entry.Kind = store.Link
			default:
				entry.Kind = store.Other
			}
		}
	}
	return entry, typed && name != ""
}

func parseSize(text string) int64 {
	size, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return -1
	}
	return int64(size)
}

// addUnix reads the forms of "ls -l". The columns between the mode and the size vary, so it looks
// for the first number that a date follows.
func (l *listing) addUnix(line string) bool {
	if len(line) < 10 || !strings.Contains("-dlbcpsD", line[:1]) || strings.Trim(line[1:10], "-rwxsStTlL") != "" {
		return false
	}
	var words [14]string
	var ends [len(words)]int
	count := 0
	for at := 0; count < len(words) && at < len(line); at++ {
		if line[at] != ' ' {
			word, _, _ := strings.Cut(line[at:], " ")
			at += len(word)
			words[count], ends[count] = word, at
			count++
		}
	}
	for i := 1; i < count-2; i++ {
		entry := store.Entry{Size: parseSize(words[i])}
		if entry.Size < 0 {
			continue
		}
		var used int
		if entry.Modified, entry.Slack, used = l.parseUnixTime(words[i+1 : count]); used == 0 {
			continue
		}
		last := i + used
		entry.Name = line[min(ends[last]+1, len(line)):]
		// A year is narrower than a time, and a few servers put the spare space after it.
		if len(words[last]) == 4 && !strings.Contains(words[last], ":") && ends[last]-ends[last-1] == 5 {
			entry.Name = strings.TrimPrefix(entry.Name, " ")
		}
		switch line[0] {
		case '-':
		case 'd':
			entry.Kind = store.Folder
		case 'l':
			entry.Kind = store.Link
			entry.Name, _, _ = strings.Cut(entry.Name, " -> ")
		default:
			entry.Kind = store.Other
		}
		if entry.Name == "" {
			return false
		}
		l.keep(entry)
		return true
	}
	return false
}

func (l *listing) addDOS(line string) bool {
	match := forms().dos.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	entry := store.Entry{Name: match[4], Size: parseGroupedSize(match[3])}
	entry.Modified, entry.Slack = l.parseTime(match[1])
	if match[2] == "DIR" {
		entry.Kind = store.Folder
	} else if match[2] != "" {
		entry.Kind = store.Link
		entry.Name, _, _ = strings.Cut(entry.Name, " [")
	}
	l.keep(entry)
	return true
}

func parseGroupedSize(text string) int64 {
	return parseSize(strings.ReplaceAll(strings.ReplaceAll(strings.TrimSpace(text), ",", ""), ".", ""))
}

// addVMS reads "NAME.EXT;3  12/16  2-JAN-2026 10:04:05 ...". Its sizes count blocks, so they are unknown.
func (l *listing) addVMS(line string) bool {
	match := forms().vms.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	name, number, ok := cutVersion(match[1])
	if !ok || strings.Contains(name, "/") {
		return false
	}
	entry := store.Entry{Name: match[1], Size: -1}
	entry.Modified, entry.Slack = l.parseTime(match[2])
	if stem := len(name) - len(".DIR"); stem > 0 && strings.EqualFold(name[stem:], ".DIR") {
		entry.Name, entry.Kind = name[:stem], store.Folder
	} else if !l.allVersions {
		entry.Name = name
		if other, seen := l.newest[name]; seen {
			if number > other.number {
				l.entries[other.index], l.newest[name] = entry, vmsVersion{other.index, number}
			}
			return true
		}
		if l.newest == nil {
			l.newest = map[string]vmsVersion{}
		}
		l.newest[name] = vmsVersion{len(l.entries), number}
	}
	l.keep(entry)
	return true
}

func cutVersion(name string) (base string, version int, ok bool) {
	base, digits, _ := strings.Cut(name, ";")
	version, err := strconv.Atoi(digits)
	return base, version, err == nil && strings.Trim(base, ".") != ""
}

func (l *listing) addByPattern(line string) bool {
	if l.pattern == nil {
		return false
	}
	match := l.pattern.FindStringSubmatch(line)
	group := func(name string) string {
		if i := l.pattern.SubexpIndex(name); i >= 0 && match != nil {
			return match[i]
		}
		return ""
	}
	entry := store.Entry{Name: group("name"), Size: parseGroupedSize(group("size"))}
	if entry.Name == "" {
		return false
	}
	entry.Modified, entry.Slack = l.parseTime(group("time"))
	if !slices.Contains([]string{"", "-", "f", "file"}, strings.ToLower(strings.TrimSpace(group("dir")))) {
		entry.Kind = store.Folder
	}
	l.keep(entry)
	return true
}
