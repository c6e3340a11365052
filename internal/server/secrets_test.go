package server

import (
	"strings"
	"testing"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func TestSecretsAreSetAndRemovedButNeverRead(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.put("remote/in/a.csv", "id\n1\n")
	s.put("flows/orders.json", s.orders(password, "=Secrets.Sftp"))
	s.await("GET /api/flows", "*.State", "[invalid]")
	s.call(200, "PUT /api/secrets/sftp", `{"Value": "a-wrong-one"}`).expect("Name", "SFTP", "Source", "stored")
	s.await("GET /api/flows", "*.State", "[idle]")
	s.call(200, "POST /api/flows/orders/run?wait").expect("Runs.*.Status", "[failed]")
	s.call(200, "PUT /api/secrets/Sftp", `{"Value": %q}`, password)
	s.call(200, "POST /api/flows/orders/run?wait").expect("Runs.*.Status", "[succeeded]", "Runs.0.Files", "1")

	s.call(200, "PUT /api/secrets/Other", `{"Value": "a-wrong-one"}`).expect("Overrides", "[environment]")
	listed := s.call(200, "GET /api/secrets").expect("*.Name", "[OTHER SFTP]", "*.Source", "[stored stored]").json()
	if strings.Contains(listed, password) || strings.Contains(listed, "a-wrong-one") {
		t.Errorf("a value shows in %s", listed)
	}
	s.call(200, "DELETE /api/secrets/other").expect("Source", "environment")
	s.call(409, "DELETE /api/secrets/other")
	s.call(404, "DELETE /api/secrets/none")
	s.call(422, "PUT /api/secrets/Sftp", `{"Value": " "}`)
	s.call(422, "PUT /api/secrets/a%20b", `{"Value": "x"}`)
}
