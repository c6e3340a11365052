package docs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/cli"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store/s3/s3test"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
	"github.com/flowrun/flowrun/test/realbinary"
	"github.com/flowrun/flowrun/test/tablesuite"
)

func TestMain(m *testing.M) { realbinary.Main(m) }

const sample = "order,status,qty,Unit price,email,city\n00417,paid,200,0.12,a@example.com,Lyon\n"

// TestThePagesRun follows each page as a reader would who has saved the README's flow as orders.json.
// A block that needs real servers names its test on the line above: <!-- Run by TestName. -->
func TestThePagesRun(t *testing.T) {
	fenced := regexp.MustCompile("(?ms)(?:^<!-- Run by (\\w+)\\. -->\n+)?^ *(?:```|~~~)(\\w*)[^\n]*\n(.*?)^ *(?:```|~~~)")
	for path, text := range pages(t) {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			var d *desk
			for _, block := range fenced.FindAllStringSubmatch(text, -1) {
				if path == "tutorial.md" { // which has a test of its own
					break
				} else if claim := block[1]; claim != "" {
					checkClaim(t, claim)
					continue
				}
				if d == nil {
					d = newDesk(t)
				}
				d.runBlock(block[2], block[3])
			}
			mention := regexp.MustCompile("(?m)(^\\| )?`(?:flowrun ([^`]+)|((?:runs|state) [^`]+))`")
			for _, span := range mention.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
				checkMention(t, span[2]+span[3], path == "commands.md" && span[1] != "")
			}
		})
	}
}

func checkClaim(t *testing.T, test string) {
	for _, pattern := range []string{"*_test.go", "../test/interop/*_test.go", "../test/interop/*/*_test.go"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if strings.Contains(read(t, path), "\nfunc "+test+"(") {
				return
			}
		}
	}
	t.Errorf("a block is said to be run by %s, which is neither here nor in interop", test)
}

// checkMention checks that a command in the prose exists, with its flags. In the tables of commands, it
// also runs each whose arguments a desk can fill in.
func checkMention(t *testing.T, mention string, run bool) {
	var help strings.Builder
	name := strings.TrimSpace(regexp.MustCompile(`^([a-z][a-z-]*( |$))*`).FindString(mention))
	status := cli.Run(nodes.Builtin(), append(strings.Fields(name), "--help"), &help, io.Discard)
	for _, want := range append(regexp.MustCompile(`--[a-z-]+`).FindAllString(mention, -1), "flowrun "+strings.Split(name, " ")[0]) {
		if status != 0 || !strings.Contains(help.String(), want) {
			t.Errorf("`flowrun %s`: the help does not know %s", mention, want)
		}
	}
	if words := strings.Fields(name); len(words) > 1 && words[0] == "state" && !strings.Contains(help.String(), "flowrun "+name) {
		t.Errorf("there is no command `flowrun %s`", name)
	}
	line := strings.NewReplacer("FLOW...", "orders.json", "[FLOW]", "orders.json", "FLOW", "orders.json", "[RUN-ID]", "last", "RUN-ID", "last", "[FOLDER]", "flows",
		"[FILE]", "new.json", "FILE", "orders.csv", "[TYPE]", "Timer", "SHELL", "bash", "init URL", "init sftp://sftp.example.com/outgoing", "state ...", "state").Replace(mention)
	if !run || line != strings.ToLower(line) && name != "nodes" || name == "worker" {
		return
	}
	t.Run(mention, func(t *testing.T) {
		t.Parallel()
		d := newDesk(t)
		switch strings.Fields(name)[0] {
		case "runs", "state":
			d.Shell.Run(t, 0, "run", "orders.json", "--once")
		case "test":
			d.write("orders.tests/one/input/a.csv", sample)
			d.Shell.Run(t, 0, "test", "orders.json", "--update")
		}
		d.runLine("flowrun " + line)
	})
}

// desk is a reader's folder, with an SFTP server that has an order in each of the pages' folders.
type desk struct {
	*testing.T
	realbinary.Shell
	server    *sftptest.Server
	variables map[string]string
	served    string // the address of the latest flowrun serve
}

