package pcapng

import (
	"encoding/binary"
	"math/bits"
)

const (
	nanosPerSecond = 1_000_000_000

	// Values of if_tsresol: a negative power of ten, or of two with resolutionBinary set.
	resolutionMicro  = 6
	resolutionNano   = 9
	resolutionBinary = 0x80
)

// clock converts an interface's timestamps to Unix nanoseconds.
type clock struct {
	// nanosPerTick is 0 unless a tick is a whole number of nanoseconds.
	nanosPerTick uint64
	offset       int64
	resolution   uint8
}

func newClock(resolution uint8, offsetSeconds int64) clock {
	c := clock{resolution: resolution, offset: offsetSeconds * nanosPerSecond}
	if resolution <= resolutionNano {
		c.nanosPerTick = 1
		for range resolutionNano - resolution {
			c.nanosPerTick *= 10
		}
	}
	return c
}

func (c *clock) nanos(ticks uint64) int64 {
	if c.nanosPerTick == 0 {
		return c.fractionalNanos(ticks)
	}
	return int64(ticks*c.nanosPerTick) + c.offset
}

func (c *clock) fractionalNanos(ticks uint64) int64 {
	if c.resolution&resolutionBinary == 0 {
		for range c.resolution - resolutionNano {
			ticks /= 10
		}
		return int64(ticks) + c.offset
	}
	high, low := bits.Mul64(ticks, nanosPerSecond)
	shift := c.resolution &^ resolutionBinary
	if shift >= 64 {
		return int64(high>>(shift-64)) + c.offset
	}
	return int64(high<<(64-shift)|low>>shift) + c.offset
}

// erfNanos picks the time of an ERF record in a classic pcap file. Like
// Wireshark it prefers the record's own, finer timestamp to the file's.
func erfNanos(record []byte, fileNanos int64) int64 {
	if len(record) < 8 {
		return fileNanos
	}
	stamp := binary.LittleEndian.Uint64(record)
	nanos := int64(stamp>>32*nanosPerSecond + (uint64(uint32(stamp))*nanosPerSecond+1<<31)>>32)
	// ibdump's fraction overflows in the last microseconds of each second.
	const slack = 100_000
	if behind := fileNanos - nanos; stamp == 0 || behind > nanosPerSecond-slack && behind < nanosPerSecond {
		return fileNanos
	}
	return nanos
}
