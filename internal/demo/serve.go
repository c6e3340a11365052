package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/flows/examples"
	"github.com/flowrun/flowrun/store"
)

// The pace of `flowrun demo --serve`.
const (
	deliveryInterval = 7 * time.Second
	pollInterval     = "10s"
	maxDeliveries    = 2000
)

// noSettling keeps each run from watching its files for a minute, which would leave the flow always running.
const noSettling = `// The demo's partner renames a file once it is complete.
        "SettleSeconds": 0,
        `

const uploadFlow = `// Turns any table that is dropped on its first node into JSON Lines.
{
  "Nodes": [
    { "Id": "upload", "Type": "Upload" },
    { "Id": "read", "Type": "ReadFile" },
    { "Id": "decode", "Type": "AutoDecoder" },
    { "Id": "write", "Type": "WriteRecords", "Settings": { "Path": "/converted/%BASENAME%.jsonl" } }
  ],
  "Wires": [
    { "From": "upload", "To": "read" },
    { "From": "read", "To": "decode" },
    { "From": "decode", "To": "write" }
  ]
}
`

// Site is where the parts of a served demo are.
type Site struct {
	Host, User, Password string
	Port                 int
	ServerDir, FlowDir   string
}

// WriteFlows puts the demo's flows, pointed at the server, into the folder "flows" in the data folder.
// They take the password from the secret SftpPassword.
func (s *Demo) WriteFlows() (Site, error) {
	site := s.site
	example, err := examples.Files.ReadFile(Example)
	flow := strings.NewReplacer("sftp.example.com", site.Host, `"Port": 0`, `"Port": `+strconv.Itoa(site.Port),
		`"5m"`, strconv.Quote(pollInterval), "Every five minutes", "Every few seconds",
		`"FileNamePattern":`, noSettling+`"FileNamePattern":`).Replace(string(example))
	return site, errors.Join(err, os.MkdirAll(site.FlowDir, 0o777),
		os.WriteFile(filepath.Join(site.FlowDir, Example), []byte(flow), 0o666),
		os.WriteFile(filepath.Join(site.FlowDir, "convert-uploads.json"), []byte(uploadFlow), 0o666))
}

// Deliver plays the partner, who puts a file of orders on the server every few seconds, until ctx ends.
func (s *Demo) Deliver(ctx context.Context) error {
	items := []string{"Hex bolt M8", `"Washer, zinc"`, "Wing nut M6", "Dübel 8 mm", "Threaded rod", "Split pin", "Wood screw 4x40"}
	order := 421
	for delivery := range maxDeliveries {
		if store.Sleep(ctx, deliveryInterval) != nil {
			return nil
		}
		content := []byte("order,item,quantity,price\n")
		for range 5 + rand.N(200) {
			order++
			content = fmt.Appendf(content, "%05d,%s,%d,%d.%02d\n", order, items[rand.N(len(items))], 10*(1+rand.N(50)), rand.N(4), 1+rand.N(99))
		}
		path := filepath.Join(s.remote, fmt.Sprintf("orders-%04d.csv", delivery+1))
		if err := errors.Join(os.WriteFile(path+".part", content, 0o666), os.Rename(path+".part", path)); err != nil {
			return err
		}
	}
	return nil
}
