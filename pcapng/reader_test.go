package pcapng_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/madcap-ib/madcap/internal/testing/testenv/rawfile"
	"github.com/madcap-ib/madcap/pcapng"
)

var (
	le, be = rawfile.Little, rawfile.Big

	// sameContent ignores where in a file a packet was.
	sameContent = cmp.Comparer(func(a, b pcapng.Packet) bool {
		return a.Timestamp == b.Timestamp && a.Interface == b.Interface && bytes.Equal(a.Data, b.Data) && a.Length == b.Length &&
			a.Direction == b.Direction && a.Drops == b.Drops && slices.EqualFunc(a.Comments, b.Comments, bytes.Equal)
	})
)

// readAll returns the packets before the end or the first error. Its small
// buffer has to be refilled and grown often.
func readAll(input io.Reader) (reader *pcapng.Reader, packets []pcapng.Packet, err error) {
	reader, err = pcapng.NewReaderSize(input, 512)
	for packet := new(pcapng.Packet); err == nil; {
		if err = reader.Next(packet); err == nil {
			packets = append(packets, packet.Clone())
		} else if errors.Is(err, io.EOF) {
			return reader, packets, nil
		}
	}
	return reader, packets, err
}

func mustRead(t testing.TB, file []byte) (*pcapng.Reader, []pcapng.Packet) {
	t.Helper()
	reader, packets, err := readAll(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return reader, packets
}

// mixedFile has two sections of opposite byte order and every kind of block.
func mixedFile() []byte {
	return slices.Concat(
		le.Section(le.Option(1, "first"), le.Option(4, "tool\x00")),
		le.Interface(1, le.Option(2, "eth0"), le.Option(11, "\x00udp")),
		le.Packet(0, 1_500_000, []byte("abcde"), 60, le.Option(1, "one"), le.Option(2989, "custom"), le.Option(1, "two")),
		le.Block(0xbad, uint32(32473)),
		le.Block(4, uint32(0)),
		le.Block(3, uint32(3), []byte("xyz")),
		be.Section(be.Option(3, "AIX")),
		be.Interface(276),
		be.Interface(197, be.Resolution(9), be.Option(14, int64(100))),
		be.Packet(1, 7, []byte("erf"), 3, be.Option(2, uint32(0x42)), be.Option(4, uint64(9))),
		be.Block(2, uint16(0), uint16(4), uint32(0), uint32(2), uint32(2), uint32(2), []byte("pb")),
		be.Block(5, uint32(1), uint32(0), uint32(8), be.Option(4, uint64(20)), be.Option(5, uint64(9)), be.Option(7, uint64(2))),
	)
}

func TestSectionsInterfacesAndBlocks(t *testing.T) {
	reader, packets, err := readAll(iotest.DataErrReader(iotest.OneByteReader(bytes.NewReader(mixedFile()))))
	if err != nil {
		t.Fatal(err)
	}
	statistics, _ := reader.Statistics(2)
	got := []any{packets, reader.Sections(), reader.Interfaces(), statistics}
	want := []any{
		[]pcapng.Packet{
			{Number: 1, Timestamp: 1_500_000_000, Data: []byte("abcde"), Length: 60, Comments: [][]byte{[]byte("one"), []byte("two")}},
			{Number: 3, Data: []byte("xyz"), Length: 3},
			{Number: 4, Timestamp: 100_000_000_007, Interface: 2, Data: []byte("erf"), Length: 3, Direction: pcapng.DirectionOut, Drops: 9},
			{Number: 5, Timestamp: 2000, Interface: 1, Data: []byte("pb"), Length: 2, Drops: 4},
		},
		[]pcapng.Section{{Application: "tool", Comments: []string{"first"}}, {OS: "AIX"}},
		[]pcapng.Interface{{LinkType: 1, Name: "eth0", Filter: "udp"}, {LinkType: 276}, {LinkType: 197}},
		pcapng.Statistics{Interface: 2, Timestamp: 100_000_000_008, Received: 20, Dropped: 11},
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(pcapng.Packet{}, "Offset")); diff != "" {
		t.Error(diff)
	}
}

func TestTimeResolutions(t *testing.T) {
	tests := []struct {
		resolution uint8
		ticks      uint64
		nanos      int64
	}{
		{0, 2, 2e9},
		{3, 1500, 1.5e9},
		{9, 1_700_000_000_123_456_789, 1_700_000_000_123_456_789},
		{12, 1.5e12, 1.5e9},
		{19, 1.5e19, 1.5e9},
		{64, 1 << 63, 0},
		{0x80, 2, 2e9},
		{0x80 | 20, 3 << 19, 1.5e9},
		{0x80 | 32, 1_700_000_000<<32 | 1<<31, 1_700_000_000_500_000_000},
		{0x80 | 64, 1 << 63, 0.5e9},
		{0xff, 1 << 63, 0},
	}
	for _, test := range tests {
		_, packets := mustRead(t, slices.Concat(le.Section(), le.Interface(1, le.Resolution(test.resolution)), le.Packet(0, test.ticks, nil, 0)))
		if got := packets[0].Timestamp; got != test.nanos {
			t.Errorf("%d ticks at resolution %#x are %d ns, want %d", test.ticks, test.resolution, got, test.nanos)
		}
	}
}

func TestClassicPcap(t *testing.T) {
	erf := func(seconds, fraction uint64) []byte { return le.Bytes(seconds<<32|fraction&(1<<32-1), uint64(0)) }
	tests := []struct {
		name                      string
		magic, linkType, fraction uint32
		data                      []byte
		nanos                     int64
	}{
		{"microseconds", rawfile.Microseconds, 276, 25, []byte("abc"), 10_000_025_000},
		{"nanoseconds", rawfile.Nanoseconds, 1, 25, []byte("abc"), 10_000_000_025},
		{"frame check sequence bits", rawfile.Nanoseconds, 0x24000001, 0, []byte("abc"), 10e9},
		{"the ERF time wins", rawfile.Microseconds, 197, 0, erf(12, 1<<31), 12.5e9},
		{"no ERF time", rawfile.Microseconds, 197, 1, erf(0, 0), 10_000_001_000},
		{"ibdump's fraction overflows", rawfile.Microseconds, 197, 999_999, erf(10, 999_999*4295), 10_999_999_000},
	}
	for _, test := range tests {
		for _, order := range []rawfile.Order{le, be} {
			reader, packets := mustRead(t, slices.Concat(order.PcapHeader(test.magic, test.linkType), order.PcapRecord(10, test.fraction, test.data, 99)))
			want := []pcapng.Packet{{Timestamp: test.nanos, Data: test.data, Length: 99}}
			if diff := cmp.Diff(want, packets, sameContent); diff != "" || reader.Interfaces()[0].LinkType != pcapng.LinkType(test.linkType) {
				t.Errorf("%s, %v: interfaces %v\n%s", test.name, order, reader.Interfaces(), diff)
			}
		}
	}
}

func classicFile() []byte {
	return slices.Concat(be.PcapHeader(rawfile.Microseconds, 1), be.PcapRecord(1, 0, []byte("abc"), 3), be.PcapRecord(2, 0, []byte("defg"), 4))
}

// A file that is cut anywhere gives the packets before the cut, and the others
// once it has grown.
func TestTruncationAndGrowth(t *testing.T) {
	for _, file := range [][]byte{mixedFile(), classicFile()} {
		_, want := mustRead(t, file)
		for cut := int(want[0].Offset); cut < len(file); cut++ {
			growing := bytes.NewBuffer(bytes.Clone(file[:cut]))
			reader, got, err := readAll(growing)
			if truncated, ok := errors.AsType[*pcapng.TruncatedError](err); ok {
				if _, _, err := readAll(bytes.NewReader(file[:truncated.Offset])); err != nil || truncated.Offset >= int64(cut) {
					t.Fatalf("cut at %d: offset %d is not where a record starts", cut, truncated.Offset)
				}
			} else if err != nil || slices.ContainsFunc(want, func(p pcapng.Packet) bool { return p.Offset+1 == int64(cut) }) {
				t.Fatalf("cut at %d: %v, want truncation", cut, err)
			}
			growing.Write(file[cut:])
			for packet := new(pcapng.Packet); reader.Next(packet) == nil; {
				got = append(got, packet.Clone())
			}
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("cut at %d:\n%s", cut, diff)
			}
		}
	}
}

