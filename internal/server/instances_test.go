package server

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

// shops is the main flow with Instances, each of which has a folder and a password among its parameters.
func (s *site) shops(names ...string) string {
	var instances []string
	for _, name := range names {
		s.put("remote/"+name+"/a.csv", "shop\n"+name+"\n")
		instances = append(instances, fmt.Sprintf(`%q: {"Shop": %[1]q, "Key": %q}`, name, password))
	}
	return s.orders(`{"Nodes"`, `{"Params": {"Host": "127.0.0.1"}, "Instances": {`+strings.Join(instances, ", ")+`}, "Nodes"`,
		`"Type": "Timer"`, `"Type": "Timer", "Settings": {"Interval": "1h"}`, `"127.0.0.1"`, `"=Params.Host"`, `"`+password+`"`, `"=Params.Key"`,
		`"/in"`, `"='/' + Params.Shop"`, `"/inbound"`, `"='/inbound/' + Params.Shop"`, `"/out/%BASENAME%.jsonl"`, `"='/out/' + Params.Shop + '/%BASENAME%.jsonl'"`)
}

func TestEditingOneInstanceRestartsNoOther(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.put("flows/shops.json", s.shops("north", "south"))
	s.await("GET /api/flows", "*.LastRun.Files", "[1 1]").expect("*.Id", "[shops@north shops@south]", "*.File", "[shops shops]", "*.Instance", "[north south]")
	s.call(200, "POST /api/flows/shops@south/pause")

	s.put("flows/shops.json", edit(s.shops("east", "north", "south", "west"), `"Shop": "west"`, `"Shop": "west", "Hots": "x"`))
	s.await("GET /api/flows", "*.LastRun.Files", "[1 1 1 <nil>]").expect("*.State", "[idle idle paused invalid]", "*.Problems.#", "[0 0 0 1]")
	s.put("flows/shops.json", "{")
	s.await("GET /api/flows", "*.Stale", "[true true true false]")
	s.put("flows/shops.json", edit(s.shops("north", "south"), `"south": {`, `"sud": {"$Name": "shops@south", `))
	s.await("GET /api/flows", "*.State", "[idle paused]").expect("*.Id", "[shops@north shops@sud]")
	s.call(200, "GET /api/flows/shops@north/runs").expect("Runs.#", "1")
	s.call(200, "GET /metrics").expect("Text", `~flowrun_files_total{flow="shops@north"} 1`)

	s.stop()
	s.start()
	s.call(200, "GET /api/flows").expect("*.Paused", "[false true]")
	s.call(200, "POST /api/flows/shops/pause")
	s.call(200, "GET /api/flows").expect("*.Paused", "[true true]")
	s.call(404, "POST /api/flows/shops/run").expect("Error", "~choose one")
	s.call(409, "DELETE /api/flows/shops@north")
	s.call(204, "DELETE /api/flows/shops")
	s.call(200, "GET /api/flows").expect("#", "0")
}

func TestInstancesInTheEditor(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.create("shops", s.shops("north", "south"))
	s.call(200, "GET /api/flows").expect("*.State", "[paused paused]")
	file := s.call(200, "GET /api/flows/shops@south").expect("Flow.Instances.north.Key", "~@kept:", "Flow.Instances.north.Shop", "north")
	flow := file.at("Flow").json()

	for request, shop := range map[string]string{`"Id": "shops@south"`: "south", `"Id": "shops"`: "north", `"Id": "shops@north", "Instance": "south"`: "south"} {
		s.call(200, "POST /api/browse", `{%s, "Node": "collect", "Flow": %s}`, request, flow).expect("Path", "/"+shop)
		if got := s.call(200, "POST /api/test", `{%s, "Flow": %s}`, request, flow).json(); !strings.Contains(got, `["`+shop+`"]`) {
			t.Errorf("the test run of %s has no row of %s: %s", request, shop, got)
		}
	}
	s.call(200, "POST /api/validate", `{"Id": "shops@north", "Flow": %s}`, edit(flow, `"Shop":"south"`, `"Shop":"south","Hots":"x"`)).
		expect("Problems.*.Instance", "[south]")

	const save = `{"Revision": %q, "Flow": %s}`
	s.call(422, "PUT /api/flows/shops", save, file.at("Revision"), edit(flow, `"Shop":"south"`, `"Shop":"south","Host":"localhost"`)).
		expect("Error", `~instance "south": Params.Key: the saved secret is only for`)
	s.call(200, "PUT /api/flows/shops@south", save, file.at("Revision"), edit(flow, `"south":{`, `"sud":{`)).expect("Id", "shops@north")
	s.call(200, "GET /api/flows").expect("*.Instance", "[north sud]")
	if saved := s.file("flows/shops.json"); strings.Count(saved, password) != 2 {
		t.Errorf("the file has lost a password:\n%s", saved)
	}
}

func TestSilentHostsHoldNoStartingSlot(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	silent, err := net.Listen("tcp", "127.0.0.1:0") // the system completes each connection, and nothing answers
	s.must(err)
	defer silent.Close()
	var names []string
	for i := range 40 {
		names = append(names, fmt.Sprintf("silent%d", i))
	}
	s.put("flows/silent.json", edit(s.shops(names...), fmt.Sprint(`"Port": `, s.port), fmt.Sprint(`"Port": `, silent.Addr().(*net.TCPAddr).Port)))
	s.await("GET /api/flows", "#", "40")
	s.put("flows/well.json", s.shops("north"))
	// With slots that a run keeps for five seconds, this would take longer than await allows.
	s.await("GET /api/flows", "40.LastRun.Files", "1")
}
