// Package exampleflows runs the flows of flows/examples with the flowrun binary, against any server.
package exampleflows

import (
	"archive/zip"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/flows/examples"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/test/realbinary"
)

// Server is where an example runs.
type Server struct {
	Location store.Location
	// Dir is the folder on this machine that Location reaches.
	Dir string
	// Own, unless nil, gives a new file or folder to the server's account.
	Own func(path string) error
}

// Run runs each example in a new folder of the server. The package's TestMain is [realbinary.Main].
func Run(t *testing.T, server Server) {
	checks := map[string]func(*trial){
		"partner-orders.json":        partnerOrders,
		"archive-to-partner.json":    archiveToPartner,
		"merge-deliveries.json":      mergeDeliveries,
		"encrypted-payments.json":    encryptedPayments,
		"share-before-reading.json":  shareBeforeReading,
		"archive-after-success.json": archiveAfterSuccess,
		"set-aside-failed-file.json": setAsideFailedFile,
		"housekeeping.json":          housekeeping,
		"load-region.json":           loadRegion,
		"two-regions.json":           twoRegions,
		"missing-file-alarm.json":    missingFileAlarm,
		"workbook-tables.json":       workbookTables,
		"set-aside-bad-rows.json":    setAsideBadRows,
		"bank-statements.json":       bankStatements,
		"outbox-to-partner.json":     outboxToPartner,
		"bank-trailer.json":          bankTrailer,
		"price-lists.json":           priceLists,
		"export-orders.json":         exportOrders,
		"camt-entries.json":          camtEntries,
		"nacha-entries.json":         nachaEntries,
		"many-shops.json":            manyShops,
		"nested-orders.json":         nestedOrders,
	}
	names, _ := fs.Glob(examples.Files, "*.json") // the pattern is well formed
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			if checks[name] == nil {
				t.Fatal("this example has no check in test/exampleflows")
			}
			x := &trial{T: t, server: server, name: name, work: t.TempDir(), remote: filepath.Join(server.Dir, name)}
			x.must(os.CopyFS(x.work, examples.Files))
			x.mkdir(x.remote)
			checks[name](x)
		})
	}
}

func partnerOrders(x *trial) {
	remote, out := filepath.Join(x.remote, "eu"), filepath.Join(x.work, "data", "out")
	x.mkdir(remote)
	x.put(remote, "a.csv", "id,item\n00417,bolt\n")
	x.put(remote, "b.csv", "id;item\r\n2;nut\r\n3;washer\r\n")
	x.put(remote, "notes.txt", "no order")
	x.run(0, "2 files, 45 B, 3 rows")
	x.holds(remote, "a.csv.done", "b.csv.done", "notes.txt")
	x.holds(out, "a.jsonl", "b.jsonl")
	x.reads(out, "a.jsonl", `{"id":"00417","item":"bolt"}`+"\n")
	x.reads(out, "b.jsonl", `{"id":"2","item":"nut"}`+"\n"+`{"id":"3","item":"washer"}`+"\n")

	x.must(os.RemoveAll(out)) // so that a repeat cannot hide as an overwrite
	x.run(0, "0 files, 0 B, 0 rows")
	x.holds(remote, "a.csv.done", "b.csv.done", "notes.txt")
	x.holds(out)
	x.put(remote, "a.csv", "id,item\n00417,bolt\n") // a new order, since the first has been renamed
	x.run(0, "1 file, 19 B, 1 row")
	x.holds(out, "a.jsonl")
}

func bankTrailer(x *trial) {
	const rows = "Account,DE02\nday,text,amount\n2026-01-29,Rent,-900.00\n2026-01-30,Invoice,1250.40\n"
	x.put(x.remote, "1.csv", rows+"TRL,3,350.40\n")
	x.put(x.remote, "2.csv", rows+"TRL,2,350.40\n")
	x.run(1, "2 rows; 1 file failed")
	x.holds(filepath.Join(x.remote, "failed"), "1.csv")
	x.holds(filepath.Join(x.remote, "done"), "2_*.csv")
}

func archiveToPartner(x *trial) { x.sendsOutbox("invoices_*.zip", "invoices_*.zip.ok") }

func outboxToPartner(x *trial) {
	x.sendsOutbox("invoices_*.zip")
	sent := filepath.Join(x.work, "sent")
	x.holds(filepath.Join(sent, x.holds(sent, "????-??-??")[0]), "1.pdf", "2.pdf")
}

