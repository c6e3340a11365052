package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/internal/accounts"
	"github.com/flowrun/flowrun/internal/server"
	"github.com/flowrun/flowrun/web"
)

// serveFlags says how the editor and the API are reached.
type serveFlags struct {
	listen, certFile, keyFile, maxUpload string
	hosts                                []string
}

func (f *serveFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:7070", "the `address` to serve on; :PORT means every interface, and port 0 any free one")
	flags.StringArrayVar(&f.hosts, "host", nil, "a `name` under which browsers reach this server, as through a proxy; may be repeated")
	flags.StringVar(&f.certFile, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`")
	flags.StringVar(&f.keyFile, "tls-key", "", "the PEM `file` of the certificate's key")
	flags.StringVar(&f.maxUpload, "max-upload", "1GiB", "the `size` of the largest upload")
}

func (a *app) serveCommand() *cobra.Command {
	var flags serveFlags
	command := &cobra.Command{
		Use:   "serve [FOLDER]",
		Short: "Run a folder of flows, with the editor, the API and metrics",
		Long: `Run every flow in a folder (by default ./flows), with the editor, the API and metrics.

It prints a link that logs you in. To choose the token yourself, set the secret ` + server.TokenSecret + `.
With --temporal and --state, a cluster's workers run the flows, and this shows and steers them.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			options, err := a.options()
			if err != nil {
				return err
			}
			defer reloadOnHangup(options)()
			return a.serve(append(args, "flows")[0], options, flags)
		},
	}
	flags.addTo(command)
	a.cluster.addTo(command.Flags())
	return command
}

func (a *app) serve(dir string, options runner.Options, flags serveFlags) error {
	a.summarizeRuns(&options)
	config := server.Config{FlowDir: dir, Options: options, Assets: web.Assets, Version: version().Version, Token: rand.Text()}
	if err := flags.configure(&config); err != nil {
		return err
	}
	token := accounts.FindServeToken(options.Secrets, config.Token)
	if token.Fault != nil {
		return usagef("%v", token.Fault)
	}
	ways, err := accounts.In(options.DataDir).Ways()
	if err != nil {
		return err
	}
	if a.cluster.given() {
		joined, err := a.join(options)
		if err != nil {
			return err
		}
		defer joined.Close()
		config.Remote, config.Options.Shared = joined, joined
	}
	listener, link, err := flags.open(&config)
	if err != nil {
		return err
	}
	defer listener.Close()
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() && flags.certFile == "" {
		options.Log.Warn("other machines can reach this server, and tokens and passwords travel unencrypted; give --tls-cert and --tls-key, or put a proxy with TLS in front")
	}

	ctx, abort := context.WithCancel(context.Background())
	defer abort()
	ended := make(chan error, 2)
	release := stopOnSignals(options.Log, abort, func() { ended <- nil })
	defer release()
	api, err := server.New(ctx, config)
	if err != nil {
		return err
	}
	front := &http.Server{Handler: api, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(options.Log.Handler(), slog.LevelDebug)}
	go func() { ended <- front.Serve(listener) }()
	if token.Generated && ways.ServeToken {
		link += "?token=" + config.Token
	}
	a.showOne(map[string]string{"Link": link}, "", "Serving the flows in %s. Open %s", dir, link)

	err = errors.Join(<-ended, api.Close())
	answering, cancel := context.WithTimeout(ctx, 2*time.Second) // an upload that has committed is told so
	defer cancel()
	if front.Shutdown(answering) != nil {
		front.Close()
	}
	return err
}

func (f serveFlags) configure(config *server.Config) error {
	size, err := humanize.ParseBytes(f.maxUpload)
	if err != nil || size == 0 || size > 1<<50 {
		return usagef("--max-upload %q is no size; give one such as 500MiB", f.maxUpload)
	}
	config.MaxUpload = int64(size)
	for _, host := range f.hosts {
		_, afterScheme, _ := strings.Cut(host, "://")
		config.Hosts = append(config.Hosts, (&url.URL{Host: strings.TrimSuffix(cmp.Or(afterScheme, host), "/")}).Hostname())
	}
	return nil
}

// open listens, adds the names that follow from the flags to config, and returns the page's address.
func (f serveFlags) open(config *server.Config) (listener net.Listener, link string, err error) {
	if _, err := strconv.Atoi(f.listen); err == nil {
		f.listen = "127.0.0.1:" + f.listen
	}
	host, _, err := net.SplitHostPort(f.listen)
	if err != nil {
		return nil, "", usagef("--listen %q is no address; give HOST:PORT, such as 127.0.0.1:7070", f.listen)
	}
	var secure *tls.Config
	if f.certFile != "" || f.keyFile != "" {
		certificate, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
		if err != nil {
			return nil, "", usagef("cannot use --tls-cert and --tls-key: %v; give both, as PEM files", err)
		}
		// With HTTP/2, the event streams of many tabs do not use up a browser's six connections.
		secure = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
		config.Hosts = append(config.Hosts, certificate.Leaf.DNSNames...)
	}
	if listener, err = net.Listen("tcp", f.listen); err != nil {
		return nil, "", fmt.Errorf("%w; give --listen another address", err)
	}
	own := listener.Addr().(*net.TCPAddr)
	if own.IP.IsUnspecified() {
		machine, _ := os.Hostname()
		host, config.Hosts = "localhost", append(config.Hosts, machine)
	}
	config.Hosts = append(config.Hosts, host)
	link = "://" + net.JoinHostPort(host, strconv.Itoa(own.Port)) + "/"
	if secure != nil {
		return tls.NewListener(listener, secure), "https" + link, nil
	}
	return listener, "http" + link, nil
}
