package realserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"
)

const temporalProgram = unpacked + "/temporal/bin/temporal"

// Temporal is a running development server, with its data in an SQLite file and the namespace "default".
type Temporal struct {
	// Address is its HOST:PORT.
	Address string

	server Server // for its folder, process and log
}

// StartTemporal runs a server. That opens ports on every interface, so it starts only in a network
// namespace of its own.
func StartTemporal() (_ *Temporal, err error) {
	if !OnlyLoopback() {
		return nil, errors.New("Temporal needs a network namespace that has only lo")
	}
	t := &Temporal{}
	s := &t.server
	if s.home, err = os.MkdirTemp("", "flowrun-temporal-"); err == nil {
		s.Location.Port, err = freePort()
	}
	s.Location.RemoteHost = host
	if t.Address = s.Location.Address(); err == nil {
		err = t.Restart()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting Temporal: %w", err), t.Stop())
	}
	return t, nil
}

// Restart kills the server if it runs, starts it on the same port, and waits until it answers.
func (t *Temporal) Restart() error {
	s := &t.server
	s.halt()
	err := s.launch([]string{"env", "TEMPORAL_VERSION_CHECK_DISABLED=1", temporalProgram, "server", "start-dev", "--headless",
		"--ip", host, "--port", strconv.Itoa(s.Location.Port), "--db-filename", s.file("temporal.db"),
		"--sqlite-pragma", "journal_mode=WAL", "--dynamic-config-value", "frontend.enableServerVersionCheck=false"})
	if err != nil {
		return err
	}
	for giveUp := time.Now().Add(time.Minute); time.Now().Before(giveUp); time.Sleep(100 * time.Millisecond) {
		if _, err = t.Command("schedule", "list"); err == nil {
			break
		}
	}
	return err
}

// Command runs Temporal's command line against the server, and returns its output.
func (t *Temporal) Command(arguments ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, temporalProgram, append(arguments, "--address", t.Address)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("temporal: %w: %s", err, output)
	}
	return string(output), nil
}

// Log returns what the server has printed.
func (t *Temporal) Log() string { return t.server.Log() }

// Stop ends the server and removes its folder.
func (t *Temporal) Stop() error { return t.server.Stop() }
