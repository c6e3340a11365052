package realserver

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/flowrun/flowrun/store"
)

const hadoopJars = unpacked + "/hadoop/pyspark/jars"

// Hadoop is a NameNode and one DataNode, with blocks of 1 MiB.
type Hadoop struct {
	// Location reaches the root as the superuser.
	Location store.Location
	// Admin is a client of the superuser.
	Admin *hdfs.Client

	nameNode, dataNode Server
}

// OnlyLoopback reports whether this process has no network interface that is up but loopback.
func OnlyLoopback() bool {
	interfaces, err := net.Interfaces()
	return err == nil && !slices.ContainsFunc(interfaces, func(i net.Interface) bool {
		return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0
	})
}

// StartHadoop runs an empty file system. Hadoop opens ports on every interface, so it starts only
// in a network namespace of its own.
func StartHadoop() (_ *Hadoop, err error) {
	if !OnlyLoopback() {
		return nil, errors.New("Hadoop needs a network namespace that has only lo")
	}
	h := &Hadoop{Location: store.Defaults()}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("starting Hadoop: %w\n%s", err, h.Log()), h.Stop())
		}
	}()
	l := &h.Location
	l.TransferProtocol, l.RemoteHost, l.Port, l.RemotePath, l.UserName = store.HDFS, host, 8020, "/", "root"
	home, err := os.MkdirTemp("", "flowrun-server-")
	if err != nil {
		return nil, err
	}
	h.nameNode, h.dataNode = Server{home: home, Location: *l}, Server{home: home, Location: *l}
	h.dataNode.Location.Port = 9866
	if err := h.configure(home); err != nil {
		return nil, err
	}
	if _, err := os.Stat(hadoopJars); err != nil {
		return nil, fmt.Errorf("%w; scripts/interop installs the jars", err)
	}
	java := func(class string, arguments ...string) []string {
		return append([]string{"java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true",
			"-Djdk.net.hosts.file=" + home + "/hosts", "-cp", home + ":" + hadoopJars + "/*", "org.apache.hadoop.hdfs.server." + class}, arguments...)
	}
	format := java("namenode.NameNode", "-format")
	if err := run("", format[0], format[1:]...); err != nil {
		return nil, err
	}
	if err := h.nameNode.launch(java("namenode.NameNode")); err != nil {
		return nil, err
	}
	if err := h.dataNode.launch(java("datanode.DataNode")); err != nil {
		return nil, err
	}
	if h.Admin, err = hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{l.Address()}, User: l.UserName}); err != nil {
		return nil, err
	}
	for giveUp := time.Now().Add(time.Minute); time.Now().Before(giveUp); time.Sleep(50 * time.Millisecond) {
		if space, err := h.Admin.StatFs(); err != nil || space.Remaining > 0 {
			return h, err
		}
	}
	return nil, errors.New("the DataNode does not report")
}

func (h *Hadoop) configure(home string) error {
	var site strings.Builder
	for name, value := range map[string]string{
		"fs.defaultFS": "hdfs://" + h.Location.Address(), "hadoop.tmp.dir": home + "/data",
		"dfs.replication": "1", "dfs.blocksize": "1048576", "dfs.webhdfs.enabled": "false", "dfs.heartbeat.interval": "1",
		"dfs.namenode.http-address": host + ":0", "dfs.datanode.http.address": host + ":0", "dfs.datanode.ipc.address": host + ":0",
		"dfs.datanode.address": h.dataNode.Location.Address(), "dfs.datanode.hostname": host,
		"dfs.namenode.replication.considerLoad": "false",
	} {
		fmt.Fprintf(&site, "<property><name>%s</name><value>%s</value></property>\n", name, value)
	}
	machine, err := os.Hostname()
	for name, content := range map[string]string{
		"core-site.xml": "<configuration>\n" + site.String() + "</configuration>\n",
		"hdfs-site.xml": "<configuration>\n" + site.String() + "</configuration>\n",
		"hosts":         host + " localhost " + machine + "\n",
		"log4j.properties": "log4j.rootLogger=WARN,out\nlog4j.appender.out=org.apache.log4j.ConsoleAppender\n" +
			"log4j.appender.out.layout=org.apache.log4j.SimpleLayout\n",
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(home, name), []byte(content), 0o600))
	}
	// The servers insist on their web pages, which the jars lack.
	for _, name := range []string{"hdfs", "datanode", "static"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(home, "webapps", name), 0o700))
	}
	return err
}

// Log returns what the servers have printed.
func (h *Hadoop) Log() string { return h.nameNode.Log() }

// Stop ends the servers and removes their folder.
func (h *Hadoop) Stop() error {
	if h.Admin != nil {
		h.Admin.Close()
	}
	h.dataNode.halt()
	return h.nameNode.Stop()
}
