package layers

import "time"

// Timeout is a time of 4.096 µs × 2ⁿ, stored as n.
type Timeout uint8

// Duration returns the time. Values too large for a Duration count as 50.
func (t Timeout) Duration() time.Duration { return 4096 * time.Nanosecond << min(t, 50) }

// AppendTo appends the time, rounded to three or four digits.
func (t Timeout) AppendTo(dst []byte) []byte {
	d, unit := t.Duration(), time.Nanosecond
	for d/unit >= 10000 {
		unit *= 10
	}
	return append(dst, d.Round(unit).String()...)
}

// String returns the text of AppendTo.
func (t Timeout) String() string { return string(t.AppendTo(nil)) }