// sendsOutbox checks that the partner gets these files once, of which the first is an archive of the outbox.
func (x *trial) sendsOutbox(patterns ...string) {
	outbox := filepath.Join(x.work, "outbox")
	x.mkdir(outbox)
	want := map[string]string{"1.pdf": "first", "2.pdf": "second"}
	for name, content := range want {
		x.put(outbox, name, content)
	}
	x.run(0, "2 files")
	x.holds(outbox)
	names := x.holds(x.remote, patterns...)
	archive, err := zip.OpenReader(filepath.Join(x.remote, names[0]))
	x.must(err)
	defer archive.Close()
	got := map[string]string{}
	for _, entry := range archive.File {
		content, err := fs.ReadFile(archive, entry.Name)
		x.must(err)
		got[entry.Name] = string(content)
	}
	if !maps.Equal(got, want) {
		x.Errorf("the archive holds %q", got)
	}
	x.run(0, "0 files")
	x.holds(x.remote, names...)
}

func mergeDeliveries(x *trial) {
	out := filepath.Join(x.work, "data", "out")
	x.put(x.remote, "1.csv", "sku,count\na,1\n")
	x.put(x.remote, "2.csv", "sku,count\nb,2\nc,\"3\n")
	x.put(x.remote, "3.csv", "sku,count\nd,4\n")
	if result := x.run(1, "2 rows; 1 file failed"); strings.Count(result.Output(), "2.csv") != 1 {
		x.Errorf("the bad file should be named once:\n%s", result.Output())
	}
	x.holds(x.remote, "rejected")
	x.holds(filepath.Join(x.remote, "rejected"), "2.csv")
	name := x.holds(out, "stock_*.csv")[0]
	x.reads(out, name, "sku,count,_file\na,1,1.csv\nd,4,3.csv\n")
	x.run(0, "0 files")
	x.holds(out, name)
}

// trial is one example on one server.
type trial struct {
	*testing.T
	server             Server
	name, work, remote string
	secrets            []string // as variables, besides the password
}

func (x *trial) run(status int, summary string, more ...string) realbinary.Result {
	x.Helper()
	at := x.server.Location
	args := append([]string{"run", x.name, "--once"}, more...)
	for name, value := range map[string]string{
		"Protocol": at.TransferProtocol.String(), "Host": at.RemoteHost, "Port": strconv.Itoa(at.Port),
		"CaFile": at.CaFile, "User": at.UserName, "Path": path.Join("/", at.RemotePath, x.name),
	} {
		args = append(args, "--param", name+"="+value)
	}
	result := realbinary.Shell{Dir: x.work, Env: append(x.secrets, "FLOWRUN_SECRET_SFTPPASSWORD="+at.Password)}.Run(x, status, args...)
	if !strings.Contains(result.Stdout, summary) || strings.Contains(result.Stderr, " WRN ") {
		x.Fatalf("want the summary %q and no warning:\n%s", summary, result.Output())
	}
	return result
}

func (x *trial) must(err error) {
	x.Helper()
	if err != nil {
		x.Fatal(err)
	}
}

func (x *trial) own(path string) {
	if x.server.Own != nil {
		x.must(x.server.Own(path))
	}
}

func (x *trial) mkdir(dir string) {
	x.must(os.Mkdir(dir, 0o777))
	x.own(dir)
}

// put makes a file that is too old to be watched for growth.
func (x *trial) put(dir, name, content string) {
	file, uploaded := filepath.Join(dir, name), time.Now().Add(-48*time.Hour).Truncate(24*time.Hour)
	x.must(os.WriteFile(file, []byte(content), 0o666))
	x.must(os.Chtimes(file, uploaded, uploaded))
	x.own(file)
}

// holds checks that a folder has one entry for each pattern and no other, and returns their names.
func (x *trial) holds(dir string, patterns ...string) (names []string) {
	x.Helper()
	entries, _ := os.ReadDir(dir) // a missing folder holds nothing
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if !slices.EqualFunc(names, patterns, func(name, pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	}) {
		x.Fatalf("%s holds %q, want %q", dir, names, patterns)
	}
	return names
}

func (x *trial) reads(dir, name, want string) {
	x.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	x.must(err)
	if strings.ReplaceAll(string(content), "\r\n", "\n") != want {
		x.Errorf("%s holds %q, want %q", name, content, want)
	}
}
