package main

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// durationValue is a flag such as 90s, 1h30m or 7d. A bare number counts seconds.
type durationValue time.Duration

func (d *durationValue) Type() string { return "time" }

func (d *durationValue) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *durationValue) Set(text string) error {
	parsed, err := time.ParseDuration(text)
	if days, isDays := strings.CutSuffix(text, "d"); isDays {
		parsed, err = scaled(days, 24*time.Hour)
	} else if err != nil {
		parsed, err = scaled(text, time.Second)
	}
	if err != nil || parsed < 0 {
		return errors.New("want a time such as 200ms, 30s, 1h30m or 7d")
	}
	*d = durationValue(parsed)
	return nil
}

// sizeValue is a flag such as 100M. Its units are powers of 1024.
type sizeValue int64

func (s *sizeValue) Type() string   { return "size" }
func (s *sizeValue) String() string { return strconv.FormatInt(int64(*s), 10) }

func (s *sizeValue) Set(text string) error {
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), "B"), "I")
	unit := int64(1)
	for power, letter := range []string{"K", "M", "G", "T"} {
		if rest, ok := strings.CutSuffix(number, letter); ok {
			number, unit = rest, 1<<(10*(power+1))
			break
		}
	}
	size, err := scaled(strings.TrimSpace(number), unit)
	// Someone used to tcpdump -C would take 100 for megabytes.
	const minSize = 1 << 10
	if err != nil || size < minSize && size != 0 {
		return errors.New("want a size of 1K or more, such as 100M or 2G")
	}
	*s = sizeValue(size)
	return nil
}

func scaled[T ~int64](number string, unit T) (T, error) {
	value, err := strconv.ParseFloat(number, 64)
	if product := value * float64(unit); err == nil && product >= 0 && product < math.MaxInt64 {
		return T(product), nil
	}
	return 0, strconv.ErrRange
}