func TestNextDoesNotWaitWhileARecordIsBuffered(t *testing.T) {
	wouldBlock := errors.New("read past the available input")
	_, packets, err := readAll(io.MultiReader(bytes.NewReader(mixedFile()), iotest.ErrReader(wouldBlock)))
	if len(packets) != 4 || !errors.Is(err, wouldBlock) {
		t.Errorf("got %d packets before %v, want 4", len(packets), err)
	}
}

func TestNextBufferedLeavesAllButWholePacketsToNext(t *testing.T) {
	const rounds = 20
	file := slices.Concat(bytes.Repeat(slices.Concat(mixedFile(), be.Packet(0, 0, []byte("usual"), 5), be.Packet(0, 0, []byte("too"), 3)), rounds), be.Packet(9, 0, []byte("no such interface"), 17))
	_, want, wantErr := readAll(bytes.NewReader(file))
	source := bytes.NewReader(file)
	reader, err := pcapng.NewReaderSize(source, 512)
	var got []pcapng.Packet
	buffered := 0
	for packet := new(pcapng.Packet); err == nil; {
		unread := source.Len()
		found := reader.NextBuffered(packet)
		if source.Len() != unread {
			t.Fatal("NextBuffered read from the source")
		}
		if found {
			buffered++
		} else if err = reader.Next(packet); err != nil {
			break
		}
		got = append(got, packet.Clone())
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || fmt.Sprint(err) != fmt.Sprint(wantErr) {
		t.Errorf("ended with %v, want %v\n%s", err, wantErr, diff)
	}
	// One packet of each round directly follows another.
	if buffered < rounds/2 || buffered > rounds {
		t.Errorf("NextBuffered gave %d packets in %d rounds", buffered, rounds)
	}
}

func TestBadInput(t *testing.T) {
	start := slices.Concat(le.Section(), le.Interface(1))
	after := func(block []byte) []byte { return slices.Concat(start, block) }
	tests := []struct {
		input []byte
		want  string
	}{
		{nil, "the file is empty"},
		{[]byte("hi"), "it is text"},
		{[]byte("Switch 36 \"léaf\"\n"), "it is text"},
		{[]byte("\xfd7zXZ\x00\x00"), "it is xz data; unpack it first"},
		{append(make([]byte, 257), "ustar"...), "it is a tar archive"},
		{[]byte{1, 2, 3, 4, 5}, "it starts with 01 02 03 04 05"},
		{classicFile()[:10], "cut off in the record at offset 0"},
		{le.Bytes(uint32(rawfile.Microseconds), uint16(9), make([]byte, 18)), "pcap version 9.0"},
		{le.Block(0x0a0d0d0a, uint32(0x1a2b3c4d), uint16(2), uint16(0), int64(0)), "pcapng version 2.0"},
		{le.Block(0x0a0d0d0a, uint32(0x1a2b3c4d)), "section header is too short"},
		{le.Block(0x0a0d0d0a, make([]byte, 16)), "byte-order mark"},
		{slices.Concat(le.PcapHeader(rawfile.Microseconds, 1), le.Bytes(uint64(0), uint32(1<<30), uint32(0))), "offset 24: a packet claims 1073741824 bytes"},
		{after(le.Bytes(uint32(6), uint32(1<<30), uint32(0))), "offset 48: a block claims 1073741824 bytes"},
		{after(le.Bytes(uint32(6), uint32(16<<20), uint32(0))), "cut off in the record at offset 48"},
		{after(make([]byte, 12)), "impossible length 0"},
		{after(le.Bytes(uint32(6), uint32(33), uint32(0))), "impossible length 33"},
		{after(le.Bytes(uint32(4), uint32(12), uint32(16))), "lengths at the start and end"},
		{after(le.Block(6, uint32(0))), "packet block is too short"},
		{after(le.Block(3)), "packet block is too short"},
		{after(le.Block(1)), "interface description is too short"},
		{after(le.Block(6, make([]byte, 12), uint32(1<<32-1), uint32(0))), "a packet claims 4294967295 bytes in a block of 32"},
		{after(le.Packet(1, 0, nil, 0)), "names interface 1"},
		{after(slices.Concat(le.Section(), le.Packet(0, 0, nil, 0))), "names interface 0"},
		{slices.Concat(le.Section(), le.Block(3, uint32(0))), "before any interface"},
	}
	for _, test := range tests {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := readAll(bytes.NewReader(test.input))
		runtime.ReadMemStats(&after)
		if !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
			t.Errorf("%q: allocated %d bytes", test.want, allocated)
		}
	}
}

