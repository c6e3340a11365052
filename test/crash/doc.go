// Package crash holds the proof that every file takes effect exactly once. It has only tests.
//
// They run real flows through wrapped drivers and wrapped state. Before and after each call, with all
// other calls held, they take an image of the folders and the state. A restart from an image is a
// restart after a crash at that instant, with no help from the dying run's clean-up. An image also
// knows what was synced, and so what a power cut may undo.
//
// A new case is an entry in the scenarios table. By default the tests sample second crashes and
// power cuts; for a longer run with other seeds:
//
//	go test ./test/crash -effort 20 -seed 7
package crash
