// Command flowrun runs flows that collect, decode and deliver files exactly once.
package main

import (
	"github.com/flowrun/flowrun/cli"
	"github.com/flowrun/flowrun/nodes"
)

func main() { cli.Main(nodes.Builtin()) }
