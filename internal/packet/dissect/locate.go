package dissect

import (
	"encoding/binary"

	"github.com/madcap-ib/madcap/internal/wire/ibwire"
	"github.com/madcap-ib/madcap/pcapng"
)

var noOffsets = Offsets{Absent, Absent, Absent, Absent, Absent, Absent, Absent, Absent, Absent, Absent, Absent}

// Locate finds the headers and the MAD in f.Data and forgets what analysis
// said of the previous frame.
func (f *Frame) Locate(link pcapng.LinkType) {
	f.Facts = Facts{}
	f.link, f.Reassembled = link, nil
	f.hasNotes, f.isDescribed, f.hidden[InFrame].isKnown, f.hidden[InReassembled].isKnown = false, false, false, false
	data := f.Data
	if link != pcapng.LinkTypeERF || len(data) < usualMAD+MADSize || !hasUsualHeaders((*[usualMAD]byte)(data)) {
		f.locateUnusual()
		return
	}
	if !f.isUsual {
		f.Offsets, f.Captured, f.isUsual = usualOffsets, MADSize, true
	}
	record := (*[usualMAD + MADSize]byte)(data)
	f.MAD, f.erfLoss = (*[MADSize]byte)(record[usualMAD:]), binary.BigEndian.Uint16(record[erfLossAt:])
	f.readLIDs(record[usualLRH:])
}

const erfLossAt = 12

func (f *Frame) readLIDs(lrh []byte) {
	f.slid, f.dlid = binary.BigEndian.Uint16(lrh[6:]), binary.BigEndian.Uint16(lrh[2:])
}

func (f *Frame) locateUnusual() {
	f.Offsets, f.MAD, f.Captured, f.isUsual = noOffsets, nil, 0, false
	f.erfLoss, f.slid, f.dlid = 0, 0, 0
	data := f.Data
	switch f.link {
	case pcapng.LinkTypeERF:
		f.locateERF(data)
	case pcapng.LinkTypeInfiniBand:
		f.locateLRH(data, 0)
	case pcapng.LinkTypeEthernet:
		f.locateEthernet(data, 0)
	case pcapng.LinkTypeLinuxSLL:
		if len(data) >= ibwire.CookedSize {
			f.locateEtherType(data, ibwire.CookedSize, binary.BigEndian.Uint16(data[14:]))
		}
	case pcapng.LinkTypeLinuxSLL2:
		if len(data) >= ibwire.Cooked2Size {
			f.locateEtherType(data, ibwire.Cooked2Size, binary.BigEndian.Uint16(data))
		}
	}
}

// Where things are in nearly every record: ERF around a whole MAD without a GRH.
const (
	usualLRH  = ibwire.ERFSize
	usualBTH  = usualLRH + ibwire.LRHSize
	usualDETH = usualBTH + ibwire.BTHSize
	usualMAD  = usualDETH + ibwire.DETHSize
)

var usualOffsets = Offsets{0, Absent, Absent, Absent, Absent, Absent, usualLRH, Absent, usualBTH, usualDETH, usualMAD}

func hasUsualHeaders(h *[usualMAD]byte) bool {
	const length = usualMAD + MADSize - usualLRH
	return h[8] == ibwire.ERFTypeInfiniBand && binary.BigEndian.Uint16(h[14:]) >= length &&
		h[usualLRH+1]&3 == ibwire.NextHeaderBTH && binary.BigEndian.Uint16(h[usualLRH+4:]) == (length+ibwire.ICRCSize)/4 &&
		h[usualBTH] == ibwire.OpcodeUDSendOnly && binary.BigEndian.Uint32(h[usualBTH+4:])&ibwire.QPMask <= ibwire.LastManagementQP
}

// locateERF ignores the record length, which some writers get wrong.
func (f *Frame) locateERF(data []byte) {
	if len(data) < ibwire.ERFSize {
		return
	}
	f.Offsets.ERF, f.erfLoss = 0, binary.BigEndian.Uint16(data[erfLossAt:])
	at := ibwire.ERFSize
	for more := data[8]&ibwire.ERFMoreHeaders != 0; more; at += ibwire.ERFExtensionSize {
		if len(data) < at+ibwire.ERFExtensionSize {
			return
		}
		more = data[at]&ibwire.ERFMoreHeaders != 0
	}
	wireLength := int(binary.BigEndian.Uint16(data[14:]))
	switch data[8] &^ ibwire.ERFMoreHeaders {
	case ibwire.ERFTypeInfiniBand:
		if f.locateLRH(data[:min(len(data), at+wireLength)], at); f.MAD == nil {
			f.locateMislabelled(data, at)
		}
	case ibwire.ERFTypeEthernet:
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
	} else {
		f.slid, f.dlid = 0, 0
	}
}

