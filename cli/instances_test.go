package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

const north, south = `"north": {"Shop": "north"}`, `"south": {"Shop": "south"}`

// newShops returns a site with one file in each of the server's folders north and south.
func newShops(t *testing.T) *site {
	s := newSite(t, sftptest.Config{})
	s.Env = append(s.Env, "FLOWRUN_SECRET_NORTHPASSWORD="+password, "FLOWRUN_SECRET_SOUTHPASSWORD="+password)
	for _, shop := range []string{"north", "south"} {
		path, old := filepath.Join(s.remote, shop, "a.csv"), time.Now().Add(-48*time.Hour)
		must(t, os.Mkdir(filepath.Dir(path), 0o777))
		must(t, os.WriteFile(path, []byte("shop\n"+shop+"\n"), 0o666))
		must(t, os.Chtimes(path, old, old))
	}
	return s
}

// shops writes shops.json with these Instances, or with none, and with pairs of texts replaced.
func (s *site) shops(instances string, edits ...string) {
	if instances != "" {
		instances = `"Instances": {` + instances + `},`
	}
	s.write("shops.json", strings.NewReplacer(edits...).Replace(fmt.Sprintf(`{"Params": {"Shop": "north", "Host": "127.0.0.1"}, %s "Nodes": [
		{"Id": "timer", "Type": "Timer"},
		{"Id": "collect", "Type": "CollectFiles", "Settings": {"RemoteHost": "=Params.Host", "Port": %d, "UserName": "=Secrets.User",
			"Password": "=Secrets[Params.Shop + 'Password']", "RemotePath": "='/' + Params.Shop", "LocalFileGroup": "='/in/' + Params.Shop"}},
		{"Id": "read", "Type": "ReadFile"}, {"Id": "csv", "Type": "CsvDecoder"},
		{"Id": "write", "Type": "WriteRecords", "Settings": {"Path": "='/out/' + Params.Shop + '/%%BASENAME%%.jsonl'"}},
		{"Id": "log", "Type": "Log", "Settings": {"Message": "='key ' + Secrets[Params.Shop + 'Password']"}}],
	"Wires": [{"From": "timer", "To": "collect"}, {"From": "collect", "To": "read"}, {"From": "read", "To": "csv"}, {"From": "csv", "To": "write"},
		{"From": "collect", "To": "log"}]}`, instances, s.server.Location().Port)))
}

// says is run for texts that may be on either stream. It returns both.
func (s *site) says(status int, line string, texts ...string) string {
	s.Helper()
	output := s.run(status, line).Output()
	has(s.T, output, texts...)
	return output
}

func (s *site) wantOutputs(want string) {
	s.Helper()
	found, _ := filepath.Glob(s.path("data/out/*/*"))
	if got := strings.ReplaceAll(filepath.ToSlash(strings.Join(found, " ")), filepath.ToSlash(s.path("data/out"))+"/", ""); got != want {
		s.Errorf("the outputs are %q, want %q", got, want)
	}
}

func TestInstancesInTheCommands(t *testing.T) {
	s := newShops(t)
	s.shops(north + "," + south)
	s.says(0, "validate shops.json", `"shops@north" is valid`, `"shops@south" is valid`)
	s.says(0, "graph shops.json", "flowchart")
	s.says(0, "run --once shops.json@south", "key ***")
	s.keptSecrets()
	s.wantOutputs("south/a.jsonl")
	s.says(2, "run --once shops.json@sooth", "did you mean south?")
	s.says(0, "run --once shops.json")
	s.wantOutputs("north/a.jsonl south/a.jsonl")
	for _, command := range []string{"runs shops", "runs shops.json", "state shops.json", "state marks shops"} {
		s.says(0, command, "shops@north", "shops@south")
	}
	if got := s.says(0, "runs shops.json@north", "shops@north"); strings.Contains(got, "south") {
		t.Errorf("the runs of north are:\n%s", got)
	}
	s.says(2, "state forget shops.json --all", "choose one, such as shops@north")
	s.says(0, "state forget shops@north --all", "shops@north")

	for shop, settings := range map[string]string{"north": `{}`, "south": `{"Instance": "south"}`} {
		must(t, os.MkdirAll(s.path("shops.tests/"+shop+"/input"), 0o777))
		s.write("shops.tests/"+shop+"/input/b.csv", "id\n1\n")
		s.write("shops.tests/"+shop+"/case.json", settings)
	}
	s.shops(north+","+south, `"='key ' + Secrets[Params.Shop + 'Password']"`, `"seen"`)
	s.Env = nil
	s.says(0, "test shops.json --update", "out/north/b.jsonl", "out/south/b.jsonl")
}

