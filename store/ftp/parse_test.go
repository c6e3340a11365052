package ftp

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

var listedAt = time.Date(2027, 1, 2, 6, 0, 0, 0, time.UTC)

// Each listing, and its entries as name|kind|size|time|slack when the server's zone is UTC.
var listings = map[string]string{
	"total 8\n-rw-r--r--    1 1000 1000 12 Jan 02 05:10 a.csv":              "a.csv|0|12|2027-01-02 05:10:00|1m0s",
	"-rw-r--r-- 1 u g 12 Dec 31 23:59  two  ends ":                          " two  ends |0|12|2026-12-31 23:59:00|1m0s",
	"-rw-r--r-- 1 u g 12 Mar  5 10:00 which year":                           "which year|0|12|2026-03-05 10:00:00|8784h1m0s",
	"-rw-r--r--. 1 u g 12 Mar  5  2020 selinux":                             "selinux|0|12|2020-03-05 00:00:00|24h0m0s",
	"-rw-r--r--+ 1 u g 12 Mar 05 2020  padded":                              "padded|0|12|2020-03-05 00:00:00|24h0m0s",
	"-rw-r--r-- 1 u 12 Mar  5  2020 no group":                               "no group|0|12|2020-03-05 00:00:00|24h0m0s",
	"-rw-r--r-- 1 u domain users 12 Mar  5  2020 7 Jan 1 2020 x":            "7 Jan 1 2020 x|0|12|2020-03-05 00:00:00|24h0m0s",
	"-rw-r--r-- 1 u g 12 2026-11-05 10:00 iso":                              "iso|0|12|2026-11-05 10:00:00|1m0s",
	"-rw-r--r-- 1 u g 12 2026-11-05 10:00:07.000000000 +0100 full":          "full|0|12|2026-11-05 09:00:07|0s",
	"insgesamt 4\n-rw-r--r-- 1 u g 12  5. Okt 10:00 german":                 "german|0|12|2026-10-05 10:00:00|1m0s",
	"-rw-r--r-- 1 u g 12 M\xe4r  5  2020 latin\xe9":                         "latin\xe9|0|12|2020-03-05 00:00:00|24h0m0s",
	"lrwxrwxrwx 1 u g 3 Mar  5  2020 link -> to":                            "link|2|3|2020-03-05 00:00:00|24h0m0s",
	"crw-rw-rw- 1 u g 1, 3 Mar  5  2020 null":                               "null|3|3|2020-03-05 00:00:00|24h0m0s",
	"drwxr-xr-x 2 u g 9 Mar  5  2020 ..\ndrwxr-sr-t 2 u g 9 Mar  5  2020 d": "d|1|9|2020-03-05 00:00:00|24h0m0s",
	"11-05-26  02:07PM                 1234 dos file":                       "dos file|0|1234|2026-11-05 14:07:00|1m0s",
	"11-05-2026  12:07AM       <DIR>          dos dir":                      "dos dir|1|-1|2026-11-05 00:07:00|1m0s",
	"05.11.2026  14:07    1.234 dots":                                       "dots|0|1234|2026-11-05 14:07:00|1m0s",
	"02/03/2026  14:07    1,234 either way":                                 "either way|0|1234|2026-02-03 14:07:00|648h1m0s",
	"Directory DISK:[IN]\n\nA.CSV;1  1/3  5-NOV-2026 10:00:07 [X] (RWED,,,)\nA.CSV;12\n      2/3  6-NOV-2026 10:00 [X]\nA.CSV;2  1  5-NOV-2026 11:00\n\nTotal of 3 files, 4/9 blocks.": "A.CSV|0|-1|2026-11-06 10:00:00|1m0s",
	"SUB.DIR;1  1  5-NOV-2026 10:00:07.25 [X]":                                                                             "SUB|1|-1|2026-11-05 10:00:07|0s",
	"Type=cdir; /in\nType=Dir;Modify=20261105100007; sub":                                                                  "sub|1|-1|2026-11-05 10:00:07|0s",
	"Type=file;size=5;modify=20261105100007.250;  a; b":                                                                    " a; b|0|5|2026-11-05 10:00:07|0s",
	"Type=OS.unix=slink:/a b;size=5; link":                                                                                 "link|2|5|0001-01-01 00:00:00|0s",
	"-rw-r--r-- 1 u g 12 janv. 5 2020 french":                                                                              "unread",
	"Volume Unit    Referred Ext Used Recfm Lrecl BlkSz Dsorg Dsname\nMigrated                     OLD.DATA":               "OLD.DATA|0|-1|0001-01-01 00:00:00|0s",
	"Volume Unit    Referred Ext Used Recfm Lrecl BlkSz Dsorg Dsname\nV1 3390 2026/11/05 1 15 FB 80 8000 PO-E LIB":         "LIB|1|-1|0001-01-01 00:00:00|0s",
	" Name     VV.MM   Created       Changed      Size  Init   Mod   Id\nMEM 01.03 2002/09/12 2026/11/25 09:37 11 11 0 ME": "MEM|0|-1|2026-11-25 09:37:00|1m0s",
	"LONG.TXT;1": "unread",
	"Type":       "unread",
}

