package dissect_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/analysis/analysistest"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
	"github.com/madcap-ib/madcap/pcapng"
)

// oddNames has names that need escaping in a terminal, in JSON or in both. Nodes 1 and 2049 share a place in memory.
type oddNames struct{}

func (oddNames) NodeName(id dissect.NodeID) string {
	return map[dissect.NodeID]string{1: "leaf01", 2: `a "b"`, 3: "c\\d\x1b\xff", 4: "µ", 2049: "spine01"}[id]
}

func (oddNames) NodeGUID(id dissect.NodeID) uint64 { return uint64(id%4) << 56 }

// smallChanges each alter one thing that a frame holds or that is known of it.
func smallChanges() []func(*dissect.Frame) {
	noted := func(notes capmeta.Notes) func(*dissect.Frame) {
		return func(f *dissect.Frame) { f.Comments = new(capmeta.Commenter).Comments(&notes) }
	}
	changes := []func(*dissect.Frame){
		func(f *dissect.Frame) { f.Number, f.Timestamp = 123456789, f.Timestamp+1234567891 },
		func(f *dissect.Frame) { f.Length += 100 },
		func(f *dissect.Frame) { f.Drops = 3 },
		func(f *dissect.Frame) { f.Direction = pcapng.DirectionOut },
		func(f *dissect.Frame) { f.Origin = &capmeta.Interface{Name: "other"} },
		noted(capmeta.Notes{PID: 7}), noted(capmeta.Notes{Local: true}), noted(capmeta.Notes{Retry: 1}), noted(capmeta.Notes{Invalid: true}),
		func(f *dissect.Frame) { f.Facts.Retry = 1 },
		func(f *dissect.Frame) { f.Facts.Protocol = layers.ProtocolNone + 1 },
	}
	for _, v := range []uint64{0, 1, 2, 3, 4, 5, 2049} {
		changes = append(changes,
			func(f *dissect.Frame) { f.Facts.Source.Node = dissect.NodeID(v) },
			func(f *dissect.Frame) { f.Facts.Destination.Node = dissect.NodeID(v) },
			func(f *dissect.Frame) { f.Facts.Source.Port = uint8(v) },
			func(f *dissect.Frame) { f.Facts.Destination.Port = uint8(v) },
			func(f *dissect.Frame) { f.Facts.Transaction = v },
			func(f *dissect.Frame) { f.Facts.Latency = time.Duration(v) },
			func(f *dissect.Frame) { f.Facts.RequestIn = v },
			func(f *dissect.Frame) { f.Facts.ResponseIn = v },
			func(f *dissect.Frame) { f.Facts.Connection = v },
			func(f *dissect.Frame) { f.Facts.ServiceID = v },
			func(f *dissect.Frame) { f.Facts.Flags ^= 1 << v },
		)
	}
	for at := range ibwire.ERFSize + 290 {
		changes = append(changes, func(f *dissect.Frame) { f.Data[at] ^= 1 << (at % 8) })
	}
	return changes
}

// relocate finds the headers again, and keeps what is known of the frame.
func relocate(f *dissect.Frame, link pcapng.LinkType) *dissect.Frame {
	facts := f.Facts
	f.Locate(link)
	f.Facts, f.Names = facts, oddNames{}
	return f
}

// withoutMemory returns the same frame, as if it were the first.
func withoutMemory(f *dissect.Frame) *dissect.Frame {
	return &dissect.Frame{Packet: f.Packet, Number: f.Number, Origin: f.Origin, Start: f.Start, Facts: f.Facts}
}

// checkMemory compares what a frame gives, after others, with what it gives alone and without a stencil.
func checkMemory(t *testing.T, f *dissect.Frame, keys dissect.Keys, palette *dissect.Palette) {
	t.Helper()
	all := func(f *dissect.Frame) string {
		decoded := make([]byte, len(f.Data))
		spans := relocate(f, pcapng.LinkTypeERF).Sensitive(dissect.InFrame, decoded)
		return fmt.Sprintf("%s %v %x", f.AppendJSON(f.AppendTree(new(dissect.Lines).Append(nil, f), keys, palette), keys), spans, decoded)
	}
	if want, got := all(withoutMemory(f)), all(f); want != got {
		t.Fatal(cmp.Diff(want, got))
	}
	if want, got := render(f.Tree(keys), ""), string(f.AppendTree(nil, keys, nil)); want != got {
		t.Fatalf("the tree's nodes and text differ:\n%s", cmp.Diff(want, got))
	}
	checkJSONWithoutERF(t, f, keys)
}

func TestRememberedTextIsWhatAFreshFrameGives(t *testing.T) {
	random, f := rand.New(rand.NewPCG(5, 6)), new(dissect.Frame)
	for _, m := range randomMADs(random) {
		send(func(sent *dissect.Frame) {
			f.Packet, f.Number, f.Origin = sent.Packet, sent.Number, sent.Origin
			checkMemory(t, f, random.IntN(4) == 0, []*dissect.Palette{dissect.Colors, nil}[min(random.IntN(4), 1)])
		}, m, m.With64(8, random.Uint64()), m.With32(20, 3), m.With32(20, 1<<16), m.With(37, 1), m.With(0, 0x80), m.With16(4, 0x0300))
	}
}

func TestRememberedTextFollowsEverySmallChange(t *testing.T) {
	changes, f := smallChanges(), new(dissect.Frame)
	full := dissect.Facts{
		Source: dissect.Endpoint{Node: 1, Port: 9}, Destination: dissect.Endpoint{Node: 2049, Port: 9},
		Transaction: 9, RequestIn: 9, ResponseIn: 9, Latency: time.Millisecond, Flags: dissect.HasLatency,
	}
	send(func(sent *dissect.Frame) {
		for _, facts := range []dissect.Facts{full, {}} {
			for _, change := range changes {
				f.Packet, f.Number, f.Origin, f.Facts = sent.Clone(), sent.Number, sent.Origin, facts
				if facts != full {
					f.Comments = [][]byte{[]byte("a remark")}
				}
				relocate(f, pcapng.LinkTypeERF)
				f.AppendJSON(f.AppendTree(nil, dissect.MaskKeys, nil), dissect.MaskKeys)
				change(f)
				checkMemory(t, f, dissect.MaskKeys, nil)
			}
		}
	},
		analysistest.Directed(layers.AttrPortInfo, 1, 1, 20).Response(1, 2).PortInfo(1, 1, 4),
		response(layers.ClassSMP, layers.AttrNotice).With(data, 0x81).With16(data+4, 256),
		response(layers.ClassPM, layers.AttrPortExtendedSpeedsCounters),
		response(layers.ClassSMP, layers.AttrPKeyTable),
		response(layers.ClassCC, layers.AttrCongestionLog),
		table(layers.AttrLinkRecord, 8, make([]byte, 16))[0],
		analysistest.CM(layers.AttrREQ, 5, 1, 0),
	)
}

// checkJSONWithoutERF compares with the same packet in a form that has no stencil.
func checkJSONWithoutERF(t *testing.T, f *dissect.Frame, keys dissect.Keys) {
	t.Helper()
	if f.Offsets.LRH != ibwire.ERFSize || f.Captured < dissect.MADSize || f.Lost() != f.Drops {
		return
	}
	bare := withoutMemory(f)
	bare.Data, bare.Length = f.Data[ibwire.ERFSize:], f.Length-ibwire.ERFSize
	if diff := cmp.Diff(string(relocate(bare, pcapng.LinkTypeInfiniBand).AppendJSON(nil, keys)), string(f.AppendJSON(nil, keys))); diff != "" {
		t.Fatal(diff)
	}
}
