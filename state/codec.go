package state

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// appendField appends text with its length in front.
func appendField[T string | []byte](b []byte, text T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func appendNumbers(b []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return b
}

func appendFields(b []byte, texts ...string) []byte {
	for _, text := range texts {
		b = appendField(b, text)
	}
	return b
}

func appendTexts(b []byte, texts []string) []byte {
	return appendFields(appendNumbers(b, int64(len(texts))), texts...)
}

func appendTime(b []byte, t time.Time) []byte {
	return appendNumbers(b, t.Unix(), int64(t.Nanosecond()))
}

func appendRef(b []byte, ref ReceiptRef) []byte {
	return appendNumbers(appendField(b, ref.Run), int64(ref.Seq))
}

// reader takes apart varints and fields. After a fault it gives zeros, and err is set.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) unsigned() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) signed() int64 { return int64(r.unsigned()) }

func (r *reader) field() []byte {
	size := r.unsigned()
	if size > uint64(len(r.rest)) {
		r.fail()
		return nil
	}
	field := r.rest[:size:size]
	r.rest = r.rest[size:]
	return field
}

func (r *reader) text() string { return string(r.field()) }

func (r *reader) texts() (texts []string) {
	for n := r.unsigned(); n > 0 && r.err == nil; n-- {
		texts = append(texts, r.text())
	}
	return texts
}

func (r *reader) time() time.Time { return time.Unix(r.signed(), r.signed()).UTC() }

func (r *reader) ref() ReceiptRef { return ReceiptRef{r.text(), int(r.unsigned())} }

func (r *reader) fail() { r.rest, r.err = nil, errors.New("it ends too early") }

// putJSON returns the change that stores a record. Records are plain structs, which always encode.
func putJSON(table Table, key string, record any) Change {
	value, _ := json.Marshal(record)
	return Change{table, key, value}
}

// getJSON fills record, and reports whether the key was there.
func getJSON(s Getter, table Table, key string, record any) (bool, error) {
	value, err := s.Get(table, key)
	if value == nil || err != nil {
		return false, err
	}
	err = badRecord(table, json.Unmarshal(value, record))
	return err == nil, err
}

// scanJSON visits a table's records in order, until visit returns false.
func scanJSON[T any](s Backend, table Table, visit func(T) bool) error {
	var bad error
	err := s.Scan(table, "", func(_ string, value []byte) bool {
		var record T
		bad = json.Unmarshal(value, &record)
		return bad == nil && visit(record)
	})
	return errors.Join(err, badRecord(table, bad))
}

// ListJSON returns the records of a table that a node keeps, in order. The node words the error for one that is damaged.
func ListJSON[T any](s Backend, table Table, damaged error) (all []T, err error) {
	err = scanJSON(s, table, func(record T) bool {
		all = append(all, record)
		return true
	})
	if errors.Is(err, ErrDamaged) {
		err = damaged
	}
	return all, err
}

func badRecord(table Table, cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("a record in the state's table %s is %w: %w; restore the state from a backup", table, ErrDamaged, cause)
}
