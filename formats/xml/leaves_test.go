package xml

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
)

// A space in a start tag changes nothing, but keeps its element from the fast path for leaves.
func TestLeavesAreReadLikeOtherElements(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var children func(depth int) string
	children = func(depth int) (text string) {
		for range 1 + random.IntN(3) {
			name := pick("a", "b", "ab", "p:a")
			content := pick("", "1", " é ", `"\`, "x\r\ny", "&lt;", "1", "2", "<![CDATA[<]]>", "<!-- -->", pick("1", "2", "3", "\nR&D", "\n</c>"))
			if depth < 2 && random.IntN(4) == 0 {
				content = children(depth + 1)
			}
			text += pick("", "\n  ") + "<" + name + "~>" + content + "</" + name + ">"
		}
		return text
	}
	for range 500 {
		text := "<r><o>" + children(0) + "</o><o>" + children(0) + "</o></r>"
		read := func(space string) string {
			result := decodetest.Read(t, Format{RecordPath: "o"}, formats.Settings{}, decodetest.Stream("f", strings.ReplaceAll(text, "~", space)))
			return fmt.Sprint(result.Rows, result.Err)
		}
		if fast, plain := read(""), read(" "); fast != plain {
			t.Fatalf("%q gives\n%s, and not\n%s", text, fast, plain)
		}
	}
}
