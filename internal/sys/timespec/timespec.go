// Package timespec reads times as users type and paste them: for --since and
// --until, for frame.time in filters, and for going to a time in the terminal UI.
package timespec

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/madcap-ib/madcap/internal/sys/text"
)

// Examples lists the forms, for help texts and errors.
const Examples = `03:12, "2026-01-31 03:12", 2026-01-31T03:12:00Z, @1769829120, 10m (ago) or end-10m`

// kind is the way in which a Spec names its time.
type kind uint8

const (
	unset     kind = iota
	absolute       // a date, with or without a time
	age            // a duration before now
	beforeEnd      // a duration before the capture's last packet
	daily          // a time of day
	yearly         // a day and a time, as in a log
)

// Spec is a time as it was typed, which may depend on the capture or on the
// present. The zero value is no time. A pointer to it is a flag value.
type Spec struct {
	text string
	kind kind
	// at holds the fields that were given, in their zone.
	at   time.Time
	back time.Duration
}

// Parse reads a time. One without a zone is local.
func Parse(text string) (Spec, error) { return ParseIn(text, time.Local) }

// ParseIn is Parse with another zone as the local one.
func ParseIn(text string, local *time.Location) (Spec, error) {
	spec, err := parse(strings.Join(strings.Fields(text), " "), local)
	if err != nil {
		return Spec{}, err
	}
	if spec.kind == absolute && !time.Unix(0, spec.at.UnixNano()).Equal(spec.at) {
		return Spec{}, errRange
	}
	spec.text = text
	return spec, nil
}

var (
	errForm  = errors.New("write a time like " + Examples)
	errRange = errors.New("the time must lie between the years 1678 and 2261")
)

func parse(text string, local *time.Location) (Spec, error) {
	lower := strings.ToLower(text)
	switch {
	case lower == "now":
		return Spec{kind: age}, nil
	case lower == "end":
		return Spec{kind: beforeEnd}, nil
	case strings.HasPrefix(lower, "@"):
		return parseEpoch(lower[1:])
	case epochForm().MatchString(lower) && len(lower) >= len("1000000000"):
		return Spec{}, fmt.Errorf("seconds since 1970 need an @, as in @%s", lower)
	case epochForm().MatchString(lower):
		return Spec{}, fmt.Errorf("a number needs a unit, as in %sm", lower)
	}
	// An upper-case M is left alone, as it could mean months.
	if match := ageForm().FindStringSubmatch(strings.ReplaceAll(text, " ", "")); match != nil {
		back, err := parseAge(match[2])
		if match[1] == "end-" {
			return Spec{kind: beforeEnd, back: back}, err
		}
		return Spec{kind: age, back: back}, err
	}
	return parseClock(text, local)
}

var (
	epochForm = text.Pattern(`^(\d+)(?:\.(\d{1,9}))?$`)
	ageForm   = text.Pattern(`^(end-|now-|-)?((?:\d+(?:\.\d+)?[a-z]+?)+?)(?:ago)?$`)
	agePart   = text.Pattern(`([\d.]+)([a-z]+)`)
)

func parseEpoch(text string) (Spec, error) {
	match := epochForm().FindStringSubmatch(text)
	if match == nil {
		return Spec{}, errors.New("@ takes seconds since 1970, as in @1769829120")
	}
	nanos, err := strconv.ParseInt(match[1]+match[2]+strings.Repeat("0", 9-len(match[2])), 10, 64)
	if err != nil {
		return Spec{}, errors.New("@ takes seconds since 1970, and this is too many; are they milliseconds?")
	}
	return Spec{kind: absolute, at: time.Unix(0, nanos)}, nil
}

const day = 24 * time.Hour

var units = map[string]time.Duration{
	"ms": time.Millisecond,
	"s":  time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hour": time.Hour,
	"d": day, "day": day,
	"w": 7 * day, "week": 7 * day,
}

func parseAge(text string) (time.Duration, error) {
	var total float64
	for _, part := range agePart().FindAllStringSubmatch(text, -1) {
		unit, known := units[part[2]]
		if !known {
			unit, known = units[strings.TrimSuffix(part[2], "s")]
		}
		count, err := strconv.ParseFloat(part[1], 64)
		if !known || err != nil {
			return 0, fmt.Errorf("%q is no unit of an age; use s, m, h, d or w", part[2])
		}
		total += count * float64(unit)
	}
	if total >= math.MaxInt64 {
		return 0, errRange
	}
	return time.Duration(total), nil
}

// IsZero reports whether no time was given.
func (s Spec) IsZero() bool { return s.kind == unset }

// NeedsCapture reports whether the time depends on the period of the capture.
func (s Spec) NeedsCapture() bool { return s.kind >= beforeEnd }

// NeedsEnd reports whether the time counts back from the capture's last packet.
func (s Spec) NeedsEnd() bool { return s.kind == beforeEnd }

// IsAge reports whether the time counts back from the present.
func (s Spec) IsAge() bool { return s.kind == age }

// String returns the time as it was typed.
func (s Spec) String() string { return s.text }

// Type names the flag's argument.
func (Spec) Type() string { return "TIME" }

// Set parses a flag's argument.
func (s *Spec) Set(text string) (err error) {
	*s, err = Parse(text)
	return err
}
