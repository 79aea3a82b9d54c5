package snoop

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestEveryProgramHasAHook(t *testing.T) {
	var programs, missing []string
	for _, hook := range tracepointHooks {
		programs, missing = append(programs, hook.raw, hook.classic), append(missing, hook.missing)
	}
	for _, group := range functionHookGroups {
		programs, missing = append(programs, group.programs...), append(missing, group.missing)
	}
	spec, err := parseObject()
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(programs)
	if got, want := slices.Compact(programs)[1:], slices.Sorted(maps.Keys(spec.Programs)); !slices.Equal(got, want) {
		t.Errorf("the hooks name %q, but the object has %q", got, want)
	}
	for _, kind := range missing {
		if kind != "" && missingInWords[kind] == "" {
			t.Errorf("there are no words for missing %q", kind)
		}
	}
}

// formatFile lays fields out one after another, 8 bytes apart, as tracefs prints them.
func formatFile(first int, fields string) string {
	var text strings.Builder
	text.WriteString("name: x\nformat:\n\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n")
	for i, name := range strings.Fields(fields) {
		fmt.Fprintf(&text, "\tfield:u64 %s;\toffset:%d;\tsize:8;\tsigned:0;\n", name, first+8*(i%12))
	}
	return text.String()
}

func TestTraceFormat(t *testing.T) {
	const fields = "base_version mgmt_class class_version method status class_specific tid attr_id attr_mod " +
		"dev_index port_num qp_num sl slid src_qp length"
	format, err := parseReceiveFormat(formatFile(16, fields))
	if err != nil || format.BaseVersion != 16 || format.TID != 64 || format.LID != 24 || format.Size != 108 {
		t.Errorf("got %+v, %v", format, err)
	}
	for name, text := range map[string]string{
		"empty":         "",
		"field missing": formatFile(16, strings.Replace(fields, "slid", "lid", 1)),
		"field narrow":  strings.ReplaceAll(formatFile(16, fields), "size:8", "size:4"),
		"misaligned":    formatFile(17, fields),
		"too far":       formatFile(256, fields),
	} {
		if _, err := parseReceiveFormat(text); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestParseDevice(t *testing.T) {
	const attributes = "\x08\x00\x01\x00\x07\x00\x00\x00" + "\x09\x00\x02\x00rxe0\x00\x00\x00\x00" + "\x08\x00\x03\x00\x01\x00\x00\x00"
	if d := parseDevice([]byte(attributes)); d.index != 7 || d.name != "rxe0" {
		t.Errorf("got %+v", d)
	}
	for size := range len(attributes) {
		if d := parseDevice([]byte(attributes[:size])); (d.name != "") != (size >= 17) {
			t.Errorf("%d bytes gave %+v", size, d)
		}
	}
}
