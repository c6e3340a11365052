// Package ownstore tests that a program can add a store of its own. It is a package apart, since that changes the whole process.
package ownstore
