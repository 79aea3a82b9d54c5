package main

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWordsKeepTheirPlaceAndColour(t *testing.T) {
	var svg strings.Builder
	p := &picture{ink: "white", paper: "black"}
	if err := p.convert(&svg, strings.NewReader("a \x1b[38;5;32m<b>\n\x1b[39;7mc\x1b[0m \x1b[31md\n")); err != nil {
		t.Fatal(err)
	}
	type word struct {
		X    string `xml:"x,attr"`
		Y    string `xml:"y,attr"`
		Fill string `xml:"fill,attr"`
		Text string `xml:",chardata"`
	}
	var got struct {
		Words []word `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(svg.String()), &got); err != nil {
		t.Fatal(err)
	}
	want := []word{{"10.0", "23", "white", "a"}, {"26.9", "23", "#0087D7", "<b>"}, {"10.0", "40", "black", "c"}, {"26.9", "40", "#cd0000", "d"}}
	if diff := cmp.Diff(want, got.Words); diff != "" {
		t.Error(diff)
	}
}
