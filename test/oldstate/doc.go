// Package oldstate holds a data folder for each released format of the state, and checks that today's
// code opens it whole and finishes what it left pending. A sample is never rewritten: a new format
// gets a new one, from `go test ./test/oldstate -sample NAME`.
package oldstate
