package connections

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/store"
)

// declaredLocation is a location as the flow file has it, some of whose settings may vary with the run.
type declaredLocation struct {
	store.Location
	varies map[string]bool // by the keys of a reference
}

// Declare notes a location of the flow file, from which [Cache.Find] can take credentials.
func (c *Cache) Declare(l store.Location, varies func(setting string) bool) {
	byURL := varies("RemotePath") && l.RemoteHost == store.Defaults().RemoteHost
	c.declared = append(c.declared, declaredLocation{l, map[string]bool{
		"host": byURL || varies("RemoteHost"), "port": byURL || varies("Port"), "user": byURL || varies("UserName"), "path": true,
		"bucket": varies("RemotePath") && l.Bucket == "" || varies("Bucket"), "share": varies("RemotePath") && l.Share == "" || varies("Share"),
		"endpoint": byURL && l.Endpoint == "" || varies("Endpoint") || varies("RemoteHost") || varies("UserName"),
	}})
}

// Redeclare takes over the locations of a newer load of the same flow. No step may be under way.
func (c *Cache) Redeclare(newer *Cache) { c.declared = newer.declared }

// textParts returns the settings that a reference names, but for the protocol and the port.
func textParts(l *store.Location) map[string]*string {
	return map[string]*string{
		"host": &l.RemoteHost, "user": &l.UserName, "path": &l.RemotePath, "bucket": &l.Bucket, "endpoint": &l.Endpoint, "share": &l.Share,
	}
}

// reference names a location for the journal: by a digest of its account and folder, and by those
// of their parts that hold no secret. Credentials come from the flow as it is when a step is tried.
func (c *Cache) reference(l store.Location) string {
	ref := url.Values{"id": {identity(l)}, "protocol": {l.TransferProtocol.String()}}
	l = l.Place()
	parts := textParts(&l)
	if l.Port != 0 {
		parts["port"] = new(strconv.Itoa(l.Port))
	}
	for key, part := range parts {
		if c.Redact(*part) == *part && (*part != "" || key == "path") {
			ref.Set(key, *part)
		}
	}
	return ref.Encode()
}

func identity(l store.Location) string {
	l = l.Place()
	digest := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%d\x00%s\x00%s\x00%s\x00%s\x00%s",
		l.TransferProtocol.ID(), l.RemoteHost, l.Port, l.UserName, l.RemotePath, l.Endpoint, l.Bucket, l.Share+l.JumpHost)) // no protocol has both
	return hex.EncodeToString(digest[:8])
}

// Find opens the place that a journalled step refers to. The empty reference is the data folder.
func (c *Cache) Find(ref string) (batch.Place, error) {
	if ref == "" {
		return c.dataFolder()
	}
	c.mu.Lock()
	known, ok := c.byRef[ref]
	c.mu.Unlock()
	if ok {
		return c.Open(known)
	}
	parts, _ := url.ParseQuery(ref) // a damaged one matches nothing
	local := store.Defaults()
	local.TransferProtocol, local.RemotePath = store.Local, "."
	// Two folders of one bucket may have different keys, so a node with this very folder comes first.
	for _, declared := range c.declared {
		if l, err := declared.Resolve(); err == nil && identity(l) == parts.Get("id") {
			return c.Open(l)
		}
	}
	for _, declared := range append(slices.Clip(c.declared), declaredLocation{local, map[string]bool{"path": true}}) {
		if l := declared.completed(parts); identity(l) == parts.Get("id") {
			return c.Open(l)
		}
	}
	missing := "account " + parts.Get("user") + "@" + parts.Get("host")
	if parts.Has("bucket") {
		missing = "bucket " + parts.Get("bucket")
	}
	return batch.Place{}, errors.New("no node of the flow has the " + missing +
		" any more; put its settings back, or give the step up with flowrun state abandon")
}

// completed fills in, from a reference, the folder and whatever else varies with the run.
func (d declaredLocation) completed(ref url.Values) store.Location {
	l := d.Location
	if d.varies["host"] && d.varies["port"] { // a computed URL may have picked the protocol too
		l.TransferProtocol = store.Protocol(1 + slices.Index(l.TransferProtocol.Choices(), ref.Get("protocol")))
		l.TransferProtocol = cmp.Or(l.TransferProtocol, d.TransferProtocol)
	}
	if l.RemotePath == "" {
		l.RemotePath = ref.Get("path")
	}
	if resolved, err := l.Resolve(); err == nil {
		l = resolved
	}
	for key, part := range textParts(&l) {
		if ref.Has(key) && d.varies[key] {
			*part = ref.Get(key)
		}
	}
	if port, err := strconv.Atoi(ref.Get("port")); err == nil && d.varies["port"] {
		l.Port = port
	}
	return l
}
