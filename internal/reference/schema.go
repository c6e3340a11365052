package reference

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"

	"github.com/flowrun/flowrun/deadline"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/flows"
)

type object = map[string]any

// Schema returns the JSON Schema of a flow file. It knows keys only as the reference spells them,
// and leaves wires and the rules between settings to validation.
func Schema(registry engine.Registry) map[string]any {
	text := object{"type": "string"}
	described := func(kind, doc string) object { return object{"type": kind, "description": doc} }
	definitions := object{
		"expression": object{"type": "string", "pattern": "^=([^=]|$)", "description": "An expression, such as =Secrets.Password."},
	}
	var byType []any
	for _, t := range registry.Nodes {
		settings := objectSchema(t.Settings())
		definitions[t.Name] = settings
		then := object{"properties": object{"Type": object{"description": oneLine(t.Doc)}, "Settings": ref(t.Name)}}
		if settings["required"] != nil {
			then["required"] = []string{"Settings"}
		}
		byType = append(byType, object{
			"if":   object{"properties": object{"Type": object{"pattern": anyCase(t.Name)}}, "required": []string{"Type"}},
			"then": then,
		})
	}
	node := closed(object{
		"Id":       object{"type": "string", "pattern": `^[^.]+$`, "description": "The name by which wires refer to the node."},
		"Type":     object{"type": "string", "anyOf": []any{object{"enum": registry.Names()}, object{"pattern": anyCase(registry.Names()...)}}},
		"Settings": object{"type": "object"},
		"Note":     text,
		"Disabled": described("boolean", "Switches off the node, and those that only it feeds."),
	}, "Id", "Type")
	node["allOf"] = byType
	wire := closed(object{
		"From": described("string", "node.Pin, or node for its Output."),
		"To":   described("string", "node.Pin, or node for its inlet."),
	}, "From", "To")

	schema := closed(object{
		"$schema": text,
		"Name":    described("string", "The name under which the flow keeps its state. By default, the file's."),
		"Params":  described("object", "Values that expressions see as Params, and that --param overrides."),
		"Instances": object{"type": "object", "minProperties": 1, "description": "Sets of parameters, by name. The file runs once for each, as a flow of its own.",
			"additionalProperties": object{"type": "object", "properties": object{
				flows.StateNameKey: described("string", "The name under which the instance keeps its state. By default, the flow's Name, an @ and the instance's.")}}},
		"Connections": object{"type": "object", "additionalProperties": objectSchema(engine.LocationSettings())},
		"Deadline":    objectSchema(engine.SettingsOf[deadline.Deadline]()),
		"Nodes":       object{"type": "array", "items": node},
		"Wires":       object{"type": "array", "items": wire},
		"Layout":      described("object", "Where an editor shows the nodes."),
	}, "Nodes")
	schema["$schema"], schema["title"], schema["definitions"] = "http://json-schema.org/draft-07/schema#", "A flowrun flow", definitions
	schema["allowComments"], schema["allowTrailingCommas"] = true, true // for editors
	return schema
}

func ref(name string) object { return object{"$ref": "#/definitions/" + name} }

func closed(properties object, required ...string) object {
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	if len(required) > 0 {
		schema["required"] = required
	}
	return schema
}

func objectSchema(settings []engine.Setting) object {
	properties := object{}
	var required []string
	for _, s := range settings {
		property := settingSchema(s)
		property["description"] = meaning(s)
		if s.Default != "" {
			property["default"] = s.Default
			if s.Type == engine.TypeBoolean || s.Type == engine.TypeInteger || s.Type == engine.TypeNumber {
				var value any
				if json.Unmarshal([]byte(s.Default), &value) == nil {
					property["default"] = value
				}
			}
		}
		if properties[s.Name] = property; s.Required {
			required = append(required, s.Name)
		}
	}
	return closed(properties, required...)
}

// settingSchema allows a setting's own values, or an expression.
func settingSchema(s engine.Setting) object {
	bounded := func(schema object, low, high string) object {
		if s.Min != nil {
			schema[low] = *s.Min
		}
		if s.Max != nil {
			schema[high] = *s.Max
		}
		return schema
	}
	var forms []any
	switch s.Type {
	case engine.TypeBoolean:
		forms = []any{object{"type": "boolean"}}
	case engine.TypeInteger, engine.TypeNumber:
		forms = []any{bounded(object{"type": string(s.Type)}, "minimum", "maximum")}
	case engine.TypeDuration:
		forms = []any{object{"type": "string", "pattern": `^ *[-+]?(0|([0-9.]+ *([nuµmNUM]?[sS]|[mMhH]) *)+)$`}}
	case engine.TypeChoice:
		forms = []any{object{"enum": s.Choices}, object{"type": "string", "pattern": anyCase(s.Choices...)},
			object{"type": "integer", "minimum": 1, "maximum": len(s.Choices)}}
	case engine.TypeRow, engine.TypeCondition:
		return object{"type": []string{"string", "number", "boolean", "null"}}
	case engine.TypeList:
		item := settingSchema(*s.Item)
		forms = []any{object{"type": "array", "items": item}, item}
	case engine.TypeMap:
		forms = []any{object{"type": "object", "additionalProperties": settingSchema(*s.Item)}}
	case engine.TypeObject:
		forms = []any{objectSchema(s.Fields)}
	default:
		forms = []any{bounded(object{"type": []string{"string", "number"}}, "minLength", "maxLength")}
	}
	return object{"anyOf": append(forms, ref("expression"))}
}

// anyCase returns a pattern for any of the names, in any letter case. JSON Schema has no flag for that.
func anyCase(names ...string) string {
	var b strings.Builder
	for _, name := range names {
		b.WriteByte('|')
		for _, r := range name {
			if upper, lower := unicode.ToUpper(r), unicode.ToLower(r); upper != lower {
				b.WriteString(string([]rune{'[', upper, lower, ']'}))
			} else {
				b.WriteString(regexp.QuoteMeta(string(r)))
			}
		}
	}
	return "^(" + strings.TrimPrefix(b.String(), "|") + ")$"
}
