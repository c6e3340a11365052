// Package examples holds the example flows, for the demo and the tests.
package examples

import "embed"

// Files are the flow files.
//
//go:embed *.json
var Files embed.FS
