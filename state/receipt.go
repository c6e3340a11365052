package state

import (
	"cmp"
	"encoding/binary"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
)

const receiptsTable Table = "files"

// Receipt is the record of one file that a source has taken, or has failed on. The history, the
// search and the test for duplicates are all views of the receipts.
type Receipt struct {
	Run string
	Seq int // orders the receipts of a run, and differs for each
	// Node is the Id that the source had at the time.
	Node, URL string
	Account   string `json:",omitempty"` // the user name at the source
	Size      int64
	Modified  time.Time `json:",omitzero"`
	Digest    string    `json:",omitempty"` // of the content, if it was read: the SHA-256 in hexadecimal, or "xxh64:" and a checksum
	Entries   []string  `json:",omitempty"` // the files in it, if it is an archive
	// Original is the path, in the data folder, at which the download was kept.
	Original string `json:",omitempty"`

	Time     time.Time
	Rows     int64
	Rejected int64  `json:",omitempty"`
	Error    string `json:",omitempty"` // empty unless the file failed
	// Repeats counts the attempts since First that failed in the same way.
	Repeats int       `json:",omitempty"`
	First   time.Time `json:",omitzero"`
	// Skipped says that the file was passed over as a duplicate, although its content is new.
	Skipped bool `json:",omitempty"`
	// SetAside says that the file failed, and that its source has been told to pass over it.
	SetAside bool `json:",omitempty"`
	// Replays is the first receipt of a file that a replay has taken again from its original.
	Replays ReceiptRef `json:",omitzero"`
	// Outputs have been delivered. Pending ones are committed and wait, and those given up will never come.
	Outputs []string `json:",omitempty"`
	Pending []string `json:",omitempty"`
	GivenUp []string `json:",omitempty"`
	// Rejects are those of the outputs that hold rejected rows.
	Rejects []string `json:",omitempty"`
	Removal Removal  `json:",omitempty"`
	// MovedTo is where RemotePostProc has put the file or its copy, relative to the source's folder.
	MovedTo string `json:",omitempty"`

	// Place is zero unless later runs are to know the file again, or it has failed and can be set aside.
	Place Place `json:"-"`
	// Path and LocalName are what the flow was given as the file's RelativePath and FileName. They are
	// empty where they follow from Place; see [Receipt.Names].
	Path, LocalName string `json:"-"`
	// Previous is the receipt of the file that was in this place before. Grown says that this is that file, with more rows.
	Previous ReceiptRef `json:"-"`
	Grown    bool       `json:"-"`
	// Delivery, for a part of a delivery that has to be whole, is the Seq of its first part.
	Delivery int    `json:"-"`
	Tag      uint32 `json:"-"`
	Ending   Ending `json:"-"`
	// Lasting keeps the receipt even once its file is removed, as DeduplicateFiles needs.
	Lasting bool `json:"-"`
	// Forgotten says that the file is to be taken again.
	Forgotten bool `json:"-"`
}

// Removal is what has become of the delete, rename or move of a source file.
type Removal string

// The states of a removal. A file that is meant to stay has none.
const (
	RemovalPending Removal = "pending"
	Removed        Removal = "done"
	RemovalGivenUp Removal = "given up"
	// RemovalReplaced says that the partner had replaced the file, so that it was left alone.
	RemovalReplaced Removal = "replaced"
	// RemovalUnknown says that another file had the name after a crash or a lost reply.
	RemovalUnknown Removal = "unknown"
)

// Ending is how a file's content ends.
type Ending uint8

// The endings.
const (
	UnknownEnding Ending = iota
	EndsWithLine
	EndsMidLine
	NotText
)

// ReceiptRef says where a receipt is, unless the history has dropped it since.
type ReceiptRef struct {
	Run string
	Seq int
}

func receiptsPrefix(runID string) string { return runID + "/" }

func (r ReceiptRef) key() string {
	return string(binary.BigEndian.AppendUint64([]byte(receiptsPrefix(r.Run)), uint64(r.Seq)))
}

// Ref returns where the receipt is.
func (r Receipt) Ref() ReceiptRef { return ReceiptRef{r.Run, r.Seq} }

// Name returns the last part of the file's URL, as people spell it.
func (r Receipt) Name() string {
	name := r.URL[strings.LastIndexByte(r.URL, '/')+1:]
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}

