package layers

import (
	"github.com/google/gopacket"
)

// The endpoint types of LRH.LinkFlow and GRH.NetworkFlow.
var (
	EndpointLID = gopacket.RegisterEndpointType(1700, gopacket.EndpointTypeMetadata{
		Name:      "LID",
		Formatter: func(b []byte) string { return LID(bigEndian.Uint16(b)).String() },
	})
	EndpointGID = gopacket.RegisterEndpointType(1701, gopacket.EndpointTypeMetadata{
		Name:      "GID",
		Formatter: func(b []byte) string { return GID(b).String() },
	})
)

// LinkFlow returns the flow from SLID to DLID.
func (l *LRH) LinkFlow() gopacket.Flow {
	var lids [4]byte
	bigEndian.PutUint16(lids[:], uint16(l.SLID))
	bigEndian.PutUint16(lids[2:], uint16(l.DLID))
	return gopacket.NewFlow(EndpointLID, lids[:2], lids[2:])
}

// NetworkFlow returns the flow from SGID to DGID.
func (g *GRH) NetworkFlow() gopacket.Flow {
	return gopacket.NewFlow(EndpointGID, g.SGID[:], g.DGID[:])
}
