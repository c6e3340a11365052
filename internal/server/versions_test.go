package server

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

// The site fails a test whose answers have the flow's literal password.
func TestEveryVersionIsKeptWithTheWayBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	created := s.create("orders", s.orders())
	first := s.file("flows/orders.json")
	deploy := s.bearer("deploy", "admin", "")
	s.as(deploy, 200, "PUT /api/flows/orders", `{"Revision": "`, created.at("Revision").String(), `", "Flow": `, s.orders("*.csv", "*.txt"), "}")
	s.put("flows/orders.json", s.orders(`"Password"`, `"Password" "`))
	s.await("GET /api/audit?who=(on%20disk)", "Entries.*.Detail", "[version=3]")
	s.call(200, "GET /api/flows/orders/versions").expect("*.Number", "[3 2 1]", "*.Who", "[(on disk) deploy ServeToken]")
	s.call(200, "GET /api/flows/orders/versions/2").expect("Flow.Nodes.1.Settings.FileNamePattern", "*.txt", "Flow.Nodes.1.Settings.Password", "~@kept:")
	s.call(200, "GET /api/flows/orders/versions/3").expect("Flow", "<nil>")
	s.call(200, "GET /api/flows/orders/versions/2/diff?from=1").expect("Diff", "~*.txt")
	s.call(200, "GET /api/flows/orders/versions/1/diff?from=0").expect("Diff", "~@kept:")
	s.call(422, "GET /api/flows/orders/versions/3/diff?from=2")
	for _, missing := range []string{"orders/versions/4", "orders/versions/x", "other/versions", "..%2F..%2Fsessions/versions"} {
		s.call(404, "GET /api/flows/"+missing)
	}

	s.call(422, "POST /api/flows/orders/versions/3/restore")
	s.call(409, "POST /api/flows/orders/versions/1/restore?revision=stale")
	s.call(200, "POST /api/flows/orders/versions/1/restore").expect("Flow.Nodes.1.Settings.FileNamePattern", "*.csv")
	if got := s.file("flows/orders.json"); got != first {
		t.Errorf("the file is %s", got)
	}
	s.call(204, "DELETE /api/flows/orders")
	s.call(200, "POST /api/flows/orders/versions/2/restore").expect("Status.Paused", "true")
	if got := s.file("flows/orders.json"); !strings.Contains(got, password) || !strings.Contains(got, "*.txt") {
		t.Errorf("the file is %s", got)
	}
	s.must(os.Remove(filepath.Join(s.dir, "flows/orders.json")))
	s.await("GET /api/audit?who=(on%20disk)", "Entries.*.Action", "[delete save]")
	s.call(200, "GET /api/flows/orders/versions").expect("*.Via", "[token token file token token]")
}

func TestInstancesShareTheirFilesVersions(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.create("shops", s.orders(`{"Nodes"`, `{"Params": {"Shop": ""}, "Instances": {"north": {"Shop": "n"}}, "Nodes"`))
	s.call(200, "GET /api/flows/shops@north/versions").expect("*.Number", "[1]")
	s.call(200, "POST /api/flows/shops@north/versions/1/restore")
	s.call(200, "POST /api/flows/shops/versions/1/restore")
	s.call(200, "GET /api/audit?flow=shops").expect("Entries.*.Flow", "[shops shops@north shops]")
}
