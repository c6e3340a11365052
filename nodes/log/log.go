// Package log is the Log node.
package log

import (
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
		message = pins.Describe(in)
	}
	c.Log().Log(c, []slog.Level{slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError}[n.Level-1], message)
	return nil
}
