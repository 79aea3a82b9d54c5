package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/capmeta"
	"github.com/madcap-ib/madcap/internal/dissect"
)

// trouble is the way in which a row stands out. Greater is worse. Each kind has
// a sign as well as a colour.
type trouble uint8

const (
	fine trouble = iota
	retried
	unanswered
	failed
)

func (t trouble) sign() string { return [...]string{" ", "R", "?", "!"}[t] }

func (t trouble) meaning() string {
	return [...]string{"", "Sent again", "Never answered", "Error status, reject, time-out or malformed MAD"}[t]
}

func troubleOf(frame *dissect.Frame) trouble {
	switch tone := frame.Tone(); {
	case tone == dissect.Failure:
		return failed
	case frame.Facts.Flags&dissect.Unanswered != 0:
		return unanswered
	case tone == dissect.Warning:
		return retried
	}
	return fine
}

func isEvent(frame *dissect.Frame) bool { return frame.Notes().Event != capmeta.EventNone }

func (a *app) troubleStyle(t trouble) tcell.Style {
	return [...]tcell.Style{fine: a.theme.Text, retried: a.theme.Warning, unanswered: a.theme.Warning, failed: a.theme.Error}[t]
}

func (a *app) toneStyle(t dissect.Tone) tcell.Style {
	return [...]tcell.Style{
		dissect.Plain: a.theme.Text, dissect.Heading: a.theme.Strong, dissect.Muted: a.theme.Faint,
		dissect.Notable: a.theme.Value, dissect.Warning: a.theme.Warning, dissect.Failure: a.theme.Error,
	}[t]
}

// outcome is how an exchange went.
type outcome struct {
	trouble        trouble
	retries        int
	words, latency string
}

func (o outcome) String() string {
	switch o.retries {
	case 0:
		return o.words
	case 1:
		return strings.TrimSpace(o.words + " (1 retry)")
	}
	return strings.TrimSpace(fmt.Sprintf("%s (%d retries)", o.words, o.retries))
}

// outcomeOf reads only both ends of a long transfer.
func (a *app) outcomeOf(first uint32) (o outcome) {
	const each = 20
	members := a.membersOf(first)
	if len(members) > 2*each {
		members = slices.Delete(members, each, len(members)-each)
	}
	for _, member := range members {
		if frame := a.frame(member); frame != nil && frame.IsMAD() && frame.Facts.Flags&dissect.Duplicate == 0 {
			o.add(frame)
		}
	}
	return o
}

// add takes the next frame into account. The first failure has the last word.
func (o *outcome) add(frame *dissect.Frame) {
	t := troubleOf(frame)
	if frame.Facts.Retry > 0 && !isEvent(frame) {
		o.retries++
	}
	if endsFirstWait(frame) {
		o.latency = duration(frame.Facts.Latency)
	}
	if words := verdict(frame, t); words != "" && o.trouble != failed {
		o.words = words
	}
	o.trouble = max(o.trouble, t)
}

// connectionSteps says where each CM message leaves a connection.
var connectionSteps = map[layers.AttributeID]string{
	layers.AttrREP: "accepted", layers.AttrRTU: "established", layers.AttrDREQ: "closing", layers.AttrDREP: "closed",
}

// verdict says how a frame leaves its exchange, or nothing if it changes nothing.
func verdict(frame *dissect.Frame, t trouble) string {
	switch {
	case isEvent(frame):
		return frame.Notes().Event.String()
	case frame.Problem() != dissect.WellFormed:
		return "malformed: " + string(frame.AppendProblem(nil))
	case frame.Status() != 0:
		return frame.Status().Describe(frame.Class())
	case t == failed:
		return string(frame.AppendMessage(nil))
	case t == unanswered:
		return "no response to " + string(frame.AppendOperation(nil))
	case frame.Class() == layers.ClassCM && connectionSteps[frame.AttributeID()] != "":
		return connectionSteps[frame.AttributeID()]
	case endsFirstWait(frame) || frame.Facts.Flags&dissect.CompletesTransfer != 0:
		_, contents, _ := strings.Cut(string(frame.AppendMessage(nil)), ": ")
		return strings.TrimSuffix("ok: "+contents, ": ")
	}
	return ""
}

// direction is the way that the first frame of an exchange went.
type direction struct{ source, destination string }

func directionOf(frame *dissect.Frame) direction {
	return direction{string(frame.AppendSource(nil)), string(frame.AppendDestination(nil))}
}

// isAnsweredBy reports whether a frame goes the other way. When a node talks to
// itself, only responses can be told apart.
func (d direction) isAnsweredBy(frame *dissect.Frame) bool {
	if other := directionOf(frame); d.source != d.destination && (other.source == d.source || other.destination == d.source) {
		return other.destination == d.source
	}
	return frame.Facts.RequestIn != 0 && !isEvent(frame) && !isRTU(frame)
}
