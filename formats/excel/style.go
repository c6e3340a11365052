package excel

import "strings"

// numberKind is what a number format makes of a number. A workbook has no other sign of a date.
type numberKind uint8

const (
	plainNumber numberKind = iota
	date
	dateTime
	timeOfDay
	duration
)

// style is what matters of a cell's number format.
type style struct {
	kind numberKind
	mask string // see paddingMask
}

func styleOf(code string) style { return style{formatKind(code), paddingMask(code)} }

// maxStyles is far more than the 65,490 that Excel allows.
const maxStyles = 1 << 20

// setStyles takes the number format of each style, and the formats that the workbook defines.
func (w *workbook) setStyles(formats []int, defined map[int]style) {
	w.styles = make([]style, len(formats))
	for i, id := range formats {
		s, ok := defined[id]
		if !ok {
			s.kind = builtinKind(id)
		}
		w.styles[i] = s
	}
}

func (w *workbook) style(index int) style {
	if index < 0 || index >= len(w.styles) {
		return style{}
	}
	return w.styles[index]
}

// builtinKind knows the formats that go by number alone, East Asian and Thai ones included.
func builtinKind(id int) numberKind {
	between := func(first, last int) bool { return id >= first && id <= last }
	switch {
	case id == 22, id == 77:
		return dateTime
	case id == 46, id == 79:
		return duration
	case between(18, 21), between(32, 33), between(45, 47), between(75, 80):
		return timeOfDay
	case between(14, 17), between(27, 36), between(50, 58), between(71, 74), id == 81:
		return date
	}
	return plainNumber
}

// formatKind reads the first section of a format code such as dd/mm/yyyy or [h]:mm.
func formatKind(code string) numberKind {
	var day, month, clock, digits bool
	code = strings.NewReplacer("general", "0", "am/pm", "h", "a/p", "h").Replace(strings.ToLower(code))
	for i := 0; i < len(code) && code[i] != ';'; i++ {
		switch code[i] {
		case '\\', '_', '*':
			i++
		case '"':
			literal, _, _ := strings.Cut(code[i+1:], `"`)
			i += len(literal) + 1
		case '[':
			inside, _, _ := strings.Cut(code[i+1:], "]")
			if inside != "" && strings.Trim(inside, "hms") == "" {
				return duration
			}
			i += len(inside) + 1
		case 'd', 'y':
			day = true
		case 'm':
			month = true
		case 'h', 's':
			clock = true
		case '#', '?':
			digits = true
		case '0': // after seconds, their fraction
			digits = digits || !clock
		}
	}
	switch {
	case digits: // the letters are a unit, as in 0.00 DM
		return plainNumber
	case day && clock:
		return dateTime
	case clock:
		return timeOfDay
	case day || month:
		return date
	}
	return plainNumber
}
