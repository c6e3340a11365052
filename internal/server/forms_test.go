package server

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

const writer = `"WriteRecords", "Settings": {"Path": "/out/%BASENAME%.jsonl"}`

func TestTypedPasswordsBecomeStoredSecrets(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.put("remote/in/a.csv", "id\n1\n")
	created := s.call(201, "POST /api/flows?storeSecrets", `{"Id": "orders", "Flow": %s}`, s.orders()).
		expect("Flow.Nodes.1.Settings.Password", "=Secrets.ORDERS_COLLECT_PASSWORD")
	if file := s.file("flows/orders.json"); strings.Contains(file, password) {
		t.Errorf("the password is in %s", file)
	}
	save := func(flow string) answer {
		created = s.call(200, "PUT /api/flows/orders?storeSecrets", `{"Revision": %q, "Flow": %s}`, created.at("Revision"), flow)
		return created
	}
	// A copy of the flow may be using the first secret.
	save(s.orders(password, "==new")).expect("Flow.Nodes.1.Settings.Password", "=Secrets.ORDERS_COLLECT_PASSWORD_2")
	if got, _ := s.config.Options.Secrets.Lookup("ORDERS_COLLECT_PASSWORD_2"); got != "=new" {
		t.Errorf("the stored password is %q", got)
	}
	save(s.orders()).expect("Flow.Nodes.1.Settings.Password", "=Secrets.ORDERS_COLLECT_PASSWORD")
	s.call(200, "POST /api/flows/orders/run?wait").expect("Runs.0.Files", "1")

	const key = "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\nabc\n"
	save(fmt.Sprintf(`{"Connections": {"bank": {"Password": "one"}}, "Nodes": [
		{"Id": "a", "Type": "WriteTable", "Settings": {"Database": "/orders.db"}},
		{"Id": "b", "Type": "WriteTable", "Settings": {"Database": "postgres://u:two@127.0.0.1:1/d"}},
		{"Id": "c", "Type": "Decrypt", "Settings": {"PrivateKey": "/keys/own.asc"}},
		{"Id": "d", "Type": "Decrypt", "Settings": {"PrivateKey": %q}},
		{"Id": "e", "Type": "SendHttp", "Settings": {"Headers": {"Content-Type": "text/csv", "Authorization": "Bearer three"}}}]}`, key)).
		expect("Flow.Connections.bank.Password", "=Secrets.ORDERS_BANK_PASSWORD",
			"Flow.Nodes.0.Settings.Database", "/orders.db", "Flow.Nodes.1.Settings.Database", "=Secrets.ORDERS_B_DATABASE",
			"Flow.Nodes.2.Settings.PrivateKey", "/keys/own.asc", "Flow.Nodes.3.Settings.PrivateKey", "=Secrets.ORDERS_D_PRIVATEKEY",
			"Flow.Nodes.4.Settings.Headers", "map[Authorization:=Secrets.ORDERS_E_HEADERS Content-Type:text/csv]")
	if got, _ := s.config.Options.Secrets.Lookup("ORDERS_D_PRIVATEKEY"); got != key {
		t.Errorf("the stored key is %q", got)
	}

	byHand := s.create("old", s.orders())
	s.call(200, "PUT /api/flows/old?storeSecrets", `{"Revision": %q, "Flow": %s}`, byHand.at("Revision"), byHand.at("Flow").json())
	if file := s.file("flows/old.json"); !strings.Contains(file, password) {
		t.Errorf("a password that was not typed has left %s", file)
	}
}

