package tui

import "testing"

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{count(0), "0"}, {count(999), "999"}, {count(1000), "1,000"}, {count(12345678), "12,345,678"},
		{plural(1, "MAD"), "1 MAD"}, {plural(0, "MAD"), "0 MADs"},
		{shortCount(0), "0"}, {shortCount(0.46), "0.5"}, {shortCount(9.96), "10"}, {shortCount(999.6), "1k"},
		{shortCount(1250001), "1.3M"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
