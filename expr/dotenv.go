package expr

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// readDotEnv reads NAME=value lines. The usual libraries expand $name, cut values at # and quote
// the file in their errors, none of which a password survives.
func (set secretSet) readDotEnv(path string, changed time.Time) error {
	text, err := readText(path)
	if err != nil {
		return err
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	for rest := text; rest != ""; {
		line, after, _ := strings.Cut(rest, "\n")
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			var name, value string
			if name, value, after, err = cutAssignment(rest); err != nil {
				return fmt.Errorf("%s:%d: %w", path, 1+strings.Count(text[:len(text)-len(rest)], "\n"), err)
			}
			set.add(name, secret{Secret: Secret{value, changed}})
		}
		rest = after
	}
	return nil
}

func cutAssignment(text string) (name, value, rest string, err error) {
	name, rest, found := strings.Cut(text, "=")
	name = strings.Trim(strings.TrimPrefix(strings.TrimLeft(name, " \t"), "export "), " \t")
	if !found || name == "" || strings.ContainsAny(name, " \t\n") {
		return "", "", "", errors.New("this line is not NAME=value; put a value of several lines in quotes")
	}
	if quoted := strings.TrimLeft(rest, " \t"); strings.HasPrefix(quoted, `"`) || strings.HasPrefix(quoted, "'") {
		value, rest, err = cutQuoted(quoted)
		return name, value, rest, err
	}
	value, rest, _ = strings.Cut(rest, "\n")
	if strings.Contains(value, " #") || strings.Contains(value, "\t#") {
		return "", "", "", errors.New("the # could start a comment or be part of the value; put the value in single quotes")
	}
	return name, strings.TrimSpace(value), rest, nil
}

// cutQuoted reads a value in quotes, and the rest of its line. Between single quotes every
// character is itself; between double ones \n, \" and \\ are escapes.
func cutQuoted(text string) (value, rest string, err error) {
	var b strings.Builder
	quote := text[0]
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == quote:
			tail, rest, _ := strings.Cut(text[i+1:], "\n")
			if comment := strings.TrimSpace(tail); comment != "" && (comment[0] != '#' || tail[0] == '#') {
				return "", "", errors.New("the value goes on after its closing quote; put it in the other kind of quotes")
			}
			return b.String(), rest, nil
		case quote == '"' && c == '\\' && i+1 < len(text) && strings.IndexByte(`n"\`, text[i+1]) >= 0:
			if i++; text[i] == 'n' {
				b.WriteByte('\n')
			} else {
				b.WriteByte(text[i])
			}
		default:
			b.WriteByte(c)
		}
	}
	return "", "", errors.New("the value's quote never closes; add the closing quote")
}