func read(p parser, text string, facts bool) *listing {
	l := &listing{parser: p, facts: facts, now: listedAt}
	for line := range strings.SplitSeq(text, "\n") {
		l.add(line)
	}
	l.finish()
	return l
}

func describe(l *listing) string {
	var lines []string
	for _, e := range l.entries {
		lines = append(lines, fmt.Sprintf("%s|%d|%d|%s|%v", e.Name, e.Kind, e.Size, e.Modified.Format(time.DateTime), e.Slack))
	}
	if l.unread != "" {
		lines = append(lines, "unread")
	}
	return strings.Join(lines, "\n")
}

func TestListingForms(t *testing.T) {
	for text, want := range listings {
		if got := describe(read(parser{zone: time.UTC}, text, strings.HasPrefix(text, "Type"))); got != want {
			t.Errorf("%q\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestListingSettings(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		parser     parser
		text, want string
		facts      bool
	}{
		{parser{}, "-rw-r--r-- 1 u g 1 Jan  2 05:10 a", "a|0|1|2027-01-02 05:10:00|14h1m0s", false},
		{parser{zone: berlin}, "-rw-r--r-- 1 u g 1 Jan  2 05:10 a", "a|0|1|2027-01-02 04:10:00|1m0s", false},
		{parser{zone: berlin}, "-rw-r--r-- 1 u g 1 Oct 25 02:30 a", "a|0|1|2026-10-25 01:30:00|1h1m0s", false},
		{parser{zone: berlin}, "type=file;modify=20261105100007; a", "a|0|-1|2026-11-05 10:00:07|0s", true},
		{parser{allVersions: true}, "A.B;2 1 5-NOV-2026 10:00\nA.B;1 %RMS-E-PRV", "A.B;2|0|-1|2026-11-05 10:00:00|14h1m0s\nA.B;1|0|-1|0001-01-01 00:00:00|0s", false},
	} {
		if got := describe(read(c.parser, c.text, c.facts)); got != c.want {
			t.Errorf("%q\n got %q\nwant %q", c.text, got, c.want)
		}
	}
}

func FuzzListing(f *testing.F) {
	for text := range listings {
		f.Add(text, strings.HasPrefix(text, "Type"))
	}
	p := parser{pattern: regexp.MustCompile(`^(?P<name>.*)\|(?P<size>.*)\|(?P<time>.*)$`)}
	f.Add("a|1|Nov 5 10:00", false)
	f.Fuzz(func(t *testing.T, text string, facts bool) {
		l := read(p, text, facts)
		for _, e := range l.entries {
			if e.Name == "" || e.Name == "." || e.Name == ".." || strings.Contains(e.Name, "/") ||
				!strings.Contains(text, e.Name) || e.Size < -1 || e.Slack < 0 {
				t.Errorf("made up %+v", e)
			}
		}
		if !strings.Contains(text, "\n") && l.understood == 0 && l.unread == "" && !forms().noise.MatchString(text) {
			t.Error("dropped the line")
		}
	})
}
