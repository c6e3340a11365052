package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/lmittmann/tint"
	"github.com/vbauerster/mpb/v8"
	"golang.org/x/term"
)

// console is the one way to stdout and stderr. It keeps lines whole, clear of the progress bars,
// and free of control characters.
type console struct {
	stdout, stderr io.Writer

	mu       sync.Mutex
	outErr   error         // the first failure to write a result
	bars     *mpb.Progress // nil while there are none
	barCount int
}

// printf writes one line of a result.
func (c *console) printf(format string, args ...any) {
	c.write(true, printable(fmt.Sprintf(format, args...))+"\n")
}

// print writes a text of many lines as a result. Its line ends must be the program's own.
func (c *console) print(text string) {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(printable(strings.TrimRight(line, " \n")))
		b.WriteByte('\n')
	}
	c.write(true, b.String())
}

// printJSON writes a result as JSON: on one line, unless indent is given.
func (c *console) printJSON(value any, indent string) {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.outErr = cmp.Or(c.outErr, err)
		return
	}
	c.print(b.String())
}

// notef writes one line to stderr.
func (c *console) notef(format string, args ...any) {
	c.write(false, printable(fmt.Sprintf(format, args...))+"\n")
}

// Write takes one record from a log handler.
func (c *console) Write(record []byte) (int, error) {
	c.notef("%s", bytes.TrimSuffix(record, []byte("\n")))
	return len(record), nil
}

func (c *console) write(result bool, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bars != nil && (!result || isTerminal(c.stdout)) {
		if _, err := io.WriteString(c.bars, text); err == nil {
			return
		}
	}
	if result {
		_, err := io.WriteString(c.stdout, text)
		c.outErr = cmp.Or(c.outErr, err)
	} else {
		_, _ = io.WriteString(c.stderr, text) // there is nowhere left to report this
	}
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// printable spells out what a terminal would act on, or what would reorder a line. Inside a JSON
// string, the result means the same as the text.
func printable(text string) string {
	var b strings.Builder
	plain := 0
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		var escape string
		switch {
		case r == '\n':
			escape = `\n`
		case r == utf8.RuneError && size == 1:
			escape = fmt.Sprintf(`\x%02x`, text[i])
		case unicode.IsControl(r), r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			escape = fmt.Sprintf(`\u%04x`, r)
		}
		if escape != "" {
			b.WriteString(text[plain:i])
			b.WriteString(escape)
			plain = i + size
		}
		i += size
	}
	if plain == 0 {
		return text
	}
	return b.String() + text[plain:]
}

func (a *app) logHandler() slog.Handler {
	if a.json {
		return slog.NewJSONHandler(a.console, &slog.HandlerOptions{Level: a.level})
	}
	return tint.NewTextHandler(a.console, &tint.Options{Level: a.level, TimeFormat: time.DateTime, NoColor: true, ReplaceAttr: spellOutInvalidText})
}

// spellOutInvalidText escapes the bytes that are not UTF-8, and U+FFFD, since tint cuts a value off at the first of them.
func spellOutInvalidText(_ []string, attr slog.Attr) slog.Attr {
	if kind := attr.Value.Kind(); kind != slog.KindString && kind != slog.KindAny {
		return attr
	}
	if text := attr.Value.String(); strings.ContainsRune(text, utf8.RuneError) {
		return slog.String(attr.Key, strings.ReplaceAll(printable(text), "\ufffd", `\ufffd`))
	}
	return attr
}
