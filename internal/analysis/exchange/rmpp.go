package exchange

import (
	"cmp"
	"container/list"
	"encoding/binary"
	"time"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
	"github.com/madcap-ib/madcap/pcapng"
)

const (
	maxTransfers = 1 << 10
	// maxTransferBytes bounds the payload held for all transfers together.
	maxTransferBytes = 16 << 20
	// maxSegments is the highest segment number that is followed.
	maxSegments = 1 << 20
	// maxGap is how many segments may be missing before a payload is given up.
	maxGap = 1 << 10
	// Linux resends a segment after at most 2 s, and gives up after 40 s.
	transferPatience = 5 * time.Second
	transferHorizon  = 45 * time.Second
)

func usesRMPP(mad *[dissect.MADSize]byte) bool {
	return mad[ibwire.RMPPFlagsAt]&ibwire.RMPPActive != 0 && layers.Class(mad[ibwire.ClassAt]).HasRMPP() && mad[ibwire.BaseVersionAt] == 1
}

// segmentDataAt returns where a segment's share of the payload starts.
func segmentDataAt(class layers.Class) int {
	const vendorDataAt = 40
	switch {
	case class == layers.ClassSA:
		return ibwire.SADataAt
	case class.HasOUI():
		return vendorDataAt
	}
	return ibwire.DataAt
}

// transferKey identifies a transfer by what its data segments have in common.
type transferKey struct {
	tid              uint64
	sender, receiver address
	side             side
	class            layers.Class
	isResponse       bool
}

// transfer is the state of one RMPP transfer of several segments.
type transfer struct {
	key     transferKey
	element *list.Element
	active  time.Duration
	// received has one bit for each segment, and segments counts them.
	received          []uint64
	segments, highest int
	// last is the number of the last segment and lastLength its share, once seen.
	last, lastLength int
	// announced is the number of segments that the first one implies, or zero.
	announced int
	payload   []byte
	// discarded says that the payload is not kept, and ended that the transfer is
	// complete or failed. It then only waits for repeated segments.
	discarded, ended bool
	acknowledged     bool

	// The rest is for the Analyzer.
	attribute             layers.AttributeID
	firstFrame, lastFrame uint64
	facts                 dissect.Facts
	vantage               *vantage
	origin                *capmeta.Interface
}

// Reassembler joins the segments of RMPP transfers, in whatever order and
// however often they come. The zero value is ready for use. An Analyzer has its
// own; this one is for a scan without analysis, and for reading frames again.
type Reassembler struct {
	byKey map[transferKey]*transfer
	// byAge starts with the transfer that has been silent the longest.
	byAge   list.List
	bytes   int
	evicted uint64
	failed  func(t *transfer, fault TransferFault, m *message)
	message message
}

// Observe sets f.Reassembled if f completes a transfer of several segments.
// Frames must come in order, but those of other transfers may be left out.
func (r *Reassembler) Observe(f *dissect.Frame) {
	// This much is inlined, and turns away nearly every frame.
	if f.Captured >= ibwire.RMPPPayloadAt && f.MAD[ibwire.RMPPFlagsAt]&ibwire.RMPPActive != 0 {
		r.observe(f)
	}
}

func (r *Reassembler) observe(f *dissect.Frame) {
	if f.Origin.Events || !usesRMPP(f.MAD) {
		return
	}
	m := &r.message
	m.read(f, f.Origin.LinkLayer == capmeta.LinkLayerEthernet)
	// Each interface may have its own clock, so a transfer is timed by its own segments alone.
	place, now := side(f.Interface<<sideDirectionBits), time.Duration(f.Timestamp)
	if t := r.byKey[m.transferKey(place)]; t != nil && (now-t.active).Abs() > transferHorizon {
		r.remove(t)
	}
	r.follow(m, place, f.Facts.RequestIn != 0 && f.Facts.Retry == 0, now)
}

// transferKey returns the key of the transfer in which m would be a data segment.
func (m *message) transferKey(place side) transferKey {
	return transferKey{m.tid, m.source, m.destination, place | side(m.direction&3), m.class, m.method&ibwire.ResponseBit != 0}
}

