package wireshark

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/analysis/analysistest"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/testing/testenv"
	"github.com/madcap-ib/madcap/internal/wire/field"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
	"github.com/madcap-ib/madcap/pcapng"
)

func (d desk) redact(input string, flags ...string) []byte {
	d.Helper()
	d.madview(append([]string{"export", input, "--redact", "-w", "safe.pcapng"}, flags...)...)
	return d.read("safe.pcapng")
}

// keys returns the values of all secret fields, in order.
func (d desk) keys(file string) []string {
	d.Helper()
	var names []string
	for _, f := range field.Fields() {
		if f.Secret && !slices.Contains(names, f.Name) {
			names = append(names, f.Name)
		}
	}
	values := d.madview(withFields([]string{"print", "-K", file}, "", names)...)
	return strings.FieldsFunc(values, func(r rune) bool { return strings.ContainsRune("\t\n,", r) })
}

// checkKeys verifies that zero stayed zero and the rest was renamed one to one.
// It returns the keys of the input.
func (d desk) checkKeys(input string) (keys []string) {
	d.Helper()
	before, after := d.keys(input), d.keys("safe.pcapng")
	if len(before) != len(after) {
		d.Fatalf("%d keys became %d", len(before), len(after))
	}
	standIn, original := map[string]string{}, map[string]string{}
	for i, key := range before {
		if standIn[key] == "" && original[after[i]] == "" {
			standIn[key], original[after[i]] = after[i], key
			if strings.Trim(key, "0x") != "" {
				keys = append(keys, key)
			}
		}
		if standIn[key] != after[i] || (key == after[i]) == slices.Contains(keys, key) {
			d.Fatalf("key %s became %s, and elsewhere %s", key, after[i], standIn[key])
		}
	}
	return keys
}

func TestRedactionLeavesNoKeyOfAConflict(t *testing.T) {
	d := newDesk(t)
	input := d.fetch(testenv.Sample(t, "sm-conflict.pcap.gz"))
	// Stand-ins and their CRCs are random, and now and then spell a short key.
	// A leak would be in every export.
	safe, again := d.redact(input), d.redact(input)
	keys := d.checkKeys(input)
	if len(keys) < 4 {
		t.Fatalf("the sample has only the keys %v", keys)
	}
	for _, key := range keys {
		value, err := strconv.ParseUint(key, 0, 64)
		d.check(err)
		wire := binary.BigEndian.AppendUint64(nil, value)
		// Tools leave stray bits where a Get has its M_Key, and those occur everywhere.
		if bits.OnesCount64(value) > 1 && bytes.Contains(safe, wire) && bytes.Contains(again, wire) {
			t.Errorf("key %s is still in the file", key)
		}
	}
}

func checkRedactedDiagnosis(d desk, input string) {
	d.redact(input)
	// Redaction renames the hosts that captured.
	exceptHosts := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "hosts" })
	if diff := cmp.Diff(d.diagnosis(input), d.diagnosis("safe.pcapng"), exceptHosts); diff != "" {
		d.Error(diff)
	}
}

func TestRedactionKeepsTheDiagnosisOfSamples(t *testing.T) {
	eachCapture(t, samples(t), checkRedactedDiagnosis)
}

func TestARedactedWindowHasTheRoutesAndFindingsButNoPrivateNames(t *testing.T) {
	for sample, since := range map[string]string{"link-flap.pcap.gz": "end-4s", "sm-conflict.pcap.gz": "end-2s"} {
		t.Run(sample, func(t *testing.T) {
			d := newDesk(t)
			names := d.write("names", []byte("0x0002c90300a00030 \"private-leaf\"\n0x0002c90300b00010 \"private-host\"\n"))
			d.madview("export", d.fetch(testenv.Sample(t, sample)), "--since", since, "--node-name-map", names, "-w", "window.pcapng")
			outline := func(file string) (lines []any) {
				diagnosis := d.diagnosis(file)
				for _, finding := range diagnosis["findings"].([]any) {
					f := finding.(map[string]any)
					lines = append(lines, f["id"], f["severity"], f["state"], f["first_seen"])
				}
				return append(lines, diagnosis["coverage"])
			}
			d.redact("window.pcapng", "--node-name-map", names)
			if diff := cmp.Diff(outline("window.pcapng"), outline("safe.pcapng")); diff != "" {
				t.Error(diff)
			}
			if report := d.madview("diagnose", "--json", "safe.pcapng"); strings.Contains(report, "private-") {
				t.Errorf("a name from the map is left:\n%s", report)
			}
		})
	}
}

