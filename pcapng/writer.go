package pcapng

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
)

// MaxTextLength is the most bytes that a comment or any other text can have.
const MaxTextLength = math.MaxUint16

var little = binary.LittleEndian

// Writer writes a little-endian pcapng file with nanosecond timestamps.
//
// Output is buffered: call Flush at the end. Each write to the underlying
// writer holds whole blocks only, so the file is valid between writes. Once one
// has failed, every method returns that error. A block that is refused as
// invalid leaves the Writer usable.
type Writer struct {
	destination io.Writer
	buffer      []byte
	flushed     int64
	interfaces  int
	err         error
	// oversize is the length of an option that did not fit the current block.
	oversize int
}

// NewWriter starts a file with the given section header.
func NewWriter(w io.Writer, section Section) (*Writer, error) {
	const roomForLastBlock = 4 << 10
	writer := &Writer{destination: w, buffer: make([]byte, 0, defaultBufferSize+roomForLastBlock)}
	start := writer.begin(blockSection)
	const version, unknownLength = 1, math.MaxUint64
	writer.buffer = little.AppendUint32(writer.buffer, byteOrderMagic)
	writer.buffer = little.AppendUint32(writer.buffer, version)
	writer.buffer = little.AppendUint64(writer.buffer, unknownLength)
	writer.comments(section.Comments)
	writer.text(shbHardware, section.Hardware)
	writer.text(shbOS, section.OS)
	writer.text(shbUserAppl, section.Application)
	writer.endOptions()
	if err := writer.finish(start); err != nil {
		return nil, err
	}
	return writer, nil
}

// AddInterface describes an interface and returns its index, counted from 0.
func (w *Writer) AddInterface(described Interface) (int, error) {
	start := w.begin(blockInterface)
	w.buffer = little.AppendUint32(w.buffer, uint32(described.LinkType))
	w.buffer = little.AppendUint32(w.buffer, described.SnapLength)
	w.comments(described.Comments)
	w.text(ifName, described.Name)
	w.text(ifDescription, described.Description)
	option(w, ifTsresol, []byte{resolutionNano})
	if described.Filter != "" {
		w.text(ifFilter, filterIsText+described.Filter)
	}
	w.text(ifOS, described.OS)
	w.text(ifHardware, described.Hardware)
	w.endOptions()
	if err := w.finish(start); err != nil {
		return 0, err
	}
	w.interfaces++
	return w.interfaces - 1, nil
}

// WritePacket adds a packet on an interface that AddInterface returned.
func (w *Writer) WritePacket(p *Packet) error {
	if uint(p.Interface) >= uint(w.interfaces) {
		return unknownInterface(p.Interface)
	}
	start := len(w.buffer)
	end := start + packetHeaderSize + padded(len(p.Data))
	w.buffer = slices.Grow(w.buffer, end-start)[:end]
	little.PutUint32(w.buffer[end-4:], 0) // the padding
	block := w.buffer[start:]
	copy(block[packetHeaderSize:], p.Data)
	little.PutUint32(block, blockPacket)
	little.PutUint32(block[8:], uint32(p.Interface))
	little.PutUint32(block[12:], uint32(p.Timestamp>>32))
	little.PutUint32(block[16:], uint32(p.Timestamp))
	little.PutUint32(block[20:], uint32(len(p.Data)))
	little.PutUint32(block[24:], uint32(max(p.Length, len(p.Data))))

	for _, comment := range p.Comments {
		option(w, optComment, comment)
	}
	if p.Direction != DirectionUnknown {
		w.buffer = little.AppendUint64(w.buffer, epbFlags|4<<16|uint64(p.Direction&directionMask)<<32)
	}
	if p.Drops != 0 {
		w.count(epbDropcount, p.Drops)
	}
	if len(w.buffer) > end {
		w.endOptions()
	}
	return w.finish(start)
}

// WriteStatistics adds a statistics block.
func (w *Writer) WriteStatistics(counts Statistics) error {
	if uint(counts.Interface) >= uint(w.interfaces) {
		return unknownInterface(counts.Interface)
	}
	start := w.begin(blockStatistics)
	w.buffer = little.AppendUint32(w.buffer, uint32(counts.Interface))
	w.buffer = little.AppendUint32(w.buffer, uint32(counts.Timestamp>>32))
	w.buffer = little.AppendUint32(w.buffer, uint32(counts.Timestamp))
	w.count(isbIfrecv, counts.Received)
	w.count(isbIfdrop, counts.Dropped)
	w.count(isbFilteraccept, counts.Accepted)
	w.endOptions()
	return w.finish(start)
}

// Size returns the length that the file will have after Flush.
func (w *Writer) Size() int64 { return w.flushed + int64(len(w.buffer)) }

// Flush writes all buffered blocks to the underlying writer.
func (w *Writer) Flush() error {
	if w.err == nil && len(w.buffer) > 0 {
		var n int
		n, w.err = w.destination.Write(w.buffer)
		w.flushed += int64(n)
		if w.err == nil && n < len(w.buffer) {
			w.err = io.ErrShortWrite
		}
	}
	w.buffer = w.buffer[:0]
	return w.err
}

func unknownInterface(index int) error {
	return fmt.Errorf("pcapng: interface %d was not added", index)
}

// begin starts a block and returns its position for finish.
func (w *Writer) begin(kind uint32) (start int) {
	start = len(w.buffer)
	w.buffer = little.AppendUint64(w.buffer, uint64(kind))
	return start
}

// finish completes the block at start, or removes it if it is invalid.
func (w *Writer) finish(start int) error {
	size := len(w.buffer) - start + blockTrailerSize
	if w.oversize != 0 || size > maxBlockSize {
		return w.refuse(start, size)
	}
	little.PutUint32(w.buffer[start+4:], uint32(size))
	w.buffer = little.AppendUint32(w.buffer, uint32(size))
	if len(w.buffer) >= defaultBufferSize {
		return w.Flush()
	}
	return w.err
}

func (w *Writer) refuse(start, size int) error {
	oversize := w.oversize
	w.buffer, w.oversize = w.buffer[:start], 0
	if oversize != 0 {
		return fmt.Errorf("pcapng: a text of %d bytes exceeds the limit of %d", oversize, MaxTextLength)
	}
	return fmt.Errorf("pcapng: a block of %d bytes exceeds the limit of %d", size, maxBlockSize)
}

func option[T string | []byte](w *Writer, code uint16, value T) {
	if len(value) > MaxTextLength {
		w.oversize = len(value)
		return
	}
	buffer := little.AppendUint32(w.buffer, uint32(code)|uint32(len(value))<<16)
	end := len(buffer) + padded(len(value))
	w.buffer = little.AppendUint32(append(buffer, value...), 0)[:end]
}

func (w *Writer) text(code uint16, value string) {
	if value != "" {
		option(w, code, value)
	}
}

func (w *Writer) comments(comments []string) {
	for _, comment := range comments {
		option(w, optComment, comment)
	}
}

func (w *Writer) count(code uint16, value uint64) {
	w.buffer = little.AppendUint64(little.AppendUint32(w.buffer, uint32(code)|8<<16), value)
}

func (w *Writer) endOptions() { w.buffer = little.AppendUint32(w.buffer, optEnd) }
