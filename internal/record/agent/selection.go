package agent

import (
	"fmt"
	"strings"

	"github.com/madcap-ib/madcap/capture"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/pcapng"
)

// Selection decides which packets a capture keeps. Its zero value keeps all MADs.
type Selection struct {
	// All keeps packets that are not MADs too, unless a filter needs a MAD.
	All    bool
	Header capture.Filter
	// Match, if set, is the compiled form of Expression.
	Match      func(*dissect.Frame) bool
	Expression string
}

func (s *Selection) keeps(frame *dissect.Frame) bool {
	if !frame.IsMAD() && !s.All {
		return false
	}
	if s.Header.ErrorsOnly && !frame.Origin.Events && !frame.IsFailure() {
		return false
	}
	header := s.Header
	header.ErrorsOnly = false // The frame knows more failures than the MAD's header shows.
	if header != (capture.Filter{}) && (!frame.IsMAD() || !header.Match(frame.MAD[:], false)) {
		return false
	}
	return s.Match == nil || s.Match(frame)
}

// HeaderFlags returns the arguments with which madcap gets the header filter.
func (s *Selection) HeaderFlags() (flags []string) {
	add := func(format string, value uint32) {
		if value != 0 {
			flags = append(flags, fmt.Sprintf(format, value))
		}
	}
	add("--class=0x%02x", uint32(s.Header.Class))
	add("--class-version=%d", uint32(s.Header.ClassVersion))
	add("--attr=0x%04x", uint32(s.Header.Attribute))
	add("--oui=0x%06x", s.Header.OUI)
	if s.Header.ErrorsOnly {
		flags = append(flags, "--errors")
	}
	return flags
}

// describe records the selection in an interface, so that no reader takes a
// filtered packet for a missing one.
func (s *Selection) describe(described pcapng.Interface) pcapng.Interface {
	return capmeta.WithFilter(described, strings.TrimSpace(s.Expression+" "+strings.Join(s.HeaderFlags(), " ")))
}
