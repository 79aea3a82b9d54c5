package pcapng

import (
	"encoding/binary"
	"math/bits"
)

// byteOrder reads integers as a section stores them. Unlike the interface
// binary.ByteOrder, its methods are inlined.
type byteOrder struct{ big bool }

func (o byteOrder) uint16(b []byte) uint16 {
	v := binary.LittleEndian.Uint16(b)
	if o.big {
		return bits.ReverseBytes16(v)
	}
	return v
}

func (o byteOrder) uint32(b []byte) uint32 {
	v := binary.LittleEndian.Uint32(b)
	if o.big {
		return bits.ReverseBytes32(v)
	}
	return v
}

func (o byteOrder) uint64(b []byte) uint64 {
	v := binary.LittleEndian.Uint64(b)
	if o.big {
		return bits.ReverseBytes64(v)
	}
	return v
}

// ticks reads a timestamp, whose high half comes first in either order.
func (o byteOrder) ticks(b []byte) uint64 {
	return uint64(o.uint32(b))<<32 | uint64(o.uint32(b[4:]))
}

// option splits the first option off a list. At the end of the list, or at an
// option that overruns it, the code is optEnd.
func (o byteOrder) option(list []byte) (code uint16, value, rest []byte) {
	if len(list) < 4 {
		return optEnd, nil, nil
	}
	end := 4 + int(o.uint16(list[2:]))
	if padded(end) > len(list) {
		return optEnd, nil, nil
	}
	return o.uint16(list), list[4:end:end], list[padded(end):]
}

// link is what decoding a packet needs to know of its interface.
type link struct {
	clock
	linkType   LinkType
	snapLength uint32
}

// layout is all that is needed to decode the packet records of one section.
type layout struct {
	byteOrder
	// classic marks a pcap file, which has bare records instead of blocks.
	classic bool
	offset  int64
	// firstInterface is the file-wide index of links[0].
	firstInterface int
	links          []link
}

const (
	classicMicroMagic = 0xa1b2c3d4
	classicNanoMagic  = 0xa1b23c4d
	classicHeaderSize = 24
	classicRecordSize = 16
	// maxClassicPacket is four times the largest snap length that tcpdump uses.
	maxClassicPacket = 1 << 20
)

// headerSize is how many bytes recordSize needs.
func (l *layout) headerSize() int {
	if l.classic {
		return classicRecordSize
	}
	return blockFrameSize
}

// recordSize returns the size of the record that starts with header.
func (l *layout) recordSize(header []byte, offset int64) (int, error) {
	if l.classic {
		size := l.uint32(header[8:])
		if size > maxClassicPacket {
			return 0, damaged(offset, "a packet claims %d bytes, and the limit is %d", size, maxClassicPacket)
		}
		return classicRecordSize + int(size), nil
	}
	order := l.byteOrder
	if order.uint32(header) == blockSection {
		order.big = binary.BigEndian.Uint32(header[8:]) == byteOrderMagic
		if order.uint32(header[8:]) != byteOrderMagic {
			return 0, damaged(offset, "a section header lacks its byte-order mark")
		}
	}
	size := order.uint32(header[4:])
	if size > maxBlockSize {
		return 0, damaged(offset, "a block claims %d bytes, and the limit is %d", size, maxBlockSize)
	}
	if size < blockFrameSize || size%4 != 0 {
		return 0, damaged(offset, "a block has the impossible length %d", size)
	}
	return int(size), nil
}

// decodeClassic fills in p from a whole pcap record.
func (l *layout) decodeClassic(record []byte, offset int64, p *Packet) {
	from := &l.links[0]
	p.Data = record[classicRecordSize:len(record):len(record)]
	p.Timestamp = int64(l.uint32(record))*nanosPerSecond + int64(uint64(l.uint32(record[4:]))*from.nanosPerTick)
	if from.linkType == LinkTypeERF {
		p.Timestamp = erfNanos(p.Data, p.Timestamp)
	}
	p.Length = max(int(l.uint32(record[12:])), len(p.Data))
	p.Interface, p.Direction, p.Drops, p.Comments, p.Offset = 0, DirectionUnknown, 0, p.Comments[:0], offset
}

// decodeBlock fills in p from a whole block and reports whether it is a packet.
func (l *layout) decodeBlock(block []byte, offset int64, p *Packet) (bool, error) {
	end := len(block) - blockTrailerSize
	if binary.LittleEndian.Uint32(block[4:]) != binary.LittleEndian.Uint32(block[end:]) {
		return false, damaged(offset, "the lengths at the start and end of a block differ")
	}
	kind := l.uint32(block)
	if kind != blockPacket && kind != blockObsoletePacket {
		if kind == blockSimplePacket {
			return true, l.decodeSimple(block[:end], offset, p)
		}
		return false, nil
	}
	if end < packetHeaderSize {
		return false, damaged(offset, "a packet block is too short")
	}
	id, captured := l.uint32(block[8:]), l.uint32(block[20:])
	p.Drops = 0
	if kind == blockObsoletePacket {
		const unknownDrops = 0xffff
		id, p.Drops = uint32(l.uint16(block[8:])), uint64(l.uint16(block[10:])%unknownDrops)
	}
	if uint64(id) >= uint64(len(l.links)) {
		return false, damaged(offset, "a packet names interface %d, which was not described", id)
	}
	if captured > uint32(end-packetHeaderSize) {
		return false, damaged(offset, "a packet claims %d bytes in a block of %d", captured, len(block))
	}
	dataEnd := packetHeaderSize + int(captured)
	p.Timestamp = l.links[id].nanos(l.ticks(block[12:]))
	p.Interface = l.firstInterface + int(id)
	p.Data = block[packetHeaderSize:dataEnd:dataEnd]
	p.Length = max(int(l.uint32(block[24:])), int(captured))
	p.Direction, p.Comments, p.Offset = DirectionUnknown, p.Comments[:0], offset
	if padded(dataEnd) < end {
		l.decodePacketOptions(block[padded(dataEnd):end], p)
	}
	return true, nil
}

func (l *layout) decodePacketOptions(list []byte, p *Packet) {
	for code, value, rest := l.option(list); code != optEnd; code, value, rest = l.option(rest) {
		switch {
		case code == optComment:
			p.Comments = append(p.Comments, value)
		case code == epbFlags && len(value) == 4:
			// The fourth value of the two bits has no meaning.
			p.Direction = Direction(l.uint32(value) & directionMask % directionMask)
		case code == epbDropcount && len(value) == 8:
			p.Drops = l.uint64(value)
		}
	}
}

// decodeSimple decodes a simple packet block, given without its trailer.
func (l *layout) decodeSimple(block []byte, offset int64, p *Packet) error {
	const headerSize = blockHeaderSize + 4
	if len(block) < headerSize {
		return damaged(offset, "a packet block is too short")
	}
	if len(l.links) == 0 {
		return damaged(offset, "a packet comes before any interface")
	}
	length := l.uint32(block[8:])
	captured := min(length, uint32(len(block)-headerSize))
	if snap := l.links[0].snapLength; snap != 0 {
		captured = min(captured, snap)
	}
	end := headerSize + int(captured)
	*p = Packet{
		Interface: l.firstInterface, Data: block[headerSize:end:end], Length: int(length),
		Comments: p.Comments[:0], Offset: offset,
	}
	return nil
}
