// Package encode is the Encode node.
package encode

import (
	"io"
	"path"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/encode"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Consumer("Encode", `Turns the records of a batch into a stream, for Encrypt, Zip or SendHttp.
The stream has the bytes that WriteRecords would write, and is passed on when the batch ends. What does not fit in memory waits in a temporary file that is encrypted, so no clear text reaches the data folder.`,
	(*node).begin)

type node struct {
	Output   engine.Output[*pins.FileStream] `doc:"A stream for each name."`
	Continue engine.Continue

	Name       expr.Template `required:"true" doc:"The stream's name, such as rows.csv or %BASENAME%.csv. Rows for which it is the same go into one stream."`
	BatchScope engine.BatchScope
	encode.Settings
}

// Check applies the rules between the settings.
func (n *node) Check(c *engine.Checker) {
	if strings.Contains(n.Name.String(), "/") {
		c.Errorf("Name", "give a name without a folder, such as rows.csv; the folder belongs in the writer's Path")
	} else if n.Name.UsesFile() && !c.HasFile() {
		c.Errorf("Name", "no file leads to this node, so its name tokens stand for nothing; use %%RUNID%% or %%TIMESTAMP%%")
	}
	n.CheckFor(c, "Name", n.Name)
}

func (n *node) begin(c *engine.Call) (engine.Sink[*pins.Records], error) { return n.newSink(c), nil }

func (n *node) newSink(c *engine.Call) *sink {
	return &sink{node: n, call: c, files: encode.NewFiles[string](c, &n.Settings)}
}

// Vet implements engine.Vetter.
func (n *node) Vet(c *engine.Call, begun engine.Sink[*pins.Records]) func(*pins.Records) error {
	s, ok := begun.(*sink)
	if !ok {
		s = n.newSink(c)
	}
	return s.files.Vet(s.locate)
}

// sink is the streams of one batch.
type sink struct {
	node    *node
	call    *engine.Call
	files   *encode.Files[string]
	streams []stream // in the order in which they began
}

type stream struct {
	*encode.Content
	path, encoding string
}

// locate keeps a file's subfolder, so that files of one name in two folders stay apart.
func (s *sink) locate() (encode.Place[string], error) {
	names := s.call.Names()
	name := s.node.Name.Expand(names)
	if s.node.Name.UsesFile() && !s.node.Name.Has("RELDIR") {
		name = path.Join(names.RelDir, name)
	}
	return encode.Place[string]{Key: name, Name: name, Series: "Encode " + s.node.Name.String()}, nil
}

func (s *sink) Add(block *pins.Records) error {
	at, _ := s.locate()
	return s.files.Write(at, block, func() io.Writer {
		content := s.files.NewContent()
		s.streams = append(s.streams, stream{content, at.Key, s.node.Encoding})
		return content
	})
}

func (s *sink) Finish() error {
	defer s.Abort()
	for _, each := range s.streams {
		if err := s.files.Finish(each.path); err != nil {
			return err
		}
		err := s.node.Output.Emit(&pins.FileStream{Name: path.Base(each.path), RelativePath: each.path, Size: each.Size(),
			Modified: s.call.Now(), Encoding: each.encoding, Open: each.Open})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) Abort() { s.files.Discard() }