func TestAPasswordTypedAsAParameterBecomesAStoredSecret(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.put("remote/in/a.csv", "id\n1\n")
	flow := fmt.Sprintf(`{"Params": {"Login": %q, "ApiToken": "==t", "Region": "eu"},`, password) + s.orders(password, "=Params.Login")[1:]
	created := s.call(201, "POST /api/flows?storeSecrets", `{"Id": "orders", "Flow": %s}`, flow).
		expect("Flow.Params", "map[ApiToken:=Secrets.ORDERS_PARAMS_APITOKEN Login:=Secrets.ORDERS_PARAMS_LOGIN Region:eu]")
	if file := s.file("flows/orders.json"); strings.Contains(file, password) {
		t.Errorf("the password is in %s", file)
	}
	if got, _ := s.config.Options.Secrets.Lookup("ORDERS_PARAMS_APITOKEN"); got != "==t" {
		t.Errorf("the stored token is %q", got)
	}
	s.call(200, "PUT /api/flows/orders?storeSecrets", `{"Revision": %q, "Flow": %s}`, created.at("Revision"), created.at("Flow").json()).
		expect("Flow.Params.Login", "=Secrets.ORDERS_PARAMS_LOGIN")
	s.call(200, "POST /api/flows/orders/run?wait").expect("Runs.0.Files", "1")
}

func TestAParameterStaysInTheFileWhereASecretWouldBreakTheFlow(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	for id, c := range map[string]struct{ params, password, stays string }{
		"chooser": {`{"Secret": "North"}`, "=Secrets[Params.Secret]", "North"},
		"unnamed": {`{"NorthToken": "n0rth", "Shop": "North"}`, "=Params[Params.Shop + 'Token']", "n0rth"},
		"number":  {`{"FirstToken": 4711}`, "=Secrets.Sftp", "4711"},
	} {
		s.call(201, "POST /api/flows?storeSecrets", `{"Id": %q, "Flow": {"Params": %s, %s}`, id, c.params, s.orders(password, c.password)[1:])
		if file := s.file("flows/" + id + ".json"); !strings.Contains(file, c.stays) {
			t.Errorf("%s has left %s", c.stays, file)
		}
	}
}

func TestAnEmptyFormGetsNoAdviceInJSON(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	registry := s.config.Options.Registry
	empty := map[engine.SettingType]string{engine.TypeList: "[]", engine.TypeMap: "{}", engine.TypeObject: "{}"}
	for _, name := range registry.Names() {
		var settings []string
		for _, setting := range registry.Node(name).Settings() {
			if setting.Required && empty[setting.Type] != "" {
				settings = append(settings, fmt.Sprintf("%q: %s", setting.Name, empty[setting.Type]))
			}
		}
		for _, given := range []string{"", strings.Join(settings, ", ")} {
			checked := s.call(200, "POST /api/validate", `{"Flow": {"Nodes": [{"Id": "new", "Type": %q, "Settings": {%s}}]}}`, name, given)
			if said := checked.at("Problems.*.Message").String(); strings.Contains(said, `{"`) || strings.Contains(said, `["`) {
				t.Errorf("%s with {%s}: %s", name, given, said)
			}
		}
	}
}

func TestValidationTellsWhatIsInEffect(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	withTimer := func(settings string) answer {
		return s.call(200, "POST /api/validate", `{"Flow": %s}`, s.orders(`"Timer"`, `"Timer", "Settings": `+settings))
	}
	withTimer(`{"Interval": "5m"}`).expect("Nodes.timer.Implied.RunOnStart", "true", "Schedules.timer.Milliseconds", "300000",
		"Nodes.collect.Implied.DeduplicateFiles", "only new and changed files", "Nodes.write.Implied.Format", "JsonLines")
	withTimer(`{"Cron": "30 6 * * *", "TimeZone": "Asia/Tokyo"}`).expect("Nodes.timer.Implied.RunOnStart", "false",
		"Schedules.timer.Zone", "Asia/Tokyo", "NextRuns.timer.2", "~T06:30:00+09:00")
	withTimer(`{"Cron": "30 6"}`).expect("Schedules.timer", "<nil>")
}

