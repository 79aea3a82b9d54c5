package layers

import (
	"math/bits"
	"strconv"
)

// LinkWidth is a set of lane counts.
//
//mad:flags
type LinkWidth uint8

// The link widths.
const (
	LinkWidth1x  LinkWidth = 0x01 // 1x
	LinkWidth4x  LinkWidth = 0x02 // 4x
	LinkWidth8x  LinkWidth = 0x04 // 8x
	LinkWidth12x LinkWidth = 0x08 // 12x
	LinkWidth2x  LinkWidth = 0x10 // 2x
	_            LinkWidth = 0xff // all supported
)

// Widest returns the member of the set that has the most lanes, or zero.
func (w LinkWidth) Widest() LinkWidth {
	for _, width := range [...]LinkWidth{LinkWidth12x, LinkWidth8x, LinkWidth4x, LinkWidth2x, LinkWidth1x} {
		if w&width != 0 {
			return width
		}
	}
	return 0
}

// Lanes returns the lane count of the widest member, or zero.
func (w LinkWidth) Lanes() int {
	return [...]int{LinkWidth1x: 1, LinkWidth2x: 2, LinkWidth4x: 4, LinkWidth8x: 8, LinkWidth12x: 12}[w.Widest()]
}

// LinkSpeed is the set of speeds in PortInfo's original fields.
//
//mad:flags
type LinkSpeed uint8

// The members of LinkSpeed.
const (
	LinkSpeedSDR LinkSpeed = 1  // SDR
	LinkSpeedDDR LinkSpeed = 2  // DDR
	LinkSpeedQDR LinkSpeed = 4  // QDR
	_            LinkSpeed = 15 // all supported
)

// LinkSpeedExt is the set of speeds in PortInfo's LinkSpeedExt fields.
//
//mad:flags
type LinkSpeedExt uint8

// The members of LinkSpeedExt.
const (
	LinkSpeedExtFDR LinkSpeedExt = 1 // FDR
	LinkSpeedExtEDR LinkSpeedExt = 2 // EDR
	LinkSpeedExtHDR LinkSpeedExt = 4 // HDR
	LinkSpeedExtNDR LinkSpeedExt = 8 // NDR

	linkSpeedExtDisable LinkSpeedExt = 30 // disable extended speeds
	_                   LinkSpeedExt = 31 // all supported
)

// LinkSpeedExt2 is the set of speeds in PortInfo's second LinkSpeedExt fields.
//
//mad:flags
type LinkSpeedExt2 uint8

// The members of LinkSpeedExt2.
const (
	LinkSpeedExt2XDR LinkSpeedExt2 = 1 // XDR
)

// MellanoxLinkSpeed is the set of speeds in MellanoxExtendedPortInfo.
//
//mad:flags
type MellanoxLinkSpeed uint8

// The members of MellanoxLinkSpeed.
const (
	MellanoxLinkSpeedFDR10 MellanoxLinkSpeed = 1 // FDR10
)

// Speed is a set of lane speeds, gathered from all the fields that hold them.
// A faster speed has a greater value.
//
//mad:flags
type Speed uint16

// The lane speeds. PortInfo reports FDR10 as QDR; only MellanoxExtendedPortInfo
// tells them apart.
const (
	SpeedSDR   Speed = 1 << 0 // SDR
	SpeedDDR   Speed = 1 << 1 // DDR
	SpeedQDR   Speed = 1 << 2 // QDR
	SpeedFDR10 Speed = 1 << 3 // FDR10
	SpeedFDR   Speed = 1 << 4 // FDR
	SpeedEDR   Speed = 1 << 5 // EDR
	SpeedHDR   Speed = 1 << 6 // HDR
	SpeedNDR   Speed = 1 << 7 // NDR
	SpeedXDR   Speed = 1 << 8 // XDR
)

func speeds(base LinkSpeed, ext LinkSpeedExt, ext2 LinkSpeedExt2) Speed {
	if ext == linkSpeedExtDisable {
		ext = 0
	}
	return Speed(base&7) | Speed(ext&15)*SpeedFDR | Speed(ext2&1)*SpeedXDR
}

// Fastest returns the fastest member of the set, or zero.
func (s Speed) Fastest() Speed { return Speed(1 << bits.Len16(uint16(s)) >> 1) }

