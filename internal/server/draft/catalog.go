package draft

import (
	"maps"
	"slices"

	"github.com/flowrun/flowrun/deadline"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/pins"
)

// Catalog is what flows can be made of.
type Catalog struct {
	Nodes                        []nodeType
	Location, Deadline           []engine.Setting
	Protocols                    []string
	Variables, Functions, Tokens []completion
	Values                       map[string][]completion
}

type nodeType struct {
	Name, Summary, Doc, Role string
	Pins                     []host.Pin
	Settings                 []engine.Setting
	Probes                   bool `json:",omitzero"`
}

type completion struct {
	Name   string
	Doc    string       `json:",omitzero"`
	Fields []completion `json:",omitzero"`
}

func completions(names []string) (list []completion) {
	for _, name := range names {
		list = append(list, completion{Name: name})
	}
	return list
}

// NewCatalog reads the catalog off a registry.
func NewCatalog(registry engine.Registry) Catalog {
	c := Catalog{Location: engine.LocationSettings(), Deadline: engine.SettingsOf[deadline.Deadline](), Functions: completions(expr.Functions()), Values: map[string][]completion{}, Variables: []completion{
		{"Secrets", "The secrets, by name.", nil},
		{"Params", "The flow's parameters, by name.", nil},
		{"Run", "The run so far.", completions(expr.Fields(expr.Run{}))},
		{"File", "The current source file.", completions(expr.Fields(pins.FileInfo{}))},
		{"Input", "The value that has arrived.", nil},
		{"Row", "The current row, by column; only in a row expression or condition.", nil},
		{"Schema", "The name of the row's sheet or layout; only in a row expression or condition.", nil},
		{"Titles", "The rows above the header, each a list of cells; only in a row expression or condition.", nil},
		{"Footer", "The rows below the data, each a list of cells; only in Check's Totals.", nil},
	}}
	for _, t := range registry.Nodes {
		c.Nodes = append(c.Nodes, nodeType{t.Name, t.Summary(), t.Doc, t.Role(), t.Pins(), t.Settings(), t.Probes()})
	}
	for _, protocol := range slices.Sorted(maps.Keys(registry.Drivers)) {
		c.Protocols = append(c.Protocols, protocol.String())
	}
	for _, value := range pins.All() {
		c.Values[value.TypeName()] = completions(expr.Fields(value))
	}
	docs := map[string]string{
		"FILENAME": "The file's name.", "BASENAME": "The name without its ending.", "EXT": "The ending, with its dot.",
		"SOURCENAME": "The source file's name, also inside an archive.", "RELDIR": "The subfolder.", "SCHEMA": "The name of the rows' schema.",
		"RUNID": "The run's id.", "DATE": "The run's date, as in 2027-01-31.", "TIMESTAMP": "The run's time in UTC, to the millisecond.",
		"SEQUENCE": "In a writer's Path: the file's number, from 1. %SEQUENCE:0000% pads it with zeros.",
	}
	for _, token := range expr.Tokens() {
		c.Tokens = append(c.Tokens, completion{Name: "%" + token + "%", Doc: docs[token]})
	}
	c.Tokens = append(c.Tokens, completion{Name: "%DATE:yyyyMMdd%", Doc: "The run's date in a form made of yyyy, yy, MM, dd, HH, mm, ss and fff."})
	return c
}
