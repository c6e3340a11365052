package connections

import (
	"fmt"
	"strings"
	"time"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state"
)

// hostKeys keeps SSH host keys in a flow's state.
type hostKeys struct{ *Cache }

func (h hostKeys) Known(address string) (keyType, fingerprint string, err error) {
	key, _, err := h.state.Load().HostKey(address)
	return key.Type, key.Fingerprint, err
}

func (h hostKeys) Remember(address, keyType, fingerprint string) error {
	return h.state.Load().SetHostKey(address, state.HostKey{
		Address: h.Redact(address), Type: keyType, Fingerprint: fingerprint, Seen: time.Now()})
}

func (h hostKeys) AcceptCommand(address, fingerprint string) string {
	where := "--data " + shellWord(h.DataDir)
	if h.Shared != nil {
		where = "--state URL"
	}
	return fmt.Sprintf("flowrun state accept-key %s %s %s %s", shellWord(h.Flow), shellWord(address), shellWord(fingerprint), where)
}

// shellWord quotes text, if need be, so that a shell takes it as one word and runs none of it.
func shellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-./:@_="
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return flows.ShellQuote(text)
}
