package expr

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func testNames() Names {
	at := time.Date(2027, 1, 2, 7, 12, 45, 123e6, time.FixedZone("", 3600))
	return Names{File: "a.b.csv", Source: "in.zip", RelDir: "x/y", Schema: "orders", RunID: "r1", Time: at}
}

func parsed(t *testing.T, text string) Template {
	t.Helper()
	var template Template
	if err := template.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return template
}

func TestExpand(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "",
		"/out/%RELDIR%/%filename%":            "/out/x/y/a.b.csv",
		"%BASENAME%_%TIMESTAMP%%EXT%":         "a.b_20270102T061245123Z.csv",
		"../%SOURCENAME%-%SCHEMA%-%RUNID%":    "../in.zip-orders-r1",
		"%DATE% %DATE:YYYY/MM/DD_HHmmss.fff%": "2027-01-02 2027/01/02_061245.123",
		"50%.csv":                             "50%.csv",
		"5% to 10% %%DATE%% %20":              "5% to 10% %DATE% %20",
	} {
		template := parsed(t, text)
		same(t, template.Expand(testNames()), want)
		same(t, template.Matcher()(strings.ToUpper(want)), true)
	}
}

func TestValuesStayText(t *testing.T) {
	for _, c := range []struct {
		text  string
		names Names
		want  string
	}{
		{"%RELDIR%/%FILENAME%", Names{File: "%DATE%"}, "%DATE%"},
		{"/out/%RELDIR%/a", Names{RelDir: "."}, "/out/a"},
		{"/out/%SCHEMA%/a", Names{Schema: "../b"}, "/out/.._b/a"},
		{"/out/%BASENAME%/a", Names{File: "...csv"}, "/out/__/a"},
		{"/out/%BASENAME%%EXT%", Names{File: ".."}, "/out/__"},
		{"%RELDIR%/a", Names{RelDir: "/../b"}, "__/b/a"},
		{"%BASENAME%-%EXT%", Names{File: ".profile"}, ".profile-"},
	} {
		same(t, parsed(t, c.text).Expand(c.names), c.want)
	}
	result := ResultTemplate("/%DATE%%%/%NOPE%/%FILENAME%", `'/' + Row.name + '/%FILENAME%'`)
	same(t, result.Expand(testNames()), "/%DATE%%%/%NOPE%/a.b.csv")
}

func TestTemplateErrors(t *testing.T) {
	for text, want := range map[string]string{
		"%FILENAM%":        "unknown token %FILENAM%; use %FILENAME%, %BASENAME%",
		"%FILE NAME%":      "unknown token",
		"%EXT:x%":          "unknown token",
		"%FILENAME.done":   "no closing %",
		"%DATE:yyyy":       "no closing %",
		"%DATE:yyyyMMMdd%": "unknown field MMM",
		"%DATE:hhmm%":      "unknown field hh",
	} {
		_, err := ParseTemplate(text)
		wantError(t, err, want)
	}
}

func TestTemplateFacts(t *testing.T) {
	for text, want := range map[string]string{"/out/%RELDIR%/x": "/out", "a.csv": "", "/a": "/", "a/5%%/b%DATE%/c": "a/5%"} {
		same(t, parsed(t, text).Folder(), want)
	}
	schema := parsed(t, "%schema%_%DATE%")
	same(t, []bool{schema.Has("SCHEMA"), schema.UsesFile(), schema.IsZero()}, []bool{true, false, false})
	same(t, []bool{parsed(t, "%RELDIR%").UsesFile(), Template{}.IsZero()}, []bool{true, true})

	matches := parsed(t, "%RELDIR%/%BASENAME%_%DATE:yyyyMMdd%%EXT%").Matcher()
	for name, want := range map[string]bool{"a_20270102.csv": true, "x/y/a_20270102": true, "a_2027.csv": false, "a.csv": false} {
		same(t, matches(name), want)
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("/out/%RELDIR%/%BASENAME%_%DATE:yyMM%%EXT%", "../x")
	f.Add("50%%%FILENAME%/\xff%", "..")
	f.Fuzz(func(t *testing.T, text, value string) {
		names := testNames()
		same(t, ResultTemplate(text, "").Expand(names), text)
		result := ResultTemplate(text, text)
		same(t, parsed(t, result.String()).Expand(names), result.Expand(names))

		template, err := ParseTemplate(text)
		if err != nil {
			return
		}
		plain := template.Expand(names)
		if !template.Matcher()(plain) {
			t.Errorf("%q does not match its expansion %q", text, plain)
		}
		names.File, names.Source, names.Schema = value, value, value
		got := template.Expand(names)
		climbs := func(path string) bool { return slices.Contains(strings.Split(path, "/"), "..") }
		if strings.Count(got, "/") > strings.Count(plain, "/") || climbs(got) && !climbs(plain) {
			t.Errorf("%q with %q gives %q", text, value, got)
		}
	})
}
