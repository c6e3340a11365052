//go:build interop

package interop

import (
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/flowrun/flowrun/state"
)

// instances has as many silent hosts as a worker has slots, beside two healthy partners.
func (s *site) instances() {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.T, err)
	defer silent.Close()
	write := func(instances string) {
		s.put("flows/shops.json", fmt.Sprintf(`{"Params": {"Port": %d, "Timeout": 30}, "Instances": {%s}, "Nodes": [
			{"Id": "timer", "Type": "Timer", "Settings": {"Interval": "1s"}},
			{"Id": "collect", "Type": "CollectFiles", "Settings": {"RemoteHost": "127.0.0.1", "Port": "=Params.Port", "UserName": %q, "Password": "=Secrets.Password",
				"TimeoutSeconds": "=Params.Timeout", "Retries": 0, "RemotePath": "='%s/' + Params.Shop", "LocalFileGroup": "='/in/' + Params.Shop",
				"FileNamePattern": "*.csv", "ConfirmComplete": "None"}},
			{"Id": "read", "Type": "ReadFile"}, {"Id": "csv", "Type": "CsvDecoder"},
			{"Id": "write", "Type": "WriteRecords", "Settings": {"Path": "/out/%%BASENAME%%.jsonl"}}],
			"Wires": [{"From": "timer", "To": "collect"}, {"From": "collect", "To": "read"}, {"From": "read", "To": "csv"}, {"From": "csv", "To": "write"}]}`,
			s.relay.Port(), instances, s.sftp.Location.UserName, s.remote("")))
	}
	const north = `"north": {"Shop": "north"}, `
	mute := fmt.Sprintf(`"mute1": {"Shop": "mute1", "Port": %d, "Timeout": 4}, "mute2": {"Shop": "mute2", "Port": %[1]d, "Timeout": 4}`, silent.Addr().(*net.TCPAddr).Port)
	s.send("north", 3)
	s.send("south", 3)
	write(north + `"south": {"Shop": "south"}, ` + mute)
	s.worker("--max-runs", "2")
	s.delivers("shops@north", "shops@south")
	s.flowrun(0, "shops@south", "runs", "shops")

	failures := func(flow string, since time.Time) []state.Run {
		return s.runs(flow, func(r state.Run) bool { return r.Status == state.Failed && r.Start.After(since) })
	}
	haveFailed := func(since time.Time) func() bool {
		return func() bool { return len(failures("shops@mute1", since))+len(failures("shops@mute2", since)) > 1 }
	}
	s.until("both silent hosts are known", func() bool {
		return len(failures("shops@mute1", time.Time{})) > 0 && len(failures("shops@mute2", time.Time{})) > 0
	})
	since := time.Now()
	s.until("they have failed again", haveFailed(since))
	for _, one := range failures("shops@mute1", since) {
		for _, other := range failures("shops@mute2", since) {
			if one.Start.Before(other.End) && other.Start.Before(one.End) {
				s.Errorf("the silent hosts had both slots, from %s and from %s", one.Start, other.Start)
			}
		}
	}

	write(north + `"sud": {"Shop": "south", "$Name": "shops@south"}`)
	s.until("the schedules follow the file", func() bool {
		all := s.schedules()
		return strings.Contains(all, "shops@sud") && !strings.Contains(all, "shops@south") && !strings.Contains(all, "mute")
	})
	s.send("south", 2)
	s.delivers("shops@north", "shops@south")
}