// Names returns the RelativePath and the FileName with which the file entered the flow.
func (r Receipt) Names() (relativePath, fileName string) {
	relativePath = cmp.Or(r.Path, r.Place.Path, r.Name())
	return relativePath, cmp.Or(r.LocalName, path.Base(relativePath))
}

// IsAfter reports whether this receipt was made after another.
func (r ReceiptRef) IsAfter(other ReceiptRef) bool {
	return r.Run > other.Run || r.Run == other.Run && r.Seq > other.Seq
}

// IsReplay reports whether a replay has made the receipt.
func (r Receipt) IsReplay() bool { return r.Replays != ReceiptRef{} }

// Committed reports whether the file went through the flow, and neither failed nor was skipped.
func (r Receipt) Committed() bool { return r.Error == "" && !r.Skipped }

// The bits of a stored receipt's flags.
const (
	flagSkipped = 1 << iota
	flagLasting
	flagForgotten
	flagSetAside
	flagGrown
)

// Change returns the change that stores the receipt. It is not JSON, as a run may write a million.
func (r Receipt) Change() Change {
	var flags int64
	for bit, set := range [...]bool{r.Skipped, r.Lasting, r.Forgotten, r.SetAside, r.Grown} {
		if set {
			flags |= 1 << bit
		}
	}
	b := make([]byte, 0, 256+len(r.URL)+len(r.Original))
	b = appendNumbers(appendTime(appendNumbers(b, r.Size, r.Rows), r.Time), int64(len(r.Outputs)))
	b = appendFields(appendFields(b, r.Node, r.URL, r.Error), r.Outputs...)
	// A record of format 1 ends here.
	b = appendNumbers(b, flags, r.Rejected, int64(r.Repeats), int64(r.Tag), int64(r.Ending))
	b = appendFields(b, r.Account, r.Digest, r.Original, string(r.Removal), r.MovedTo, r.Place.Source, r.Place.Folder, r.Place.Path)
	b = appendTexts(appendTexts(appendTime(appendTime(b, r.Modified), r.First), r.Entries), r.GivenUp)
	b = appendNumbers(appendRef(b, r.Previous), int64(r.Delivery))
	return Change{receiptsTable, r.Ref().key(), appendTexts(appendFields(appendRef(b, r.Replays), r.Path, r.LocalName), r.Rejects)}
}

func decodeReceipt(key string, value []byte) (Receipt, error) {
	const seqBytes = 8
	if len(key) <= seqBytes {
		return Receipt{}, badRecord(receiptsTable, errors.New("its key is too short"))
	}
	in, split := reader{rest: value}, len(key)-seqBytes
	r := Receipt{Run: key[:split-1], Seq: int(binary.BigEndian.Uint64([]byte(key[split:]))), Size: in.signed(), Rows: in.signed(), Time: in.time()}
	outputs := in.signed()
	r.Node, r.URL, r.Error = in.text(), in.text(), in.text()
	for ; outputs > 0 && in.err == nil; outputs-- {
		r.Outputs = append(r.Outputs, in.text())
	}
	if len(in.rest) > 0 {
		flags := in.unsigned()
		r.Skipped, r.Lasting, r.Forgotten = flags&flagSkipped != 0, flags&flagLasting != 0, flags&flagForgotten != 0
		r.Rejected, r.Repeats, r.Tag, r.Ending = in.signed(), int(in.unsigned()), uint32(in.unsigned()), Ending(in.unsigned())
		r.Account, r.Digest, r.Original, r.Removal, r.MovedTo = in.text(), in.text(), in.text(), Removal(in.text()), in.text()
		r.Place = Place{in.text(), in.text(), in.text()}
		r.Modified, r.First, r.Entries, r.GivenUp, r.Previous = in.time(), in.time(), in.texts(), in.texts(), in.ref()
		r.Delivery, r.SetAside, r.Grown = int(in.unsigned()), flags&flagSetAside != 0, flags&flagGrown != 0
	}
	if len(in.rest) > 0 {
		r.Replays, r.Path, r.LocalName, r.Rejects = in.ref(), in.text(), in.text(), in.texts()
	}
	return r, badRecord(receiptsTable, in.err)
}

// Getter reads single records: a [Backend], or a run's view of it with what is not written yet.
type Getter interface {
	Get(table Table, key string) ([]byte, error)
}

