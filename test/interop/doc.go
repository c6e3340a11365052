// Package interop tests flowrun against real servers. Its tests have the build tag "interop";
// scripts/interop installs the servers and runs them.
package interop
