package ftp

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/store"
)

// sendSiteCommands sends the setting SiteCommands, one at a time.
func (c *conn) sendSiteCommands() error {
	for _, command := range c.location.SiteCommands {
		if word, rest, _ := strings.Cut(strings.TrimSpace(command), " "); strings.EqualFold(word, "SITE") {
			command = rest
		}
		r, err := c.askOne("SITE " + strings.TrimSpace(command))
		if err != nil || r.code/100 == 4 {
			return cmp.Or(err, r.err())
		} else if !r.ok() {
			return store.ConnectErrorf("%s refused SITE %s: %s; correct SiteCommands", c.address, command, c.quote(r))
		}
	}
	return nil
}

// keepHome notes the login folder from the reply to a PWD.
func (c *conn) keepHome(r reply) {
	_, quoted, _ := strings.Cut(r.text, `"`)
	if end := strings.LastIndexByte(quoted, '"'); r.ok() && end > 0 {
		c.server.home.Store(new(strings.ReplaceAll(quoted[:end], `""`, `"`)))
	}
}

// pathVerbs are the commands whose argument is a path.
var pathVerbs = []string{"CWD", "SIZE", "MDTM", "MLST", "DELE", "MKD", "RNFR", "RNTO", "RETR", "STOR"}

// spellCommand returns a command as it is sent.
func (c *conn) spellCommand(command string) (string, error) {
	verb, name, _ := strings.Cut(command, " ")
	if path.IsAbs(name) || !slices.Contains(pathVerbs, verb) {
		return command, nil
	}
	if name = c.spell(name); !path.IsAbs(name) && !isDataset(name) {
		return "", fmt.Errorf("the server's login folder is neither a path nor a data set's prefix, so %q leads nowhere; start RemotePath with /", name)
	}
	return verb + " " + name, nil
}

func isDataset(spelled string) bool { return strings.HasPrefix(spelled, "'") }

// spell returns a name that means the same in any working folder. Below a z/OS prefix, which ends with a
// dot, 'A.B.'/C is the data set 'A.B.C'. In a partitioned data set, 'A.B'/C is the member 'A.B(C)'.
func (c *conn) spell(name string) string {
	if home := c.server.home.Load(); home != nil && !path.IsAbs(name) && !isDataset(name) && (path.IsAbs(*home) || isDataset(*home)) {
		name = path.Join(*home, name)
	}
	if !isDataset(name) {
		return name
	}
	var dataset string
	for part := range strings.SplitSeq(name, "/") {
		switch {
		case isDataset(part): // a name in quotes is complete, wherever it stands
			dataset = strings.Trim(part, "'")
		case strings.HasSuffix(dataset, "."):
			dataset += part
		default:
			dataset += "(" + part + ")"
		}
	}
	return "'" + dataset + "'"
}

// statDataset goes by the listing, since z/OS has no SIZE for data sets, and enters any name as a prefix.
func (c *conn) statDataset(name string) (store.Entry, error) {
	dataset := strings.ToUpper(strings.Trim(c.spell(name), "'"))
	if strings.HasSuffix(dataset, ".") {
		return store.Entry{Name: path.Base(name), Size: -1, Kind: store.Folder}, nil
	}
	parent, last, isMember := strings.Cut(strings.TrimSuffix(dataset, ")"), "(")
	if !isMember {
		i := strings.LastIndexByte(dataset, '.') + 1
		parent, last = dataset[:i], dataset[i:]
	}
	entry, err := c.lookUp("'" + parent + "'/" + last)
	entry.Name = path.Base(name)
	return entry, err
}

// checkPartitioned refuses a prefix that is written as a partitioned data set, whose files would not be found.
func (c *conn) checkPartitioned(dir string) error {
	if spelled := c.spell(dir); !isDataset(spelled) || strings.HasSuffix(spelled, ".'") {
		return nil
	}
	r, err := c.askOne("CWD " + dir)
	if err == nil && r.ok() && r.says("name prefix") {
		return fmt.Errorf("there is no partitioned data set %s; for the data sets whose names start so, end the name with a dot, as in %s.'",
			c.spell(dir), strings.TrimSuffix(c.spell(dir), "'"))
	}
	return err
}

// mvsHeading starts a z/OS listing: of data sets if it has the group, and otherwise of members.
var mvsHeading = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(Volume\s.*\sDsname)\s*$|^\s*Name\s+(?:VV\.MM|Size\s+TTR)\s`)
})

// addMVS reads a line of a z/OS listing. Sizes there count tracks or records, so none is known.
func (l *listing) addMVS(line string) bool {
	if l.mvs == "" {
		if heading := mvsHeading().FindStringSubmatch(line); heading != nil && l.pattern == nil {
			l.mvs = heading[0]
			l.understood++
		}
		return l.mvs != ""
	}
	words := strings.Fields(line)
	if len(words) == 0 {
		return true
	}
	entry := store.Entry{Name: words[0], Size: -1}
	if strings.HasPrefix(l.mvs, "Volume") {
		entry.Name = words[len(words)-1]
		if strings.HasPrefix(line, "Pseudo Directory") {
			entry.Name, entry.Kind = entry.Name+".", store.Folder
		} else if len(words) > 1 && slices.Contains([]string{"PO", "PO-E"}, words[len(words)-2]) {
			entry.Kind = store.Folder
		} else if len(words) > 1 && slices.Contains([]string{"GDG", "VSAM"}, words[len(words)-2]) {
			entry.Kind = store.Other // FTP cannot send these
		}
	} else if len(words) > 4 {
		entry.Modified, entry.Slack = l.parseTime(words[3] + " " + words[4])
	}
	l.keep(entry)
	return true
}
