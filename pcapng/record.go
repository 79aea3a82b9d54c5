package pcapng

import (
	"cmp"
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

// pair reads two 32-bit integers at once. The first is the low half of the result.
func (o byteOrder) pair(b []byte) uint64 {
	v := binary.LittleEndian.Uint64(b)
	if o.big {
		return bits.RotateLeft64(bits.ReverseBytes64(v), 32)
	}
	return v
}

// ticks reads a timestamp, whose high half comes first in either order.
func (o byteOrder) ticks(b []byte) uint64 {
	return bits.RotateLeft64(o.pair(b), 32)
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
	// isClassic says that the records are those of a pcap file, not blocks.
	isClassic bool
	offset    int64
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

// decode reads the record that starts data, and returns its size. A size beyond
// len(data) asks to be called again with that much.
func (l *layout) decode(data []byte, offset int64, p *Packet) (size int, isPacket bool, err error) {
	if l.isClassic {
		if size = l.decodeClassic(data, p); size == 0 {
			size, err = l.measureClassic(data, offset)
			return size, false, err
		}
	} else if size = l.decodeEnhanced(data, p); size == 0 {
		if size, isPacket, err = l.decodeOtherBlock(data, offset, p); !isPacket {
			return size, false, err
		}
	}
	p.Offset = offset
	return size, true, nil
}

// decodeClassic fills in p, but for its place in the file, from a pcap record that
// is whole and sound. For any other it returns zero.
func (l *layout) decodeClassic(data []byte, p *Packet) (size int) {
	if len(data) < classicRecordSize {
		return 0
	}
	// The header is seconds, ticks, the captured length and the original one.
	stamp, lengths := l.pair(data), l.pair(data[8:])
	captured := uint32(lengths)
	if size = classicRecordSize + int(captured); captured > maxClassicPacket || size > len(data) {
		return 0
	}
	from, packet := &l.links[0], data[classicRecordSize:size:size]
	nanos := int64(uint32(stamp))*nanosPerSecond + int64(stamp>>32*from.nanosPerTick)
	if from.linkType == LinkTypeERF {
		nanos = erfNanos(packet, nanos)
	}
	p.Timestamp, p.Length = nanos, max(int(lengths>>32), len(packet))
	p.Interface, p.Direction, p.Drops = 0, DirectionUnknown, 0
	p.Comments = p.Comments[:0]
	p.Data = packet
	return size
}

// measureClassic returns how much is needed of a pcap record that is not whole.
func (l *layout) measureClassic(data []byte, offset int64) (size int, err error) {
	if len(data) < classicRecordSize {
		return classicRecordSize, nil
	}
	captured := l.uint32(data[8:])
	if captured > maxClassicPacket {
		return 0, damaged(offset, "a packet claims %d bytes, and the limit is %d", captured, maxClassicPacket)
	}
	return classicRecordSize + int(captured), nil
}

// decodeEnhanced is decodeClassic for an enhanced packet block.
func (l *layout) decodeEnhanced(data []byte, p *Packet) (size int) {
	if len(data) < packetHeaderSize {
		return 0
	}
	start := l.pair(data)
	claimed := uint32(start >> 32)
	size = int(claimed)
	if uint32(start) != blockPacket || claimed > maxBlockSize || size < blockFrameSize || size%4 != 0 || size > len(data) ||
		l.uint32(data[size-blockTrailerSize:]) != claimed || !l.decodePacket(data[:size-blockTrailerSize], l.uint32(data[8:]), p) {
		return 0
	}
	return size
}

// decodeOtherBlock is decode for the blocks that decodeEnhanced leaves.
func (l *layout) decodeOtherBlock(data []byte, offset int64, p *Packet) (size int, isPacket bool, err error) {
	if len(data) < blockFrameSize {
		return blockFrameSize, false, nil
	}
	order := l.byteOrder
	if order.uint32(data) == blockSection {
		order.big = binary.BigEndian.Uint32(data[8:]) == byteOrderMagic
		if order.uint32(data[8:]) != byteOrderMagic {
			return 0, false, damaged(offset, "a section header lacks its byte-order mark")
		}
	}
	claimed := order.uint32(data[4:])
	switch size = int(claimed); {
	case claimed > maxBlockSize:
		return 0, false, damaged(offset, "a block claims %d bytes, and the limit is %d", claimed, maxBlockSize)
	case size < blockFrameSize || size%4 != 0:
		return 0, false, damaged(offset, "a block has the impossible length %d", size)
	case size > len(data):
		return size, false, nil
	case order.uint32(data[size-blockTrailerSize:]) != claimed:
		return 0, false, damaged(offset, "the lengths at the start and end of a block differ")
	}
	switch block := data[:size-blockTrailerSize]; order.uint32(data) {
	case blockPacket:
		err = l.packetDamage(block, order.uint32(data[8:]), offset)
	case blockObsoletePacket:
		err = l.decodeObsolete(block, offset, p)
	case blockSimplePacket:
		err = l.decodeSimple(block, offset, p)
	default:
		return size, false, nil
	}
	return size, err == nil, err
}

// decodePacket decodes an enhanced or obsolete packet block, given without its
// trailer, and reports whether it is sound.
func (l *layout) decodePacket(block []byte, id uint32, p *Packet) bool {
	if len(block) < packetHeaderSize || uint64(id) >= uint64(len(l.links)) {
		return false
	}
	lengths := l.pair(block[20:])
	captured := uint32(lengths)
	if captured > uint32(len(block)-packetHeaderSize) {
		return false
	}
	dataEnd := packetHeaderSize + int(captured)
	p.Interface, p.Length = l.firstInterface+int(id), max(int(lengths>>32), int(captured))
	p.Direction, p.Drops = DirectionUnknown, 0
	p.Comments = p.Comments[:0]
	p.Data = block[packetHeaderSize:dataEnd:dataEnd]
	p.Timestamp = l.links[id].nanos(l.ticks(block[12:]))
	if padded(dataEnd) < len(block) {
		l.decodePacketOptions(block[padded(dataEnd):], p)
	}
	return true
}

// packetDamage says why decodePacket refused a block.
func (l *layout) packetDamage(block []byte, id uint32, offset int64) error {
	switch {
	case len(block) < packetHeaderSize:
		return damaged(offset, "a packet block is too short")
	case uint64(id) >= uint64(len(l.links)):
		return damaged(offset, "a packet names interface %d, which was not described", id)
	}
	return damaged(offset, "a packet claims %d bytes in a block of %d", l.uint32(block[20:]), len(block)+blockTrailerSize)
}

// decodeObsolete decodes an obsolete packet block, given without its trailer.
func (l *layout) decodeObsolete(block []byte, offset int64, p *Packet) error {
	const unknownDrops = 0xffff
	id := uint32(l.uint16(block[8:cap(block)])) // A block that is too short has its trailer there.
	if !l.decodePacket(block, id, p) {
		return l.packetDamage(block, id, offset)
	}
	p.Drops = cmp.Or(p.Drops, uint64(l.uint16(block[10:])%unknownDrops))
	return nil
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
		Comments: p.Comments[:0],
	}
	return nil
}
