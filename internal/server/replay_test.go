package server

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func TestSettingAsideAndReplaying(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.put("remote/in/a.csv", "id,item\n1,bolt\n2,nut,extra\n")
	s.put("remote/in/b.csv", "id\n3\n")
	s.create("orders", s.orders(`"WriteRecords", "Settings": {"Path": "/out/%BASENAME%.jsonl"}`, `"WriteTable", "Settings": {"Table": "t"}`))
	const flow = "/api/flows/orders"
	s.call(404, "POST "+flow+"/set-aside", `{}`)
	s.call(200, "POST "+flow+"/run?wait")
	s.call(200, "POST "+flow+"/set-aside", `{}`).expect("Files.*.Name", "[a.csv]", "Files.0.SetAside", "true")
	s.call(200, "GET "+flow+"/set-aside").expect("Files.#", "1")
	s.call(200, "POST "+flow+"/run?wait")

	s.call(400, "POST "+flow+"/replay", `{}`)
	s.call(400, "POST "+flow+"/replay", `{"Since": "Monday"}`)
	s.call(404, "POST "+flow+"/replay", `{"File": "c.csv"}`)
	s.call(200, "POST "+flow+"/replay", `{"File": "a.csv"}`).expect("Outcome", "incomplete", "Files.0.Result.Error", "~a.csv")
	s.call(200, "POST "+flow+"/replay", `{"File": "b.csv", "DryRun": true}`).
		expect("Outcome", "planned", "Files.0.Passes.0.Rows", "1", "Files.0.Effects.0.Risk", "true", "Runs.#", "0")
	s.call(409, "POST "+flow+"/replay", `{"File": "b.csv"}`).expect("Error", "~Confirmed")
	s.call(200, "POST "+flow+"/replay", `{"File": "b.csv", "Confirmed": true}`).
		expect("Outcome", "done", "Runs.0.Trigger", "replay", "Files.0.Result.Replays.Seq", "1")
	s.must(os.WriteFile(filepath.Join(s.dir, "data/inbound/b.csv"), nil, 0o666))
	s.call(422, "POST "+flow+"/replay", `{"File": "b.csv", "Confirmed": true}`)
	s.call(200, "POST "+flow+"/set-aside", `{"Undo": true}`)
	s.call(200, "GET "+flow+"/set-aside").expect("Files.#", "0")
}

func TestDownloadsAreAttachments(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	const page = "id,item\n1,<html>\n2,extra,field\n"
	s.put("remote/in/größe; a.csv", page)
	s.create("orders", s.orders(`"Wires": [`, `"Wires": [{"From": "csv.Rejected", "To": "bad"}, `,
		`{"Id": "read",`, `{"Id": "bad", "Type": "WriteRecords", "Settings": {"Path": "bad.jsonl", "Connection": "here"}}, {"Id": "read",`,
		`{"Nodes"`, `{"Connections": {"here": {"TransferProtocol": "Local", "RemotePath": "`+filepath.ToSlash(s.dir)+`/elsewhere"}}, "Nodes"`))
	s.call(200, "POST /api/flows/orders/run?wait")
	file := "GET /api/flows/orders/runs/" + s.call(200, "GET /api/flows/orders/runs").at("Runs.0.ID").String() + "/files/1"

	body, response := s.send(200, file+"/original", "", "Authorization", "Bearer "+token)
	body.expect("Text", page)
	if h := response.Header; h.Get("Content-Type") != "application/octet-stream" || h.Get("X-Content-Type-Options") != "nosniff" ||
		h.Get("Content-Disposition") != "attachment; filename*=utf-8''gr%C3%B6%C3%9Fe%3B%20a.csv" {
		t.Errorf("the headers are %v", h)
	}
	s.call(200, file+"/output?name=/out/gr%C3%B6%C3%9Fe%3B%20a.jsonl").expect("Text", "~html")
	s.call(200, file+"/rejected").expect("Text", "~2,extra")
	s.call(404, file+"/output?name=/inbound")
	s.must(os.RemoveAll(filepath.Join(s.dir, "elsewhere")))
	s.call(404, file+"/rejected").expect("Error", "~taken away")
}
