package sftp

import (
	"context"
	"errors"

	"github.com/flowrun/flowrun/store"
)

// A READDIR gives about a hundred names, so they are sent in volleys that grow until one finds the end.
const (
	firstVolley   = 3
	largestVolley = 1024
	// folderBytesPerReply turns a folder's size on disk into a generous guess at the replies it needs.
	folderBytesPerReply = 2048
)

func (d *driver) List(ctx context.Context, dir string) ([]store.Entry, error) {
	var stat answer
	h, err := d.open(ctx, 0, func(s *session) answer {
		stat = s.ask(fxpStat, dir)
		return s.ask(fxpOpendir, dir)
	})
	if stat == nil || store.IsTransient(err) {
		return nil, err
	}
	folder, statErr := stat.attrs(ctx)
	if err != nil {
		if statErr == nil && folder.Kind == store.File {
			return nil, errors.New("it is a file, not a folder; give its folder as RemotePath and its name as FileNamePattern")
		}
		return nil, err
	}
	defer h.close()

	var entries []store.Entry
	replies := 0
	for volley := max(firstVolley, folder.Size/folderBytesPerReply); ; volley *= 8 {
		volley = min(volley, largestVolley)
		answers := make([]answer, volley)
		for i := range answers {
			answers[i] = h.ask(fxpReaddir, h.id)
		}
		// The server may work on them in any order, so names can still follow the end.
		ended := false
		for _, a := range answers {
			switch err := a.wait(ctx).decode(fxpName, func(d *decoder) { entries = d.names(entries) }); {
			case hasStatus(err, statusEOF):
				ended = true
			case err != nil && (!ended || !unexplained(err)): // some servers take offence at a read past the end
				return nil, err
			}
			if replies++; len(entries) > store.MaxNames {
				return nil, store.ErrTooManyNames
			}
		}
		switch {
		case ended && len(entries) == 0 && hasStatus(statErr, statusNoSuchFile):
			return nil, statErr // a server that lists a missing folder as empty
		case ended:
			return entries, nil
		case replies > len(entries)+2*largestVolley:
			return nil, errors.New("the server sends empty parts of the listing without end; tell its owner")
		}
	}
}
