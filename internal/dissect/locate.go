package dissect

import (
	"encoding/binary"

	"github.com/madcap-ib/madcap/pcapng"
)

// Header lengths in bytes.
const (
	erfSize          = 16
	erfExtensionSize = 8
	ethernetSize     = 14
	cookedSize       = 16
	cooked2Size      = 20
	vlanSize         = 4
	ipv4MinSize      = 20
	ipv6Size         = 40
	udpSize          = 8
	lrhSize          = 8
	grhSize          = 40
	bthSize          = 12
	dethSize         = 8
	icrcSize         = 4
	vcrcSize         = 2
)

// Values that lead from one header to the next.
const (
	erfTypeEthernet   = 2
	erfTypeInfiniBand = 21
	erfMoreHeaders    = 0x80
	etherTypeIPv4     = 0x0800
	etherTypeIPv6     = 0x86dd
	etherTypeVLAN     = 0x8100
	etherTypeQinQ     = 0x88a8
	etherTypeRoCEv1   = 0x8915
	protocolUDP       = 17
	portRoCEv2        = 4791
	lnhLocal          = 2
	lnhGlobal         = 3
	opcodeUDSendOnly  = 0x64
	lastManagementQP  = 1
)

var noOffsets = Offsets{Absent, Absent, Absent, Absent, Absent, Absent, Absent, Absent, Absent, Absent, Absent}

// Locate finds the headers and the MAD in f.Data and forgets what analysis
// said of the previous frame.
func (f *Frame) Locate(link pcapng.LinkType) {
	f.link, f.Facts, f.Reassembled = link, Facts{}, nil
	f.hasNotes, f.hidden[InFrame].isKnown, f.hidden[InReassembled].isKnown = false, false, false
	data := f.Data
	if link == pcapng.LinkTypeERF && isUsualRecord(data) {
		f.Offsets, f.MAD, f.Captured = usualOffsets, data[usualMAD:usualMAD+MADSize:usualMAD+MADSize], MADSize
		return
	}
	f.Offsets, f.MAD, f.Captured = noOffsets, nil, 0
	switch link {
	case pcapng.LinkTypeERF:
		f.locateERF(data)
	case pcapng.LinkTypeInfiniBand:
		f.locateLRH(data, 0)
	case pcapng.LinkTypeEthernet:
		f.locateEthernet(data, 0)
	case pcapng.LinkTypeLinuxSLL:
		if len(data) >= cookedSize {
			f.locateEtherType(data, cookedSize, binary.BigEndian.Uint16(data[14:]))
		}
	case pcapng.LinkTypeLinuxSLL2:
		if len(data) >= cooked2Size {
			f.locateEtherType(data, cooked2Size, binary.BigEndian.Uint16(data))
		}
	}
}

// Where things are in nearly every record: ERF around a whole MAD without a GRH.
const (
	usualLRH  = erfSize
	usualBTH  = usualLRH + lrhSize
	usualDETH = usualBTH + bthSize
	usualMAD  = usualDETH + dethSize
)

var usualOffsets = Offsets{0, Absent, Absent, Absent, Absent, Absent, usualLRH, Absent, usualBTH, usualDETH, usualMAD}

func isUsualRecord(data []byte) bool {
	const length = usualMAD + MADSize - usualLRH
	return len(data) >= usualMAD+MADSize && data[8] == erfTypeInfiniBand && binary.BigEndian.Uint16(data[14:]) >= length &&
		data[usualLRH+1]&3 == lnhLocal && binary.BigEndian.Uint16(data[usualLRH+4:]) == (length+icrcSize)/4 &&
		data[usualBTH] == opcodeUDSendOnly && queuePair(data[usualBTH+4:]) <= lastManagementQP
}

// locateERF ignores the record length, which some writers get wrong.
func (f *Frame) locateERF(data []byte) {
	if len(data) < erfSize {
		return
	}
	f.Offsets.ERF = 0
	at := erfSize
	for more := data[8]&erfMoreHeaders != 0; more; at += erfExtensionSize {
		if len(data) < at+erfExtensionSize {
			return
		}
		more = data[at]&erfMoreHeaders != 0
	}
	wireLength := int(binary.BigEndian.Uint16(data[14:]))
	switch data[8] &^ erfMoreHeaders {
	case erfTypeInfiniBand:
		if f.locateLRH(data[:min(len(data), at+wireLength)], at); f.MAD == nil {
			f.locateMislabelled(data, at)
		}
	case erfTypeEthernet:
		const padding = 2
		f.locateEthernet(data, at+padding)
	}
}