// reversed returns the key of the transfer that a message with key k acknowledges.
func (k transferKey) reversed() transferKey {
	k.sender, k.receiver, k.isResponse = k.receiver, k.sender, !k.isResponse
	if k.side.direction() != pcapng.DirectionUnknown {
		k.side ^= side(pcapng.DirectionIn ^ pcapng.DirectionOut)
	}
	return k
}

// knows reports whether m belongs to a transfer that began at a place.
func (r *Reassembler) knows(m *message, place side) bool {
	k := m.transferKey(place)
	return r.byKey[k] != nil || m.mad[ibwire.RMPPTypeAt] != ibwire.RMPPData && r.byKey[k.reversed()] != nil
}

// progress is what a message did to its transfer.
type progress uint8

const (
	isControl  progress = iota // an ACK, STOP or ABORT, or nonsense
	isNew                      // a segment not seen before
	isRepeated                 // a segment seen before
)

// follow applies m to its transfer, which is nil if it needs no state.
// If m answers a request, it cannot be a repeat from a transfer that has ended.
func (r *Reassembler) follow(m *message, place side, answers bool, now time.Duration) (*transfer, progress) {
	k := m.transferKey(place)
	if m.mad[ibwire.RMPPTypeAt] != ibwire.RMPPData {
		return r.control(m, k, now), isControl
	}
	number, flags := int(min(binary.BigEndian.Uint32(m.mad[ibwire.RMPPSegmentAt:]), maxSegments+1)), m.mad[ibwire.RMPPFlagsAt]
	if number == 1 && flags&(ibwire.RMPPFirst|ibwire.RMPPLast) == ibwire.RMPPFirst|ibwire.RMPPLast {
		return nil, isNew
	}
	t := r.byKey[k]
	if t != nil && t.ended && number == 1 && (answers || t.acknowledged) {
		r.remove(t) // the TID is in use again
		t = nil
	}
	if t == nil {
		t = r.add(m, k)
	}
	r.touch(t, m, now)
	if number == 0 || number > maxSegments || (number == 1) != (flags&ibwire.RMPPFirst != 0) {
		r.fail(t, TransferInvalid, m)
		return t, isControl
	}
	if t.mark(number, r) {
		return t, isRepeated
	}
	if !t.ended {
		r.store(t, m, number)
	}
	return t, isNew
}

// control handles an ACK, STOP or ABORT, which has the response bit of the data
// reversed when it comes from the receiver.
func (r *Reassembler) control(m *message, own transferKey, now time.Duration) *transfer {
	k := own.reversed()
	t, kind := r.byKey[k], m.mad[ibwire.RMPPTypeAt]
	if t == nil && kind != ibwire.RMPPAck {
		k.isResponse = own.isResponse
		t = cmp.Or(r.byKey[own], r.byKey[k])
	}
	if t == nil {
		if kind == ibwire.RMPPAck {
			return nil
		}
		k.isResponse = !own.isResponse
		t = r.add(m, k)
	}
	r.touch(t, m, now)
	switch kind {
	case ibwire.RMPPAck:
		t.acknowledged = true
	case ibwire.RMPPStop:
		r.fail(t, TransferStopped, m)
	case ibwire.RMPPAbort:
		r.fail(t, TransferAborted, m)
	default:
		r.fail(t, TransferInvalid, m)
	}
	return t
}

func (t *transfer) has(number int) bool {
	return number/64 < len(t.received) && t.received[number/64]&(1<<(number%64)) != 0
}

// mark records a segment and reports whether it was seen before.
func (t *transfer) mark(number int, r *Reassembler) bool {
	if t.has(number) {
		return true
	}
	if missing := number/64 + 1 - len(t.received); missing > 0 {
		r.makeRoom(8*missing, t)
		t.received = append(t.received, make([]uint64, missing)...)
		r.bytes += 8 * missing
	}
	t.received[number/64] |= 1 << (number % 64)
	t.segments++
	t.highest = max(t.highest, number)
	return false
}

