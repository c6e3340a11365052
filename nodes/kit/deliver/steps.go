package deliver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/uuid"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

// send is the step that hands the deliveries in one staged file to their node.
type send struct {
	Node           string
	Name, Receiver string    // for people
	Key            uuid.UUID // from which each delivery's key follows
	File           batch.Path
	ListAt         int64 // where the list of deliveries starts in File
	// Accepted counts the rows and streams, from the first, that the receiver is known to have.
	Accepted int `json:",omitempty"`
	// Progress is the key in progressTable, if the step runs before its file commits.
	Progress string `json:",omitempty"`

	refusal error
	ended   bool // the journal no longer has the step
}

func (*send) Kind() string     { return "deliver/1" }
func (s *send) Place() string  { return batch.NodeRef(s.Node) }
func (s *send) Staged() string { return string(s.File) }
func (s *send) Output() string { return s.Receiver }
func (s *send) String() string { return fmt.Sprintf("deliver %s to %s", s.Name, s.Receiver) }

func (s *send) Do(ctx context.Context, attempt *batch.Attempt) error {
	err := s.deliverAll(ctx, attempt)
	refused := pins.IsBadFile(err)
	switch {
	case refused && s.Progress == "":
		// Not wrapped, since the commit has happened, and no file can be blamed and set aside any more.
		return fmt.Errorf("%s; have the receiver accept it, or give the step up with flowrun state abandon", err.Error())
	case refused && s.Accepted > 0:
		s.refusal = fmt.Errorf("%w (the receiver keeps the %d rows or streams before it, which a retry of the same file leaves out)", err, s.Accepted)
	case refused:
		s.refusal = err
	case err != nil:
		return err
	}
	if s.Progress != "" && s.Accepted > 0 {
		attempt.Then(state.Change{Table: progressTable, Key: s.Progress, Value: []byte(strconv.Itoa(s.Accepted))})
	}
	return nil
}

func (s *send) deliverAll(ctx context.Context, attempt *batch.Attempt) error {
	service, err := attempt.Service(s.Place())
	if err != nil {
		return err
	}
	data, err := attempt.Find("")
	if err != nil {
		return err
	}
	file, err := os.Open(filepath.FromSlash(data.FullPath(string(s.File))))
	if err != nil {
		return fmt.Errorf("%w; restore that file, or give the step up with flowrun state abandon", err)
	}
	defer file.Close()
	var parts []part
	if err := json.NewDecoder(io.NewSectionReader(file, s.ListAt, math.MaxInt64-s.ListAt)).Decode(&parts); err != nil {
		return fmt.Errorf("%s is damaged (%w); restore it, or give the step up with flowrun state abandon", file.Name(), err)
	}
	node, count := service.(batch.NodeService).Node.(Deliverer), 0
	for i, p := range parts {
		count += max(p.Rows, 1)
		if count <= s.Accepted {
			continue
		}
		err := node.Deliver(ctx, &Delivery{
			Key: uuid.NewSHA1(s.Key, []byte(strconv.Itoa(i))).String(), Body: io.NewSectionReader(file, p.Start, p.End-p.Start),
			Rows: p.Rows, Names: p.Names, MayBeDone: attempt.MayBeDone, Log: attempt.Log.With("node", s.Node),
		})
		if err != nil {
			return err
		}
		s.Accepted = count
	}
	return nil
}

// cleanUp is the step that removes a staged file once the journal no longer has its send. In a file's
// own commit it also puts the receiver into the file's history.
type cleanUp struct {
	File     batch.Path
	Receiver string `json:",omitempty"`
}

func (*cleanUp) Kind() string     { return "delivered/1" }
func (*cleanUp) Place() string    { return "" }
func (c *cleanUp) Output() string { return c.Receiver }
func (c *cleanUp) String() string { return "remove the delivered data in " + string(c.File) }

func (c *cleanUp) Do(ctx context.Context, attempt *batch.Attempt) error {
	attempt.Changed(attempt.At, c.File.Dir())
	if err := attempt.At.Remove(ctx, string(c.File)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
