package dissect

const (
	arrow      = " → "
	arrowWidth = 3
)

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
//
//go:noinline
func (l *Lines) Append(dst []byte, f *Frame) []byte {
	dst = l.Palette.Start(dst, Muted)
	dst = appendPadded(dst, f.Number, numberWidth)
	if l.Time != TimeNone {
		dst = l.Time.appendPadded(append(dst, ' '), f, l.Previous, secondsWidth)
		l.Previous = f.Timestamp
	}
	dst = append(l.Palette.End(dst, Muted), "  "...)

	dst, width := f.appendEnds(dst)
	if !l.Unaligned {
		l.endsWidth = max(l.endsWidth, endsWidth, min(width, widestEndsKept))
		padded := len(dst) + max(l.endsWidth-width, 0)
		dst = append(dst, spaces[:widestEndsKept]...)[:padded] // A constant is copied without a call.
	}
	dst = append(dst, "  "...)

	tone := Plain
	if l.Palette != nil {
		tone = f.Tone()
	}
	dst = f.AppendSummary(l.Palette.Start(dst, tone))
	return append(l.Palette.End(dst, tone), '\n')
}
