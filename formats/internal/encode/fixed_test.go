package encode

import "testing"

func TestNumbersWithFixedDecimals(t *testing.T) {
	for text, want := range map[string][2]string{
		"0": {"0.00", "0"}, "-0.0": {"0.00", "0"}, "0.05": {"0.05", "5"}, "-12.5": {"-12.50", "-1250"}, "007": {"7.00", "700"},
		"1e2": {"100.00", "10000"}, "5E-2": {"0.05", "5"}, "0.012e1": {"0.12", "12"}, "100": {"100.00", "10000"},
	} {
		n := ParseNumber([]byte(text))
		if got := [2]string{string(n.AppendFixed(nil, 2, ".")), string(n.AppendFixed(nil, 2, ""))}; got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}
