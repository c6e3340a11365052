package pgp

import (
	"bufio"
	"cmp"
	"errors"
	"io"

	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
)

var errUnusual = errors.New("the message is not integrity-protected data of version 1 under AES")

// Reopen starts again on a message that the library has opened with [Config], and gives the same
// details with a faster body. Its errors say little: after any, read the library's body instead.
func Reopen(message io.Reader, opened *openpgp.MessageDetails, keys openpgp.EntityList) (*openpgp.MessageDetails, error) {
	if algorithm := opened.DecryptedWithAlgorithm; algorithm < packet.CipherAES128 || algorithm > packet.CipherAES256 {
		return nil, errUnusual
	}
	encrypted, err := findProtected(packet.NewReader(message))
	if err != nil {
		return nil, err
	}
	protected, err := newProtectedReader(encrypted, opened.SessionKey)
	if err != nil {
		return nil, err
	}
	packets, err := inflated(bufio.NewReaderSize(protected, partBytes))
	if err != nil {
		return nil, err
	}
	details, err := openpgp.ReadMessage(packets, keys, nil, Config())
	if err != nil {
		return nil, err
	}
	// The check of a signature's intended recipients reads these.
	details.IsEncrypted, details.IsSymmetricallyEncrypted, details.DecryptedWith = true, opened.IsSymmetricallyEncrypted, opened.DecryptedWith
	details.UnverifiedBody = io.MultiReader(details.UnverifiedBody, ending{packets, protected, message})
	return details, nil
}

// findProtected passes over the session keys, and returns what follows the version of the packet after them.
func findProtected(packets *packet.Reader) (io.Reader, error) {
	for {
		next, err := packets.Next()
		switch next := next.(type) {
		case *packet.EncryptedKey, *packet.SymmetricKeyEncrypted:
			continue
		case *packet.SymmetricallyEncrypted:
			if next.IntegrityProtected && next.Version == protectedVersion {
				return next.Contents, nil
			}
		}
		return nil, cmp.Or(err, errUnusual)
	}
}

// inflated unpacks a compressed packet that runs to the end, as gpg's do, faster than the library.
// It leaves any other packets as they are.
func inflated(packets *bufio.Reader) (io.Reader, error) {
	const zipStart, zlibStart = "\xA3\x01", "\xA3\x02"
	start, _ := packets.Peek(len(zipStart)) // a fault shows again in the next read
	switch string(start) {
	case zipStart:
		_, err := packets.Discard(len(start))
		return flate.NewReader(packets), err
	case zlibStart:
		_, _ = packets.Discard(len(start)) // they are in the buffer
		return zlib.NewReader(packets)
	}
	return packets, nil
}

// ending is the layers of a message, from the inside out. Reading it gives io.EOF only if each is at
// its proper end, which for the protected packet means that it is intact.
type ending []io.Reader

func (layers ending) Read([]byte) (int, error) {
	for _, layer := range layers {
		if _, err := io.ReadFull(layer, make([]byte, 1)); err != io.EOF { // a wrapped EOF is a cut-off file
			return 0, cmp.Or(err, errors.New("more follows the message"))
		}
	}
	return 0, io.EOF
}
