package realserver

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

// All ports lie below those that the system hands out, so that no other socket gets one between
// its choice and its server's start, or during a restart.
const (
	firstPort = 11000

	// Servers pass over a passive port that is in use.
	firstPassivePort = 20000
	passiveRanges    = 24
	passiveRangeSize = 500
)

var (
	portOffset  = rand.IntN(firstPassivePort - firstPort) // keeps processes apart
	portsChosen atomic.Int64
)

// freePort returns a port that is not in use, and that it has not returned lately.
func freePort() (int, error) {
	for range 100 {
		port := firstPort + (portOffset+int(portsChosen.Add(1)))%(firstPassivePort-firstPort)
		if listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port))); err == nil {
			return port, listener.Close()
		}
	}
	return 0, errors.New("found no free port")
}
