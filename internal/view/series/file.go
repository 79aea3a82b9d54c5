// Package series finds the captures in a folder, puts the files of one
// recording in order, and picks those that a period needs. It reads little more
// than their headers.
package series

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/madcap-ib/madcap/internal/sys/capfile"
	"github.com/madcap-ib/madcap/internal/sys/text"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/pcapng"
)

// File is a capture in a regular file, as its name and its start describe it.
type File struct {
	Path       string
	Info       fs.FileInfo
	Compressed bool
	// Start is when the file begins, in Unix nanoseconds: see capmeta.Recording.
	// Where the header does not tell, it is the time of the first packet, or
	// unknownStart without one.
	Start int64

	application string
	recording   capmeta.Recording
	name        numberedName
}

const unknownStart = math.MinInt64

// numberedName is the name of a file that madcap, dumpcap or editcap has numbered.
type numberedName struct {
	// series is the path without the number and the time; it is empty for other names.
	series string
	number uint64
	// created is set if the name is one of madcap's.
	created time.Time
}

var numbered = text.Pattern(`^(.*)_(\d{5,18})_(\d{8}T\d{6}Z|\d{14})((?:\.\w+)*)$`)

func parseName(path string) numberedName {
	match := numbered().FindStringSubmatch(filepath.Clean(path))
	if match == nil {
		return numberedName{}
	}
	// Files of a series may have been packed or unpacked since.
	name := numberedName{series: match[1] + "_*" + withoutCompression(match[4])}
	name.number, _ = strconv.ParseUint(match[2], 10, 64)
	name.created, _ = time.Parse("20060102T150405Z", match[3])
	return name
}

func withoutCompression(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, ".zst"), ".gz")
}

// Probe reads the start of a regular file. Only a faulty header is an error.
func Probe(path string, info fs.FileInfo) (*File, error) {
	f := &File{Path: path, Info: info, Start: unknownStart, name: parseName(path)}
	err := f.read(func(reader *pcapng.Reader) {
		section := reader.Sections()[0]
		f.application = section.Application
		f.recording, _ = capmeta.RecordingOf(section)
		// The pieces that editcap cuts all keep the header, but not the name.
		if f.recording.Run != "" && !f.name.created.IsZero() {
			f.Start = f.recording.Start
			return
		}
		packets := NewWallClock(reader, true)
		if packet := new(pcapng.Packet); packets.Next(packet) == nil {
			f.Start = packet.Timestamp
		}
	})
	return f, err
}

// read calls use with a reader that has passed the file's header.
func (f *File) read(use func(*pcapng.Reader)) error {
	file, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	contents, compressed, err := pcapng.Decompress(file)
	if err != nil {
		return err
	}
	defer contents.Close()
	const bufferSize = 16 << 10
	reader, err := pcapng.NewReaderSize(contents, bufferSize)
	if err == nil {
		f.Compressed = compressed
		use(reader)
	}
	return err
}

// Snapshot returns the snapshot before the file's first packet, or nil.
func (f *File) Snapshot() (snapshot []byte, err error) {
	failure := f.read(func(reader *pcapng.Reader) {
		reader.HandleSnapshots(func(found []byte, damage error) { snapshot, err = found, damage })
		_ = reader.Next(new(pcapng.Packet)) // Reading the packets reports their damage.
	})
	return snapshot, errors.Join(failure, err)
}

// lastTimestamp returns the latest time of a packet, or the first that exceeds limit.
func (f *File) lastTimestamp(limit int64) int64 {
	last := f.Start
	_ = f.read(func(reader *pcapng.Reader) { // Reading the packets reports any failure.
		packets := NewWallClock(reader, true)
		for packet := new(pcapng.Packet); last <= limit && packets.Next(packet) == nil; {
			last = max(last, packet.Timestamp)
		}
	})
	return last
}

// StartsBy reports whether the file is known to start no later than the timestamp.
func (f *File) StartsBy(timestamp int64) bool { return f.Start != unknownStart && f.Start <= timestamp }

// EndsBy reports whether no packet is later than the timestamp.
func (f *File) EndsBy(timestamp int64) bool { return f.lastTimestamp(timestamp) <= timestamp }

// IsBeingRecorded reports whether madcap has the file open for writing.
func (f *File) IsBeingRecorded() bool { return capfile.CheckFree(f.Path) != nil }

// isIncomplete reports whether a file that Probe refused may yet become a capture.
func isIncomplete(err error) bool {
	return errors.Is(err, pcapng.ErrEmpty) || errors.Is(err, io.ErrUnexpectedEOF)
}
