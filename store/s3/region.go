package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/object"
)

// rightRegion returns the bucket's region if err came of using another one. Otherwise it returns
// no region, and err or a more exact error.
func (b *bucket) rightRegion(ctx context.Context, used string, err error) (string, error) {
	refusal, ok := errors.AsType[*object.Refusal](err)
	if !ok {
		return "", err
	}
	region := refusal.Region
	if region == "" && mayBeWrongRegion(refusal) {
		var cause error
		if region, cause = b.askRegion(ctx, used); cause != nil {
			return "", cause
		}
		if region == "" {
			return "", fmt.Errorf("%w; the bucket may not be in %s, so check Region", err, used)
		}
	}
	if region == "" || region == used || !isHostLabel(region) {
		return "", err
	}
	return region, nil
}

// mayBeWrongRegion includes a bare 400, which is all that the reply to a HEAD can say.
func mayBeWrongRegion(r *object.Refusal) bool {
	return r.Status == http.StatusMovedPermanently ||
		r.Status == http.StatusBadRequest && (r.Code == "" || r.Code == "IllegalLocationConstraintException" || r.Code == "AuthorizationHeaderMalformed")
}

// askRegion asks the bucket itself, which names its region even to an account that may not list it.
// The error is for another cause that it gives, such as an expired token.
func (b *bucket) askRegion(ctx context.Context, used string) (string, error) {
	if learned := *b.region.Load(); learned != used {
		return learned, nil
	}
	for _, r := range []object.Request{
		{Method: http.MethodHead, URL: b.url(used, "")},
		{Method: http.MethodGet, URL: b.url(used, ""), Query: url.Values{"list-type": {"2"}, "max-keys": {"1"}}}, // its reply has a body
	} {
		reply, _, err := b.client.Do(ctx, r)
		refusal, _ := errors.AsType[*object.Refusal](err)
		switch {
		case err == nil:
			return cmp.Or(reply.Header.Get("X-Amz-Bucket-Region"), used), nil
		case refusal == nil || store.IsTransient(err):
			return "", err
		case refusal.Region != "" && (refusal.Region != used || r.Method == http.MethodGet):
			return refusal.Region, nil
		}
	}
	return "", nil
}
