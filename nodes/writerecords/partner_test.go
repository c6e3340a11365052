package writerecords_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

type list = []any

var paymentColumns = settings{"Columns": list{
	settings{"Name": "amount", "Type": "decimal"}, settings{"Name": "day", "Type": "date"}, settings{"Name": "at", "Type": "datetime"},
}}

const payments = "name,amount,day,at\n\"Müller, H\",-12.5,2027-01-02,2027-01-02T08:05:09.25+01:00\nA;B €,100.25,,\n"

func TestFilesInAPartnersFormat(t *testing.T) {
	totals := settings{"Fields": list{"'T'", "count()", "sum(Row.amount)", "min(Row.day)"}}
	for name, c := range map[string]struct {
		write settings
		want  string
	}{
		"German": {settings{"Delimiter": ";", "LineEnd": "CRLF", "Encoding": "windows-1252", "DecimalSeparator": ",", "DateFormat": "dd.MM.yyyy", "TrailerLines": totals},
			"name;amount;day;at\r\nM\xfcller, H;-12,5;02.01.2027;02.01.2027 08:05:09.25+01:00\r\n\"A;B \x80\";100,25;;\r\nT;2;87,75;02.01.2027\r\n"},
		"totals at the top": {settings{"HasHeader": false, "Delimiter": "TAB", "DateTimeFormat": "d MMM yy 'at' HH:mm:ss,fff", "HeaderLines": settings{"Text": "'# ' + string(count())"}},
			"# 2\nMüller, H\t-12.5\t2027-01-02\t2 Jan 27 at 08:05:09,250\nA;B €\t100.25\t\t\n"},
		"all quoted": {settings{"Quoting": "All", "HasHeader": false, "ByteOrderMark": true, "DateTimeFormat": "HHmm"},
			"\uFEFF" + `"Müller, H","-12.5","2027-01-02","0805"` + "\n" + `"A;B €","100.25","",""` + "\n"},
		"text quoted": {settings{"Quoting": "Text", "DecimalSeparator": ",", "DateTimeFormat": "HHmm"},
			`"name","amount","day","at"` + "\n" + `"Müller, H","-12,5",2027-01-02,0805` + "\n" + `"A;B €","100,25",,` + "\n"},
		"fixed width": {settings{"Format": "FixedWidth", "Columns": list{
			settings{"Name": "name", "Width": 10}, settings{"Name": "amount", "Width": 7, "ImpliedDecimals": 2, "ZeroPad": true},
			settings{"Name": "day", "Start": 19, "Width": 6, "Format": "yyMMdd"}, settings{"Name": "amount", "Width": 8, "Decimals": 3}},
			"TrailerLines": settings{"Fields": list{"'9'", "count()"}, "Layout": list{settings{"Width": 2}, settings{"Width": 4, "ZeroPad": true}}}},
			"Müller, H -001250 270102 -12.500\nA;B €     0010025        100.250\n9 0002\n"},
		"widths in bytes": {settings{"Format": "FixedWidth", "Unit": "Bytes", "Columns": settings{"Name": "name", "Width": 10, "Align": "Right"}},
			"Müller, H\n   A;B €\n"},
		"XML": {settings{"Format": "Xml", "RowElement": "payment", "Namespace": "urn:x", "Encoding": "ISO-8859-15", "DateTimeFormat": "HHmm"},
			`<?xml version="1.0" encoding="ISO-8859-15"?>` + "\n<rows xmlns=\"urn:x\">\n" +
				"  <payment><name>M\xfcller, H</name><amount>-12.5</amount><day>2027-01-02</day><at>0805</at></payment>\n" +
				"  <payment><name>A;B \xa4</name><amount>100.25</amount></payment>\n</rows>\n"},
	} {
		t.Run(name, func(t *testing.T) {
			c.write["Path"] = "/out/a.csv"
			rig := flow(t, nil, paymentColumns, c.write, payments)
			rig.MustRun()
			rig.Expect("out", map[string]string{"a.csv": c.want})
		})
	}
}

