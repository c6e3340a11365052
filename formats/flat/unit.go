package flat

import "errors"

var errPaddedByBytes = errors.New("the lines with letters beyond ASCII fit the columns only if those count bytes; set Unit to Bytes, " +
	"or to Characters if the lines are right as they are")

// unitSample is how many lines of each kind, ASCII and other, are compared.
const unitSample = 1000

// unitCheck watches the lines of a layout for signs that their writer padded them by bytes. Read by
// characters, each value behind a letter such as é would then be shifted.
type unitCheck struct {
	lines             int
	characters, bytes int // the length of every line so far, or -1 if they differ

	asciiLines int
	usual      []kinds // for the first and last place of each column, what the ASCII lines have there
	others     []edges
}

// kinds has a bit for each kind of character.
type kinds uint8

const (
	space kinds = 1 << iota
	digit
	other
)

// edges is what a line has at the first and last place of each column, by each unit.
type edges struct{ byCharacters, byBytes []kinds }

// add takes in a line that characters has measured.
func (u *unitCheck) add(line []byte, places []place, characters, bytes *ruler) {
	isASCII := characters.units() == len(line)
	size := len(line)
	if !isASCII {
		size = bytes.count(line)
	}
	if u.lines == 0 {
		u.characters, u.bytes, u.usual = characters.units(), size, make([]kinds, 2*len(places))
	}
	u.lines++
	if u.characters != characters.units() {
		u.characters = -1
	}
	if u.bytes != size {
		u.bytes = -1
	}
	switch {
	case isASCII && u.asciiLines < unitSample:
		u.asciiLines++
		for i, at := range places {
			u.usual[2*i] |= kindAt(line, characters.offset(at.start))
			u.usual[2*i+1] |= kindAt(line, characters.offset(at.end-1))
		}
	case size != characters.units() && len(u.others)*len(places) < 20*unitSample && len(u.others) < unitSample:
		bytes.measure(line)
		u.others = append(u.others, edges{edgesOf(line, places, characters), edgesOf(line, places, bytes)})
	}
}

func edgesOf(line []byte, places []place, r *ruler) (found []kinds) {
	for _, at := range places {
		found = append(found, kindAt(line, r.offset(at.start)), kindAt(line, r.offset(at.end-1)))
	}
	return found
}

func kindAt(line []byte, offset int) kinds {
	switch {
	case offset < 0: // inside a character
		return other
	case offset >= len(line) || line[offset] == ' ':
		return space
	case line[offset]-'0' < 10:
		return digit
	}
	return other
}

// paddedByBytes goes by the lengths of the lines, and where trimming has made those vary, by their
// alignment. The columns end at reach.
func (u *unitCheck) paddedByBytes(reach int) bool {
	switch {
	case len(u.others) == 0:
		return false
	case u.characters >= 0: // one line, or several with as many such letters each
		return u.bytes == reach && u.characters < reach
	case u.bytes >= 0:
		return true
	}
	votes := 0
	for _, line := range u.others {
		switch byCharacters, byBytes := u.isAligned(line.byCharacters), u.isAligned(line.byBytes); {
		case byBytes && !byCharacters:
			votes++
		case byCharacters && !byBytes:
			votes--
		}
	}
	return votes > 0
}

// isAligned reports whether a line has a digit, or a space, wherever all ASCII lines have one.
func (u *unitCheck) isAligned(line []kinds) bool {
	for i, usual := range u.usual {
		if (usual == digit || usual == space || usual == other && i%2 == 0) && line[i] != usual {
			return false
		}
	}
	return true
}
