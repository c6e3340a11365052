// Package paths turns names from servers and templates into paths that are safe to write to.
package paths

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// maxName is the longest name, in bytes, that common file systems take.
const maxName = 255

// Clean makes p relative to the folder that it is meant for, whether or not it starts with a slash.
// It refuses a path that leads out of that folder or into flowrun's state, and shortens long names.
func Clean(p string) (string, error) {
	segments := slices.DeleteFunc(strings.Split(p, "/"), func(s string) bool { return s == "" || s == "." })
	for i, segment := range segments {
		if segment == ".." || strings.EqualFold(segment, ".flowrun") {
			return "", fmt.Errorf("the path %q holds %q, which cannot be written to; give a path inside the folder", p, segment)
		}
		segments[i] = Fit(segment)
	}
	return strings.Join(segments, "/"), nil
}

// ForThisSystem replaces, in a clean path, what names on this operating system cannot hold.
func ForThisSystem(p string) string { return forSystem(runtime.GOOS, p) }

func forSystem(goos, p string) string {
	if goos == "darwin" || goos == "windows" {
		p = strings.ToValidUTF8(p, "_")
	}
	if goos != "windows" || p == "" {
		return p
	}
	segments := strings.Split(p, "/")
	for i, segment := range segments {
		segment = strings.Map(func(r rune) rune {
			if r < ' ' || strings.ContainsRune(`<>:"\|?*`, r) {
				return '_'
			}
			return r
		}, segment)
		if strings.HasSuffix(segment, ".") || strings.HasSuffix(segment, " ") {
			segment += "_"
		}
		if !filepath.IsLocal(segment) { // a device, such as NUL
			segment = "_" + segment
		}
		segments[i] = segment
	}
	return strings.Join(segments, "/")
}

// Key is the same for two paths that may be one file on this operating system.
func Key(p string) string {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return strings.ToLower(p)
	}
	return p
}

// WithSuffix puts an underscore and suffix before the ending of p's last name.
func WithSuffix(p, suffix string) string {
	dir, name := path.Split(p)
	return dir + fit(name, "_"+suffix)
}

var timestampSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_\d{8}T\d{9}Z(-\d+)?`) })

// WithoutTimestamp takes out of a name the timestamps that were added because it was taken.
func WithoutTimestamp(name string) string {
	if !strings.Contains(name, "Z") {
		return name
	}
	return timestampSuffix().ReplaceAllString(name, "")
}

// Fit shortens a name that is too long for a file system.
func Fit(name string) string { return fit(name, "") }

// fit adds suffix before name's ending. A name that gets too long keeps its start and its ending, and
// a digest in between keeps it distinct.
func fit(name, suffix string) string {
	if suffix == "" && len(name) <= maxName {
		return name
	}
	ext := path.Ext(name)
	if ext == name || len(ext) > 32 {
		ext = ""
	}
	base := strings.TrimSuffix(name, ext)
	if len(name)+len(suffix) > maxName {
		suffix = "~" + Digest(name) + suffix
		keep := min(len(base), maxName-len(suffix)-len(ext))
		for keep > 0 && keep < len(base) && !utf8.RuneStart(base[keep]) {
			keep--
		}
		base = base[:keep]
	}
	return base + suffix + ext
}

// Digest returns twelve hexadecimal digits that stand for text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