func (f *Frame) locateLRH(data []byte, at int) {
	if len(data) < at+ibwire.LRHSize {
		return
	}
	f.Offsets.LRH = at
	f.readLIDs(data[at:])
	end := at + 4*int(binary.BigEndian.Uint16(data[at+4:])&0x7ff) - ibwire.ICRCSize
	switch data[at+1] & 3 {
	case ibwire.NextHeaderBTH:
		f.locateTransport(data, at+ibwire.LRHSize, end)
	case ibwire.NextHeaderGRH:
		if len(data) >= at+ibwire.LRHSize+ibwire.GRHSize {
			f.Offsets.GRH = at + ibwire.LRHSize
			f.locateTransport(data, at+ibwire.LRHSize+ibwire.GRHSize, end)
		}
	}
}

func (f *Frame) locateEthernet(data []byte, at int) {
	if len(data) >= at+ibwire.EthernetSize {
		f.Offsets.Ethernet = at
		f.locateEtherType(data, at+ibwire.EthernetSize, binary.BigEndian.Uint16(data[at+12:]))
	}
}

func (f *Frame) locateEtherType(data []byte, at int, etherType uint16) {
	for (etherType == ibwire.EtherTypeVLAN || etherType == ibwire.EtherTypeQinQ) && len(data) >= at+ibwire.VLANSize {
		f.Offsets.VLAN = at
		etherType = binary.BigEndian.Uint16(data[at+2:])
		at += ibwire.VLANSize
	}
	header := data[at:]
	switch {
	case etherType == ibwire.EtherTypeRoCEv1 && len(header) >= ibwire.GRHSize:
		f.Offsets.GRH = at
		payloadLength := int(binary.BigEndian.Uint16(header[4:]))
		f.locateTransport(data, at+ibwire.GRHSize, at+ibwire.GRHSize+payloadLength-ibwire.ICRCSize)
	case etherType == ibwire.EtherTypeIPv6 && len(header) >= ibwire.IPv6Size:
		f.Offsets.IPv6 = at
		if header[6] == ibwire.ProtocolUDP {
			f.locateUDP(data, at+ibwire.IPv6Size)
		}
	case etherType == ibwire.EtherTypeIPv4 && len(header) >= ibwire.IPv4MinSize:
		f.Offsets.IPv4 = at
		size := 4 * int(header[0]&0xf)
		isFirstFragment := binary.BigEndian.Uint16(header[6:])&0x1fff == 0
		if header[9] == ibwire.ProtocolUDP && isFirstFragment && size >= ibwire.IPv4MinSize {
			f.locateUDP(data, at+size)
		}
	}
}

func (f *Frame) locateUDP(data []byte, at int) {
	if len(data) < at+ibwire.UDPSize {
		return
	}
	f.Offsets.UDP = at
	if binary.BigEndian.Uint16(data[at+2:]) == ibwire.PortRoCEv2 {
		f.locateTransport(data, at+ibwire.UDPSize, at+int(binary.BigEndian.Uint16(data[at+4:]))-ibwire.ICRCSize)
	}
}

// locateTransport reads from the BTH on. The payload stops at end, according
// to the headers before it. A MAD is an unreliable datagram to or from QP 0 or 1.
func (f *Frame) locateTransport(data []byte, at, end int) {
	if len(data) < at+ibwire.BTHSize {
		return
	}
	f.Offsets.BTH, f.payloadEnd = at, end
	start := at + ibwire.BTHSize + ibwire.DETHSize
	if data[at] != ibwire.OpcodeUDSendOnly || len(data) < start {
		return
	}
	headers := (*[ibwire.BTHSize + ibwire.DETHSize]byte)(data[at:])
	if queuePair(headers[4:]) > ibwire.LastManagementQP && queuePair(headers[ibwire.BTHSize+4:]) > ibwire.LastManagementQP {
		return
	}
	if end <= start || end > len(data) {
		end = len(data)
	}
	f.Offsets.DETH, f.Offsets.MAD = at+ibwire.BTHSize, start
	f.Captured = min(end-start, MADSize)
	if f.Captured == MADSize {
		f.MAD = (*[MADSize]byte)(data[start:])
		return
	}
	clear(f.padded[copy(f.padded[:], data[start:end]):])
	f.MAD = &f.padded
}