func TestRedactionKeepsTheDiagnosisOfTheCorpus(t *testing.T) {
	eachCapture(t, corpus(t), checkRedactedDiagnosis)
}

// Both halves of secret differ from anything else in a capture.
const secret = "SECRsecr"

func TestRedactionReachesEveryHidingPlace(t *testing.T) {
	key := []byte(secret)
	d := newDesk(t)
	input := d.craft("keys.pcapng", func(c *analysistest.Capture) {
		const badMKey, stride = 256, 72
		get := func(class layers.Class, attribute layers.AttributeID) analysistest.MAD {
			return analysistest.Get(class, attribute, uint64(class)<<16|uint64(attribute))
		}
		c.Send(
			get(layers.ClassSMP, layers.AttrNodeInfo).With(24, key...).With(40, key...).With(200, key...),
			get(layers.ClassSMP, layers.AttrSMInfo).Response().With(analysistest.Data+8, key...),
			get(layers.ClassSMP, 0xff52).Response().With(analysistest.Data, key...),
			get(layers.ClassSMP, layers.AttrNotice).Method(layers.MethodTrap).With(analysistest.Data, 0x82).
				With16(analysistest.Data+4, badMKey).With(analysistest.Data+24, key...),
			get(layers.ClassSA, layers.AttrServiceRecord).Response().With(36, key...).With(analysistest.SAData+32, key...),
			get(layers.ClassPM, layers.AttrPortCounters).With(24, key...).With(48, key...).With(240, key...),
			get(layers.ClassCC, layers.AttrCongestionKeyInfo).Response().With(24, key...).With(analysistest.Data, key...),
			get(layers.ClassMellanox, 0x51).With(24, key...).With(100, key...),
			get(0x77, 1).With(24, key...),
			get(layers.ClassSMP, layers.AttrPortInfo).With(0, 0x80).With(24, key...).With(72, key...),
			analysistest.CM(layers.AttrREQ, 5, 1, 0).With(220, key...),
		)
		cut := get(layers.ClassSMP, layers.AttrPortInfo).Response().With(analysistest.Data, key...)
		cut.Captured = analysistest.Data + 5
		c.Send(cut)
		// The M_Key of record 11 lies across the fourth and fifth segments.
		table := make([]byte, 14*stride)
		for at := 0; at < len(table); at += stride {
			copy(table[at+4:], key)
		}
		response := analysistest.Request(layers.ClassSA, layers.MethodGetTable, layers.AttrPortInfoRecord, 6).Response()
		segments := response.With16(44, stride/8).Segments(table)
		segments[3], segments[4] = segments[4], segments[3]
		c.Send(segments...)
	})
	for _, format := range []string{"pcap", "pcapng"} {
		safe := d.redact(input, "--format", format)
		if bytes.Contains(safe, key[:4]) || bytes.Contains(safe, key[4:]) {
			t.Errorf("%s: part of the key is at offset %d or %d", format, bytes.Index(safe, key[:4]), bytes.Index(safe, key[4:]))
		}
	}
	d.checkKeys(input)
}

// sendHeaderKeys sends a MAD of each class, with random bytes for its keys.
func (f *filler) sendHeaderKeys(c *analysistest.Capture) {
	for class := range 256 {
		m := analysistest.Get(layers.Class(class), layers.AttrClassPortInfo, uint64(class))
		for _, header := range field.ClassOf(layers.Class(class)).Headers {
			for _, wire := range header.Layout.Fields {
				if wire.Secret {
					f.fill(wire.Bytes(m.Bytes[header.Offset:], 0), &field.Layout{})
				}
			}
		}
		c.Send(m)
	}
}

// addDataPackets appends to a capture a packet of each RC opcode, with random headers.
func (f *filler) addDataPackets(d desk, input string) {
	var file bytes.Buffer
	out, err := pcapng.NewWriter(&file, pcapng.Section{})
	d.check(err)
	_, err = out.AddInterface(pcapng.Interface{LinkType: pcapng.LinkTypeInfiniBand})
	d.check(err)
	for opcode := range layers.OpcodeRCAtomicWrite + 1 {
		const words = 20
		data := make([]byte, 4*words)
		f.fill(data, &field.Layout{})
		copy(data, []byte{0, ibwire.NextHeaderBTH, 0, 1, 0, words, 0, 2, byte(opcode)})
		d.check(out.WritePacket(&pcapng.Packet{Data: data, Length: len(data)}))
	}
	d.check(out.Flush())
	d.write(input, append(d.read(input), file.Bytes()...))
}

