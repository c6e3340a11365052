package exampleflows

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/flowrun/flowrun/store/s3/s3test"
)

const (
	goodOrder = "id,item\n1,bolt\n"
	badOrder  = "id,item\n2,\"nut\n"
)

func (x *trial) out(dir ...string) string {
	return filepath.Join(x.work, "data", "out", filepath.Join(dir...))
}

func shareBeforeReading(x *trial) {
	bucket := s3test.Start(x)
	at := bucket.Location
	x.secrets = []string{"FLOWRUN_SECRET_S3KEYID=" + at.AccessKeyID, "FLOWRUN_SECRET_S3SECRET=" + at.SecretAccessKey}
	params := []string{"--param", "Bucket=" + at.Bucket, "--param", "Endpoint=" + at.Endpoint}
	x.put(x.remote, "a.csv", goodOrder)
	x.put(x.remote, "b.csv", badOrder)
	x.run(1, "1 file failed", params...)
	x.run(1, "1 file failed", params...)
	shared := map[string]string{}
	for key, content := range bucket.Objects() {
		shared[filepath.Base(key)] += content
	}
	if len(shared) != 2 || shared["a.csv"] != goodOrder || shared["b.csv"] != badOrder {
		x.Errorf("the bucket should hold each file once, and holds %q", bucket.Objects())
	}
	x.holds(x.out(), "a.jsonl")
	x.holds(x.remote, "b.csv")
}

func archiveAfterSuccess(x *trial) {
	archive := filepath.Join(x.work, "archive")
	x.put(x.remote, "a.csv", goodOrder)
	x.put(x.remote, "b.csv", badOrder)
	x.run(1, "1 file failed")
	x.holds(x.remote, "a.csv", "b.csv")
	x.holds(x.out())
	x.holds(archive)

	x.put(x.remote, "b.csv", goodOrder)
	x.run(0, "2 files")
	x.holds(x.remote)
	x.holds(x.out(), "a.jsonl", "b.jsonl")
	year := filepath.Join(archive, x.holds(archive, "2???")[0])
	x.holds(year, "a.csv", "b.csv")
	x.reads(year, "b.csv", goodOrder)
}

func setAsideFailedFile(x *trial) {
	x.put(x.remote, "a.csv", badOrder)
	x.put(x.remote, "b.csv", goodOrder)
	x.run(1, "1 file failed")
	x.holds(x.remote)
	x.holds(x.out(), "b.jsonl")
	x.reads(filepath.Join(x.work, "quarantine"), "a.csv", badOrder)
	x.run(0, "0 files")
}

func housekeeping(x *trial) {
	sub, longAgo := filepath.Join(x.remote, "sub"), time.Now().AddDate(0, 0, -31)
	x.mkdir(sub)
	for _, dir := range []string{x.remote, sub} {
		x.put(dir, "new", "")
		x.put(dir, "old", "")
		x.must(os.Chtimes(filepath.Join(dir, "old"), longAgo, longAgo))
	}
	x.run(1, "0 files", "--param", "Limit=1")
	x.run(0, "then delete sub/old", "--dry-run")
	x.holds(sub, "new", "old")
	x.run(0, "2 files")
	x.holds(x.remote, "new", "sub")
	x.holds(sub, "new")
}

func loadRegion(x *trial) {
	us := filepath.Join(x.remote, "us")
	x.mkdir(us)
	x.put(us, "a.csv", goodOrder)
	x.run(0, "1 file", "--param", "Region=us")
	x.reads(x.out("us"), "a.jsonl", `{"id":"1","item":"bolt"}`+"\n")
}

func twoRegions(x *trial) {
	eu, us := filepath.Join(x.remote, "eu"), filepath.Join(x.remote, "us")
	x.mkdir(eu)
	x.mkdir(us)
	x.put(eu, "a.csv", goodOrder)
	x.put(us, "a.csv", badOrder)
	x.run(1, "1 file failed")
	x.holds(x.remote, "eu", "us")
	x.holds(x.out("eu"), "a.jsonl")

	x.must(os.RemoveAll(x.out()))
	x.put(us, "a.csv", goodOrder)
	x.run(0, "2 files")
	x.holds(x.out(), "us")
	for _, region := range []string{"eu", "us"} {
		x.holds(filepath.Join(x.remote, region))
		x.reads(filepath.Join(x.remote, "archive", region), "a.csv", goodOrder)
	}
}

func missingFileAlarm(x *trial) {
	alarmed := x.webhook()
	x.must(os.WriteFile(filepath.Join(x.work, "flowrun.conf"), []byte(`{"Alerts": {"Url": "=Secrets.Webhook"}}`), 0o666))
	berlin, err := time.LoadLocation("Europe/Berlin")
	x.must(err)
	by := func(due time.Time) []string {
		return []string{"--param", "By=" + due.In(berlin).Format(time.TimeOnly), "--param", "Days=Mon-Sun", "--param", "Holidays="}
	}
	x.run(0, "0 files", by(time.Now().Add(time.Hour))...)
	// The deadline passes while flowrun is down.
	due := time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(due))
	x.run(0, "0 files", by(due)...)
	alarmed("was missed")
	x.put(x.remote, "orders_1.csv", goodOrder)
	x.run(0, "1 file", by(due)...)
	alarmed("OVER")
	x.holds(x.out(), "orders_1.csv")
}

// webhook serves the secret Webhook. Each alarm has to be claimed, by a part of its text.
func (x *trial) webhook() (alarmed func(text string)) {
	alarms := make(chan string, 9)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one fails the check below
		alarms <- string(body)
	}))
	x.Cleanup(func() {
		if hook.Close(); len(alarms) > 0 {
			x.Errorf("a false alarm: %s", <-alarms)
		}
	})
	x.secrets = append(x.secrets, "FLOWRUN_SECRET_WEBHOOK="+hook.URL)
	return func(text string) {
		x.Helper()
		if len(alarms) != 1 || !strings.Contains(<-alarms, text) {
			x.Fatalf("want one alarm that says %q", text)
		}
	}
}
