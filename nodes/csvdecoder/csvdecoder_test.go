package csvdecoder_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/pins"
)

type settings = enginetest.Settings

func flow(t *testing.T, content string, read, decode settings) *enginetest.Rig {
	rig := enginetest.New(t, nodes.Builtin())
	rig.Put("a.csv", content)
	rig.Chain("timer", rig.List(nil), enginetest.Node("ReadFile", read), enginetest.Node("CsvDecoder", decode),
		enginetest.Node("WriteRecords", settings{"Path": "/out/%SCHEMA%.jsonl"}))
	return rig
}

func TestSettings(t *testing.T) {
	rig := flow(t, "x\ty\nSt\xe4dte\t PRICE \tday\n\"K\xf6ln\t1.234,50\n", settings{"Encoding": "windows-1252"}, settings{
		"Delimiter": "TAB", "SkipRows": 1, "IgnoreMissingFields": true, "IgnoreQuotes": true, "SchemaName": "towns", "AsciiColumnNames": true,
		"Columns": []settings{{"Name": "price", "Type": "decimal", "DecimalSeparator": ","}},
	})
	rig.MustRun()
	rig.Expect("out", map[string]string{"towns.jsonl": `{"Stadte":"\"Köln","price":1234.50,"day":null}` + "\n"})
}

func TestColumnsNameAFileWithNoHeader(t *testing.T) {
	rig := flow(t, "007;8\n", nil, settings{"HasHeader": false, "InferTypes": true, "Columns": []settings{{"Name": "code"}}})
	rig.MustRun()
	rig.Expect("out", map[string]string{"csvdecoder.jsonl": `{"code":"007","column_2":8}` + "\n"})
}

func TestAMissingColumnFailsTheFile(t *testing.T) {
	flow(t, "a,b\n1,2\n", nil, settings{"Columns": []settings{{"Name": "c"}}}).MustFail(`no column "c"`, "a, b")
}

func TestATitleIsLogged(t *testing.T) {
	rig := flow(t, "Stock list\na,b\n1,2\n", nil, nil)
	rig.MustRun()
	if !strings.Contains(rig.Log(), "Stock list") {
		t.Errorf("the log lacks the title:\n%s", rig.Log())
	}
}

func TestABadRowFailsTheFileUnlessRejectedIsWired(t *testing.T) {
	rig := flow(t, "a,b\n1,2\n3\n", nil, nil)
	rig.MustFail("a.csv", "line 3", "column 2")
	rig.Expect("out", nil)

	rig.Chain("csvdecoder.Rejected", enginetest.Node("WriteRecords", settings{"Path": "/bad/%FILENAME%"}).As("bad"))
	rig.MustRun()
	rig.Expect("out", map[string]string{"csvdecoder.jsonl": `{"a":"1","b":"2"}` + "\n"})
	if got := rig.Files("bad")["a.csv"]; !strings.HasPrefix(got, "file,line,text,reason\na.csv,3,3,") {
		t.Errorf("rejected: %q", got)
	}
}

func TestValidation(t *testing.T) {
	loaded, problems := flow(t, "", nil, settings{"Delimiter": "comma", "SkipRows": "some",
		"Columns": []settings{{"Name": "d", "Type": "date", "Format": "dd/mm/yyyy"}}}).Load()
	for _, want := range []string{"the character itself", "give Auto", "mm means minutes"} {
		if loaded != nil || !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("the problems lack %q:\n%v", want, problems)
		}
	}
}

// passedOver is a consumer that logs the rows around a table once its batch has ended.
type passedOver struct {
	call   *engine.Call
	around *pins.PassedOver
}

func (p *passedOver) Add(block *pins.Records) error {
	p.around = block.Schema.PassedOver
	return nil
}

func (p *passedOver) Finish() error {
	p.call.Log().Info(fmt.Sprint("around: ", *p.around))
	return nil
}

func (*passedOver) Abort() {}

func TestTitlesAndFooterReachALaterNode(t *testing.T) {
	begin := func(_ *struct{}, c *engine.Call) (engine.Sink[*pins.Records], error) {
		return &passedOver{call: c}, nil
	}
	rig := enginetest.New(t, nodes.Builtin().With(engine.Consumer("Probe", "", begin)))
	rig.Put("a.csv", "Account:,0001\n\nid,qty,note\n"+strings.Repeat("1,2,x\n", 100_000)+"TRL,100000\n")
	rig.Chain("timer", rig.List(settings{"OnFileError": "Continue"}), enginetest.Node("ReadFile", nil), enginetest.Node("CsvDecoder", settings{"Footer": 1}),
		enginetest.Node("Map", settings{"Drop": "note"}), enginetest.Node("Probe", nil))
	rig.MustRun()
	if want := "around: {[[Account: 0001]] [[TRL 100000]]}"; !strings.Contains(rig.Log(), want) {
		t.Errorf("the log lacks %s:\n%s", want, rig.Log())
	}
}
