package ftptest

import (
	"cmp"
	"fmt"
	"io/fs"
	"strings"
)

// obeyAsMainframe answers as z/OS does, or returns "" for a command that needs nothing special.
func (c *session) obeyAsMainframe(verb, argument string) string {
	// The working folder is "/", at the login, or else a prefix with its dot, or a partitioned data set.
	at := cmp.Or(strings.TrimPrefix(c.cwd, "/"), "USER.")
	name, qualified := strings.CutPrefix(strings.TrimSuffix(strings.ToUpper(argument), "'"), "'")
	switch verb {
	case "PWD":
		return fmt.Sprintf(`257 "'%s'" is working directory.`, at)
	case "FEAT":
		return "211 no Extensions supported"
	case "SIZE", "MDTM", "MLSD", "MLST":
		return "501 command aborted -- FTP server not configured for " + verb
	case "LIST":
		return c.listDatasets(at, argument)
	case "CWD", "RETR", "STOR", "DELE", "RNFR", "RNTO", "MKD":
		if !qualified || strings.Contains(name, "/") {
			return "501 Invalid data set name.  Use MVS Dsname conventions."
		}
	default:
		return ""
	}
	if verb != "CWD" {
		return c.obeyOnName(verb, strings.NewReplacer("(", "/", ")", "").Replace(name))
	}
	if info, err := c.root.Stat(name); err == nil && info.IsDir() {
		c.cwd = name
		return fmt.Sprintf(`250 The working directory "%s" is a partitioned data set`, name)
	}
	c.cwd = strings.TrimSuffix(name, ".") + "."
	return fmt.Sprintf(`250 "%s" is the working directory name prefix.`, c.cwd)
}

func (c *session) listDatasets(at, pattern string) string {
	var lines string
	heading := " Name     VV.MM   Created       Changed      Size  Init   Mod   Id\r\n"
	members, _ := fs.ReadDir(c.root.FS(), at) // a prefix has none
	for _, member := range members {
		lines += fmt.Sprintf("%-8s  01.03 2002/09/12 2002/10/11 09:37    11    11     0 USER\r\n", member.Name())
	}
	if strings.HasSuffix(at, ".") {
		heading = "Volume Unit    Referred Ext Used Recfm Lrecl BlkSz Dsorg Dsname\r\n"
		all, _ := fs.ReadDir(c.root.FS(), ".")
		for _, dataset := range all {
			if rest, ok := strings.CutPrefix(dataset.Name(), at); ok {
				lines += fmt.Sprintf("VOL001 3390   2003/05/21  1  200  FB      80  8000  %s  %s\r\n", map[bool]string{false: "PS", true: "PO"}[dataset.IsDir()], rest)
			}
		}
	}
	if lines == "" || pattern != "" {
		return "550 No data sets found."
	}
	return c.transfer(nil, strings.NewReader(heading+lines), false)
}
