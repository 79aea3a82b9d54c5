package exchange

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/analysis/fabric"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
	"github.com/madcap-ib/madcap/pcapng"
)

// address tells senders apart: a LID, or a hash of a GID or of a directed route.
// Zero means that the capture does not know it.
type address uint64

// message is the MAD being analyzed, with what every step needs of its headers.
type message struct {
	frame   *dissect.Frame
	mad     *[dissect.MADSize]byte
	vantage *vantage
	notes   capmeta.Notes
	// noted is false if notes is empty, so that it need not be cleared.
	noted bool
	// time is on the analyzer's clock, but unlike Now it may step back a little.
	time time.Duration

	tid       uint64
	modifier  uint32
	attribute layers.AttributeID
	status    layers.Status
	class     layers.Class
	method    layers.Method

	source, destination address
	slid, dlid          uint16
	// global says that the ends are known by their GIDs, as on RoCE.
	global    bool
	direction pcapng.Direction
	// standIn is the sequence of a CM message without a PSN, while that is followed.
	standIn uint32
}

// read takes everything but the vantage and the time from a frame with a MAD.
func (m *message) read(f *dissect.Frame, onEthernet bool) {
	mad := f.MAD
	m.frame, m.mad, m.direction = f, mad, f.Direction
	m.class, m.method = layers.Class(mad[ibwire.ClassAt]), layers.Method(mad[ibwire.MethodAt])
	m.tid = binary.BigEndian.Uint64(mad[ibwire.TIDAt:])
	m.attribute = layers.AttributeID(binary.BigEndian.Uint16(mad[ibwire.AttributeAt:]))
	m.modifier = binary.BigEndian.Uint32(mad[ibwire.ModifierAt:])
	m.status = layers.Status(binary.BigEndian.Uint16(mad[ibwire.StatusAt:]))
	if m.class != layers.ClassDirectedSMP {
		m.readAddresses(f, onEthernet)
		return
	}
	m.slid, m.dlid = f.LIDs()
	m.status &^= ibwire.DirectionBit
	if m.source = hashed; mad[ibwire.BaseVersionAt] == 1 { // Omni-Path keeps the path elsewhere
		m.source = hashPath(mad)
	}
	m.destination, m.global = m.source, false
}

// readAddresses takes the frame and its ends, which is all of m that a data packet has.
func (m *message) readAddresses(f *dissect.Frame, onEthernet bool) {
	m.frame = f
	m.slid, m.dlid = f.LIDs()
	m.source, m.destination, m.global = address(m.slid), address(m.dlid), false
	if onEthernet || !fabric.IsUnicast(m.slid) && !fabric.IsUnicast(m.dlid) {
		if source, destination, ok := f.GIDs(); ok {
			m.source, m.destination, m.global = hashGID(&source), hashGID(&destination), true
		}
	}
}

// sequence returns the packet's PSN plus one. Where the PSN says nothing because
// the headers were made up, it returns the stand-in or zero.
func (m *message) sequence() uint32 {
	f := m.frame
	at := f.Offsets.BTH + 8
	psn := binary.BigEndian.Uint32(f.Data[at:at+4:at+4]) & (1<<24 - 1)
	if psn == 0 && f.Offsets.LRH != dissect.Absent {
		return m.standIn
	}
	return psn + 1
}

// isEvent reports whether the message is a record of a failure, not a packet.
func (m *message) isEvent() bool { return m.frame.Origin.Events || m.notes.Event != capmeta.EventNone }

// IsEvent reports whether a frame with a MAD is a record of a failure, not a packet.
func IsEvent(f *dissect.Frame) bool {
	return f.Origin.Events || len(f.Comments) > 0 && f.Notes().Event != capmeta.EventNone
}

// IsRefusal reports whether the MAD in a frame refuses a request.
func IsRefusal(f *dissect.Frame) bool {
	if f.Class() == layers.ClassCM && f.Method() == layers.MethodSend {
		m := message{mad: f.MAD, attribute: f.AttributeID()}
		_, refused := m.refusal()
		return refused
	}
	return f.Status() != 0 && f.Method().IsResponse()
}

// mix folds a value into a hash whose high bits are the well-mixed ones.
func mix(hash, value uint64) uint64 {
	return (hash ^ hash>>29 ^ value) * 0x9e3779b97f4a7c15
}

// hashed keeps hashes apart from LIDs.
const hashed = 1 << 63

// hashGID returns zero for the unspecified address of IPv6 or IPv4.
func hashGID(gid *[16]byte) address {
	const mapped = 0xffff << 32
	high, low := binary.BigEndian.Uint64(gid[:]), binary.BigEndian.Uint64(gid[8:])
	if high == 0 && (low == 0 || low == mapped) {
		return 0
	}
	return address(mix(mix(0, high), low) | hashed)
}

func hashPath(mad *[dissect.MADSize]byte) address {
	// The path's first byte is unused, which leaves room for the hop count.
	count := int(mad[ibwire.HopCountAt])
	hash := mix(0, firstBytes(mad[ibwire.InitialPathAt:], count+1)&^0xff|uint64(count))
	for at := 8; at <= min(count, ibwire.MaxHops); at += 8 {
		hash = mix(hash, firstBytes(mad[ibwire.InitialPathAt+at:], count+1-at))
	}
	return address(hash | hashed)
}

// firstBytes returns the first n bytes of b, from 1 to 8, with the first lowest.
func firstBytes(b []byte, n int) uint64 {
	return binary.LittleEndian.Uint64(b) & (math.MaxUint64 >> (8 * (8 - min(n, 8)) & 63))
}