func newDesk(t *testing.T) *desk {
	const token = "the-readers-own-token"
	d := &desk{T: t, Shell: realbinary.Shell{Dir: t.TempDir(), Env: []string{"FLOWRUN_SECRET_SERVETOKEN=" + token}}, variables: map[string]string{"TOKEN": token}}
	d.write("server/outgoing/monday.csv", sample)
	d.write("server/outgoing/eu/monday.csv", sample)
	d.write("orders.csv", sample)
	d.write("password.txt", "the-readers-password\n")
	var err error
	d.server, err = sftptest.Start(sftptest.Config{Dir: filepath.Join(d.Dir, "server"), User: "orders"})
	d.must(err)
	t.Cleanup(func() { d.server.Close() })
	orders := d.aim(blocks(read(t, "../README.md"), "json")[0])
	d.write("orders.json", orders)
	d.write("flows/orders.json", orders)
	d.write("flows/convert.json", `{"Nodes": [{"Id": "up", "Type": "Upload"}, {"Id": "log", "Type": "Log"}], "Wires": [{"From": "up", "To": "log"}]}`)
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// write makes a file that is too old to be watched for growth.
func (d *desk) write(name, content string) {
	path, old := filepath.Join(d.Dir, name), time.Now().Add(-25*time.Hour)
	d.must(cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666), os.Chtimes(path, old, old)))
}

// aim points a text at the desk's server, and sets its secrets. It fails on any other server.
func (d *desk) aim(text string) string {
	at := d.server.Location()
	text = strings.NewReplacer(`"sftp.example.com"`, fmt.Sprintf(`%q, "Port": %d`, at.RemoteHost, at.Port), "sftp.example.com", at.Address()).Replace(text)
	for _, host := range regexp.MustCompile(`(?i)://(?:[^/@\s"]*@)?([^/:\s"]*)|"\w*Host": *"([^"]*)`).FindAllStringSubmatch(text, -1) {
		if host[1]+host[2] != "127.0.0.1" {
			d.Fatalf("no server here stands in for %s; have an interop test claim this:\n%s", host[0], text)
		}
	}
	for _, secret := range regexp.MustCompile(`Secrets\.(\w+)`).FindAllStringSubmatch(text, -1) {
		d.Env = append(d.Env, "FLOWRUN_SECRET_"+strings.ToUpper(secret[1])+"="+at.Password)
	}
	return text
}

func (d *desk) runBlock(language, block string) {
	switch {
	case language == "sh" || language == "":
		for line := range strings.Lines(strings.ReplaceAll(block, "\\\n", " ")) {
			d.runLine(line)
		}
	case language == "json" && strings.Contains(block, `"Instances"`):
		for _, shop := range []string{"north", "south"} {
			d.write("server/outgoing/"+shop+"/monday.csv", sample)
			d.Env = append(d.Env, "FLOWRUN_SECRET_"+shop+"Password="+d.server.Location().Password)
		}
		d.write("shops.json", d.aim(block))
		d.Shell.Run(d, 0, "run", "shops.json", "--once")
		read(d.T, filepath.Join(d.Dir, "data/inbound/south/monday.csv"))
	case language == "json" && strings.Contains(block, `"Wires"`):
		own := newDesk(d.T)
		own.runFlow(own.aim(block))
	case language == "json" && strings.HasPrefix(block, `{ "Id"`):
		newDesk(d.T).runNodes(block)
	case language == "json" && strings.HasPrefix(block, `"Connections"`):
		d.runConnection(block)
	case language == "json" && strings.HasPrefix(block, `"Deadline"`):
		d.runFlow(strings.Replace(read(d.T, filepath.Join(d.Dir, "orders.json")), "{", "{"+block+",", 1))
	case language == "json" && strings.Contains(block, `"Alerts"`):
		d.write("flowrun.conf", block)
		d.Shell.Run(d, 0, "validate", "orders.json")
	default:
		d.Errorf("this test does not know how to run this block; teach it, or have an interop test claim it:\n%s", block)
	}
}

