package engine

import (
	"fmt"
	"reflect"
	"strings"
)

// FormHints is what a setting's declaration tells the editor alone. The package's comment explains the tags.
type FormHints struct {
	Main       bool   `json:",omitempty"`
	Overrides  bool   `json:",omitempty"`
	Unset      string `json:",omitempty"`
	Columns    string `json:",omitempty"`
	KeyColumns string `json:",omitempty"`
	// When names another setting, and the values of it under which this one applies.
	When *When `json:",omitempty"`
	// Optional says that leaving the setting out differs from giving its zero value.
	Optional bool `json:",omitempty"`
	// Masked says that the value is a password, rather than something that may hold one, such as a URL.
	Masked bool `json:",omitempty"`
}

// When is a condition on a setting of the type choice.
type When struct {
	Setting string
	Is      []string
}

func formHints(field reflect.StructField) FormHints {
	tag := field.Tag.Get
	hints := FormHints{
		Main: tag("main") == "true", Overrides: tag("overrides") == "true", Unset: tag("unset"),
		Columns: tag("columns"), KeyColumns: tag("keycolumns"),
		Optional: field.Type.Kind() == reflect.Pointer,
		Masked:   tag("secret") == "true" && field.Type == reflect.TypeFor[string](),
	}
	if setting, values, ok := strings.Cut(tag("when"), "="); ok {
		hints.When = &When{setting, strings.Split(values, ",")}
	}
	return hints
}

// Imply tells the editor what leaving a setting out amounts to, where that depends on other settings or on the wires.
func (c *Checker) Imply(setting string, value any) {
	if !c.node.flow.options.CheckOnly {
		return
	}
	if c.node.implied == nil {
		c.node.implied = map[string]string{}
	}
	c.node.implied[setting] = fmt.Sprint(value)
}
