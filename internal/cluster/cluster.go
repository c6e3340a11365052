// Package cluster runs a folder of flows on many machines. Temporal keeps the schedules, queues the
// runs and hands a dead worker's run to another; the leases in PostgreSQL make that safe.
package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/state/postgres"
)

// requestTimeout bounds a request to Temporal.
const requestTimeout = 15 * time.Second

// Config says how a cluster is reached.
type Config struct {
	State               string // PostgreSQL's URL
	Temporal, Namespace string
	// Queue tells the workers of one folder from those of others.
	Queue string
	TLS   *tls.Config // nil for none
	// APIKey, unless nil, is asked for each request, so that the key can be rotated.
	APIKey  func(context.Context) (string, error)
	DataDir string
	Log     *slog.Logger
}

// Cluster is a process's connections to one. It implements [scheduler.Remote].
type Cluster struct {
	*postgres.DB
	temporal client.Client
	log      *slog.Logger
	// queue is the task queue, and starts the ids of its schedules and workflows.
	queue     string
	queueName string
	dataDir   string
	joined    time.Time
}

// Join connects, and refuses a set-up that cannot work.
func Join(ctx context.Context, config Config) (_ *Cluster, err error) {
	c := &Cluster{log: config.Log, queueName: config.Queue, dataDir: config.DataDir, joined: time.Now()}
	if c.DB, err = postgres.Open(ctx, config.State, true); err != nil {
		return nil, err
	}
	c.queue = "flowrun/" + c.ID + "/" + url.PathEscape(config.Queue)
	if err = c.dial(ctx, config); err == nil {
		err = c.DB.Join(ctx, config.DataDir)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) dial(ctx context.Context, config Config) (err error) {
	options := client.Options{HostPort: config.Temporal, Namespace: config.Namespace, Identity: c.Holder,
		Logger: log.NewStructuredLogger(slog.New(onlyWarnings{config.Log.Handler()})), ConnectionOptions: client.ConnectionOptions{TLS: config.TLS}}
	if config.APIKey != nil {
		options.Credentials = client.NewAPIKeyDynamicCredentials(config.APIKey) // which turns TLS on
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if c.temporal, err = client.DialContext(ctx, options); err == nil {
		_, err = c.temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: config.Namespace})
	}
	if errors.As(err, new(*serviceerror.NamespaceNotFound)) {
		return fmt.Errorf("Temporal at %s has no namespace %q; check --namespace, or create it with `temporal operator namespace create`", config.Temporal, config.Namespace)
	} else if err != nil {
		return fmt.Errorf("cannot use Temporal at %s: %w; check --temporal, the TLS flags and the API key", config.Temporal, err)
	}
	return nil
}

// Close ends the connections.
func (c *Cluster) Close() {
	if c.temporal != nil {
		c.temporal.Close()
	}
	c.DB.Close()
}

// Queue implements [scheduler.Queued].
func (c *Cluster) Queue() string { return c.queueName }

// idPrefix returns the start of the ids that belong to a flow's file.
func (c *Cluster) idPrefix(flow string) string { return c.queue + "/" + url.PathEscape(flow) + "/" }

// Start implements [scheduler.Remote].
func (c *Cluster) Start(ctx context.Context, id string, plan scheduler.Plan) (wait func(context.Context), err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	started, err := c.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: c.idPrefix(id), TaskQueue: c.queue, WorkflowTaskTimeout: taskTimeout,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_FAIL, WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, workflowName, request{Flow: id, Triggers: plan.Triggers, Partitions: plan.Partitions})
	if errors.As(err, new(*serviceerror.WorkflowExecutionAlreadyStarted)) {
		return nil, fmt.Errorf("%w: a run of the flow is under way, or waits for a worker; check that one is running", scheduler.ErrConflict)
	} else if err != nil {
		return nil, fmt.Errorf("cannot ask Temporal for a run: %w", err)
	}
	return func(ctx context.Context) { _ = started.Get(ctx, nil) }, nil // the history says how it went
}

// onlyWarnings keeps the SDK's routine messages out of the log.
type onlyWarnings struct{ slog.Handler }

func (h onlyWarnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

func (h onlyWarnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return onlyWarnings{h.Handler.WithAttrs(attrs)}
}
