package selection

import (
	"encoding/binary"
	"hash/fnv"
	"time"

	"github.com/flowrun/flowrun/store"
)

// Sightings is what a source's listings have shown of the young files that it has not taken yet. It
// lets a quiet period count across runs, by our own clock.
type Sightings struct {
	previousListing, listing time.Time
	previous, current        map[uint64]sighting // by a hash of the name
}

type sighting struct {
	version uint32 // a hash of the size and the time
	// changedRuns counts the runs in a row in which the file changed as it was read.
	changedRuns uint32
	// since is the time, in Unix milliseconds, from which it counts as unchanged.
	since int64
	// lookAgain, unless 0, is when the file is to get a second look. It is not stored.
	lookAgain int64
}

const storedSighting = 8 + 4 + 4 + 8

// ReadSightings takes up what an earlier run has stored, if anything, for a listing that begins now.
func ReadSightings(stored []byte) *Sightings {
	s := &Sightings{listing: time.Now(), previous: map[uint64]sighting{}, current: map[uint64]sighting{}}
	if len(stored) < 8 {
		return s
	}
	order := binary.LittleEndian
	s.previousListing = time.UnixMilli(int64(order.Uint64(stored)))
	for b := stored[8:]; len(b) >= storedSighting; b = b[storedSighting:] {
		s.previous[order.Uint64(b)] = sighting{version: order.Uint32(b[8:]), changedRuns: order.Uint32(b[12:]), since: int64(order.Uint64(b[16:]))}
	}
	return s
}

// Encode returns what the next run reads.
func (s *Sightings) Encode() []byte {
	order := binary.LittleEndian
	b := order.AppendUint64(make([]byte, 0, 8+len(s.current)*storedSighting), uint64(s.listing.UnixMilli()))
	for name, seen := range s.current {
		b = order.AppendUint64(order.AppendUint32(order.AppendUint32(order.AppendUint64(b, name), seen.version), seen.changedRuns), uint64(seen.since))
	}
	return b
}

func nameHash(name string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return hash.Sum64()
}

func versionHash(e store.Entry) uint32 {
	hash := fnv.New32a()
	hash.Write(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(e.Size)), uint64(e.Modified.UnixNano())))
	return hash.Sum32() ^ e.Tag
}

// note records a listed file. It returns since when the file counts as unchanged, and since when
// flowrun itself has seen it so.
func (s *Sightings) note(e store.Entry) (since, seenSince time.Time) {
	now, name := time.Now(), nameHash(e.Name)
	seen, known := s.previous[name]
	since, seenSince = now, now
	switch {
	case known && seen.version == versionHash(e):
		since, seenSince = time.UnixMilli(seen.since), s.previousListing
	case !known && !e.Modified.IsZero():
		// The server's clock may be behind, but a file that the last listing lacked is no older than that.
		since = e.Modified.Add(e.Slack)
		if since.Before(s.previousListing) {
			since = s.previousListing
		}
	}
	if since.After(now) {
		since = now
	}
	s.current[name] = sighting{version: versionHash(e), changedRuns: seen.changedRuns, since: since.UnixMilli()}
	return since, seenSince
}

func (s *Sightings) edit(name string, change func(*sighting)) {
	seen := s.current[nameHash(name)]
	change(&seen)
	s.current[nameHash(name)] = seen
}

// changed records that a file has just been seen to change.
func (s *Sightings) changed(now store.Entry) {
	s.edit(now.Name, func(seen *sighting) { seen.version, seen.since = versionHash(now), time.Now().UnixMilli() })
}

// ChangedWhileRead records that a file changed as it was read, and returns in how many runs in a row it has.
func (s *Sightings) ChangedWhileRead(name string) int {
	runs := s.previous[nameHash(name)].changedRuns + 1
	s.current[nameHash(name)] = sighting{changedRuns: runs, since: time.Now().UnixMilli()}
	return int(runs)
}

// Taken drops a file, so that the next one of its name is a newcomer.
func (s *Sightings) Taken(name string) { delete(s.current, nameHash(name)) }

// Doubts is what is still to be checked of a file that has passed its quiet period.
type Doubts struct {
	// LookAgain, unless zero, is the time after which the file has to look the same once more.
	LookAgain time.Time
	// MidLineUntil is the time before which the file is left if it is text that stops in mid-line.
	MidLineUntil time.Time
}

// Doubts returns those about a file.
func (s *Sightings) Doubts(name string) (d Doubts) {
	seen, isYoung := s.current[nameHash(name)]
	if isYoung {
		d.MidLineUntil = time.UnixMilli(seen.since).Add(longQuiet)
	}
	if seen.lookAgain != 0 {
		d.LookAgain = time.UnixMilli(seen.lookAgain)
	}
	return d
}
