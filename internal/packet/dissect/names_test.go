package dissect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/analysis/analysistest"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/sys/text"
)

type nameMap map[dissect.NodeID]string

func (m nameMap) NodeName(id dissect.NodeID) string { return m[id] }
func (nameMap) NodeGUID(dissect.NodeID) uint64      { return 0 }

func TestLinesNameAndAlignAnyTwoNodes(t *testing.T) {
	// Multiples of 4096 share a place in a frame's memory.
	names := nameMap{
		4096: "leaf01", 8192: "spine02 mlx5_0", 1: "nœud 日本語", 2: `a "b" \`, 3: "bell\a\x7f\xff",
		4: strings.Repeat("x", 47), 5: strings.Repeat("y", 48),
	}
	send(func(f *dissect.Frame) {
		for from, fromName := range names {
			for to, toName := range names {
				f.Names, f.Facts = names, dissect.Facts{Source: dissect.Endpoint{Node: from}, Destination: dissect.Endpoint{Node: to, Port: 200}}
				lines := dissect.Lines{Time: dissect.TimeNone}
				ends := text.Terminal(fromName) + " → " + text.Terminal(toName) + " port 200"
				if got, want := string(lines.Append(nil, f)), fmt.Sprintf("     1  %-24s  SMP", ends); !strings.HasPrefix(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		}
	}, analysistest.Directed(layers.AttrNodeInfo, 1))
}

func TestLinesPadByCharacters(t *testing.T) {
	send(func(f *dissect.Frame) {
		var lines dissect.Lines
		f.Facts = dissect.Facts{Source: dissect.Endpoint{Node: 1}, Destination: dissect.Endpoint{Node: 2}}
		for _, name := range []string{"a", "œ", "日本語"} {
			f.Names = nameMap{1: name, 2: "b"}
			if got, want := string(lines.Append(nil, f)), fmt.Sprintf("  %-24s  SMP", name+" → b"); !strings.Contains(got, want) {
				t.Errorf("got %q, want %q in it", got, want)
			}
		}
	}, analysistest.Directed(layers.AttrNodeInfo, 1))
}