// runNodes puts nodes behind a statement that has a title, a trailer, and references to look its keys up in.
func (d *desk) runNodes(block string) {
	d.write("statements/monday.csv", "Account,DE02\norder,line,customer,sku,status,qty,price,Unit price,amount,email,city\n"+
		"00417,1,7,A1,paid,200,0.12,0.12,24.00,a@example.com,Lyon\nTRL,1,24.00\n")
	d.write("data/ref/products.csv", "code,name\nA1,bolt\n")
	_, err := tablesuite.SQLite(filepath.Join(d.Dir, "data"), "crm.db").Query("create table customers (id text, region text)")
	d.must(err)
	flow := d.chain(`"Connections": {"in": {"TransferProtocol": "Local", "RemotePath": "statements"}}`, d.aim(block))
	d.Env = append(d.Env, "FLOWRUN_SECRET_DATABASE=/crm.db")
	d.runFlowIn("data", strings.Replace(flow, `"Id":"csv",`, `"Id":"csv","Settings":{"Footer":1},`, 1))
}

func (d *desk) runFlow(flow string) { d.runFlowIn(d.TempDir(), flow) }

func (d *desk) runFlowIn(data, flow string) {
	d.write("block.json", flow)
	if result := d.Shell.Run(d, 0, "run", "block.json", "--once", "--data", data); !regexp.MustCompile(`: 1 file, .*, 1 row\n`).MatchString(result.Stdout) {
		d.Errorf("the flow did not take the order:\n%s\n%s", result.Output(), flow)
	}
}

// chain returns a flow that reads CSV from the one connection given, and passes it through the nodes.
func (d *desk) chain(connections, more string) string {
	var parts struct {
		Connections map[string]any
		Nodes       []map[string]any
	}
	d.must(json.Unmarshal([]byte("{"+connections+`, "Nodes": [{"Id": "timer", "Type": "Timer"}, {"Id": "list", "Type": "ListFiles"},
		{"Id": "read", "Type": "ReadFile"}, {"Id": "csv", "Type": "CsvDecoder"}, `+cmp.Or(more, `{"Id": "log", "Type": "Log"}`)+"]}"), &parts))
	for name := range parts.Connections {
		parts.Nodes[1]["Settings"] = map[string]string{"Connection": name, "FileNamePattern": "*.csv"}
	}
	var wires []map[string]any
	for i, node := range parts.Nodes[1:] {
		wires = append(wires, map[string]any{"From": parts.Nodes[i]["Id"], "To": node["Id"]})
	}
	flow, err := json.Marshal(map[string]any{"Connections": parts.Connections, "Nodes": parts.Nodes, "Wires": wires})
	d.must(err)
	return string(flow)
}

// runConnection reads from an embedded S3 server. For other stores there is none, so a flow test stands in.
func (d *desk) runConnection(block string) {
	if strings.Contains(block, `"s3://partner-feeds/in"`) {
		bucket := s3test.Start(d)
		at := bucket.Location
		bucket.Put("in/monday.csv", sample)
		d.Env = append(d.Env, "FLOWRUN_SECRET_LAKEID="+at.AccessKeyID, "FLOWRUN_SECRET_LAKEKEY="+at.SecretAccessKey)
		d.runFlow(d.chain(strings.Replace(block, `"s3://partner-feeds/in"`, fmt.Sprintf(`"s3://%s/in", "Endpoint": %q`, at.Bucket, at.Endpoint), 1), ""))
		return
	}
	d.write("block.json", d.chain(block, `{"Id": "write", "Type": "WriteRecords", "Settings": {"Path": "/out.csv"}}`))
	d.write("block.tests/one/input/monday.csv", "order\n1\n\n")
	d.Shell.Run(d, 0, "test", "block.json", "--update")
	_, err := fs.Stat(os.DirFS(d.Dir), "block.tests/one/expected/data-folder/out.csv")
	d.must(err)
}
