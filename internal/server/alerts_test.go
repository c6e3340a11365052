package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func TestAlertsAreListedWithNowhereToSendThem(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.call(200, "GET /api/alerts").expect("#", "0")
	s.call(422, "POST /api/alerts/test").expect("Error", "~flowrun.conf")
	s.put("remote/in/a.csv", "id,item\n1,\"bolt\n")
	s.create("orders", s.orders())
	s.call(200, "POST /api/flows/orders/run?wait")
	id := s.await("GET /api/alerts", "*.Kind", "[file-failed]").expect("0.Flow", "orders", "0.Files.0", "~a.csv").at("0.Id").String()
	s.call(200, "POST /api/alerts/"+id+"/acknowledge").expect("Acknowledged", "~T")
	s.call(200, "POST /api/alerts/"+id+"/close").expect("Resolution", "~closed by")
	s.call(404, "POST /api/alerts/"+id+"/close")

	s.put("flows/broken.json", "{")
	s.await("GET /api/alerts", "*.Kind", "[cannot-start]").expect("0.Message", "~broken.json:1")
	s.put("flows/broken.json", `{"Nodes": [{"Id": "timer", "Type": "Timer"}]}`)
	s.await("GET /api/alerts", "#", "0")
	s.call(200, "GET /api/alerts?closed=true").expect("#", "2")
}

func TestFlowsFollowTheFoldersSharedFile(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	s.put("remote/in/a.csv", "id\n1\n")
	due := time.Now().UTC().Add(time.Hour).Format(time.TimeOnly)
	s.put("flows/orders.json", s.orders(`"RemotePath": "/in"`, `"Connection": "partner"`,
		`{"Nodes"`, fmt.Sprintf(`{"Deadline": {"From": %q, "By": %[1]q, "TimeZone": "UTC"}, "Nodes"`, due)))
	s.await("GET /api/alerts", "*.Kind", "[cannot-start]")

	s.put("flows/flowrun.conf", fmt.Sprintf(`{"Connections": {"partner": {"RemotePath": "/in"}}, "Alerts": {"Url": %q}}`, hook.URL))
	s.await("GET /api/flows", "*.Deadline.State", "[waiting]")
	s.call(200, "POST /api/flows/orders/run?wait")
	s.await("GET /api/flows", "*.Deadline.State", "[met]")
	s.call(204, "POST /api/alerts/test")
	hook.Close()
	s.put("flows/flowrun.conf", fmt.Sprintf(`{"Alerts": {"Url": %q, "Retries": 0}}`, hook.URL))
	s.call(502, "POST /api/alerts/test")
}

func TestSettingAFileAsideEndsItsAlertAtOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.put("remote/in/a.csv", "id,item\n1,\"bolt\n")
	s.create("orders", s.orders())
	s.call(200, "POST /api/flows/orders/run?wait")
	s.call(200, "GET /api/alerts").expect("*.Kind", "[file-failed]")
	s.call(200, "POST /api/flows/orders/set-aside", `{}`)
	s.call(200, "GET /api/alerts").expect("#", "0")
}