// locateMislabelled finds RoCE in the records of ibdump --erf, which gives
// Ethernet frames the type of InfiniBand. Only a MAD is proof enough.
func (f *Frame) locateMislabelled(data []byte, at int) {
	asInfiniBand := f.Offsets
	f.Offsets = noOffsets
	f.Offsets.ERF = 0
	if f.locateEthernet(data, at); f.MAD == nil {
		f.Offsets = asInfiniBand
	}
}

func (f *Frame) locateLRH(data []byte, at int) {
	if len(data) < at+lrhSize {
		return
	}
	f.Offsets.LRH = at
	end := at + 4*int(binary.BigEndian.Uint16(data[at+4:])&0x7ff) - icrcSize
	switch data[at+1] & 3 {
	case lnhLocal:
		f.locateTransport(data, at+lrhSize, end)
	case lnhGlobal:
		if len(data) >= at+lrhSize+grhSize {
			f.Offsets.GRH = at + lrhSize
			f.locateTransport(data, at+lrhSize+grhSize, end)
		}
	}
}

func (f *Frame) locateEthernet(data []byte, at int) {
	if len(data) >= at+ethernetSize {
		f.Offsets.Ethernet = at
		f.locateEtherType(data, at+ethernetSize, binary.BigEndian.Uint16(data[at+12:]))
	}
}

func (f *Frame) locateEtherType(data []byte, at int, etherType uint16) {
	for (etherType == etherTypeVLAN || etherType == etherTypeQinQ) && len(data) >= at+vlanSize {
		f.Offsets.VLAN = at
		etherType = binary.BigEndian.Uint16(data[at+2:])
		at += vlanSize
	}
	header := data[at:]
	switch {
	case etherType == etherTypeRoCEv1 && len(header) >= grhSize:
		f.Offsets.GRH = at
		payloadLength := int(binary.BigEndian.Uint16(header[4:]))
		f.locateTransport(data, at+grhSize, at+grhSize+payloadLength-icrcSize)
	case etherType == etherTypeIPv6 && len(header) >= ipv6Size:
		f.Offsets.IPv6 = at
		if header[6] == protocolUDP {
			f.locateUDP(data, at+ipv6Size)
		}
	case etherType == etherTypeIPv4 && len(header) >= ipv4MinSize:
		f.Offsets.IPv4 = at
		size := 4 * int(header[0]&0xf)
		isFirstFragment := binary.BigEndian.Uint16(header[6:])&0x1fff == 0
		if header[9] == protocolUDP && isFirstFragment && size >= ipv4MinSize {
			f.locateUDP(data, at+size)
		}
	}
}

func (f *Frame) locateUDP(data []byte, at int) {
	if len(data) < at+udpSize {
		return
	}
	f.Offsets.UDP = at
	if binary.BigEndian.Uint16(data[at+2:]) == portRoCEv2 {
		f.locateTransport(data, at+udpSize, at+int(binary.BigEndian.Uint16(data[at+4:]))-icrcSize)
	}
}

// locateTransport reads from the BTH on. The payload stops at end, according
// to the headers before it. A MAD is an unreliable datagram to or from QP 0 or 1.
func (f *Frame) locateTransport(data []byte, at, end int) {
	if len(data) < at+bthSize {
		return
	}
	f.Offsets.BTH = at
	start := at + bthSize + dethSize
	if data[at] != opcodeUDSendOnly || len(data) < start {
		return
	}
	f.Offsets.DETH = at + bthSize
	headers := (*[bthSize + dethSize]byte)(data[at:])
	if queuePair(headers[4:]) > lastManagementQP && queuePair(headers[bthSize+4:]) > lastManagementQP {
		return
	}
	if end <= start || end > len(data) {
		end = len(data)
	}
	f.Offsets.MAD = start
	f.Captured = min(end-start, MADSize)
	if f.Captured == MADSize {
		f.MAD = data[start : start+MADSize : start+MADSize]
		return
	}
	clear(f.padded[copy(f.padded[:], data[start:end]):])
	f.MAD = f.padded[:]
}
