// Package wireshark prepares captures for Wireshark and for other people: it
// exports and redacts them, and generates and installs a Lua plugin.
package wireshark

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/view/store"
	"github.com/madcap-ib/madcap/pcapng"
)

// Format is the file format of an export.
type Format string

// The formats.
const (
	Pcapng Format = "pcapng"
	// Pcap is what ibdump writes: no comments, events, local SMPs or second sightings.
	Pcap Format = "pcap"
)

// Export describes a copy of a capture for other tools and other people.
type Export struct {
	Format Format
	// Match chooses frames, and Filter is its text. Without it all are kept.
	Match  func(*dissect.Frame) bool
	Filter string
	// WholeTransactions also keeps the rest of a match's transaction or connection.
	WholeTransactions bool
	// All lets that include a connection's data packets.
	All bool
	// Redact removes keys, undecoded bytes, and host and process names.
	Redact bool
	// Comments adds what analysis found to a pcapng file.
	Comments bool
	// Repeatable says that the captures are files, from which the export can be
	// made again. A pcapng file records that, so that a later export may replace it.
	Repeatable bool
}

// repeatableMark ends the application's name in a repeatable export.
const repeatableMark = " export"

// IsRepeatableExport reports whether a file was written by a repeatable Export.
func IsRepeatableExport(file io.Reader) bool {
	contents, _, err := pcapng.Decompress(file)
	if err != nil {
		return false
	}
	defer contents.Close()
	reader, err := pcapng.NewReader(contents)
	if err != nil {
		return false
	}
	application := reader.Sections()[0].Application
	return strings.HasPrefix(application, "madview ") && strings.HasSuffix(application, repeatableMark)
}

// Result counts what an export did.
type Result struct {
	Packets int
	Redactions
	// HidesGaps says that packets are missing from a file that cannot record it.
	HidesGaps bool
	// LacksSnapshot says that the file cannot hold what was known before its first packet.
	LacksSnapshot bool
	// Copies counts the second sightings of MADs that were left out.
	Copies int
	// HidesFailures says that events were left out, or second sightings that alone showed a loss.
	HidesFailures bool
}

// Warnings returns what the person who ran the export must know.
func (r Result) Warnings() (warnings []string) {
	if r.HidesGaps {
		warnings = append(warnings, "pcap cannot record that packets were filtered out or lost, so a diagnosis of this file would take them for silence; pcapng can")
	}
	if r.LacksSnapshot {
		warnings = append(warnings, "pcap cannot hold the names, routes and findings from before its first packet, so a diagnosis of this file may miss faults; pcapng can")
	}
	if r.HidesFailures {
		warnings = append(warnings, "pcap cannot hold the hosts' time-outs and failed sends, or retries that only one end saw, so a diagnosis of this file may miss faults; pcapng can")
	}
	return warnings
}

// Describe returns a line for the person who ran the export.
func (e Export) Describe(result Result) string {
	line := fmt.Sprintf("packets exported: %d", result.Packets)
	if result.Copies > 0 {
		line += fmt.Sprintf("; second sightings left out: %d", result.Copies)
	}
	if e.Redact {
		line += fmt.Sprintf("; keys replaced: %d; undecoded areas zeroed: %d (%d bytes)", result.Keys, result.Areas, result.Bytes)
	}
	return line
}

// StoreOptions returns how to open the captures for Write.
func (e Export) StoreOptions() store.Options {
	// A redacted export is diagnosed after the redaction.
	options := store.Options{Need: dissect.NeedLookahead, Diagnose: !e.Redact}
	if e.Redact && e.Match == nil {
		// Redaction must know the transfers that split a key, and the user must hear of losses.
		options.OnlyAnalyze = func(frame *dissect.Frame) bool { return frame.IsMAD() && frame.Class().HasRMPP() || frame.Lost() > 0 }
	}
	return options
}

// Write exports captures, which must have been opened with StoreOptions.
func (e Export) Write(ctx context.Context, w io.Writer, captures *store.Store) (result Result, err error) {
	if err := captures.Analyze(); err != nil {
		return result, err
	}
	chosen, err := e.choose(ctx, captures)
	if err != nil {
		return result, err
	}
	if e.Redact {
		// Comments come from the redacted copy, which is read without the name map
		// and the topology file, so they tell nothing that its packets do not.
		if captures, result.Redactions, err = redactedCopy(ctx, captures); err != nil {
			return result, err
		}
		defer func() { err = errors.Join(err, captures.Close()) }()
		e.Filter = redactFilter(e.Filter)
	}
	if e.Format == Pcap {
		keep := chosen.inOrder()
		if result.LacksSnapshot, err = captures.KnowsFabricAtStart(ctx); err != nil {
			return result, err
		}
		examined := captures.Examined()
		result.HidesGaps = examined.Drops > 0 || len(examined.Gaps) > 0
		var wire wireFilter
		result.Packets, err = writePcap(ctx, w, captures, func(frame *dissect.Frame) bool {
			kept := keep(frame)
			result.HidesGaps = result.HidesGaps || !kept && frame.IsMAD() || !frame.Origin.ProvesSilence()
			return kept && wire.keep(frame)
		})
		result.Copies, result.HidesFailures = wire.copies, wire.hidesFailures()
		return result, err
	}
	notes := newAnnotator(captures, e.Comments)
	var wire wireCompleter
	result.Packets, err = captures.WritePcapng(ctx, w, store.Copy{
		Keep:      chosen.inOrder(),
		Filter:    e.Filter,
		EditAside: true,
		EditSection: func(section *pcapng.Section) {
			if notes.annotateSection(section); e.Repeatable {
				section.Application += repeatableMark
			}
		},
		EditFrame: func(frame *dissect.Frame) {
			notes.annotateFrame(frame)
			wire.complete(frame)
		},
	})
	return result, err
}

// choose returns the positions of the packets to keep. Positions, unlike frame
// numbers, are the same in a redacted copy.
func (e Export) choose(ctx context.Context, captures *store.Store) (*positions, error) {
	if e.Match == nil {
		return nil, nil
	}
	match := e.Match
	if e.WholeTransactions {
		var exchanges positions
		err := captures.NewReader().Each(ctx, 1, store.Last, func(frame *dissect.Frame) error {
			exchanges.set(frame.Exchange(), e.Match(frame))
			return nil
		})
		if err != nil {
			return nil, err
		}
		match = func(frame *dissect.Frame) bool { return (e.All || frame.IsMAD()) && exchanges.has(frame.Exchange()) }
	}
	chosen, position := new(positions), uint64(0)
	err := captures.NewReader().Each(ctx, 1, store.Last, func(frame *dissect.Frame) error {
		chosen.set(position, match(frame))
		position++
		return nil
	})
	return chosen, err
}

// positions is a set of small numbers that only grows.
type positions []byte

func (p *positions) set(position uint64, wanted bool) {
	if !wanted {
		return
	}
	for int(position/8) >= len(*p) {
		*p = append(*p, 0)
	}
	(*p)[position/8] |= 1 << (position % 8)
}

func (p *positions) has(position uint64) bool {
	return int(position/8) < len(*p) && (*p)[position/8]&(1<<(position%8)) != 0
}

// inOrder returns a test to be called once for each packet. A nil set keeps all.
func (p *positions) inOrder() func(*dissect.Frame) bool {
	var position uint64
	return func(*dissect.Frame) bool {
		position++
		return p == nil || p.has(position-1)
	}
}
