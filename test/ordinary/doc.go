// Package ordinary plays the everyday life of a feed, with no crash at all: slow uploads, reused names,
// edits and replaced tables. No row may be lost, cut or doubled. It has only tests.
package ordinary
