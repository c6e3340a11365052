package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/internal/cluster"
	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/state/postgres"
)

const apiKeySecret = "TemporalApiKey"

// clusterFlags says which cluster a command is about, if any.
type clusterFlags struct {
	cluster.Config
	tls                       bool
	caFile, certFile, keyFile string
}

func (f *clusterFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.State, "state", "", "the `URL` of a cluster's PostgreSQL database; the password may be in PGPASSWORD")
	flags.StringVar(&f.Temporal, "temporal", "", "the `HOST:PORT` of a cluster's Temporal server; an API key goes in the secret "+apiKeySecret)
	flags.StringVar(&f.Namespace, "namespace", "default", "Temporal's `namespace`")
	flags.StringVar(&f.Queue, "queue", scheduler.DefaultQueue, "a `name` for the workers of this folder, where a cluster runs several folders")
	flags.BoolVar(&f.tls, "temporal-tls", false, "reach Temporal by TLS; an API key and the next three flags imply it")
	flags.StringVar(&f.caFile, "temporal-ca", "", "trust the certificates in this PEM `file` for Temporal, in place of the system's")
	flags.StringVar(&f.certFile, "temporal-cert", "", "the PEM `file` of a client certificate for Temporal")
	flags.StringVar(&f.keyFile, "temporal-key", "", "the PEM `file` of that certificate's key")
}

func (f *clusterFlags) given() bool { return f.State != "" || f.Temporal != "" }

func (f *clusterFlags) tlsConfig() (*tls.Config, error) {
	if !f.tls && f.caFile+f.certFile+f.keyFile == "" {
		return nil, nil
	}
	config := &tls.Config{}
	if f.caFile != "" {
		config.RootCAs = x509.NewCertPool()
		if pem, err := os.ReadFile(f.caFile); err != nil {
			return nil, usagef("--temporal-ca: %v", err)
		} else if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, usagef("--temporal-ca %s holds no certificate; give a PEM file", f.caFile)
		}
	}
	if f.certFile+f.keyFile != "" {
		certificate, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
		if err != nil {
			return nil, usagef("cannot use --temporal-cert and --temporal-key: %v; give both, as PEM files", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// join makes this process a part of the cluster.
func (a *app) join(options runner.Options) (joined *cluster.Cluster, err error) {
	config := a.cluster.Config
	if config.Temporal == "" || config.State == "" {
		return nil, usagef("a cluster needs both --temporal HOST:PORT and --state URL")
	} else if _, _, err := net.SplitHostPort(config.Temporal); err != nil {
		return nil, usagef("--temporal takes HOST:PORT, such as temporal.example.com:7233; for TLS, add --temporal-tls")
	}
	if config.TLS, err = a.cluster.tlsConfig(); err != nil {
		return nil, err
	}
	if options.Secrets.Describe(apiKeySecret).Source != "" {
		key, err := options.Secrets.Lookup(apiKeySecret)
		if err != nil {
			return nil, usagef("%v", err)
		}
		if strings.TrimSpace(key) != "" {
			config.APIKey = func(context.Context) (string, error) {
				key, err := options.Secrets.Lookup(apiKeySecret)
				return strings.TrimSpace(key), err
			}
		}
	}
	config.DataDir, config.Log = a.dataDir, options.Log
	joined, err = cluster.Join(context.Background(), config)
	return joined, blameURL(err)
}

// database returns the cluster's state, or nil if the command is about the data folder.
func (a *app) database(migrate bool) (_ *postgres.DB, err error) {
	switch {
	case a.db != nil, !a.cluster.given():
	case a.cluster.State == "":
		err = usagef("a cluster's state is in PostgreSQL; give --state URL too")
	default:
		a.db, err = postgres.Open(context.Background(), a.cluster.State, migrate)
	}
	return a.db, blameURL(err)
}

func blameURL(err error) error {
	if errors.Is(err, postgres.ErrBadURL) {
		return usagef("--state: %v", err)
	}
	return err
}
