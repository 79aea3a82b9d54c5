package main

import (
	"strings"
	"testing"
)

func TestReport(t *testing.T) {
	ending := func(output, action string) string {
		events := `{"Action":"output","Package":"p","Test":"T","Output":"` + output + `"}`
		if action != "" {
			events += `{"Action":"` + action + `","Package":"p","Test":"T"}`
		}
		return events
	}
	for _, c := range []struct {
		output, action string
		shown, refused bool
	}{
		{"chatter", "pass", false, false},
		{"want 1", "fail", true, false},
		{"panic: test timed out", "", true, false},
		{"no capture corpus: x is absent", "skip", false, false},
		{"tshark is missing", "skip", true, true},
	} {
		var out strings.Builder
		err := (&report{out: &out}).read(strings.NewReader(ending(c.output, c.action)), true)
		if strings.Contains(out.String(), c.output) != c.shown || (err != nil) != c.refused {
			t.Errorf("%+v: got %v and\n%s", c, err, &out)
		}
	}
}
