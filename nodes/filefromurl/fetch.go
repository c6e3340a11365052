package filefromurl

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path"
	"strings"
	"time"
	"unicode"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/action"
	"github.com/flowrun/flowrun/nodes/kit/download"
	"github.com/flowrun/flowrun/nodes/kit/memory"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/nodes/kit/web"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store"
)

// fetch is the node's work in one call.
type fetch struct {
	*node
	call     *engine.Call
	folder   *download.Folder
	receipts *memory.Receipts
	rules    *action.Rules
	list     *pins.FileList

	entry  store.Entry
	staged string
	file   *memory.File // as the receipts know it
}

// nameIn returns a plain file name from a path that anyone may have written.
func nameIn(given string) string {
	name := strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '_'
		}
		return r
	}, path.Base(strings.ReplaceAll(given, `\`, "/"))))
	if strings.Trim(name, "./") == "" {
		return "download"
	}
	return name
}

func (f *fetch) download(ctx context.Context) error {
	if f.call.Sampling().Download != nil {
		return f.stageSample(ctx)
	}
	return f.Do(ctx, web.Request{URL: f.URL.URL, Headers: f.Headers}, func(reply *http.Response) error {
		switch {
		case reply.StatusCode != http.StatusOK && reply.StatusCode != http.StatusNonAuthoritativeInfo:
			return fmt.Errorf("the server answered %d %s, which is no whole file; check Url and Headers", reply.StatusCode, http.StatusText(reply.StatusCode))
		case reply.ContentLength < 0 && reply.ProtoMajor < 2 && len(reply.TransferEncoding) == 0 && !f.AllowUnknownLength:
			return errors.New("the server does not say where the file ends, so a cut-off one would look whole; if its owner cannot change that, set AllowUnknownLength")
		}
		if _, params, _ := mime.ParseMediaType(reply.Header.Get("Content-Disposition")); params["filename"] != "" {
			f.entry.Name = nameIn(params["filename"])
		}
		f.entry.Modified, _ = http.ParseTime(reply.Header.Get("Last-Modified")) // zero if the server does not say
		return f.stage(reply.Body)
	})
}

func (f *fetch) stageSample(ctx context.Context) error {
	sample, err := f.call.Sampling().Download()
	if err != nil {
		return err
	}
	content, err := sample.Open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	f.entry.Name, f.entry.Modified = sample.FileName, sample.ModifiedDateTime
	return f.stage(content)
}

func (f *fetch) stage(content io.Reader) (err error) {
	if err := f.prepare(); err != nil {
		return err
	}
	inspector := f.file.Inspect()
	f.folder.Drop(f.staged)
	f.staged, err = f.folder.Stage(f.entry.Modified, func(w io.Writer) (err error) {
		f.entry.Size, err = io.Copy(io.MultiWriter(w, inspector), content)
		return err
	})
	inspector.Finish()
	sum, _ := hex.DecodeString(f.file.Digest)
	f.entry.Tag = binary.BigEndian.Uint32(sum) | 1
	f.identify()
	return err
}

// origin tells this file from those at other addresses, and stays the same when a password is changed.
func (f *fetch) origin() string {
	u := f.URL.Parsed()
	return u.User.Username() + " " + f.URL.Public() + "?" + u.RawQuery
}

// shown is the address for logs and the history. One that is a secret as a whole may have its token in
// the path, and without its account or query it would no longer be known for that secret.
func (f *fetch) shown() string {
	public, scheme := f.URL.Public(), f.URL.Parsed().Scheme+"://"
	hidden, _, _ := strings.Cut(f.call.Redact(f.URL.Parsed().String()), "?")
	if strings.HasPrefix(f.call.Redact(public), scheme) && !strings.HasPrefix(hidden, scheme) {
		return hidden
	}
	return public
}

// prepare looks up the receipt of the file that was last taken from this address.
func (f *fetch) prepare() error {
	f.file = &memory.File{}
	f.identify()
	return f.receipts.Prepare(f.file)
}

// identify gives the file its name for the receipts, with what is known of it so far.
func (f *fetch) identify() {
	named := func(origin, name string) string { return "/" + paths.Digest(origin) + "/" + f.call.Redact(name) }
	byPath, byName := named(f.origin(), nameIn(f.URL.Parsed().Path)), named(f.origin(), f.entry.Name)
	f.file.Entry, f.file.Aliases = f.entry, []string{byPath, byName}
	switch {
	case f.Needs(memory.ByPath):
		f.file.Name = byPath
	case f.Needs(memory.ByVersion) && f.entry.Modified.IsZero(): // the size alone tells no version
		f.file.Name = named(f.origin()+f.file.Digest, f.entry.Name)
	default:
		f.file.Name = byName
	}
}

func (f *fetch) describe() *pins.FileInfo {
	modified := cmp.Or(f.entry.Modified, time.Now())
	return &pins.FileInfo{FileName: f.entry.Name, RelativePath: f.entry.Name, Size: f.entry.Size, Url: f.shown(), Source: f.call.Node(),
		CreateDateTime: modified, LastAccessDateTime: modified, ModifiedDateTime: modified}
}

func (f *fetch) localPath() (string, error) {
	names := f.call.Names()
	names.File, names.Source, names.RelDir = f.entry.Name, f.entry.Name, ""
	return f.folder.PathFor(names, true)
}

func (f *fetch) asList() []store.Entry { return []store.Entry{f.entry} }

func neverDuplicate(store.Entry) (bool, error) { return false, nil }

func (f *fetch) plan() error {
	copyPath, err := f.localPath()
	if err != nil {
		return err
	}
	f.call.Plan("%s: download it to /%s, unless the server gives it another name", f.shown(), copyPath)
	for i, moment := range []string{"then", "if it fails,", "first"} {
		step := &action.Step{}
		if err := f.rules.Add(action.When(i+1), step, f.entry, f.describe()); err != nil {
			return err
		} else if !step.IsEmpty() {
			f.call.Plan("%s %s", moment, step)
		}
	}
	return nil
}

func (f *fetch) actNow(when action.When, local string, info *pins.FileInfo) error {
	step, err := f.stepFor(when, local, info)
	if step == nil || err != nil {
		return err
	}
	return f.rules.Commit(step)
}

// stepFor returns the copies that are asked for at one moment, or nil. The step gets a scratch file of
// its own: it may wait beyond the next download, and the URL may never give these bytes again.
func (f *fetch) stepFor(when action.When, local string, info *pins.FileInfo) (*action.Step, error) {
	step := &action.Step{Only: action.VersionOf(f.entry)}
	if err := f.rules.Add(when, step, f.entry, info); err != nil || step.IsEmpty() {
		return nil, err
	}
	ledger := f.call.Ledger()
	content, err := os.Open(paths.OnDisk(ledger.Data, local))
	if err != nil {
		return nil, err
	}
	defer content.Close()
	scratch, scratchPath, err := ledger.Scratch()
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(scratch, content)
	if err = cmp.Or(err, scratch.Close(), ledger.Data.Sync(f.call, []string{scratchPath, paths.Dir(scratchPath)})); err != nil {
		return nil, err
	}
	step.Path, step.Delete, step.Only.Digest, step.Only.Drifts = batch.Path(scratchPath), true, f.file.Digest, true
	return step, nil
}
