// Package log is the Log node.
package log

import (
	"fmt"
	"log/slog"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("Log", `Writes a line to the log for each value that arrives.
A log line is not part of any commit, so it can repeat.`, (*node).log)

type level int

func (level) Choices() []string { return []string{"Debug", "Info", "Warning", "Error"} }

type node struct {
	Continue engine.Continue

	Message string `doc:"The text, often an expression such as ='took ' + File.FileName. Without it, the line describes the value."`
	Level   level  `default:"Info" doc:"The line's level."`
}

func (n *node) log(c *engine.Call, in pins.Value) error {
	message := n.Message
	if message == "" {
		message = describe(in)
	}
	c.Log().Log(c, []slog.Level{slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError}[n.Level-1], message)
	return nil
}

func describe(in pins.Value) string {
	switch v := in.(type) {
	case *pins.FileInfo:
		return fmt.Sprintf("file %s, %d bytes", v.RelativePath, v.Size)
	case *pins.FileList:
		return fmt.Sprintf("%d files", len(v.Files))
	case *pins.FileStream:
		return "stream " + v.Name
	case *pins.Records:
		return fmt.Sprintf("%d rows of %s", v.Len(), v.Schema.Name)
	case *pins.Error:
		return v.Message
	}
	return "reached"
}
