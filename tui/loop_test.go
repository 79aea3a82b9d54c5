package tui

import (
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"github.com/madcap-ib/madcap/pcapng"
)

// loop writes a recording's packets as pcapng, over and over while time goes on.
type loop struct {
	t       testing.TB
	path    string
	reader  *pcapng.Reader
	closers []io.Closer
	writer  *pcapng.Writer
	// shift is added to timestamps, and last is the latest so written.
	shift, last int64
	// edit, if set, changes each packet.
	edit func(*pcapng.Packet)
}

func newLoop(t testing.TB, path string) *loop {
	t.Helper()
	l := &loop{t: t, path: path}
	t.Cleanup(l.close)
	if err := l.rewind(); err != nil {
		t.Fatal(err)
	}
	return l
}

func (l *loop) close() {
	for _, closer := range l.closers {
		_ = closer.Close()
	}
	l.closers = nil
}

func (l *loop) rewind() error {
	l.close()
	file, err := os.Open(l.path)
	if err != nil {
		return err
	}
	l.closers = append(l.closers, file)
	contents, _, err := pcapng.Decompress(file)
	if err == nil {
		l.reader, err = pcapng.NewReader(contents)
	}
	return err
}

// start directs the output to w. Nothing reaches it before the first write.
func (l *loop) start(w io.Writer) *loop {
	l.t.Helper()
	var err error
	if l.writer, err = pcapng.NewWriter(w, pcapng.Section{}); err == nil {
		_, err = l.writer.AddInterface(l.reader.Interfaces()[0])
	}
	if err != nil {
		l.t.Fatal(err)
	}
	return l
}

// write sends the next packets.
func (l *loop) write(packets int) error {
	var packet pcapng.Packet
	for range packets {
		err := l.reader.Next(&packet)
		if errors.Is(err, io.EOF) {
			if err = l.rewind(); err == nil {
				err = l.reader.Next(&packet)
			}
			l.shift = l.last + int64(time.Second) - packet.Timestamp
		}
		if err != nil {
			return err
		}
		packet.Timestamp += l.shift
		if l.last = packet.Timestamp; l.edit != nil {
			l.edit(&packet)
		}
		if err := l.writer.WritePacket(&packet); err != nil {
			return err
		}
	}
	return l.writer.Flush()
}
