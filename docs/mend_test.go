package docs

import (
	"regexp"
	"testing"
)

// TestMendingAFeed runs the blocks that need a history: one file that was taken, and one that fails.
func TestMendingAFeed(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("server/outgoing/tuesday.csv", sample+"00418,paid,1,0.12,a@example.com,Lyon,extra\n")
	d.Shell.Run(t, 1, "run", "orders.json", "--once")
	claimed := regexp.MustCompile("(?s)<!-- Run by TestMendingAFeed. -->\n```sh\n(.*?)```")
	for _, block := range claimed.FindAllStringSubmatch(read(t, "recovering.md")+read(t, "replay.md"), -1) {
		d.runBlock("sh", block[1])
	}
	d.Shell.Run(t, 0, "run", "orders.json", "--once")
}
