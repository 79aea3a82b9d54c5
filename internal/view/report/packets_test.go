package report

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/analysis/analysistest"
	"github.com/madcap-ib/madcap/internal/analysis/exchange"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/testing/testenv"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
)

// writeSamples writes frames whose nodes are named, and renamed, as they go by.
func writeSamples(t *testing.T, sink PacketSink) error {
	analyzer := exchange.New(exchange.Options{})
	write := func(f *dissect.Frame) {
		analyzer.Observe(f)
		if _ = sink.Write(f); f.Number%1000 == 0 {
			_ = sink.Flush()
		}
	}
	for _, sample := range []string{"bringup.pcap.gz", "rmpp.pcap", "cm-connect.pcap"} {
		analysistest.ReplayFile(t, testenv.Sample(t, sample), write)
	}
	noted := analysistest.Get(layers.ClassPM, 1, 7)
	noted.Notes, noted.Drops = capmeta.Notes{PID: 812, Comm: []byte("opensm")}, 3
	analysistest.New(write).Send(noted, noted.Event(capmeta.EventTimeout))
	return sink.Flush()
}

func TestParallelOutputEqualsSerial(t *testing.T) {
	for name, options := range map[string]PacketOptions{
		"lines": {Color: true}, "tree": {Tree: true, Hex: true, Time: dissect.TimeDelta}, "json": {JSON: true},
	} {
		var serial, parallel bytes.Buffer
		w := newRelay(&parallel, newPacketFormat(options), 3)
		if err := errors.Join(writeSamples(t, NewPacketWriter(&serial, options)), writeSamples(t, w), w.Close()); err != nil {
			t.Fatal(err)
		}
		if serial.Len() == 0 || !bytes.Equal(serial.Bytes(), parallel.Bytes()) {
			t.Errorf("%s: the outputs differ, with %d and %d bytes", name, serial.Len(), parallel.Len())
		}
	}
}

// failingWriter fails once, so that a writer that went on would leave a gap.
type failingWriter struct{ writes int }

func (w *failingWriter) Write(p []byte) (int, error) {
	if w.writes++; w.writes == 2 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

func TestAFailedWriteEndsTheOutput(t *testing.T) {
	for _, options := range []PacketOptions{{JSON: true}, {CSV: true}} {
		var out failingWriter
		err := WritePackets(&out, options, func(sink PacketSink) error { return writeSamples(t, sink) })
		if !errors.Is(err, io.ErrShortWrite) || out.writes != 2 {
			t.Errorf("got %v after %d writes", err, out.writes)
		}
	}
}

func TestGivingBackWithoutFramesWritesNothing(t *testing.T) {
	var out failingWriter
	released := 0
	relay := newRelay(&out, newPacketFormat(PacketOptions{}), 1)
	for range 10 {
		relay.GiveBack(func() { released++ })
	}
	if err := relay.Close(); err != nil || out.writes != 0 || released != 10 {
		t.Errorf("got %v after %d writes and %d releases", err, out.writes, released)
	}
}

func TestColumnsKeepWireTextInItsPlace(t *testing.T) {
	var columns Columns
	for _, name := range []string{"nodedescription.node_string", "frame.time_relative"} {
		columns.Add(name)
	}
	write := func(options PacketOptions) string {
		var out strings.Builder
		w := NewPacketWriter(&out, options)
		analysistest.New(func(f *dissect.Frame) {
			f.Start = f.Timestamp + 1
			if err := errors.Join(w.Write(f), w.Flush()); err != nil {
				t.Fatal(err)
			}
		}).Send(analysistest.Get(layers.ClassSMP, layers.AttrNodeDescription, 7).Response().With(analysistest.Data, []byte("=A1,\"\t\n")...))
		return out.String()
	}
	if got, want := write(PacketOptions{Columns: columns}), `=A1,"\x09\x0a`+"\t-0.000000001\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	rows, err := csv.NewReader(strings.NewReader(write(PacketOptions{Columns: columns, CSV: true}))).ReadAll()
	if want := []string{`'=A1,"\x09\x0a`, "-0.000000001"}; err != nil || len(rows) != 2 || !slices.Equal(rows[1], want) {
		t.Errorf("got %q, %v, want a header and %q", rows, err, want)
	}
}
