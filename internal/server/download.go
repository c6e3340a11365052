package server

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/state"
)

// downloadable says what of a file is still on this machine. It reads no content.
func (s *Server) downloadable(record state.Receipt) (original bool, outputs []string) {
	dataDir := s.config.Options.DataDir
	for _, name := range record.Outputs {
		if content, err := state.OpenOutput(dataDir, name); err == nil {
			content.Close()
			outputs = append(outputs, name)
		}
	}
	_, err := os.Stat(record.OriginalIn(dataDir))
	return record.Original != "" && err == nil, outputs
}

func (s *Server) downloadOriginal(x *exchange, f *scheduler.Flow) error {
	record, err := recordOf(x, f)
	if err != nil {
		return err
	}
	x.entry.Detail += " " + record.URL
	content, err := record.OpenOriginal(s.config.Options.DataDir)
	if errors.Is(err, state.ErrNoOriginal) {
		return failure{http.StatusNotFound, err}
	} else if err != nil {
		return err
	}
	return x.attach(record.Name(), content)
}

func (s *Server) downloadOutput(x *exchange, f *scheduler.Flow) error {
	return s.downloadOneOf(x, f, "Outputs", func(r state.Receipt) []string { return r.Outputs })
}

func (s *Server) downloadRejected(x *exchange, f *scheduler.Flow) error {
	return s.downloadOneOf(x, f, "Rejects", state.Receipt.DeliveredRejects)
}

// downloadOneOf serves only a name that the receipt lists, so a request cannot reach any other file.
func (s *Server) downloadOneOf(x *exchange, f *scheduler.Flow, field string, list func(state.Receipt) []string) error {
	record, err := recordOf(x, f)
	if err != nil {
		return err
	}
	outputs := list(record)
	name := cmp.Or(x.query("name"), cmp.Or(outputs...))
	if !slices.Contains(outputs, name) {
		return failf(http.StatusNotFound, "the file has no such output; its %s are %q", field, outputs)
	}
	if x.query("name") == "" { // or else the entry has it
		x.entry.Detail += " name=" + name
	}
	content, err := state.OpenOutput(s.config.Options.DataDir, name)
	if errors.Is(err, state.ErrNotLocal) {
		return failure{http.StatusNotFound, err}
	} else if err != nil {
		return err
	}
	return x.attach(filepath.Base(content.Name()), content)
}

// attach sends a file and closes it. A partner has written its content, so no browser may show it as a page of ours.
func (x *exchange) attach(name string, content *os.File) error {
	defer content.Close()
	info, err := content.Stat()
	if err != nil {
		return err
	}
	header := x.w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	header.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	header.Set("Content-Length", strconv.FormatInt(info.Size(), 10))
	_, _ = io.CopyN(partWriter{x}, content, info.Size()) // the client sees from the length that a part is missing
	return nil
}

// partWriter gives each part of a long body its own time.
type partWriter struct{ *exchange }

func (w partWriter) Write(part []byte) (int, error) {
	if !w.write(part) {
		return 0, io.ErrClosedPipe
	}
	return len(part), nil
}