func TestAValueThatDoesNotFitFailsItsFileAlone(t *testing.T) {
	fixed := func(column settings) settings {
		maps.Copy(column, settings{"Name": "v", "Width": 1})
		return settings{"Format": "FixedWidth", "Columns": column}
	}
	for _, c := range []struct {
		write            settings
		bad, cause, want string
	}{
		{settings{"Encoding": "windows-1252"}, "Łódź", "U+0141", "v\n1\n3\n"},
		{settings{"Quoting": "Never"}, `"a,b"`, "Quoting is Never", "v\n1\n3\n"},
		{settings{"TrailerLines": settings{"Fields": "sum(Row.v)"}}, "much", "not a number", "v\n1\n3\n4\n"},
		{fixed(settings{}), "22", "its Width is 1", "1\n3\n"},
		{fixed(settings{}), "\"\na\"", "line break", "1\n3\n"},
		{fixed(settings{"Decimals": 0}), "0.5", "more than 0 decimals", "1\n3\n"},
		{settings{"Format": "Xml"}, "a\x01", "control character",
			`<?xml version="1.0" encoding="UTF-8"?>` + "\n<rows>\n  <row><v>1</v></row>\n  <row><v>3</v></row>\n</rows>\n"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			maps.Copy(c.write, settings{"Path": "/out/all.csv", "BatchScope": "list"})
			rig := flow(t, settings{"OnFileError": "Continue"}, settings{"Delimiter": ",", "Footer": 0}, c.write, "v\n1\n", "v\n2\n"+c.bad+"\n", "v\n3\n")
			rig.MustFail("2.csv", "row 2", c.cause)
			rig.Expect("out", map[string]string{"all.csv": c.want})
		})
	}
}

func TestEachFileHasItsOwnTotals(t *testing.T) {
	rig := flow(t, nil, nil, settings{"Path": "/out/%BASENAME%.csv", "BatchScope": "list", "HeaderLines": settings{"Fields": list{"count()", "sum(Row.v)"}}},
		"v\n1\n2\n", "v\n", "v\n5\n")
	rig.MustRun()
	rig.Expect("out", map[string]string{"1.csv": "2,3\nv\n1\n2\n", "2.csv": "0,0\nv\n", "3.csv": "1,5\nv\n5\n"})
}

func TestAnAccentThatComesApartIsJoinedAndAFormulaBehindACommaIsQuoted(t *testing.T) {
	rig := flow(t, nil, settings{"Delimiter": "|"}, settings{"Path": "/out/a.csv", "Encoding": "windows-1252", "Delimiter": ";"}, "a|b\ne\u0301|x,=1+1\n")
	rig.MustRun()
	rig.Expect("out", map[string]string{"a.csv": "a;b\n\xe9;\"x,=1+1\"\n"})
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	for want, write := range map[string]settings{
		"no use for Encoding":   {"Format": "Json", "Encoding": "windows-1252"},
		"is not known":          {"Encoding": "klingon"},
		"give one character":    {"Delimiter": "semicolon"},
		"mm means minutes":      {"DateFormat": "dd.mm.yyyy"},
		"needs its columns":     {"Format": "FixedWidth"},
		"with no overlap":       {"Format": "FixedWidth", "Columns": list{settings{"Name": "a", "Width": 3}, settings{"Name": "b", "Start": 3, "Width": 1}}},
		"either Fields or Text": {"TrailerLines": settings{}},
		"no byte order mark":    {"Encoding": "windows-1252", "ByteOrderMark": true},
		"XML does not allow":    {"Format": "Xml", "RowElement": "a b"},
	} {
		write["Path"] = "/out/a.csv"
		if loaded, problems := flow(t, nil, nil, write).Load(); loaded != nil || !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("got %v, want %q", problems, want)
		}
	}
}
