package memory

import (
	"crypto/sha256"
	"encoding/json"
	"strings"

	"github.com/flowrun/flowrun/engine"
)

// sourceKey stands for the source. An edit of its host or user leaves it as it is, since that is the
// same partner at a new address; a value there that varies serves several partners.
func (r *Receipts) sourceKey(location *engine.Location, varies func(settings ...string) bool) string {
	scope := strings.ToLower(r.call.StateID()) + "\x00" + r.DeduplicateHashSalt
	resolved := r.at.Location()
	byURL := varies("RemotePath") && strings.Contains(location.RemotePath, "://")
	if byURL || varies("RemoteHost", "UserName") {
		scope += "\x00" + strings.ToLower(resolved.RemoteHost) + "\x00" + resolved.UserName
	}
	if place := resolved.Place(); place.Bucket+place.Share != "" && varies("RemotePath", "Bucket", "Share", "Endpoint", "SasUri") {
		scope += "\x00" + place.Endpoint + "\x00" + place.Bucket + place.Share
	}
	sum := sha256.Sum256([]byte(scope))
	return string(sum[:8])
}

// findProfile sets the source's key and profile. A parameter counts as varying in a plain flow and as
// fixed in an instance, so a flow that has turned from one into the other has its receipts under the other's key.
func (r *Receipts) findProfile(location *engine.Location) error {
	plain, own := r.sourceKey(location, location.Computed), r.sourceKey(location, location.Varies)
	found, err := r.readProfile(plain)
	switch {
	case found || err != nil:
		return err
	case own != plain:
		found, err = r.readProfile(own)
		if err == nil && string(r.profile.OutsideInstance) != plain {
			r.profile.OutsideInstance = []byte(plain)
			r.ledger.Note(r.profileChange())
		}
	default:
		_, err = r.readProfile(r.sourceKey(location, func(...string) bool { return false }))
		found = string(r.profile.OutsideInstance) == plain
		if !found {
			r.source, r.profile = plain, profile{}
		}
	}
	r.IsFirstRun = !found
	return err
}

func (r *Receipts) readProfile(key string) (found bool, err error) {
	r.source = key
	stored, err := r.ledger.Get(profileTable, key)
	if stored == nil || err != nil {
		return false, err
	}
	return true, json.Unmarshal(stored, &r.profile)
}