// GetReceipt returns a receipt as it is stored, with its pending outputs among Outputs, or nil.
func GetReceipt(from Getter, at ReceiptRef) (*Receipt, error) {
	if at == (ReceiptRef{}) {
		return nil, nil
	}
	value, err := from.Get(receiptsTable, at.key())
	if value == nil || err != nil {
		return nil, err
	}
	r, err := decodeReceipt(at.key(), value)
	return &r, err
}

// ScanReceipts visits, as they are stored and oldest first, the receipts of a run, or with no runID all.
func ScanReceipts(from Reader, runID string, visit func(Receipt) bool) error {
	prefix := ""
	if runID != "" {
		prefix = receiptsPrefix(runID)
	}
	var bad error
	err := from.Scan(receiptsTable, prefix, func(key string, value []byte) bool {
		var r Receipt
		r, bad = decodeReceipt(key, value)
		return bad == nil && visit(r)
	})
	return errors.Join(err, bad)
}

// Receipts is [ScanReceipts] for people: it tells pending outputs from delivered ones. Times are in UTC.
func (s *Store) Receipts(runID string, visit func(Receipt) bool) error {
	pending, err := s.pendingOutputs()
	if err != nil {
		return err
	}
	return ScanReceipts(s, runID, func(r Receipt) bool { return visit(pending.applyTo(r)) })
}

// Receipt returns one receipt as [Store.Receipts] shows it, and whether there is one.
func (s *Store) Receipt(at ReceiptRef) (Receipt, bool, error) {
	pending, err := s.pendingOutputs()
	r, getErr := GetReceipt(s, at)
	if err = errors.Join(err, getErr); r == nil || err != nil {
		return Receipt{}, false, err
	}
	return pending.applyTo(*r), true, nil
}

// Credit is the part of a journalled step that says on which receipts it stands.
type Credit struct {
	Run  string
	Seqs []int
	// Output is the name under which they list the step's output. It is empty for a step on the source file.
	Output string `json:",omitempty"`
}

// Refs returns the receipts.
func (c *Credit) Refs() (refs []ReceiptRef) {
	for i := 0; c != nil && i < len(c.Seqs); i++ {
		refs = append(refs, ReceiptRef{c.Run, c.Seqs[i]})
	}
	return refs
}

// pendingOutputs has the outputs whose steps are in the journal. Reading them from there spares
// each delivery a second write of its receipts.
type pendingOutputs map[ReceiptRef][]string

func (s *Store) pendingOutputs() (pendingOutputs, error) {
	pending := pendingOutputs{}
	err := scanJSON(s, Journal, func(step struct{ Credit *Credit }) bool {
		for _, ref := range step.Credit.Refs() {
			pending[ref] = append(pending[ref], step.Credit.Output)
		}
		return true
	})
	return pending, err
}

func (p pendingOutputs) applyTo(r Receipt) Receipt {
	for _, output := range p[r.Ref()] {
		r.MoveOutput(output, &r.Pending)
	}
	return r
}

// MoveOutput takes an output out of Outputs, if it is there, and appends it to another list.
func (r *Receipt) MoveOutput(output string, to *[]string) {
	if i := slices.Index(r.Outputs, output); i >= 0 {
		r.Outputs, *to = slices.Delete(r.Outputs, i, i+1), append(*to, output)
	}
}

// ReceiptEdits gathers changes to stored receipts, of which several may concern the same one.
type ReceiptEdits struct {
	From   Getter
	edited map[ReceiptRef]*Receipt
	err    error
}

// Edit calls change with the receipt, unless the history has dropped it.
func (e *ReceiptEdits) Edit(at ReceiptRef, change func(*Receipt)) {
	r := e.edited[at]
	if r == nil && e.err == nil {
		r, e.err = GetReceipt(e.From, at)
	}
	if r == nil {
		return
	}
	if e.edited == nil {
		e.edited = map[ReceiptRef]*Receipt{}
	}
	e.edited[at] = r
	change(r)
}

// Changes returns what stores the edited receipts, or the first fault in reading them.
func (e *ReceiptEdits) Changes() (changes []Change, err error) {
	for _, r := range e.edited {
		changes = append(changes, r.Change())
	}
	return changes, e.err
}
