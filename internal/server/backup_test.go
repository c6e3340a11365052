package server

import (
	"testing"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func TestBackupAndRestoreWhileServing(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.config.MaxUpload = 1 << 20
	s.create("orders", s.orders())
	s.put("remote/in/a.csv", "id\n1\n")
	s.call(200, "POST /api/flows/orders/run?wait")
	saved := s.call(200, "GET /api/backup").at("Text").String()
	s.put("remote/in/b.csv", "id\n2\n")
	s.call(200, "POST /api/flows/orders/run?wait")

	restore := func(status int, query, body string) answer {
		result, _ := s.send(status, "POST /api/restore"+query, body, "Authorization", "Bearer "+token)
		return result
	}
	restore(422, "", saved[:len(saved)-1])
	restore(422, "?name=order", saved)
	restore(200, "", saved).expect("0.Flow", "orders", "0.Kept", "true")
	restore(200, "?name=orders&replace", saved)
	s.call(200, "POST /api/flows/orders/run?wait").expect("Runs.0.Files", "1", "Runs.0.Skipped", "1")
}
