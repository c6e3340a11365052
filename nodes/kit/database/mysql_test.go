package database_test

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/nodes/kit/database"
)

// mockMySQL lets one client log in, and answers its next statement with reply, or with silence if that is empty.
// The function that it returns waits for the client to leave, and gives all that it has sent since.
func mockMySQL(t *testing.T, reply string) (_ *database.Address, received func() []byte) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	const greeting = "\x0a8.0.0\x00\x01\x00\x00\x00saltsalt\x00\x88\x82\x2d\x02\x00\x08\x00\x15\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00saltsaltsalt\x00mysql_native_password\x00"
	const ok = "\x00\x00\x00\x02\x00\x00\x00"
	sent := make(chan []byte, 1)
	go func() {
		var all bytes.Buffer
		defer func() { sent <- all.Bytes() }()
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		header := []byte{0, 0, 0, 0xff}
		for _, packet := range []string{greeting, ok, ok, reply} { // the second ok is for SET NAMES
			if packet == "" {
				break
			}
			_, _ = conn.Write(append([]byte{byte(len(packet)), byte(len(packet) >> 8), 0, header[3] + 1}, packet...))
			_, _ = io.ReadFull(conn, header)
			_, _ = io.CopyN(&all, conn, int64(header[0])|int64(header[1])<<8)
		}
		_, _ = io.Copy(&all, conn)
	}()
	var at database.Address
	if err := at.UnmarshalText([]byte("mysql://u:p@" + listener.Addr().String() + "/d")); err != nil {
		t.Fatal(err)
	}
	at.Timeout = 2 * time.Second
	return &at, func() []byte { return <-sent }
}

func TestAMySQLServerGetsNoFileOfOurs(t *testing.T) {
	file := filepath.Join(t.TempDir(), "private")
	if err := os.WriteFile(file, []byte("the content"), 0o600); err != nil {
		t.Fatal(err)
	}
	at, received := mockMySQL(t, "\xfb"+file) // the request that follows LOAD DATA LOCAL
	_, err := database.ConnectMySQL(t.Context(), at, "")
	if sent := received(); err == nil || !bytes.Contains(sent, []byte("SELECT")) || bytes.Contains(sent, []byte("the content")) {
		t.Errorf("the server got %q, and the client %v", sent, err)
	}
}

func TestASilentMySQLServerIsGivenUp(t *testing.T) {
	at, _ := mockMySQL(t, "")
	if _, err := database.ConnectMySQL(t.Context(), at, ""); err == nil || !strings.Contains(err.Error(), "gone silent") {
		t.Error(err)
	}
}

func TestAMySQLURLCannotConfigureTheDriver(t *testing.T) {
	for _, parameters := range []string{"allowAllFiles=true", "allowCleartextPasswords=1", "tls=true", "sslmode=verify", "sslrootcert=ca.pem"} {
		if new(database.Address).UnmarshalText([]byte("mariadb://u:p@h/d?"+parameters)) == nil {
			t.Errorf("%s is accepted", parameters)
		}
	}
}
