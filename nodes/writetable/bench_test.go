package writetable_test

import (
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

func BenchmarkSQLite(b *testing.B) {
	content := "a,b,c,d,e,f,g,h,i,j\n" + strings.Repeat("123456,Customer 1,c1@example.com,Lyon,SKU-0001,12,310.50,2026-01-31,open,none\n", 300_000)
	rig := New(b, nodes.Builtin())
	rig.Put("a.csv", content)
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("WriteTable", nil))
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		rig.MustRun()
	}
}