func TestAMisconfiguredInstanceStopsNoOther(t *testing.T) {
	s := newShops(t)
	s.shops(`"east": {"Shop": "east"}, "west": {"Shpo": "west"}, "far out": {}, "odd": 3, "raw": {"Shop": "=Params.X"}, ` + south)
	s.says(1, "run --once shops.json", `instance "east": node "collect": Password: the secret eastPassword is not set`, "did you mean Shop?",
		`"far out" cannot name an instance`, "must be an object", "a parameter is a plain value")
	s.wantOutputs("south/a.jsonl")
	s.says(0, "alerts", "shops@east", "shops@west", "cannot-start")
	s.says(2, "validate shops.json", `instance "west"`)

	s.shops(north+","+south, `"Id": "read", `, `"Id": "read", "Settings": {"Nonsense": 1}, `)
	if got := s.says(2, "run --once shops.json"); strings.Count(got, "unknown setting") != 1 {
		t.Errorf("want a problem of all instances told once, got:\n%s", got)
	}
}

func TestInstancesThatClash(t *testing.T) {
	s := newShops(t)
	const ownPath = `"='/out/' + Params.Shop + '/%BASENAME%.jsonl'"`
	for _, c := range []struct {
		status int
		says   string
		edits  []string
	}{
		{2, "north and south would replace each other's downloads", []string{`"='/in/' + Params.Shop"`, `"/in"`}},
		{2, "would take the same files", []string{`"='/' + Params.Shop"`, `"/all"`}},
		{0, "is valid", []string{`"='/' + Params.Shop"`, `"/all", "DeduplicateHashSalt": "=Params.Shop"`}},
		{2, "each remove some", []string{`"='/' + Params.Shop"`, `"/all", "DeduplicateHashSalt": "=Params.Shop", "RemotePostProc": "Delete"`}},
		{0, "warning: node \"write\": Path: the instances north and south would write to the same names", []string{ownPath, `"/out/%BASENAME%.jsonl"`}},
		{2, "would write to the same names", []string{ownPath, `"/out/%BASENAME%.jsonl", "IfExists": "Replace"`}},
		{0, "is valid", []string{ownPath, `"/out/%RUNID%/%BASENAME%.jsonl", "IfExists": "Replace"`}},
		{2, "wipe out each other's rows", []string{"WriteRecords", "WriteTable", `"Path": ` + ownPath, `"Table": "orders", "Mode": "Replace"`}},
		{0, "is valid", []string{"WriteRecords", "WriteTable", `"Path": ` + ownPath, `"Table": "orders"`}},
	} {
		s.shops(north+","+south, c.edits...)
		s.says(c.status, "validate shops.json", c.says)
	}

	s.shops(north)
	s.says(0, "run --once shops.json")
	s.shops(`"copy": {"Shop": "north"}, ` + north)
	s.says(1, "run --once shops.json", "copy and north would take the same files", "shops@north: succeeded")
	s.wantOutputs("north/a.jsonl")
}

func TestEditsOfInstancesTakeNoFileAgain(t *testing.T) {
	for name, plainHost := range map[string]string{"a literal host": `"127.0.0.1", "Port"`, "a host from Params": `"=Params.Host", "Port"`} {
		t.Run(name, func(t *testing.T) {
			s := newShops(t)
			s.shops("", `"=Params.Host", "Port"`, plainHost)
			s.says(0, "run --once shops.json")

			s.shops(north + "," + south)
			s.says(1, "run --once shops.json", `Add "$Name": "shops" to the instance`)
			s.wantOutputs("north/a.jsonl")
			heir := `"north": {"$Name": "shops", "Shop": "north"}, `
			s.shops(heir + south)
			s.says(0, "run --once shops.json")

			s.shops(heir + `"sud": {"Shop": "south"}`)
			s.says(1, "run --once shops.json", `add "$Name": "shops@south" to its parameters`)
			s.shops(heir + `"sud": {"Shop": "south", "$Name": "shops@south", "Host": "localhost"}`) // the same partner at a new address
			s.says(0, "run --once shops.json")

			s.shops("", `"Shop": "north", "Host": "127.0.0.1"},`, `"Shop": "south", "Host": "localhost"}, "Name": "shops@south",`)
			s.says(0, "run --once shops.json")
			s.wantOutputs("north/a.jsonl south/a.jsonl")
		})
	}
}

func TestAnInstanceInPlaceOfAnotherStartsAfresh(t *testing.T) {
	s := newShops(t)
	s.shops(north)
	s.says(0, "run --once shops.json")
	s.shops(south)
	s.says(0, "run --once shops.json")
	s.wantOutputs("north/a.jsonl south/a.jsonl")
}
