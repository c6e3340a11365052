// Package moves has only tests. They move files between all kinds of store, with the real binary and
// real servers: scripts/interop moves. With FLOWRUN_SOAK=full they try every pair, and a file of 5 GB.
package moves
