package dissect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Tone says how much a piece of text should stand out.
type Tone uint8

// The tones. From Notable on they rank frames, worst last.
const (
	Plain Tone = iota
	Heading
	Muted
	Notable // a trap
	Warning // a retry, or a request without a response
	Failure // an error status, a reject, an event or a malformed MAD
)

// Palette holds the escape code that starts each tone. A nil Palette writes none.
type Palette [Failure + 1]string

// Colors uses only the terminal's own colours, so it suits dark and light themes.
var Colors = &Palette{Heading: "\x1b[1m", Muted: "\x1b[2m", Notable: "\x1b[35m", Warning: "\x1b[33m", Failure: "\x1b[31m"}

// Start appends the code that starts a tone.
func (p *Palette) Start(dst []byte, tone Tone) []byte {
	if p == nil {
		return dst
	}
	return append(dst, p[tone]...)
}

// End appends the code that ends a tone.
func (p *Palette) End(dst []byte, tone Tone) []byte {
	if p == nil || p[tone] == "" {
		return dst
	}
	return append(dst, "\x1b[0m"...)
}

// TimeFormat is a way to show when a frame was captured. It is a flag value.
type TimeFormat uint8

// The time formats.
const (
	TimeRelative TimeFormat = iota // seconds since the first packet
	TimeDelta                      // seconds since the frame shown before
	TimeOfDay                      // local time
	TimeDate                       // local date and time
	TimeUTC                        // RFC 3339
	TimeEpoch                      // seconds since 1970
	TimeNone
)

// TimeFormats names the formats, in their order.
var TimeFormats = []string{"relative", "delta", "time", "date", "utc", "epoch", "none"}

// tsharkTimeFormats are the letters that tshark -t takes.
var tsharkTimeFormats = map[string]TimeFormat{
	"r": TimeRelative, "d": TimeDelta, "dd": TimeDelta, "a": TimeOfDay, "ad": TimeDate, "u": TimeUTC, "ud": TimeUTC, "e": TimeEpoch,
}

// String returns the format's name.
func (t TimeFormat) String() string { return TimeFormats[t] }

// Type names the flag's argument.
func (TimeFormat) Type() string { return "FORMAT" }

// Set chooses a format by its name or by tshark's letters.
func (t *TimeFormat) Set(name string) error {
	if i := slices.Index(TimeFormats, name); i >= 0 {
		*t = TimeFormat(i)
	} else if format, ok := tsharkTimeFormats[name]; ok {
		*t = format
	} else {
		return fmt.Errorf("use one of %s", strings.Join(TimeFormats, ", "))
	}
	return nil
}

// Append appends a frame's time, to the microsecond. The frame shown before it
// was captured at previous, which is zero if there was none.
func (t TimeFormat) Append(dst []byte, f *Frame, previous int64) []byte {
	return t.appendPadded(dst, f, previous, 0)
}

func (t TimeFormat) appendPadded(dst []byte, f *Frame, previous int64, width int) []byte {
	switch t {
	case TimeRelative:
		return appendMicroseconds(dst, f.Timestamp-f.Start, width)
	case TimeDelta:
		return appendMicroseconds(dst, f.Timestamp-cmp.Or(previous, f.Timestamp), width)
	case TimeOfDay:
		return time.Unix(0, f.Timestamp).AppendFormat(dst, "15:04:05.000000")
	case TimeDate:
		return time.Unix(0, f.Timestamp).AppendFormat(dst, "2006-01-02 15:04:05.000000")
	case TimeUTC:
		return time.Unix(0, f.Timestamp).UTC().AppendFormat(dst, "2006-01-02T15:04:05.000000Z")
	case TimeEpoch:
		return appendMicroseconds(dst, f.Timestamp, width)
	default:
		return dst
	}
}

const arrow = " → "

// Widths in columns of the parts of a line.
const (
	numberWidth    = 6
	secondsWidth   = 4
	endsWidth      = 24
	widestEndsKept = 48
)

// Lines writes one line for each frame. The column of addresses widens as longer
// ones come by, so that the rest stays aligned.
type Lines struct {
	Time    TimeFormat
	Palette *Palette
	// Previous is the timestamp of the frame shown last, or zero.
	Previous int64
	// Unaligned is for lines that do not stand next to each other.
	Unaligned bool

	endsWidth int
}

// Append appends the frame's line, with its newline.
func (l *Lines) Append(dst []byte, f *Frame) []byte {
	dst = l.Palette.Start(dst, Muted)
	dst = appendPadded(dst, uint64(f.Number), numberWidth)
	if l.Time != TimeNone {
		dst = l.Time.appendPadded(append(dst, ' '), f, l.Previous, secondsWidth)
		l.Previous = f.Timestamp
	}
	dst = append(l.Palette.End(dst, Muted), "  "...)

	start := len(dst)
	dst = f.AppendDestination(append(f.AppendSource(dst), arrow...))
	if !l.Unaligned {
		width := columns(dst[start:])
		l.endsWidth = max(l.endsWidth, endsWidth, min(width, widestEndsKept))
		dst = append(dst, spaces[:max(l.endsWidth-width, 0)]...)
	}
	dst = append(dst, "  "...)

	tone := Plain
	if l.Palette != nil {
		tone = f.Tone()
	}
	dst = f.appendSummary(l.Palette.Start(dst, tone))
	return append(l.Palette.End(dst, tone), '\n')
}
