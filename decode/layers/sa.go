package layers

import (
	"iter"

	"github.com/google/gopacket"
)

const saHeaderSize = 20

// SA is the header of a subnet administration MAD.
//
//mad:layout sa 20
//mad:wireshark sa
type SA struct {
	BaseLayer
	Chain
	SMKey           uint64 `bits:"0+64" is:"secret"`
	AttributeOffset uint16 `bits:"64+16"`          // The size of a table's records, in units of 8 bytes.
	ComponentMask   uint64 `bits:"96+64" is:"hex"` // Which of the record's components a query gives.
}

// DecodeFromBytes implements gopacket.DecodingLayer. In the last segment of a
// transfer, the payload ends where the RMPP header says.
func (s *SA) DecodeFromBytes(data []byte, df gopacket.DecodeFeedback) error {
	b, err := s.split(data, saHeaderSize, "SA", df)
	s.decode(b)
	if s.isSegment() && s.RMPP.Flags&RMPPLast != 0 {
		size := max(int64(s.RMPP.PayloadLength)-saHeaderSize, 0)
		s.Payload = s.Payload[:min(size, int64(len(s.Payload)))]
	}
	return err
}

func (s *SA) isSegment() bool {
	return s.RMPP != nil && s.RMPP.Flags&RMPPActive != 0 && s.RMPP.Type == RMPPData
}

func (s *SA) isTable() bool {
	return s.isSegment() && s.MAD.Method.IsResponse() && s.AttributeOffset != 0
}

// NextLayerType implements gopacket.DecodingLayer. Only the first segment of a
// table starts with a record. gopacket.NewPacket adds each whole record in it.
func (s *SA) NextLayerType() gopacket.LayerType { return s.attribute() }

// Records yields each whole record of a table: the payload of a single segment,
// or the payloads of all segments joined.
func (s *SA) Records(table []byte) iter.Seq[[]byte] {
	size := 8 * int(s.AttributeOffset)
	return func(yield func([]byte) bool) {
		for rest := table; size > 0 && len(rest) >= size && yield(rest[:size]); {
			rest = rest[size:]
		}
	}
}

func (s *SA) addContents(p gopacket.PacketBuilder) error {
	next := s.NextLayerType()
	if len(s.Payload) == 0 {
		return nil
	}
	if next == gopacket.LayerTypePayload || !s.isTable() {
		return next.Decode(s.Payload, p)
	}
	for record := range s.Records(s.Payload) {
		if err := next.Decode(record, p); err != nil {
			return err
		}
	}
	return nil
}
