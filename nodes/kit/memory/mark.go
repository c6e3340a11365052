package memory

import (
	"encoding/binary"
	"errors"
	"strings"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/state"
)

const table state.Table = "marks"

// Mark says that a file has been taken.
type Mark struct {
	Node     string
	Path     batch.Path // below the node's RemotePath
	Size     int64
	Modified time.Time
	Taken    time.Time

	Folder string        `json:"-"` // a digest of RemotePath
	Slack  time.Duration `json:"-"`
	key    string
}

// A mark is stored as four little-endian numbers, and then its node, folder and path with a NUL between
// them. An idle run reads one for every listed file, which JSON would make the larger part of its work.
const markNumbers = 4 * 8

func (m *Mark) encode() []byte {
	value := make([]byte, 0, markNumbers+len(m.Node)+len(m.Folder)+len(m.Path)+2)
	for _, number := range []int64{m.Size, m.Modified.UnixMicro(), int64(m.Slack), m.Taken.UnixNano()} {
		value = binary.LittleEndian.AppendUint64(value, uint64(number))
	}
	return append(value, m.Node+"\x00"+m.Folder+"\x00"+string(m.Path)...)
}

func decode(value []byte) (Mark, error) {
	texts := strings.SplitN(string(value[min(markNumbers, len(value)):]), "\x00", 3)
	if len(texts) != 3 {
		return Mark{}, errors.New("a duplicate mark is damaged; restore the flow's state from a backup")
	}
	number := func(i int) int64 { return int64(binary.LittleEndian.Uint64(value[8*i:])) }
	return Mark{Node: texts[0], Folder: texts[1], Path: batch.Path(texts[2]),
		Size: number(0), Modified: time.UnixMicro(number(1)), Slack: time.Duration(number(2)), Taken: time.Unix(0, number(3))}, nil
}

func scan(backend state.Backend, prefix string, visit func(Mark)) (err error) {
	scanErr := backend.Scan(table, prefix, func(key string, value []byte) bool {
		var mark Mark
		if mark, err = decode(value); err == nil {
			mark.key = key
			visit(mark)
		}
		return err == nil
	})
	return errors.Join(scanErr, err)
}

// List visits all of a flow's marks, in no useful order.
func List(backend state.Backend, visit func(Mark)) error { return scan(backend, "", visit) }

// Forget drops the chosen marks, so that their files are taken again, and returns how many they were.
func Forget(backend state.Backend, chosen func(Mark) bool) (int, error) {
	var changes []state.Change
	err := List(backend, func(mark Mark) {
		if chosen(mark) {
			changes = append(changes, state.Change{Table: table, Key: mark.key})
		}
	})
	if err != nil || len(changes) == 0 {
		return 0, err
	}
	return len(changes), backend.Write(changes)
}

// Ref is how a journalled step refers to one setting of a mark.
type Ref struct {
	Key   []byte
	Taken int64
}

// Drop removes the mark when the step ends, unless a later version of the file has set it again.
func (r *Ref) Drop(a *batch.Attempt) error {
	value, err := a.Get(table, string(r.Key))
	if err != nil || value == nil {
		return err
	}
	mark, err := decode(value)
	if err == nil && mark.Taken.UnixNano() == r.Taken {
		a.Then(state.Change{Table: table, Key: string(r.Key)})
	}
	return err
}
