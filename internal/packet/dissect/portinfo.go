package dissect

import (
	"encoding/binary"
	"math/bits"
	"sync"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/wire/field"
)

// The fields of PortInfo that a summary reads. Decoding all fifty would cost
// more than the rest of the line.
var (
	portLID           = fixedNumberOf(field.PortInfo.Field("LID"))
	portMasterSMLID   = fixedNumberOf(field.PortInfo.Field("MasterSMLID"))
	portState         = fixedNumberOf(field.PortInfo.Field("PortState"))
	portPhysicalState = fixedNumberOf(field.PortInfo.Field("PortPhysicalState"))
	portWidth         = fixedNumberOf(field.PortInfo.Field("LinkWidthActive"))
	portSpeed         = fixedNumberOf(field.PortInfo.Field("LinkSpeedActive"))
	portSpeedExt      = fixedNumberOf(field.PortInfo.Field("LinkSpeedExtActive"))
	portSpeedExt2     = fixedNumberOf(field.PortInfo.Field("LinkSpeedExtActive2"))
)

// smpData is the attribute of an SMP.
type smpData [64]byte

// fixedNumber reads a plain number that lies within one of the eight words of an
// SMP's attribute, in a few instructions that the compiler inlines.
type fixedNumber struct {
	word, shift uint8
	mask        uint64
}

func fixedNumberOf(f *field.Field) fixedNumber {
	return fixedNumber{uint8(f.Offset / 64), uint8(64 - f.Offset%64 - f.Width), f.Max()}
}

func (n *fixedNumber) read(data *smpData) uint64 {
	return binary.BigEndian.Uint64(data[n.word&7*8:][:8]) >> (n.shift & 63) & n.mask
}

// activeLink returns the link in a whole PortInfo in words, or "" if the port is down.
func activeLink(portInfo *smpData) string {
	if layers.PortState(portState.read(portInfo)) <= layers.PortStateDown {
		return ""
	}
	info := layers.PortInfo{
		LinkWidthActive:     layers.LinkWidth(portWidth.read(portInfo)),
		LinkSpeedActive:     layers.LinkSpeed(portSpeed.read(portInfo)),
		LinkSpeedExtActive:  layers.LinkSpeedExt(portSpeedExt.read(portInfo)),
		LinkSpeedExtActive2: layers.LinkSpeedExt2(portSpeedExt2.read(portInfo)),
	}
	link := info.ActiveLink()
	return linkWords()[bits.Len8(uint8(link.Width.Widest()))][bits.Len16(uint16(link.Speed))]
}

// linkWords is indexed by the positions, from 1, of a link's width and speed bits.
var linkWords = sync.OnceValue(func() *[9][17]string {
	var words [9][17]string
	for width := range 8 {
		for speed := range 16 {
			if link := (layers.Link{Width: 1 << width, Speed: 1 << speed}); link.Gbps() > 0 {
				words[width+1][speed+1] = link.String()
			}
		}
	}
	return &words
})

func (f *Frame) reportsLink() bool {
	return f.Class().IsSMP() && f.AttributeID() == layers.AttrPortInfo && f.Method() == layers.MethodGetResp
}

// appendLink appends the active link that a PortInfo response reports.
func (f *Frame) appendLink(dst []byte) []byte {
	if !f.reportsLink() {
		return dst
	}
	var p payload
	if f.findPayload(&p); p.layout == field.PortInfo && len(p.data) >= p.layout.Size {
		return append(dst, activeLink((*smpData)(p.data))...)
	}
	return dst
}

// appendPortInfo appends what a Set asks for, or how a port stands.
func (f *Frame) appendPortInfo(dst []byte, portInfo *smpData) []byte {
	const comma = ", "
	start, isSet := len(dst), f.Method() == layers.MethodSet
	if lid := portLID.read(portInfo); lid != 0 {
		dst = append(appendNumber(dst, "LID ", lid), comma...)
	}
	if lid := portMasterSMLID.read(portInfo); isSet && lid != 0 {
		dst = append(appendNumber(dst, "SM LID ", lid), comma...)
	}
	if state := portState.read(portInfo); state != 0 {
		dst = append(layers.PortState(state).AppendTo(dst), comma...)
	}
	if !isSet {
		if link := activeLink(portInfo); link != "" {
			return append(dst, link...)
		}
	}
	if state := portPhysicalState.read(portInfo); state != 0 {
		return layers.PhysicalState(state).AppendTo(dst)
	}
	return dst[:max(len(dst)-len(comma), start)]
}
