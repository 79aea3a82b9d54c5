package layers_test

import (
	"fmt"
	"testing"

	"github.com/madcap-ib/madcap/decode/layers"
)

func TestText(t *testing.T) {
	route := layers.Path{0, 1, 5, 3}
	for _, test := range []struct {
		value any
		want  string
	}{
		{layers.GUID(0x2c90300a00030), "0x0002c90300a00030"},
		{layers.GID{0xfe, 0x80, 15: 1}, "fe80::1"},
		{layers.IP{12: 10, 15: 1}, "10.0.0.1"},
		{layers.IP{15: 1}, "::1"},
		{string(route.AppendHops(nil, 2)), "0,1,5"},
		{len(route.AppendHops(nil, 255)), "127"},
		{layers.Class(0x50), "0x50"},
		{layers.OUI(0x001405), "OpenIB"},
		{layers.PortState(9), "9"},
		{layers.LinkWidth(0x13), "1x|4x|2x"},
		{layers.LinkWidth(0x42), "4x|0x40"},
		{layers.LinkWidth(0xff), "all supported"},
		{layers.LinkWidth(0), "none"},
		{layers.ExtendedCapabilities(1), "IsFECModeSupported"},
		{layers.Timeout(0), "4.096µs"},
		{layers.Timeout(18), "1.074s"},
		{layers.Timeout(255).Duration() > 0, "true"},
		{layers.MTU4096.Bytes(), "4096"},
		{layers.RejectReason(8), "invalid service ID"},
		{layers.RejectReason(28), "consumer reject"},
		{layers.ServiceID(0x1061144), "TCP port 4420 (NVMe-oF)"},
		{layers.ServiceID(0x1111c06), "UDP port 7174"},
		{layers.ServiceID(0x1000000000000048), "IPoIB-CM QP 0x000048"},
		{layers.ServiceID(0), "0x0000000000000000"},
		{layers.RTRSErrno(-999), "-999"},
		{layers.Status(0).Describe(layers.ClassSA), "success"},
		{layers.Status(0x0003).Describe(layers.ClassPM), "busy, redirect"},
		{layers.Status(0x0004).Describe(layers.ClassPM), "bad version or unsupported class"},
		{layers.Status(0x0008).Describe(layers.ClassPM), "unsupported method"},
		{layers.Status(0x000c).Describe(layers.ClassSMP), "unsupported method and attribute combination"},
		{layers.Status(0x001c).Describe(layers.ClassSMP), "invalid value in attribute or modifier"},
		{layers.Status(0x0300).Describe(layers.ClassSA), "no records"},
		{layers.Status(0x0311).Describe(layers.ClassPM), "busy, unknown status 0x0310"},
	} {
		if got := fmt.Sprint(test.value); got != test.want {
			t.Errorf("%T is %q, want %q", test.value, got, test.want)
		}
	}
}

func TestRateNamesAgreeWithSpeeds(t *testing.T) {
	for rate := layers.Rate(2); rate <= 24; rate++ {
		if want := fmt.Sprint(rate.Gbps(), " Gb/s"); rate.String() != want {
			t.Errorf("rate %d is %q, want %q", uint8(rate), rate, want)
		}
	}
}

func TestActiveLink(t *testing.T) {
	// The bytes are LinkWidthActive, then those that hold the three active speeds.
	for want, b := range map[string][4]byte{
		"1x SDR, 2.5 Gb/s":  {0x01, 0x10, 0x00, 0x00},
		"4x QDR, 40 Gb/s":   {0x02, 0x40, 0x00, 0x00},
		"12x FDR, 168 Gb/s": {0x08, 0x40, 0x10, 0x00},
		"8x EDR, 200 Gb/s":  {0x04, 0x40, 0x20, 0x00},
		"4x HDR, 200 Gb/s":  {0x02, 0x40, 0x40, 0x00},
		"2x NDR, 200 Gb/s":  {0x10, 0x00, 0x80, 0x00},
		"4x XDR, 800 Gb/s":  {0x02, 0x40, 0x80, 0x20},
		"unknown":           {0x00, 0x40, 0x00, 0x00},
	} {
		var port layers.PortInfo
		must(t, port.DecodeFromBytes([]byte{31: b[0], 35: b[1], 62: b[2], 56: b[3], 63: 0}, nil))
		if got := port.ActiveLink().String(); got != want {
			t.Errorf("%x is %q, want %q", b, got, want)
		}
	}
}

func TestEnabledSpeeds(t *testing.T) {
	port := layers.PortInfo{LinkSpeedEnabled: 7, LinkSpeedExtEnabled: 3}
	if got := port.EnabledSpeeds().String(); got != "SDR|DDR|QDR|FDR|EDR" {
		t.Error(got)
	}
	if port.LinkSpeedExtEnabled = 30; port.EnabledSpeeds().Fastest() != layers.SpeedQDR {
		t.Errorf("with extended speeds disabled: %v", port.EnabledSpeeds())
	}
}

func TestResponses(t *testing.T) {
	for request, want := range map[layers.Method]layers.Method{
		0x01: 0x81, 0x02: 0x81, 0x03: 0, 0x05: 0x07, 0x06: 0x86, 0x07: 0, 0x12: 0x92, 0x13: 0x92, 0x14: 0x94, 0x15: 0x95, 0x81: 0,
	} {
		if got, ok := request.Response(); got != want || ok != (want != 0) {
			t.Errorf("%v is answered by %v, %v; want %v", request, got, ok, want)
		}
	}
}
