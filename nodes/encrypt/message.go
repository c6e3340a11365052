package encrypt

import (
	"bytes"
	"cmp"
	"io"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"
)

// message encrypts content as it is read.
type message struct {
	content  io.ReadCloser // nil once it is closed
	plain    io.WriteCloser
	armoured io.WriteCloser // may be nil
	unread   bytes.Buffer   // what those two have written
	chunk    []byte
}

func newMessage(content io.ReadCloser, recipients openpgp.EntityList, params *openpgp.EncryptParams, asText bool) (m *message, err error) {
	m = &message{content: content, chunk: make([]byte, 64<<10)}
	to := io.Writer(&m.unread)
	if asText {
		if m.armoured, err = armor.Encode(to, openpgp.MessageType, nil); err != nil {
			return nil, err
		}
		to = m.armoured
	}
	m.plain, err = openpgp.EncryptWithParams(to, recipients, nil, params)
	return m, err
}

func (m *message) Read(p []byte) (int, error) {
	for m.unread.Len() == 0 && m.content != nil {
		n, err := m.content.Read(m.chunk)
		if _, err := m.plain.Write(m.chunk[:n]); err != nil {
			return 0, err
		}
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a cut-off file
			err = m.finish()
		}
		if err != nil {
			return 0, err
		}
	}
	return m.unread.Read(p)
}

// finish closes the content first, since some sources tell of a cut transfer only then.
func (m *message) finish() error {
	if err := cmp.Or(m.Close(), m.plain.Close()); err != nil || m.armoured == nil {
		return err
	}
	return cmp.Or(m.armoured.Close(), m.unread.WriteByte('\n'))
}

// Close closes the content. It may be called again.
func (m *message) Close() (err error) {
	if m.content != nil {
		err, m.content = m.content.Close(), nil
	}
	return err
}