// laneGbps has each speed's nominal rate, by the position of its bit counted from 1.
var laneGbps = [17]float64{0, 2.5, 5, 10, 10, 14, 25, 50, 100, 200}

// Link is the width and speed at which a link runs.
type Link struct {
	Width LinkWidth
	Speed Speed
}

// Gbps returns the nominal rate that ibstat reports, or zero if it is unknown.
func (l Link) Gbps() float64 {
	return float64(l.Width.Lanes()) * laneGbps[bits.Len16(uint16(l.Speed))]
}

// AppendTo appends the link as "4x HDR, 200 Gb/s", or "unknown".
func (l Link) AppendTo(dst []byte) []byte {
	if l.Gbps() == 0 {
		return append(dst, "unknown"...)
	}
	dst = append(l.Width.Widest().AppendTo(dst), ' ')
	dst = append(l.Speed.Fastest().AppendTo(dst), ", "...)
	return append(strconv.AppendFloat(dst, l.Gbps(), 'f', -1, 64), " Gb/s"...)
}

// String returns the text of AppendTo.
func (l Link) String() string { return string(l.AppendTo(nil)) }

// ActiveLink returns the width and speed in use, which mean nothing while the
// port is down. It trusts the extended speeds without their capability bits,
// which a switch sets only on port 0.
func (p *PortInfo) ActiveLink() Link {
	return Link{p.LinkWidthActive, speeds(p.LinkSpeedActive, p.LinkSpeedExtActive, p.LinkSpeedExtActive2).Fastest()}
}

// EnabledSpeeds returns the speeds that the port may negotiate.
func (p *PortInfo) EnabledSpeeds() Speed {
	return speeds(p.LinkSpeedEnabled, p.LinkSpeedExtEnabled, p.LinkSpeedExtEnabled2)
}

// SupportedSpeeds returns the speeds that the port is capable of.
func (p *PortInfo) SupportedSpeeds() Speed {
	return speeds(p.LinkSpeedSupported, p.LinkSpeedExtSupported, p.LinkSpeedExtSupported2)
}

// MTU is the largest payload of a packet.
//
//mad:enum
type MTU uint8

// The MTUs.
const (
	MTU256  MTU = 1 // 256 bytes
	MTU512  MTU = 2 // 512 bytes
	MTU1024 MTU = 3 // 1024 bytes
	MTU2048 MTU = 4 // 2048 bytes
	MTU4096 MTU = 5 // 4096 bytes
)

// Bytes returns the size, or zero for an unknown code.
func (m MTU) Bytes() int {
	if m < MTU256 || m > MTU4096 {
		return 0
	}
	return 128 << m
}

// Rate is the speed of a path. The codes are not in order of speed.
//
//mad:enum
type Rate uint8

const (
	_ Rate = 2  // 2.5 Gb/s
	_ Rate = 3  // 10 Gb/s
	_ Rate = 4  // 30 Gb/s
	_ Rate = 5  // 5 Gb/s
	_ Rate = 6  // 20 Gb/s
	_ Rate = 7  // 40 Gb/s
	_ Rate = 8  // 60 Gb/s
	_ Rate = 9  // 80 Gb/s
	_ Rate = 10 // 120 Gb/s
	_ Rate = 11 // 14 Gb/s
	_ Rate = 12 // 56 Gb/s
	_ Rate = 13 // 112 Gb/s
	_ Rate = 14 // 168 Gb/s
	_ Rate = 15 // 25 Gb/s
	_ Rate = 16 // 100 Gb/s
	_ Rate = 17 // 200 Gb/s
	_ Rate = 18 // 300 Gb/s
	_ Rate = 19 // 28 Gb/s
	_ Rate = 20 // 50 Gb/s
	_ Rate = 21 // 400 Gb/s
	_ Rate = 22 // 600 Gb/s
	_ Rate = 23 // 800 Gb/s
	_ Rate = 24 // 1200 Gb/s
)

var rateGbps = [256]float64{2: 2.5, 10, 30, 5, 20, 40, 60, 80, 120, 14, 56, 112, 168, 25, 100, 200, 300, 28, 50, 400, 600, 800, 1200}

// Gbps returns the speed, or zero for an unknown code.
func (r Rate) Gbps() float64 { return rateGbps[r] }
