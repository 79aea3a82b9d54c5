package snoop

import "time"

// wallClock turns the monotonic times that eBPF can read into wall-clock times.
// NTP slews both clocks alike, so their offset changes only when the wall clock
// is set or the machine sleeps.
type wallClock struct {
	offset    int64
	nextCheck uint64
}

func (c *wallClock) at(monotonic uint64) time.Time {
	if monotonic >= c.nextCheck {
		c.nextCheck = monotonic + uint64(time.Second)
		c.adjust(measureClockOffset())
	}
	return time.Unix(0, int64(monotonic)+c.offset)
}

// adjust ignores the jitter of measuring, which could make time run backwards.
func (c *wallClock) adjust(offset int64, uncertainty time.Duration) {
	if time.Duration(offset-c.offset).Abs() > uncertainty+time.Millisecond {
		c.offset = offset
	}
}

// measureClockOffset takes the best of a few tries, as one may be interrupted.
func measureClockOffset() (offset int64, uncertainty time.Duration) {
	for try := range 3 {
		before := monotonicNow()
		wall := time.Now().UnixNano()
		took := monotonicNow() - before
		if try == 0 || time.Duration(took) < uncertainty {
			offset, uncertainty = wall-before-took/2, time.Duration(took)
		}
	}
	return offset, uncertainty
}
