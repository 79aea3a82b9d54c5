package ibwire

import (
	"encoding/binary"
	"hash/crc32"
)

// The invariant CRC reads the bits that may change in transit as ones. These
// masks mark them, each up to the last such bit of its header.
const (
	maskLocalLRH  = "\xf0"
	maskGlobalLRH = "\xff\xff\xff\xff\xff\xff\xff\xff"
	maskGRH       = "\x0f\xff\xff\xff\x00\x00\x00\xff"
	maskIPv4      = "\x00\xff\x00\x00\x00\x00\x00\x00\xff\x00\xff\xff"
	maskUDP       = "\x00\x00\x00\x00\x00\x00\xff\xff"
	maskBTH       = "\x00\x00\x00\x00\xff"
)

// invariant is an ICRC in the making, with the bytes that it has yet to cover.
type invariant struct {
	crc  uint32
	rest []byte
}

// header covers a header of the given size, or what there is of it.
func (v *invariant) header(size int, mask string) {
	size = min(size, len(v.rest))
	masked := min(size, len(mask))
	crc := ^v.crc
	for i, b := range v.rest[:masked] {
		crc = crc32.IEEETable[byte(crc)^(b|mask[i])] ^ crc>>8
	}
	v.crc = crc32.Update(^crc, crc32.IEEETable, v.rest[masked:size])
	v.rest = v.rest[size:]
}

// finish covers the BTH and all that follows.
func (v *invariant) finish() uint32 {
	v.header(len(v.rest), maskBTH)
	return v.crc
}

// ICRC returns the invariant CRC of a packet given from its LRH to the end of
// its payload. It is stored little-endian.
func ICRC(packet []byte) uint32 {
	v := invariant{rest: packet}
	if len(packet) > 1 && packet[1]&nextHeaderMask == NextHeaderGRH {
		v.header(LRHSize, maskGlobalLRH)
		v.header(GRHSize, maskGRH)
	} else {
		v.header(LRHSize, maskLocalLRH)
	}
	return v.finish()
}

// writableICRC is ICRC for a packet that may be written to. In the usual one,
// masking in place leaves two runs of bytes, of sizes that crc32 is fast at.
func writableICRC(packet []byte) uint32 {
	const headersSize = LRHSize + BTHSize + DETHSize
	if len(packet) != headersSize+MADSize || packet[1]&nextHeaderMask == NextHeaderGRH {
		return ICRC(packet)
	}
	headers, mad := packet[:headersSize], packet[headersSize:]
	const reservedAt = LRHSize + len(maskBTH) - 1
	lane, reserved := headers[0], headers[reservedAt]
	headers[0], headers[reservedAt] = lane|maskLocalLRH[0], 0xff
	crc := crc32.ChecksumIEEE(headers)
	headers[0], headers[reservedAt] = lane, reserved
	return crc32.Update(crc, crc32.IEEETable, mad)
}

// afterAbsentLRH is the ICRC after the ones that stand in for the LRH on RoCE.
var afterAbsentLRH = crc32.ChecksumIEEE([]byte(maskGlobalLRH))

// RoCEICRC returns the invariant CRC of a RoCE packet given from its GRH (v1)
// or its IP header (v2) to the end of its payload. It is stored little-endian.
func RoCEICRC(packet []byte) uint32 {
	const ipv4, nextHeaderAt = 4, 6
	v := invariant{crc: afterAbsentLRH, rest: packet}
	switch {
	case len(packet) <= nextHeaderAt:
	case packet[0]>>4 == ipv4:
		v.header(int(packet[0]&0xf)*4, maskIPv4)
		v.header(UDPSize, maskUDP)
	case packet[nextHeaderAt] == grhNextHeader:
		v.header(GRHSize, maskGRH)
	default:
		v.header(GRHSize, maskGRH) // An IPv6 header has the GRH's layout.
		v.header(UDPSize, maskUDP)
	}
	return v.finish()
}

// vcrcTables[k][b] is the effect on the VCRC of the byte b followed by k zeros.
var vcrcTables = func() *[16][256]uint16 {
	const reflectedPolynomial = 0xd008
	tables := new([16][256]uint16)
	for b := range tables[0] {
		crc := uint16(b)
		for k := range tables {
			for range 8 {
				crc = crc>>1 ^ reflectedPolynomial*(crc&1)
			}
			tables[k][b] = crc
		}
	}
	return tables
}()

// VCRC returns the variant CRC of a packet given from its LRH to the end of its
// ICRC. It is stored little-endian.
func VCRC(packet []byte) uint16 {
	t, crc, at := vcrcTables, uint16(0xffff), 0
	for ; at+16 <= len(packet); at += 16 {
		b := (*[16]byte)(packet[at : at+16 : at+16])
		first := binary.LittleEndian.Uint64(b[:])
		crc ^= uint16(first)
		crc = t[15][byte(crc)] ^ t[14][crc>>8]
		// Most of a MAD is zeros, which have no effect of their own.
		if first>>16 != 0 {
			crc ^= t[13][b[2]] ^ t[12][b[3]] ^ t[11][b[4]] ^ t[10][b[5]] ^ t[9][b[6]] ^ t[8][b[7]]
		}
		if binary.LittleEndian.Uint64(b[8:]) != 0 {
			crc ^= t[7][b[8]] ^ t[6][b[9]] ^ t[5][b[10]] ^ t[4][b[11]] ^ t[3][b[12]] ^ t[2][b[13]] ^ t[1][b[14]] ^ t[0][b[15]]
		}
	}
	for _, b := range packet[at:] {
		crc = t[0][b^byte(crc)] ^ crc>>8
	}
	return ^crc
}

// SetCRCs recomputes, in place, the checksums that a packet holds. The packet
// starts at its LRH, and may be cut short or padded.
func SetCRCs(packet []byte) {
	if len(packet) < LRHSize {
		return
	}
	vcrcAt := declaredSize(packet) - VCRCSize
	icrcAt := vcrcAt - ICRCSize
	if icrcAt < LRHSize || len(packet) < vcrcAt {
		return
	}
	binary.LittleEndian.PutUint32(packet[icrcAt:], writableICRC(packet[:icrcAt]))
	if len(packet) >= vcrcAt+VCRCSize {
		binary.LittleEndian.PutUint16(packet[vcrcAt:], VCRC(packet[:vcrcAt]))
	}
}
