// Package demo has the parts of `flowrun demo`: an SFTP server with sample files, and a flow for it.
package demo

import (
	"bytes"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows/examples"
)

// Example is the file, in flows/examples, of the flow that the demo runs.
const Example = "partner-orders.json"

// Demo is a running server and the data folder around it.
type Demo struct {
	root            *os.Root
	listener        net.Listener
	site            Site
	dataDir, remote string
}

// Start serves the sample files, on loopback, from the folder "server" in dataDir.
func Start(dataDir string) (*Demo, error) {
	root := filepath.Join(dataDir, "server")
	s := &Demo{dataDir: dataDir, remote: filepath.Join(root, "outgoing", "eu")}
	if err := os.MkdirAll(s.remote, 0o777); err != nil {
		return nil, err
	}
	uploaded := time.Now().Add(-25 * time.Hour) // a fresh file would first be watched to see that it is complete
	for name, content := range map[string]string{
		"orders-monday.csv":    "order,item,quantity,price\n00417,Hex bolt M8,200,0.12\n00418,\"Washer, zinc\",500,0.03\n",
		"orders-tuesday.csv":   "order;item;quantity;price\r\n00419;Wing nut M6;80;0.21\r\n00420;Dübel 8 mm;1000;0.02\r\n",
		"orders-wednesday.csv": "Orders of Wednesday\n\norder,item,quantity,price\n00421,Threaded rod,12,3.40\n",
		"readme.txt":           "This is no CSV file, so the flow leaves it alone.\n",
	} {
		path := filepath.Join(s.remote, name)
		if err := errors.Join(os.WriteFile(path, []byte(content), 0o666), os.Chtimes(path, uploaded, uploaded)); err != nil {
			return nil, err
		}
	}
	var err error
	if s.root, err = os.OpenRoot(root); err != nil {
		return nil, err
	}
	s.site = Site{Host: "127.0.0.1", User: "orders", Password: rand.Text(), ServerDir: root, FlowDir: filepath.Join(dataDir, "flows")}
	if s.listener, err = serveSFTP(s.root, s.site.User, s.site.Password); err != nil {
		return nil, errors.Join(err, s.root.Close())
	}
	s.site.Port = s.listener.Addr().(*net.TCPAddr).Port
	return s, nil
}

// Close stops the server.
func (s *Demo) Close() error { return errors.Join(s.listener.Close(), s.root.Close()) }

// Load loads the example flow, pointed at the server.
func (s *Demo) Load(options runner.Options) (*runner.Flow, error) {
	content, err := examples.Files.ReadFile(Example)
	if err != nil {
		return nil, err
	}
	options.DataDir = s.dataDir
	options.Params = map[string]string{"Host": s.site.Host, "Port": strconv.Itoa(s.site.Port)}
	if options.Secrets, err = expr.LoadSecrets([]string{"FLOWRUN_SECRET_SftpPassword=" + s.site.Password}, ""); err != nil {
		return nil, err
	}
	flow, problems := runner.Load(Example, content, options)
	if flow == nil {
		return nil, problems
	}
	return flow, nil
}

// RemoteFiles names the files on the server.
func (s *Demo) RemoteFiles() (names []string, err error) {
	entries, err := os.ReadDir(s.remote)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// Output is a file that the flow has written.
type Output struct {
	Path string // in the data folder
	Rows []string
}

// Outputs reads what the flow has written.
func (s *Demo) Outputs() (outputs []Output, err error) {
	entries, err := os.ReadDir(filepath.Join(s.dataDir, "out"))
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(s.dataDir, "out", entry.Name()))
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, Output{"out/" + entry.Name(), strings.Split(string(bytes.TrimSpace(content)), "\n")})
	}
	return outputs, err
}