func TestPacketLargerThanTheBuffer(t *testing.T) {
	data := bytes.Repeat([]byte("0123456789"), 50_000)
	reader, packets := mustRead(t, slices.Concat(le.Section(), le.Interface(1), le.Packet(0, 0, data, len(data)), le.Packet(0, 0, data[:1], 1)))
	if len(packets) != 2 || !bytes.Equal(packets[0].Data, data) || len(reader.Interfaces()) != 1 {
		t.Errorf("got %d packets, or the wrong bytes", len(packets))
	}
}

// countingFile counts the reads of a file.
type countingFile struct {
	io.ReaderAt
	reads int
}

func (f *countingFile) ReadAt(p []byte, offset int64) (int, error) {
	f.reads++
	return f.ReaderAt.ReadAt(p, offset)
}

func TestCursorFollowsAReader(t *testing.T) {
	file := bytes.Repeat(mixedFile(), 500)
	reader, err := pcapng.NewReaderSize(bytes.NewReader(file), 1000)
	if err != nil {
		t.Fatal(err)
	}
	seen := make(chan pcapng.Packet)
	go func() {
		defer close(seen)
		for packet := new(pcapng.Packet); reader.Next(packet) == nil; {
			seen <- packet.Clone()
		}
	}()
	counted := &countingFile{ReaderAt: bytes.NewReader(file)}
	cursor := reader.NewCursor(counted)
	check := func(want pcapng.Packet) {
		var got pcapng.Packet
		want.Number = 0
		if err := cursor.ReadAt(want.Offset, &got); err != nil || !cmp.Equal(want, got, cmpopts.EquateEmpty()) {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
	}
	var all []pcapng.Packet
	for packet := range seen {
		check(packet)
		all = append(all, packet)
	}
	if len(all) != 2000 || counted.reads > 20 {
		t.Errorf("a scan of %d packets took %d reads", len(all), counted.reads)
	}
	for _, packet := range slices.Backward(all) {
		check(packet)
	}
	for _, offset := range []int64{-1, 0, 2, int64(len(file))} {
		if err := cursor.ReadAt(offset, new(pcapng.Packet)); err == nil {
			t.Errorf("found a packet at offset %d", offset)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(mixedFile())
	f.Add(classicFile())
	f.Add(slices.Concat(le.PcapHeader(rawfile.Nanoseconds, 197), le.PcapRecord(1, 2, make([]byte, 20), 20)))
	f.Fuzz(func(t *testing.T, file []byte) {
		reader, packets, err := readAll(bytes.NewReader(file))
		_, trickled, trickledErr := readAll(iotest.OneByteReader(bytes.NewReader(file)))
		if len(packets) != len(trickled) || (err == nil) != (trickledErr == nil) {
			t.Fatalf("%d packets and %v at once, but %d and %v byte by byte", len(packets), err, len(trickled), trickledErr)
		}
		for _, want := range packets {
			if want.Interface >= len(reader.Interfaces()) || want.Length < len(want.Data) {
				t.Fatalf("impossible packet %+v", want)
			}
			var got pcapng.Packet
			if err := reader.NewCursor(bytes.NewReader(file)).ReadAt(want.Offset, &got); err != nil || !cmp.Equal(want, got, sameContent) {
				t.Fatalf("by offset: got %+v, %v; want %+v", got, err, want)
			}
		}
	})
}

func TestTextOfHeadersIsBounded(t *testing.T) {
	long := bytes.Repeat(le.Option(1, strings.Repeat("x", 1<<15)), 32)
	for name, block := range map[string][]byte{
		"sections":       le.Section(long),
		"interfaces":     le.Interface(1, long),
		"empty comments": le.Interface(1, bytes.Repeat(le.Option(1, ""), 1<<16)),
	} {
		// Each block takes about 1 MiB to keep.
		parts := []io.Reader{bytes.NewReader(le.Section())}
		for range 70 {
			parts = append(parts, bytes.NewReader(block))
		}
		reader, _, err := readAll(io.MultiReader(parts...))
		if _, isDamage := errors.AsType[*pcapng.FormatError](err); !isDamage || !strings.Contains(err.Error(), "more than 64 MiB") {
			t.Errorf("%s give %v", name, err)
		}
		if kept := len(reader.Sections()) - 1 + len(reader.Interfaces()); kept < 63 || kept > 64 {
			t.Errorf("%d blocks of %s were kept", kept, name)
		}
	}
}