func TestConnectingTriesKeysAndDatabases(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	try := func(status int, node string) answer {
		t.Helper()
		return s.call(status, "POST /api/connect", `{"Node": "n", "Flow": {"Nodes": [{"Id": "n", "Type": %s}]}}`, node)
	}
	try(200, `"Decrypt", "Settings": {"PrivateKey": "-----BEGIN PGP nonsense"}`).expect("0.Error", "~no OpenPGP key")
	notPostgres := fmt.Sprintf(`"Settings": {"Database": "postgres://u:%s@127.0.0.1:%d/d"}`, password, s.port)
	try(200, `"WriteTable", `+notPostgres).expect("0.Error", "~127.0.0.1")
	try(200, `"ReadTable", `+notPostgres).expect("0.Error", "~127.0.0.1")
	try(200, `"WriteTable"`).expect("#", "0")
	try(422, `"WriteTable", "Settings": {"Database": "postgres:"}`).expect("Error", "~Database")
	try(422, `"Sort"`).expect("Error", "~no server")
}

func TestATestRunShowsTheLastNodeAndPlacesItsFault(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.put("remote/in/a.csv", "id,kind\n1,x\n2,x\n")
	s.put("data/kinds.csv", "code,name\nx,extra\n")
	endingIn := func(node string) answer {
		t.Helper()
		return s.call(200, "POST /api/test", `{"Flow": %s}`, s.orders(writer, node))
	}
	endingIn(`"Filter", "Settings": {"Condition": "Row.id == '2'"}`).
		expect("Error", "<nil>", "Ends.*.Node", "[write]", "Ends.0.Preview.Tables.0.Rows", "[[2 x]]")
	endingIn(`"Sort"`).expect("Error", "<nil>", "Problems.0.Setting", "By", "Wires.3.Tables.0.Columns.*.Name", "[id kind]")
	endingIn(`"Lookup", "Settings": {"File": "/kinds.csv", "On": {"kind": "kode"}}`).
		expect("Setting", "On", "Ends.0.Pin", "Reference", "Ends.0.Preview.Tables.0.Columns.*.Name", "[code name]")
	endingIn(`"Filter", "Settings": {"Condition": "Row.qty > 1"}`).expect("Node", "write", "Setting", "Condition")

	const upsert = `"WriteTable", "Settings": {"Mode": "Upsert", "KeyColumns": %q}`
	endingIn(fmt.Sprintf(upsert, "id")).expect("Error", "<nil>", "Log.*.Setting", "[]")
	endingIn(fmt.Sprintf(upsert, "order")).expect("Error", "~no column", "Node", "write", "Setting", "KeyColumns")
	endingIn(fmt.Sprintf(upsert, "kind")).expect("Error", "<nil>", "Log.0.Level", "WARN", "Log.0.Setting", "KeyColumns")
	endingIn(`"WriteRecords", "Settings": {"Path": "/a.txt", "Format": "FixedWidth", "Columns": [{"Name": "qty", "Width": 3}]}`).
		expect("Error", "~qty", "Node", "write", "Setting", "Columns")
	if got := s.names("data"); got != ".flowrun kinds.csv" {
		t.Errorf("the data folder has %s", got)
	}
}

func TestASampleGivesItsDecoder(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	const content = "Gr\xf6\xdfe;zip;day\n12;01067;2027-01-31\n"
	s.put("remote/in/a.csv", content)
	ask := func(status int, more string) answer {
		t.Helper()
		return s.call(status, "POST /api/sample", `{%s, "Flow": %s}`, more, s.orders(`"CsvDecoder"`, `"JsonDecoder"`))
	}
	file := fmt.Sprintf(`"File": {"Name": "a.csv", "Content": %q}`, base64.StdEncoding.EncodeToString([]byte(content)))
	for _, sample := range []string{file, `"Node": "read"`} {
		ask(200, sample).expect("Type", "CsvDecoder", "Encoding", "windows-1252", "Settings.Delimiter", ";",
			"Columns.*.Name", "[Größe day]", "Columns.*.Type", "[integer date]", "Tables.0.Rows", "[[12 01067 2027-01-31]]")
	}
	ask(200, file+`, "Encoding": "windows-1251"`).expect("Columns.0.Name", "GrцЯe")
	ask(422, file+`, "Encoding": "UTF-8"`).expect("Error", "~not valid")
	ask(422, `"Node": "timer"`).expect("Error", "~choose a sample file")
}
