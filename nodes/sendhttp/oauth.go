package sendhttp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/flowrun/flowrun/nodes/kit/web"
	"github.com/flowrun/flowrun/store"
)

// clientLogin is the settings of OAuth 2's client credentials grant, with the token that they last gave.
type clientLogin struct {
	TokenURL     web.URL           `name:"TokenUrl" required:"true" doc:"Where to get a token."`
	ClientID     string            `name:"ClientId" required:"true" doc:"The client's id."`
	ClientSecret string            `required:"true" secret:"true" doc:"The client's secret, best given as =Secrets.Name."`
	Scopes       []string          `doc:"The scopes to ask for."`
	Params       map[string]string `doc:"More fields for the token's request, such as audience."`

	token *oauth2.Token
}

// refresh gets a token unless the last one is still valid, and reports whether it has.
func (l *clientLogin) refresh(ctx context.Context, client *web.Client, timeout time.Duration) (bool, error) {
	if err := client.Pause(ctx); err != nil || l.token.Valid() {
		return false, err
	}
	config := clientcredentials.Config{TokenURL: l.TokenURL.Parsed().String(), ClientID: l.ClientID, ClientSecret: l.ClientSecret,
		Scopes: l.Scopes, EndpointParams: url.Values{}}
	for name, value := range l.Params {
		config.EndpointParams.Set(name, value)
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // a redirect would take the secret along
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: client.Transport, Timeout: timeout, CheckRedirect: stay}))
	l.token = token
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its own text quotes the reply, which may quote the secret
		err = fmt.Errorf("OAuth: TokenUrl answered %s %.40q; check TokenUrl, ClientId, ClientSecret and Scopes", refusal.Response.Status, refusal.ErrorCode)
		if web.IsBusy(refusal.Response.StatusCode) {
			client.NoteRetryAfter(refusal.Response.Header)
			err = store.Transient(err)
		}
	} else if failure, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("OAuth: TokenUrl: %w", web.Fault(failure.Err))
	} else if err != nil {
		err = fmt.Errorf("%w; check TokenUrl", err)
	}
	return true, err
}

// isQuotedIn reports whether a reply, which may be cut off, has the token or its start.
func (l *clientLogin) isQuotedIn(reply string) bool {
	return l.token != nil && strings.Contains(reply, l.token.AccessToken[:min(len(l.token.AccessToken), 8)])
}
