//go:build interop && linux

package soak

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/flowrun/flowrun/test/realbinary"
	"github.com/flowrun/flowrun/test/tablesuite"
)

// exportPartner takes away each file whose marker has come, so that a repeat cannot hide as an overwrite.
type exportPartner struct {
	dir     string
	key     *openpgp.Entity
	numbers map[string]int // how often each file's name has come
	orders  map[string]int // likewise, each line
}

func (p *exportPartner) publicKey(t *testing.T) string {
	var text strings.Builder
	armoured, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
	must(t, err)
	must(t, p.key.Serialize(armoured))
	must(t, armoured.Close())
	return text.String()
}

func (p *exportPartner) collect(t *testing.T) {
	markers, err := filepath.Glob(filepath.Join(p.dir, "*.ok"))
	must(t, err)
	for _, marker := range markers {
		name := strings.TrimSuffix(marker, ".ok")
		encrypted, err := os.ReadFile(name)
		must(t, err)
		message, err := openpgp.ReadMessage(bytes.NewReader(encrypted), openpgp.EntityList{p.key}, nil, nil)
		must(t, err)
		content, err := io.ReadAll(message.UnverifiedBody)
		must(t, err)
		lines := strings.Split(strings.TrimSuffix(string(content), "\r\n"), "\r\n")
		rows, trailer := lines[1:len(lines)-1], lines[len(lines)-1]
		if cents := len(rows) * 2715; trailer != fmt.Sprintf("TOTAL;%d;%d,%02d", len(rows), cents/100, cents%100) {
			t.Fatalf("%s has %d rows and the trailer %q", name, len(rows), trailer)
		}
		for _, row := range rows {
			p.orders[row]++
		}
		p.numbers[filepath.Base(name)]++
		must(t, os.Remove(name))
		must(t, os.Remove(marker))
	}
}

// TestSoakExport kills the example export-orders.json 200 times, while its table grows.
func TestSoakExport(t *testing.T) {
	const wantedKills, ordersPerStart = 200, 25
	server, newRig := openSSH(t)
	rig, at := newRig(), server.Location
	key, err := openpgp.NewEntity("partner", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must(t, err)
	partner := &exportPartner{dir: server.Dir, key: key, numbers: map[string]int{}, orders: map[string]int{}}
	execute := func(sql string) {
		_, err := tablesuite.SQLite(rig.Options.DataDir, "shop.db").Query(sql)
		must(t, err)
	}
	execute("CREATE TABLE products (code TEXT, price DECIMAL(10,2))")
	execute("INSERT INTO products VALUES ('bolt', 0.12), ('nut', 1.05)")
	execute("CREATE TABLE order_lines (id INTEGER PRIMARY KEY, order_no TEXT, day DATE, customer TEXT, sku TEXT, qty INTEGER)")
	orders := 0
	addOrders := func() {
		var lines []string
		for range ordersPerStart {
			lines = append(lines, fmt.Sprintf("(NULL, '%06d', '2027-01-02', 'Müller', 'bolt', 200), (NULL, '%06[1]d', '2027-01-02', 'Müller', 'nut', 3)", orders))
			orders++
		}
		execute("INSERT INTO order_lines VALUES " + strings.Join(lines, ", "))
	}
	// run reports whether it has killed the process, which may end by itself first.
	run := func(limit time.Duration) (killed bool, log string) {
		var output bytes.Buffer
		process := exec.Command(realbinary.Path(t), "run", "../../../flows/examples/export-orders.json", "--once", "--data", rig.Options.DataDir,
			"--param", "Host="+at.RemoteHost, "--param", fmt.Sprint("Port=", at.Port), "--param", "User="+at.UserName, "--param", "Path="+path.Join("/", at.RemotePath))
		process.Env = append(os.Environ(), "FLOWRUN_SECRET_DATABASE=/shop.db", "FLOWRUN_SECRET_SFTPPASSWORD="+at.Password, "FLOWRUN_SECRET_PARTNERKEY="+partner.publicKey(t))
		process.Stdout, process.Stderr = &output, &output
		must(t, process.Start())
		defer time.AfterFunc(limit, func() { _ = process.Process.Kill() }).Stop()
		if err := process.Wait(); err != nil && process.ProcessState.Exited() {
			t.Fatalf("flowrun failed:\n%s", &output)
		}
		return !process.ProcessState.Exited(), output.String()
	}

	// The limit follows the machine's speed, so that the kills crowd around the commit at the end of a run.
	random, span := rand.New(rand.NewPCG(3, 3)), 300*time.Millisecond
	var kills, recoveries int
	for kills < wantedKills || recoveries == 0 && kills < 10*wantedKills { // on a fast disk, few kills hit a commit
		addOrders()
		killed, log := run(time.Duration((0.4 + 0.6*random.Float64()) * float64(span)))
		if killed {
			kills, span = kills+1, span*103/100
		} else {
			span = span * 85 / 100
		}
		recoveries += strings.Count(log, "an earlier run committed")
		partner.collect(t)
	}
	if killed, log := run(5 * time.Minute); killed {
		t.Fatalf("the last run did not end:\n%s", log)
	}
	partner.collect(t)

	t.Logf("%d kills; %d starts found steps in the journal; %d orders in %d files", kills, recoveries, orders, len(partner.numbers))
	if recoveries == 0 {
		t.Error("no kill came between a commit and its end")
	}
	for i := range len(partner.numbers) {
		if name := fmt.Sprintf("orders_%04d.csv.pgp", i+1); partner.numbers[name] != 1 {
			t.Errorf("%s arrived %d times", name, partner.numbers[name])
		}
	}
	for i := range orders {
		if row := fmt.Sprintf("%06d;02.01.2027;M\xfcller;2;27,15", i); partner.orders[row] != 1 {
			t.Fatalf("the row %q arrived %d times", row, partner.orders[row])
		}
	}
	if len(partner.orders) != orders {
		t.Errorf("%d different rows arrived, want %d", len(partner.orders), orders)
	}
	rig.Expect(rig.In, nil)
	rig.Expect(".flowrun/flows/export-orders/staging", nil)
}
