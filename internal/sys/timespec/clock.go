package timespec

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/madcap-ib/madcap/internal/sys/text"
)

// layouts are the forms of a date and time, without a zone. Seconds may have a fraction.
var layouts = []struct {
	layout string
	kind   kind
}{
	{"2006-1-2 15:04:05", absolute},
	{"2006-1-2 15:04", absolute},
	{"2006-1-2 15", absolute},
	{"2006-1-2", absolute},
	{"20060102 150405", absolute}, // the names in a series
	{"Jan 2, 2006 15:04:05", absolute},
	{"Jan 2, 2006 15:04", absolute},
	{"Jan 2, 2006", absolute},
	{"Jan 2 15:04:05", yearly}, // opensm.log and syslog
	{"Jan 2 15:04", yearly},
	{"15:04:05", daily},
	{"15:04", daily},
}

// rewrites turn what logs and other programs print into one of the layouts, in order.
var rewrites = []struct {
	form        func() *regexp.Regexp
	replacement string
}{
	{text.Pattern(`^\[(.*)\]$`), "$1"}, // Slurm's logs and dmesg -T
	{text.Pattern(`^(?i:mon|tue|wed|thu|fri|sat|sun),? `), ""},
	{text.Pattern(`^(\d{4})/(\d\d?)/(\d\d?)`), "$1-$2-$3"},
	{text.Pattern(`^([\d-]{8,10})[Tt_](\d)`), "$1 $2"},
	{text.Pattern(`^(\pL{3} \d\d?) ([\d:]{8}(?: \S+)?) (\d{4})$`), "$1, $3 $2"}, // date
	{text.Pattern(`^(\d\d?) (\pL{3}) (\d{4})`), "$2 $1, $3"},                    // mail, and date -R
	{text.Pattern(`^(\pL{3} \d\d? [\d:]{8}) (\d{6})$`), "$1.$2"},                // opensm.log
}

var (
	// zoneSuffix splits a zone off a time of day, so that a date's day is not taken for an offset.
	zoneSuffix   = text.Pattern(`^(.*(?::\d\d|\d \d\d|\d \d{6})(?:[.,]\d+)?|[\d-]{10}) ?([+-]\d\d(?::?\d\d)?|[A-Za-z].*)$`)
	notSeparator = text.Pattern(`[^ :-]`)
	offsetForm   = text.Pattern(`^(?i:UTC|GMT)?([+-])(\d\d?):?(\d\d)?$`)
)

// parseClock reads a date, a time of day or both.
func parseClock(text string, local *time.Location) (Spec, error) {
	for _, r := range rewrites {
		text = r.form().ReplaceAllString(text, r.replacement)
	}
	zone := ""
	if match := zoneSuffix().FindStringSubmatch(text); match != nil {
		text, zone = match[1], match[2]
	}
	failure := errForm
	for _, form := range layouts {
		fields, err := time.Parse(form.layout, text)
		if err == nil {
			location, err := parseZone(zone, fields, local)
			if err != nil {
				return Spec{}, err
			}
			return Spec{kind: form.kind, at: onDate(fields, fields, location)}, nil
		}
		if parseError, ok := errors.AsType[*time.ParseError](err); ok && strings.HasSuffix(parseError.Message, "out of range") &&
			notSeparator().ReplaceAllString(form.layout, "") == notSeparator().ReplaceAllString(text, "") {
			failure = errors.New("the " + strings.Replace(parseError.Message[len(": "):], " out", " is out", 1))
		}
	}
	return Spec{}, failure
}

// onDate returns the time of day of clock on the date of date.
func onDate(date, clock time.Time, location *time.Location) time.Time {
	return time.Date(date.Year(), date.Month(), date.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), location)
}

// parseZone reads an offset, UTC, or an abbreviation of the local zone. Other
// abbreviations are refused, since many stand for several zones.
func parseZone(zone string, fields time.Time, local *time.Location) (*time.Location, error) {
	switch strings.ToUpper(zone) {
	case "":
		return local, nil
	case "Z", "UTC", "GMT":
		return time.UTC, nil
	}
	if match := offsetForm().FindStringSubmatch(zone); match != nil {
		hours, _ := strconv.Atoi(match[1] + match[2])
		minutes, _ := strconv.Atoi(match[1] + match[3])
		if max(hours, -hours) > 23 || max(minutes, -minutes) > 59 {
			return nil, fmt.Errorf("the offset %s is out of range", zone)
		}
		return time.FixedZone(zone, (hours*60+minutes)*60), nil
	}
	year := fields.Year()
	if year == 0 {
		year = time.Now().Year()
	}
	for _, month := range []time.Month{time.January, time.July} {
		if name, offset := time.Date(year, month, 1, 0, 0, 0, 0, local).Zone(); strings.EqualFold(name, zone) {
			return time.FixedZone(name, offset), nil
		}
	}
	if strings.EqualFold(zone, "AM") || strings.EqualFold(zone, "PM") {
		return nil, errors.New("use the 24-hour clock")
	}
	return nil, fmt.Errorf("%q is not this machine's time zone; write UTC or an offset such as +0100", zone)
}
