package exampleflows

import (
	"io"
	"os"
	"path/filepath"

	"github.com/ProtonMail/go-crypto/openpgp"
)

func exportOrders(x *trial) {
	x.secrets = []string{"FLOWRUN_SECRET_DATABASE=/shop.db"}
	key := x.newKey("PARTNERKEY")
	x.must(os.MkdirAll(filepath.Join(x.work, "data"), 0o777))
	x.gives("shop.db", "CREATE TABLE products (code TEXT, price DECIMAL(10,2))")
	x.gives("shop.db", "INSERT INTO products VALUES ('bolt', 0.12), ('nut', 1.05)")
	x.gives("shop.db", "CREATE TABLE order_lines (id INTEGER PRIMARY KEY, order_no TEXT, day DATE, customer TEXT, sku TEXT, qty INTEGER)")
	x.gives("shop.db", "INSERT INTO order_lines VALUES (1, '007', '2027-01-02', 'Müller', 'bolt', 200), (2, '007', '2027-01-02', 'Müller', 'nut', 3)")
	x.run(0, "2 rows")
	x.run(0, "0 rows")

	// A run that fails uses up neither its rows nor a number.
	x.gives("shop.db", "INSERT INTO order_lines VALUES (3, '008', '2027-01-03', 'Łukasz', 'nut', 1)")
	x.run(1, "failed")
	x.gives("shop.db", "UPDATE order_lines SET customer = 'Lukasz' WHERE id = 3")
	x.run(0, "1 row")

	names := x.holds(x.remote, "orders_0001.csv.pgp", "orders_0001.csv.pgp.ok", "orders_0002.csv.pgp", "orders_0002.csv.pgp.ok")
	const header = "order_no;day;customer;lines;total\r\n"
	x.decrypts(key, names[0], header+"007;02.01.2027;M\xfcller;2;27,15\r\nTOTAL;1;27,15\r\n")
	x.decrypts(key, names[2], header+"008;03.01.2027;Lukasz;1;1,05\r\nTOTAL;1;1,05\r\n")
}

func (x *trial) decrypts(key *openpgp.Entity, name, want string) {
	x.Helper()
	file, err := os.Open(filepath.Join(x.remote, name))
	x.must(err)
	defer file.Close()
	message, err := openpgp.ReadMessage(file, openpgp.EntityList{key}, nil, nil)
	x.must(err)
	if got, err := io.ReadAll(message.UnverifiedBody); err != nil || string(got) != want {
		x.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}
