package dissect

import (
	"math/rand/v2"
	"testing"

	"github.com/madcap-ib/madcap/internal/wire/field"
)

// Plans are made on first use, so a slip in a template would otherwise wait for a user's capture.
func TestEveryLayoutHasAPlan(t *testing.T) {
	for _, layout := range allLayouts {
		p := planOf(layout)
		if len(p.fields) != len(layout.Fields) || (p.template == nil) != (templates[layout] == "") {
			t.Errorf("%s has %d fields and %d pieces in its plan", layout.Name, len(p.fields), len(p.template))
		}
		if p.secondHalf == 0 {
			continue
		}
		middle := 8 * (layout.Size / 2)
		for i, f := range layout.Fields {
			if isFirst := i < p.secondHalf; p.repeats && (isFirst && f.Offset+f.Count*f.Width > middle || !isFirst && f.Offset < middle) {
				t.Errorf("%s is not within its half", f.Name)
			}
		}
	}
}

func TestFixedNumbersReadWhatTheirFieldsDo(t *testing.T) {
	var data smpData
	_, _ = rand.NewChaCha8([32]byte{}).Read(data[:])
	for label, number := range map[string]fixedNumber{
		"LID": portLID, "MasterSMLID": portMasterSMLID, "PortState": portState, "PortPhysicalState": portPhysicalState,
		"LinkWidthActive": portWidth, "LinkSpeedActive": portSpeed, "LinkSpeedExtActive": portSpeedExt, "LinkSpeedExtActive2": portSpeedExt2,
	} {
		if got, want := number.read(&data), field.PortInfo.Field(label).Uint(data[:], 0); got != want {
			t.Errorf("%s is %d, want %d", label, got, want)
		}
	}
}
