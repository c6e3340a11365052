package writetable

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
)

// A file that is an error message is at most this long, and gives at most these rows.
const (
	maxMessageBytes = 4096
	maxMessageRows  = 50
)

const sendAgain = "so it is taken for an export that failed, and the table is left as it is; have it sent again"

// errorMessage matches the start of what database clients and scripts print when they fail.
var errorMessage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((ORA|SP2|TNS)-\d+:|Msg \d+, Level|Traceback \(|(\w+: )?\w*(?i:error|fatal|exception)\b[^,;|\t\n]*:)`)
})

// inspected is the streams of a run that refuseFailedExport has seen.
type inspected map[*pins.FileStream]bool

// refuseFailedExport fails a file, or an archive's entry, that is blank or holds an error message.
// It reads the bytes, since by its rows a blank file is the same as the valid snapshot [].
func refuseFailedExport(c *engine.Call, block *pins.Records) error {
	stream, seen := c.Stream(), engine.PerRunMap[inspected](c)
	if stream == nil || stream.Size > maxMessageBytes || seen[stream] {
		return nil
	}
	seen[stream] = true
	if block.Len() > maxMessageRows {
		return nil
	}
	content, err := stream.Open(c)
	if err != nil {
		return err
	}
	defer content.Close()
	text, err := io.ReadAll(io.LimitReader(content, maxMessageBytes+1))
	if err != nil || len(text) > maxMessageBytes {
		return err
	}
	// Without its zero bytes, Latin text in UTF-16 or UTF-32 reads as ASCII.
	text = bytes.ReplaceAll(text, []byte{0}, nil)
	for _, byteOrderMark := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"} {
		text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	}
	text = bytes.Trim(text, " \t\r\n\x1a")
	switch {
	case len(text) == 0:
		return pins.BadFile(fmt.Errorf("%s is empty, %s, or send the header alone to empty the table", stream.Name, sendAgain))
	case errorMessage().Match(text):
		return pins.BadFile(fmt.Errorf("%s holds the message %.200q, %s", stream.Name, text, sendAgain))
	}
	return nil
}

// isUnrelated reports whether a file is of another kind than the known columns: it has none of them,
// or it is a line without a header where rows have several fields.
func (h *header) isUnrelated(known []string, positions []int) bool {
	if slices.Equal(h.names, []string{"column_1"}) && slices.Contains(known, "column_2") {
		return true
	}
	return len(known) > 0 && slices.Max(positions) < 0
}

// readsAsText reports whether a header is more likely a line of text than the columns of a new table.
func (h *header) readsAsText() bool {
	first := strings.ToLower(h.names[0])
	return (h.rows == 0 || len(h.names) == 1) &&
		(strings.ContainsAny(first, " :") || slices.Contains([]string{"error", "message", "line", "column_1"}, first))
}