func TestRedactionRemovesEverySensitiveField(t *testing.T) {
	d := newDesk(t)
	f := &filler{Rand: rand.New(rand.NewPCG(7, 7))}
	input := d.craft("all.pcapng", func(c *analysistest.Capture) {
		f.sendAttributes(c)
		f.sendTraps(c)
		f.sendHeaderKeys(c)
	})
	f.addDataPackets(d, input)
	safe := d.redact(input)
	d.checkKeys(input)
	seen := map[*field.Field]bool{}
	analysistest.ReplayFile(t, d.path(input), func(frame *dissect.Frame) {
		for _, span := range frame.Sensitive(dissect.InFrame, nil) {
			start, end := span.Bytes()
			if value := frame.Data[start:end]; (span.Field.Secret || span.Field.Identifying) && !ibwire.IsZero(value) {
				seen[span.Field] = true
				for piece := range slices.Chunk(value, 8) {
					if bytes.Contains(safe, piece) {
						t.Errorf("frame %d: % x of %s is still in the file", frame.Number, piece, span.Field.Name)
					}
				}
			}
		}
	})
	for _, wire := range field.Fields() {
		if (wire.Secret || wire.Identifying) && !seen[wire] {
			t.Errorf("no frame had %s of %s", wire.Label, wire.Parent.Name)
		}
	}
}

func TestRedactionDropsWhatHostsSayOfThemselves(t *testing.T) {
	const ouiAt, dataAt = 36, 40
	d := newDesk(t)
	input := d.craft("ping.pcapng", func(c *analysistest.Capture) {
		for _, m := range []analysistest.MAD{
			analysistest.Get(layers.ClassPing, layers.AttrPing, 1),
			analysistest.Get(layers.ClassSysStat, layers.AttrHostInfo, 2),
			analysistest.Get(layers.ClassSysStat, layers.AttrCPUInfo, 3),
		} {
			c.Send(m.Response().With32(ouiAt, uint32(layers.OUIOpenIB)).With(dataAt, []byte(secret)...))
		}
	})
	shown := d.madview("print", input, "-e", "ibping.host", "-e", "sysstat.hostinfo.host", "-e", "sysstat.cpuinfo.text")
	if strings.Count(shown, secret) != 3 {
		t.Errorf("ordinary decoding shows %q", shown)
	}
	if bytes.Contains(d.redact(input), []byte(secret)) {
		t.Error("a host's name is still in the file")
	}
}

func TestRedactionKeepsOnlyTheChainOfERFExtensions(t *testing.T) {
	const extensions = "\x91SECRETa" + "\x11SECRETb"
	const outerTag, innerTag = "\x88\xa8\x00\x05", "\x81\x00\x00\x06"
	var roce []byte
	analysistest.ReplayFile(t, testenv.Sample(t, "cm-reject.pcap"), func(frame *dissect.Frame) { roce = slices.Clone(frame.Data) })
	notMAD := slices.Clone(roce)
	notMAD[ibwire.EthernetSize+ibwire.IPv4MinSize+ibwire.UDPSize] = 4 // a reliable send
	m := analysistest.Get(layers.ClassSMP, layers.AttrNodeInfo, 1)
	for name, record := range map[string]struct {
		kind byte
		body string
	}{
		"InfiniBand":       {ibwire.ERFTypeInfiniBand, string(ibwire.AppendMAD(nil, 0, &m.Address, m.Bytes[:])[ibwire.ERFSize:])},
		"RoCE MAD":         {ibwire.ERFTypeEthernet, "\x00\x00" + string(roce)},
		"mislabelled RoCE": {ibwire.ERFTypeInfiniBand, string(roce)},
		"RoCE data":        {ibwire.ERFTypeEthernet, "\x00\x00" + string(notMAD)},
		"two VLAN tags":    {ibwire.ERFTypeEthernet, "\x00\x00" + string(notMAD[:12]) + outerTag + innerTag + string(notMAD[12:])},
	} {
		header := []byte{8: ibwire.ERFMoreHeaders | record.kind, 14: byte(len(record.body) >> 8), 15: byte(len(record.body))}
		frame := dissect.Frame{Origin: analysistest.Wire()}
		frame.Data = slices.Concat(header, []byte(extensions+record.body))
		frame.Locate(pcapng.LinkTypeERF)
		before := frame.Offsets
		(&redactor{keys: newKeyring()}).redactFrame(&frame)
		if frame.Locate(pcapng.LinkTypeERF); frame.Offsets != before || before.BTH == dissect.Absent {
			t.Errorf("%s: the headers at %+v are now at %+v", name, before, frame.Offsets)
		}
		if bytes.Contains(frame.Data, []byte("SECRET")) {
			t.Errorf("%s: an extension is still there", name)
		}
	}
}

