package s3_test

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/s3/s3test"
	"github.com/flowrun/flowrun/store/storetest"
)

// fakeAWS stands in for STS, the SSO portal and both metadata services. Each hands out a key named after it.
func fakeAWS(w http.ResponseWriter, r *http.Request) {
	const asJSON = `{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": "s", "Token": "t", "Expiration": "2999-01-01T00:00:00Z"}`
	const asXML = `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>
		<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></%[1]sResult></%[1]sResponse>`
	switch action := r.FormValue("Action"); {
	case action == "AssumeRole" && strings.Contains(r.Header.Get("Authorization"), "=BASE/"):
		fmt.Fprintf(w, asXML, action, "ROLE")
	case r.FormValue("WebIdentityToken") == "pod-token":
		fmt.Fprintf(w, asXML, action, "POD")
	case r.Header.Get("X-Amz-Sso_bearer_token") == "sso-token":
		fmt.Fprint(w, `{"roleCredentials": {"accessKeyId": "SSO", "secretAccessKey": "s", "sessionToken": "t", "expiration": 32472144000000}}`)
	case r.URL.Path == "/container":
		fmt.Fprintf(w, asJSON, "CONTAINER")
	case r.URL.Path == "/latest/api/token":
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "600")
		fmt.Fprint(w, "session")
	case strings.HasSuffix(r.URL.Path, "/security-credentials/"):
		fmt.Fprint(w, "feeds")
	case strings.HasSuffix(r.URL.Path, "/security-credentials/feeds"):
		fmt.Fprintf(w, asJSON, "INSTANCE")
	default:
		w.WriteHeader(http.StatusForbidden)
	}
}

const profiles = `
[profile base]
aws_access_key_id = BASE
aws_secret_access_key = s
[profile role]
role_arn = arn:aws:iam::123456789012:role/feeds
source_profile = base
[profile sso]
sso_session = work
sso_account_id = 123456789012
sso_role_name = feeds
[profile logged-out]
sso_session = other
sso_account_id = 123456789012
sso_role_name = feeds
[sso-session work]
sso_region = eu-west-1
sso_start_url = https://work.invalid/start
[sso-session other]
sso_region = eu-west-1
sso_start_url = https://other.invalid/start
`

// ambientBucket returns a bucket whose credentials can come only from fakeAWS, the profiles above and env.
// In env, $MOCK and $HOME stand for the mock's address and the home folder.
func ambientBucket(t *testing.T, env ...string) *s3test.Server {
	home := storetest.HideCloudCredentials(t)
	mock := httptest.NewServer(http.HandlerFunc(fakeAWS))
	t.Cleanup(mock.Close)
	for name, content := range map[string]string{
		"config": profiles, "credentials": "", "token": "pod-token",
		fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("work"))): `{"accessToken": "sso-token", "expiresAt": "2999-01-01T00:00:00Z"}`,
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o600))
	}
	for _, variable := range append([]string{"AWS_CONFIG_FILE=$HOME/config", "AWS_SHARED_CREDENTIALS_FILE=$HOME/credentials",
		"AWS_ENDPOINT_URL=$MOCK", "AWS_ENDPOINT_URL_STS=$MOCK", "AWS_ENDPOINT_URL_SSO=$MOCK", "AWS_ENDPOINT_URL_SSO_OIDC=$MOCK",
		"AWS_EC2_METADATA_SERVICE_ENDPOINT=$MOCK", "AWS_EC2_METADATA_DISABLED=true"}, env...) {
		name, value, _ := strings.Cut(strings.NewReplacer("$MOCK", mock.URL, "$HOME", home).Replace(variable), "=")
		t.Setenv(name, value)
	}
	server := s3test.Start(t)
	proxy := storetest.NewProxy(t, "http") // it keeps any HTTPS request on this machine
	l := &server.Location
	l.AccessKeyID, l.SecretAccessKey, l.UseAmbientCredentials, l.Proxy = "", "", true, proxy.URL
	t.Cleanup(func() {
		for _, target := range proxy.Targets() {
			if "http://"+target != l.Endpoint {
				t.Errorf("the proxy was asked for %s", target)
			}
		}
	})
	return server
}

func TestAmbientCredentials(t *testing.T) {
	for key, env := range map[string][]string{
		"VARIABLE":  {"AWS_ACCESS_KEY_ID=VARIABLE", "AWS_SECRET_ACCESS_KEY=s"},
		"BASE":      {"AWS_PROFILE=base"},
		"ROLE":      {"AWS_PROFILE=role"},
		"SSO":       {"AWS_PROFILE=sso"},
		"POD":       {"AWS_WEB_IDENTITY_TOKEN_FILE=$HOME/token", "AWS_ROLE_ARN=arn:aws:iam::123456789012:role/feeds"},
		"CONTAINER": {"AWS_CONTAINER_CREDENTIALS_FULL_URI=$MOCK/container"},
		"INSTANCE":  {"AWS_EC2_METADATA_DISABLED=false"},
	} {
		t.Run(key, func(t *testing.T) {
			server := ambientBucket(t, env...)
			var signature atomic.Value
			server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				signature.Store(r.Header.Get("Authorization"))
				next.ServeHTTP(w, r)
			})
			_, err := open(t, server.Location).List(t.Context(), "")
			if err != nil || !strings.Contains(signature.Load().(string), "Credential="+key+"/") {
				t.Errorf("signed as %v: %v", signature.Load(), err)
			}
			server.Location.UseAmbientCredentials = false
			if _, err := open(t, server.Location).List(t.Context(), ""); err != nil || signature.Load() != "" {
				t.Errorf("without UseAmbientCredentials, signed as %v: %v", signature.Load(), err)
			}
		})
	}
}

func TestMissingAmbientCredentials(t *testing.T) {
	for profile, want := range map[string]string{"": "IMDS", "mistyped": "mistyped", "logged-out": "SSO token"} {
		t.Run(profile, func(t *testing.T) {
			s, err := store.Open(ambientBucket(t, "AWS_PROFILE="+profile).Location, drivers, store.Env{})
			if err == nil {
				defer s.Close()
				_, err = s.List(t.Context(), "")
			}
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "check UseAmbientCredentials") {
				t.Errorf("got %v", err)
			}
		})
	}
}
