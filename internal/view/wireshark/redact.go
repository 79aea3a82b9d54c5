package wireshark

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"

	"github.com/madcap-ib/madcap/internal/analysis"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/view/store"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
	"github.com/madcap-ib/madcap/pcapng"
)

// Redactions counts what was taken out of a capture.
type Redactions struct {
	// Keys counts the keys replaced, each time that one occurs.
	Keys int
	// Bytes counts the undecoded bytes that were not zero, in Areas runs of them.
	Bytes, Areas int
}

// redactedCopy returns a new store with the same frames, redacted.
func redactedCopy(ctx context.Context, captures *store.Store) (*store.Store, Redactions, error) {
	r := redactor{keys: newKeyring()}
	if err := captures.NewReader().EachOfRMPPClasses(ctx, r.keys.collectHalves); err != nil {
		return nil, Redactions{}, err
	}
	copied, err := captures.Derive("redacted copy", func(w io.Writer) error {
		var names anonymizer
		_, err := captures.WritePcapng(ctx, w, store.Copy{
			EditSection: redactSection, EditInterface: names.redactInterface, EditFrame: r.redactFrame,
			EditSnapshot: analysis.RedactSnapshot,
		})
		return err
	})
	if err != nil {
		return nil, Redactions{}, err
	}
	return copied, r.Redactions, nil
}

// redactor rewrites frames. It builds each from zeros and copies in only what
// is known to be harmless, so whatever it does not understand is lost.
type redactor struct {
	Redactions
	keys     *keyring
	comments commentRedactor
	clean    []byte
	// kept has a bit set for each bit of the frame that is accounted for.
	kept []byte
}

func (r *redactor) redactFrame(frame *dissect.Frame) {
	data := frame.Data
	r.kept = append(r.kept[:0], make([]byte, len(data))...)
	r.clean = append(r.clean[:0], data...)
	for _, span := range frame.Sensitive(dissect.InFrame, r.kept) {
		switch start, end := span.Bytes(); {
		case span.Field.Identifying:
			clear(r.clean[start:end])
		case span.Field.Secret && r.keys.replace(r.clean[start:end], frame, span):
			r.Keys++
		}
	}
	r.keepLinkHeaders(frame)
	end := payloadEnd(frame)
	r.zeroUnknown(end)
	clear(r.clean[end:])
	r.setChecksums(frame, end)
	frame.Data, frame.Comments = r.clean, r.comments.redact(frame)
}

// keepLinkHeaders keeps what leads to the MAD whole, reserved bits included.
func (r *redactor) keepLinkHeaders(frame *dissect.Frame) {
	o := &frame.Offsets
	// Only the innermost VLAN tag has fields, and the others lead to it.
	start, end := 0, max(o.MAD, o.VLAN, 0)
	switch frame.Origin.LinkType {
	case pcapng.LinkTypeLinuxSLL:
		end = max(end, min(ibwire.CookedSize, len(r.kept)))
	case pcapng.LinkTypeLinuxSLL2:
		end = max(end, min(ibwire.Cooked2Size, len(r.kept)))
	}
	if o.ERF != dissect.Absent {
		start = r.keepERFChain(frame.Data)
	}
	for rest := r.kept[min(start, end):end]; len(rest) > 0; {
		rest = rest[copy(rest, allKept):]
	}
}

var allKept = bytes.Repeat([]byte{0xff}, 128)

// keepERFChain returns where a record's extension headers end. They can identify
// the host, so of each it keeps only the bit that says whether another follows.
func (r *redactor) keepERFChain(record []byte) (end int) {
	const typeAt = 8
	end = ibwire.ERFSize
	for link := typeAt; record[link]&ibwire.ERFMoreHeaders != 0 && end < len(record); end += ibwire.ERFExtensionSize {
		link = end
		r.kept[link] = ibwire.ERFMoreHeaders
	}
	return end
}

func (r *redactor) zeroUnknown(end int) {
	if !mayHaveUnknown(r.clean[:end], r.kept) {
		return
	}
	counted := false
	for at, kept := range r.kept[:end] {
		if kept == 0xff {
			counted = false
		} else if r.clean[at]&^kept != 0 {
			r.clean[at] &= kept
			r.Bytes++
			if !counted {
				r.Areas++
			}
			counted = true
		}
	}
}

// mayHaveUnknown is a quick test that data may have a bit set that kept has not, which is rare.
func mayHaveUnknown(data, kept []byte) bool {
	const word, block = 8, 64
	if len(data) < block {
		return true
	}
	var unknown uint64
	// The last block overlaps the one before it.
	for next, last := 0, len(data)-block; next < len(data); next += block {
		at := min(next, last)
		d, k := (*[block]byte)(data[at:at+block:at+block]), (*[block]byte)(kept[at:at+block:at+block])
		in := func(i int) uint64 { return little.Uint64(d[i*word:]) &^ little.Uint64(k[i*word:]) }
		unknown |= in(0) | in(1) | in(2) | in(3) | in(4) | in(5) | in(6) | in(7)
	}
	return unknown != 0
}

var little = binary.LittleEndian

// payloadEnd returns where the ICRC starts according to the frame's headers, or
// the end of the data if they do not say or it was not captured.
func payloadEnd(frame *dissect.Frame) int {
	o, data := &frame.Offsets, frame.Data
	end := len(data)
	switch {
	case o.BTH == dissect.Absent:
		return end
	case o.LRH != dissect.Absent:
		end = o.LRH + 4*int(binary.BigEndian.Uint16(data[o.LRH+4:])&0x7ff) - ibwire.ICRCSize
	case o.GRH != dissect.Absent:
		end = o.BTH + int(binary.BigEndian.Uint16(data[o.GRH+4:])) - ibwire.ICRCSize
	case o.UDP != dissect.Absent:
		end = o.UDP + int(binary.BigEndian.Uint16(data[o.UDP+4:])) - ibwire.ICRCSize
	}
	if end < max(o.BTH+ibwire.BTHSize, o.MAD+frame.Captured) || end > len(data) {
		return len(data)
	}
	return end
}

// setChecksums recomputes the CRCs, since the old ones would betray a key.
func (r *redactor) setChecksums(frame *dissect.Frame, end int) {
	o := &frame.Offsets
	if o.UDP != dissect.Absent {
		// Zero means no checksum, which is also what RoCE sends.
		clear(r.clean[o.UDP+6 : o.UDP+8])
	}
	switch {
	case o.BTH == dissect.Absent || end+ibwire.ICRCSize > len(r.clean):
	case o.LRH != dissect.Absent:
		ibwire.SetCRCs(r.clean[o.LRH:])
	default:
		start := max(o.GRH, o.IPv4, o.IPv6)
		little.PutUint32(r.clean[end:], ibwire.RoCEICRC(r.clean[start:end]))
	}
}
