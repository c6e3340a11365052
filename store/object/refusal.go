package object

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"

	"github.com/flowrun/flowrun/store"
)

// ErrCondition means that a request's condition on a version, or on a free name, did not hold.
var ErrCondition = errors.New("the condition does not hold")

// Refusal is a reply that is no success. It matches the fs errors, [ErrCondition] and errors.ErrUnsupported.
type Refusal struct {
	Status        int
	Code, Message string
	Region        string // where S3 says that the bucket is
	Header        http.Header
}

func (r *Refusal) Error() string {
	text := fmt.Sprintf("the store answered %d %s", r.Status, cmp.Or(r.Code, http.StatusText(r.Status)))
	if r.Message != "" {
		text += ": " + r.Message
	}
	return text
}

// Is implements errors.Is.
func (r *Refusal) Is(target error) bool {
	switch {
	case r.Status == http.StatusNotFound, r.Code == "NoSuchUpload", r.Code == "NoSuchKey":
		return target == fs.ErrNotExist
	case r.Status == http.StatusForbidden:
		return target == fs.ErrPermission
	case r.Code == "LeaseIdMissing": // has the status of a condition, but is a lock
		return target == fs.ErrPermission
	case r.Status == http.StatusPreconditionFailed, r.Code == "BlobAlreadyExists", r.Code == "PreconditionFailed":
		return target == ErrCondition
	case r.Status == http.StatusRequestedRangeNotSatisfiable:
		return target == store.ErrChanged
	}
	return r.Status == http.StatusNotImplemented && target == errors.ErrUnsupported
}

// HasCode reports whether err is a refusal with this code.
func HasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Code == code
}

// ErrorFrom makes the error for a reply whose body says, in XML or in JSON, why a request failed.
func (c *Client) ErrorFrom(reply *http.Response, body []byte) error {
	var parsed struct {
		Code, Message, Region string
		Error                 struct{ Message string }
	}
	if xml.Unmarshal(body, &parsed) != nil {
		_ = json.Unmarshal(body, &parsed) // a proxy's page says nothing that we can use
	}
	message, _, _ := strings.Cut(cmp.Or(parsed.Message, parsed.Error.Message), "\n")
	r := &Refusal{Status: reply.StatusCode, Header: reply.Header, Message: strings.TrimSuffix(withoutSecrets(message, reply.Request), "."),
		Code: cmp.Or(parsed.Code, reply.Header.Get("X-Ms-Error-Code")), Region: cmp.Or(reply.Header.Get("X-Amz-Bucket-Region"), parsed.Region)}
	switch r.Code {
	case "NoSuchBucket", "ContainerNotFound":
		return c.noBucket()
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken", "AuthenticationFailed", "NoAuthenticationInformation":
		r.Status = http.StatusUnauthorized
	case "RequestTimeTooSkewed":
		return &store.ConnectError{Message: "this machine's clock is too far from the store's; set it right"}
	case "RequestTimeout", "SlowDown", "InternalError", "OperationAborted", "ConditionalRequestConflict", "BadDigest", "Md5Mismatch":
		return store.Transient(r)
	}
	switch r.Status {
	case http.StatusUnauthorized:
		return &store.ConnectError{Message: fmt.Sprintf("the store refused the credentials (%s); check %s", cmp.Or(r.Code, "401"), c.provider.Credentials)}
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway,
		http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return store.Transient(r)
	case http.StatusForbidden:
		remedy := "check " + c.provider.Credentials
		if c.provider.MissingRight != nil {
			remedy = c.provider.MissingRight(reply.Request)
		}
		r.Message = strings.TrimPrefix(r.Message+"; "+remedy, "; ")
	}
	return r
}

// withoutSecrets drops a message that quotes the credentials of the request.
func withoutSecrets(message string, request *http.Request) string {
	authorization := request.Header.Get("Authorization")
	for _, secret := range []string{authorization[strings.LastIndexAny(authorization, " :")+1:], request.Header.Get("X-Amz-Security-Token"),
		request.URL.Query().Get("sig"), request.URL.Query().Get("upload_id"), "sig="} {
		if secret != "" && strings.Contains(message, secret) {
			return ""
		}
	}
	return message
}

// noBucket does not match fs.ErrNotExist, which callers would read as a missing file.
func (c *Client) noBucket() error {
	return &store.ConnectError{Message: fmt.Sprintf("the bucket or container %s does not exist; check Bucket and Endpoint", c.location.Bucket)}
}

// NoCredentials is the error for a token that could not be had in the way that setting names.
func NoCredentials(setting string, err error) error {
	oneLine := strings.Join(strings.Fields(err.Error()), " ")
	failure := &store.ConnectError{Message: fmt.Sprintf("could not get credentials: %s; check %s", oneLine, setting)}
	if errors.As(err, new(net.Error)) {
		return store.Transient(failure)
	}
	return failure
}

// BadReply is the error for a reply that is not what the provider documents.
func BadReply(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read the store's reply: %v; check that Endpoint is the address of its API, not of its console", err.Error())
}
