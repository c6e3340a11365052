// Package post is a node that delivers each file to a web service exactly once.
package post

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/flowrun/flowrun/nodes/kit/deliver"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = deliver.Node[post, *pins.FileStream]("Post", "Posts each file to a web service.")

type post struct {
	URL string `name:"Url" required:"true" doc:"Where to post."`
}

func (n *post) Deliver(ctx context.Context, d *deliver.Delivery) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.URL, d.Body)
	if err != nil {
		return err
	}
	request.Header.Set("Idempotency-Key", d.Key)
	client := http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	reply, err := client.Do(request)
	if err != nil {
		return err // the next run sends it again, with the same key
	}
	defer reply.Body.Close()
	switch {
	case reply.StatusCode == http.StatusUnprocessableEntity:
		return pins.BadFile(fmt.Errorf("the service refuses the content: %s", reply.Status))
	case reply.StatusCode/100 != 2:
		return fmt.Errorf("the service answered %s", reply.Status)
	}
	return nil
}
