// Package soak holds the long tests of the guarantees: random kills, random network faults, large
// inputs and many runs. `scripts/interop soak` runs their short forms, and with FLOWRUN_SOAK=full the
// sizes that docs/guarantees.md reports.
package soak
