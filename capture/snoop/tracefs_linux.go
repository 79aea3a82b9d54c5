package snoop

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

const (
	traceGroup   = "ib_mad"
	maxTraceSize = 128
)

// traceFields is a parsed format file. Offsets differ between kernels, not least
// because real-time kernels add a field to the start of every tracepoint.
type traceFields struct {
	byName map[string]traceField
	end    int
	err    error
}

// traceField is where one field lies in a tracepoint's entry.
type traceField struct{ offset, size int }

var traceFieldPattern = regexp.MustCompile(`field:[^;]*?(\w+);\s*offset:(\d{1,4});\s*size:(\d{1,4});`)

func parseTraceFields(text string) *traceFields {
	fields := &traceFields{byName: map[string]traceField{}}
	for _, match := range traceFieldPattern.FindAllStringSubmatch(text, -1) {
		// The pattern admits only numbers.
		offset, _ := strconv.Atoi(match[2])
		size, _ := strconv.Atoi(match[3])
		fields.byName[match[1]] = traceField{offset, size}
	}
	return fields
}

// need returns the offset of a field of which the programs read size bytes. A
// wider field will do, since its low bytes come first.
func (f *traceFields) need(name string, size int) uint8 {
	field := f.byName[name]
	if field.size < size || field.offset%size != 0 || field.offset+size > maxTraceSize {
		f.err = fmt.Errorf("no usable field %s", name)
		return 0
	}
	f.end = max(f.end, field.offset+size)
	return uint8(field.offset)
}

func (f *traceFields) common() traceFormat {
	return traceFormat{
		BaseVersion: f.need("base_version", 1), MgmtClass: f.need("mgmt_class", 1),
		ClassVersion: f.need("class_version", 1), Method: f.need("method", 1),
		Status: f.need("status", 2), ClassSpecific: f.need("class_specific", 2),
		TID: f.need("tid", 8), AttrID: f.need("attr_id", 2), AttrMod: f.need("attr_mod", 4),
		DevIndex: f.need("dev_index", 4), PortNum: f.need("port_num", 1),
		QPNum: f.need("qp_num", 4), SL: f.need("sl", 1),
	}
}

func parseSendFormat(text string) (traceFormat, error) {
	f := parseTraceFields(text)
	format := f.common()
	format.LID, format.RemoteQP = f.need("dlid", 4), f.need("rqpn", 4)
	format.MaxRetries, format.RetriesLeft = f.need("max_retries", 4), f.need("retries_left", 4)
	format.Size = uint8(f.end)
	return format, f.err
}

func parseReceiveFormat(text string) (traceFormat, error) {
	f := parseTraceFields(text)
	format := f.common()
	format.LID, format.RemoteQP, format.Length = f.need("slid", 4), f.need("src_qp", 2), f.need("length", 4)
	format.Size = uint8(f.end)
	return format, f.err
}

func readTraceFormat(tracepoint string, parse func(string) (traceFormat, error)) (traceFormat, error) {
	file := filepath.Join("events", traceGroup, tracepoint, "format")
	text, err := os.ReadFile(filepath.Join("/sys/kernel/tracing", file))
	if errors.Is(err, os.ErrNotExist) {
		text, err = os.ReadFile(filepath.Join("/sys/kernel/debug/tracing", file))
	}
	if err != nil {
		return traceFormat{}, err
	}
	format, err := parse(string(text))
	if err != nil {
		return traceFormat{}, fmt.Errorf("the format of %s is unknown: %w", tracepoint, err)
	}
	return format, nil
}

func readTraceFormats() (send, receive traceFormat, err error) {
	if send, err = readTraceFormat(sendTracepoint, parseSendFormat); err == nil {
		receive, err = readTraceFormat(receiveTracepoint, parseReceiveFormat)
	}
	return send, receive, err
}