func TestRedactionDropsHostsProcessesAndFilters(t *testing.T) {
	d := newDesk(t)
	d.tool("editcap", "--capture-comment", "secret place", "-a", "2:secret note", d.craft("host.pcapng", hostCapture), "noted.pcapng")
	safe := d.redact("noted.pcapng", "-Y", `process.name == "secretprocess" || mad.tid == 3`, "--transactions")
	if at := max(bytes.Index(safe, []byte("secret")), bytes.Index(safe, []byte("pid="))); at >= 0 {
		t.Errorf("the file still has %q", safe[at:at+20])
	}
	want := []string{"host1/mlx5_0:1", "host1/mlx5_0:1", "host1/mlx5_0:1", "host1/mlx5_0:1 events"}
	if diff := cmp.Diff(want, d.fields("safe.pcapng", "frame.interface_name")); diff != "" {
		t.Error(diff)
	}
}

func TestRedactionRecomputesChecksumsAndEmptiesOtherPackets(t *testing.T) {
	d := newDesk(t)
	for _, name := range []string{"sm-conflict.pcap.gz", "cm-connect.pcap"} {
		if bytes.Contains(d.redact(d.fetch(testenv.Sample(t, name))), []byte("rdma-ping")) {
			t.Errorf("%s still has the data of rping", name)
		}
		analysistest.ReplayFile(t, d.path("safe.pcapng"), func(frame *dissect.Frame) {
			want := slices.Clone(frame.Data)
			if end := len(want) - ibwire.ICRCSize; frame.Offsets.LRH == dissect.Absent {
				binary.LittleEndian.PutUint32(want[end:], ibwire.RoCEICRC(want[frame.Offsets.IPv4:end]))
			} else {
				ibwire.SetCRCs(want[frame.Offsets.LRH:])
			}
			if !bytes.Equal(frame.Data, want) {
				t.Fatalf("%s: frame %d has a wrong CRC", name, frame.Number)
			}
		})
	}
}

func FuzzRedactFrame(f *testing.F) {
	for _, name := range []string{"cm-connect.pcap", "rmpp.pcap", "unsupported.pcap.gz"} {
		analysistest.ReplayFile(f, testenv.Sample(f, name), func(frame *dissect.Frame) {
			if frame.Number <= 4 {
				f.Add(uint16(frame.Origin.LinkType), slices.Clone(frame.Data))
			}
		})
	}
	f.Fuzz(func(t *testing.T, link uint16, data []byte) {
		frame := dissect.Frame{Origin: analysistest.Wire()}
		frame.Origin.LinkType, frame.Data = pcapng.LinkType(link), data
		frame.Locate(frame.Origin.LinkType)
		before := frame.Offsets
		new(wireCompleter).complete(new(frame))
		r := redactor{keys: newKeyring()}
		if err := r.keys.collectHalves(&frame); err != nil {
			t.Fatal(err)
		}
		r.redactFrame(&frame)
		if frame.Locate(frame.Origin.LinkType); len(frame.Data) != len(data) || frame.Offsets.MAD != before.MAD {
			t.Errorf("%d bytes with %+v became %d with %+v", len(data), before, len(frame.Data), frame.Offsets)
		}
	})
}

func TestTheQuickTestFindsAnUnknownBitAnywhere(t *testing.T) {
	for _, size := range []int{1, 63, 64, 65, 128, 300} {
		data := bytes.Repeat([]byte{0xff}, size)
		for at := range size {
			kept := slices.Clone(data)
			if kept[at] ^= 1 << (at % 8); !mayHaveUnknown(data, kept) {
				t.Errorf("byte %d of %d is missed", at, size)
			}
		}
	}
}