// store takes the payload of a new segment, and completes the transfer if it can.
func (r *Reassembler) store(t *transfer, m *message, number int) {
	const perSegment = dissect.MADSize - ibwire.RMPPPayloadAt
	start := segmentDataAt(m.class)
	share := dissect.MADSize - start
	// PayloadLength counts the class's own header, which every segment repeats.
	length := int64(binary.BigEndian.Uint32(m.mad[ibwire.RMPPLengthAt:]))
	if number == 1 {
		t.announced = int((length + perSegment - 1) / perSegment)
	}
	if m.mad[ibwire.RMPPFlagsAt]&ibwire.RMPPLast != 0 {
		length -= int64(start - ibwire.RMPPPayloadAt)
		if t.last != 0 || length < 0 || length > int64(share) {
			r.fail(t, TransferInvalid, m)
			return
		}
		t.last, t.lastLength = number, int(length)
	}
	if t.last != 0 && t.highest > t.last {
		r.fail(t, TransferInvalid, m)
		return
	}
	if m.frame.Captured < dissect.MADSize && (number != t.last || m.frame.Captured < start+t.lastLength) {
		r.discard(t)
	}
	if number > t.segments+maxGap && !t.discarded {
		if t.has(1) { // or else the capture began in mid-transfer
			r.evicted++
		}
		r.discard(t)
	}
	if r.reserve(t, number*share) {
		copy(t.payload[(number-1)*share:], m.mad[start:])
	}
	if t.segments == t.last {
		if !t.discarded {
			m.frame.Reassembled = t.payload[:(t.last-1)*share+t.lastLength]
			m.frame.Facts.Flags |= dissect.CompletesTransfer
		}
		t.ended = true
		r.discard(t)
	}
}

// reserve makes the payload at least size bytes long, if it is being kept.
func (r *Reassembler) reserve(t *transfer, size int) bool {
	if t.discarded || size <= len(t.payload) {
		return !t.discarded
	}
	if size > maxTransferBytes {
		r.evicted++
		r.discard(t)
		return false
	}
	size = min(max(size, len(t.payload)*3/2), maxTransferBytes)
	r.makeRoom(size-len(t.payload), t)
	r.bytes += size - len(t.payload)
	payload := make([]byte, size)
	copy(payload, t.payload)
	t.payload = payload
	return true
}

// makeRoom evicts transfers other than keep until size more bytes fit.
func (r *Reassembler) makeRoom(size int, keep *transfer) {
	for r.bytes+size > maxTransferBytes && r.oldest() != keep {
		r.evict(r.oldest())
	}
}

func (r *Reassembler) oldest() *transfer {
	if e := r.byAge.Front(); e != nil {
		t, _ := e.Value.(*transfer)
		return t
	}
	return nil
}

func (r *Reassembler) add(m *message, k transferKey) *transfer {
	if r.byKey == nil {
		r.byKey = map[transferKey]*transfer{}
	}
	if len(r.byKey) == maxTransfers {
		r.evict(r.oldest())
	}
	t := &transfer{key: k, attribute: m.attribute, firstFrame: m.frame.Number, vantage: m.vantage, origin: m.frame.Origin}
	r.byKey[k], t.element = t, r.byAge.PushBack(t)
	return t
}

func (r *Reassembler) touch(t *transfer, m *message, now time.Duration) {
	t.active, t.lastFrame = now, m.frame.Number
	r.byAge.MoveToBack(t.element)
}

func (r *Reassembler) discard(t *transfer) {
	r.bytes -= len(t.payload)
	t.payload, t.discarded = nil, true
}

func (r *Reassembler) evict(t *transfer) {
	if !t.ended {
		r.evicted++
	}
	r.remove(t)
}

func (r *Reassembler) remove(t *transfer) {
	r.discard(t)
	r.bytes -= 8 * len(t.received)
	r.byAge.Remove(t.element)
	delete(r.byKey, t.key)
}

func (r *Reassembler) fail(t *transfer, fault TransferFault, m *message) {
	if !t.ended && r.failed != nil {
		r.failed(t, fault, m)
	}
	t.ended = true
	r.discard(t)
}

// expire ends the transfers that have been silent since a time.
func (r *Reassembler) expire(since time.Duration) {
	for t := r.oldest(); t != nil && t.active < since; t = r.oldest() {
		r.fail(t, TransferIncomplete, nil)
		r.remove(t)
	}
}
