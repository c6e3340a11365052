package azure

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/store"
)

func (c *container) sign(r *http.Request) error {
	r.Header.Set("X-Ms-Version", apiVersion)
	r.Header.Set("X-Ms-Date", time.Now().UTC().Format(http.TimeFormat))
	if c.sas != "" {
		r.URL.RawQuery = strings.TrimPrefix(r.URL.RawQuery+"&"+c.sas, "&")
	}
	if c.authorize == nil {
		return nil
	}
	return c.authorize(r)
}

// account is a storage account whose key we have.
type account struct {
	name string
	key  []byte
}

func newAccount(l store.Location) (*account, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(l.Password))
	if err != nil {
		return nil, errors.New("Password is no key of a storage account; give one of the two under Access keys in the portal, or use SasUri")
	}
	name := l.UserName
	if endpoint, err := url.Parse(l.Endpoint); err == nil && name == "" {
		label, _, _ := strings.Cut(endpoint.Hostname(), ".")
		name = cmp.Or(strings.Trim(endpoint.Path, "/"), label)
	}
	return &account{name, key}, nil
}

func (a *account) signature(text string) string {
	mac := hmac.New(sha256.New, a.key)
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func (a *account) authorize(r *http.Request) error {
	r.Header.Set("Authorization", "SharedKey "+a.name+":"+a.signature(stringToSign(a.name, r)))
	return nil
}

// readSAS returns a shared access signature with which one blob can be read for an hour.
func (a *account) readSAS(container, key string) string {
	expiry := time.Now().UTC().Add(time.Hour).Format(time.RFC3339)
	fields := [16]string{0: "r", 2: expiry, 3: "/blob/" + a.name + "/" + container + "/" + key, 7: apiVersion, 8: "b"}
	return url.Values{"sp": {"r"}, "se": {expiry}, "sv": {apiVersion}, "sr": {"b"}, "sig": {a.signature(strings.Join(fields[:], "\n"))}}.Encode()
}

// stringToSign is the text that Shared Key authorization signs.
func stringToSign(account string, r *http.Request) string {
	length := ""
	if r.ContentLength > 0 {
		length = strconv.FormatInt(r.ContentLength, 10)
	}
	get := r.Header.Get
	lines := []string{r.Method, get("Content-Encoding"), get("Content-Language"), length, get("Content-Md5"), get("Content-Type"), "",
		get("If-Modified-Since"), get("If-Match"), get("If-None-Match"), get("If-Unmodified-Since"), get("Range")}
	var names []string
	for name := range r.Header {
		if strings.HasPrefix(name, "X-Ms-") {
			names = append(names, strings.ToLower(name))
		}
	}
	// The service sorts as .NET does: hyphens are passed over, and an underscore comes before the digits.
	order := strings.NewReplacer("-", "", "_", " ")
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(order.Replace(a), order.Replace(b)) })
	for _, name := range names {
		lines = append(lines, name+":"+strings.Join(r.Header.Values(name), ","))
	}
	lines = append(lines, "/"+account+r.URL.EscapedPath())
	query := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		lines = append(lines, name+":"+query.Get(name))
	}
	return strings.Join(lines, "\n")
}
