//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// onCall is a webhook for alerts.
type onCall struct {
	sharedFile string // a flowrun.conf that leads to it

	mu           sync.Mutex
	heard, texts []string // each notice as "SHOP KIND EVENT", and its text
}

func newOnCall(t *testing.T) *onCall {
	o := &onCall{}
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notice struct{ Flow, Kind, Event, Text string }
		if err := json.NewDecoder(r.Body).Decode(&notice); err != nil {
			t.Error(err)
		}
		if notice.Kind == "disk-full" { // that is the machine's trouble
			return
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		o.heard = append(o.heard, strings.TrimPrefix(notice.Flow, "shops@")+" "+notice.Kind+" "+notice.Event)
		o.texts = append(o.texts, notice.Text)
	}))
	t.Cleanup(webhook.Close)
	o.sharedFile = fmt.Sprintf(`{"Alerts": {"Url": %q}}`, webhook.URL)
	return o
}

// notices returns those so far, sorted.
func (o *onCall) notices() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Sorted(slices.Values(o.heard))
}
