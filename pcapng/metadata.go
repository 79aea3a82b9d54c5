package pcapng

import (
	"bytes"
	"encoding/binary"
)

// These bound the memory that a file of nothing but headers can take.
const (
	maxDescriptions = 1 << 17
	// maxOptionBytes is for the options of all sections and interfaces together.
	maxOptionBytes = 64 << 20
)

const magicSize = 4

// startsMagic reports whether head could be the start of a capture's magic number.
func startsMagic(head []byte) bool {
	for _, magic := range []uint32{blockSection, classicMicroMagic, classicNanoMagic} {
		if bytes.HasPrefix(binary.LittleEndian.AppendUint32(nil, magic), head) || bytes.HasPrefix(binary.BigEndian.AppendUint32(nil, magic), head) {
			return true
		}
	}
	return false
}

// classicMagic recognises the first bytes of a classic pcap file.
func classicMagic(head []byte) (order byteOrder, resolution uint8, ok bool) {
	for _, order := range []byteOrder{{big: false}, {big: true}} {
		switch order.uint32(head) {
		case classicMicroMagic:
			return order, resolutionMicro, true
		case classicNanoMagic:
			return order, resolutionNano, true
		}
	}
	return byteOrder{}, 0, false
}

func (r *Reader) readClassicHeader(order byteOrder, resolution uint8) error {
	if err := r.fill(classicHeaderSize); err != nil {
		return err
	}
	header := r.buffer[r.start:]
	if major := order.uint16(header[4:]); major != 2 {
		return damaged(0, "pcap version %d.%d is not supported", major, order.uint16(header[6:]))
	}
	r.addSection(Section{}, layout{byteOrder: order, isClassic: true})
	// The high half of the link type field describes a frame check sequence.
	only := Interface{SnapLength: order.uint32(header[16:]), LinkType: LinkType(order.uint32(header[20:]))}
	r.addInterface(only, newClock(resolution, 0))
	r.consume(classicHeaderSize)
	return nil
}

// readMetadata takes note of a block that holds no packet.
func (r *Reader) readMetadata(block []byte) error {
	kind := r.current.uint32(block)
	if kind != blockSnapshot {
		r.snapshot.end()
	}
	switch kind {
	case blockSnapshot:
		r.snapshot.add(r.current.byteOrder, body(block))
	case blockSection:
		return r.readSection(block)
	case blockInterface:
		return r.readInterface(body(block))
	case blockStatistics:
		r.readStatistics(body(block))
	case blockCustom, blockCustomNoCopy, blockJournal:
		r.number++
	}
	return nil
}

func body(block []byte) []byte { return block[blockHeaderSize : len(block)-blockTrailerSize] }

func (r *Reader) readSection(block []byte) error {
	const fixedSize = 16
	fields := body(block)
	if len(fields) < fixedSize {
		return damaged(r.offset, "a section header is too short")
	}
	if len(r.sections) == maxDescriptions {
		return damaged(r.offset, "more than %d sections", maxDescriptions)
	}
	order := byteOrder{big: binary.BigEndian.Uint32(fields) == byteOrderMagic}
	if major := order.uint16(fields[4:]); major != 1 {
		return damaged(r.offset, "pcapng version %d.%d is not supported", major, order.uint16(fields[6:]))
	}
	if err := r.countOptions(order, fields[fixedSize:]); err != nil {
		return err
	}
	var section Section
	for code, value, rest := order.option(fields[fixedSize:]); code != optEnd; code, value, rest = order.option(rest) {
		switch code {
		case optComment:
			section.Comments = append(section.Comments, text(value))
		case shbHardware:
			section.Hardware = text(value)
		case shbOS:
			section.OS = text(value)
		case shbUserAppl:
			section.Application = text(value)
		}
	}
	r.addSection(section, layout{byteOrder: order, offset: r.offset, firstInterface: len(r.interfaces)})
	return nil
}

func (r *Reader) readInterface(fields []byte) error {
	const fixedSize = 8
	if len(fields) < fixedSize {
		return damaged(r.offset, "an interface description is too short")
	}
	if len(r.interfaces) == maxDescriptions {
		return damaged(r.offset, "more than %d interfaces", maxDescriptions)
	}
	order := r.current.byteOrder
	if err := r.countOptions(order, fields[fixedSize:]); err != nil {
		return err
	}
	described := Interface{LinkType: LinkType(order.uint16(fields)), SnapLength: order.uint32(fields[4:])}
	resolution, offset := uint8(resolutionMicro), int64(0)
	for code, value, rest := order.option(fields[fixedSize:]); code != optEnd; code, value, rest = order.option(rest) {
		switch {
		case code == ifTsresol && len(value) == 1:
			resolution = value[0]
		case code == ifTsoffset && len(value) == 8:
			offset = int64(order.uint64(value))
		default:
			described.setOption(code, value)
		}
	}
	r.addInterface(described, newClock(resolution, offset))
	return nil
}

// countOptions adds to optionBytes what keeping a header's options would take.
func (r *Reader) countOptions(order byteOrder, options []byte) error {
	const stringSize = 16 // which even an empty comment costs
	total := r.optionBytes
	for code, value, rest := order.option(options); code != optEnd; code, value, rest = order.option(rest) {
		total += stringSize + len(value)
	}
	if total > maxOptionBytes {
		return damaged(r.offset, "more than %d MiB of text in section and interface headers", maxOptionBytes>>20)
	}
	r.optionBytes = total
	return nil
}

// filterIsText is the first byte of an if_filter option that is not bytecode.
const filterIsText = "\x00"

func (i *Interface) setOption(code uint16, value []byte) {
	switch code {
	case optComment:
		i.Comments = append(i.Comments, text(value))
	case ifName:
		i.Name = text(value)
	case ifDescription:
		i.Description = text(value)
	case ifOS:
		i.OS = text(value)
	case ifHardware:
		i.Hardware = text(value)
	case ifFilter:
		if filter, ok := bytes.CutPrefix(value, []byte(filterIsText)); ok {
			i.Filter = text(filter)
		}
	}
}

// readStatistics skips a faulty block, since no packet depends on it.
func (r *Reader) readStatistics(fields []byte) {
	const fixedSize = 12
	section := &r.current
	if len(fields) < fixedSize || uint64(section.uint32(fields)) >= uint64(len(section.links)) {
		return
	}
	id := int(section.uint32(fields))
	counts := Statistics{Interface: section.firstInterface + id, Timestamp: section.links[id].nanos(section.ticks(fields[4:]))}
	for code, value, rest := section.option(fields[fixedSize:]); code != optEnd; code, value, rest = section.option(rest) {
		if len(value) != 8 {
			continue
		}
		switch count := section.uint64(value); code {
		case isbIfrecv:
			counts.Received = count
		case isbFilteraccept:
			counts.Accepted = count
		case isbIfdrop, isbOsdrop:
			counts.Dropped += count
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.statistics == nil {
		r.statistics = map[int]Statistics{}
	}
	r.statistics[counts.Interface] = counts
}

func (r *Reader) addSection(section Section, records layout) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.current = records
	r.sections = append(r.sections, section)
	r.layouts = append(r.layouts, records)
}

func (r *Reader) addInterface(described Interface, ticks clock) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.interfaces = append(r.interfaces, described)
	r.current.links = append(r.current.links, link{ticks, described.LinkType, described.SnapLength})
	r.layouts[len(r.layouts)-1] = r.current
}

// text copies a string option. Some writers count a terminating NUL.
func text(value []byte) string { return string(bytes.TrimRight(value, "\x00")) }
