package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/analysis/diagnose"
	"github.com/madcap-ib/madcap/internal/analysis/exchange"
	"github.com/madcap-ib/madcap/internal/analysis/fabric"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/sys/text"
	"github.com/madcap-ib/madcap/internal/wire/field"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
)

// saRequest is one attempt of a request to the SA.
type saRequest struct {
	fabric.Moment
	client    fabric.NodeID
	attribute layers.AttributeID
	// question is a hash of what a path query asks for, or zero.
	question uint64
}

// saAnswer is how one request was served.
type saAnswer struct {
	asked, latency time.Duration
	// amends says that the request was counted as unanswered before.
	unanswered, amends bool
}

// saService is how well the requests of a storm were served.
type saService struct {
	closed, unanswered, slow int
	worst                    time.Duration
	// badBefore is the slow and unanswered requests before the latest stretch of
	// stormPerFabric. fellBehind says that one stretch had too many.
	badBefore  int
	fellBehind bool
}

func (s *saService) add(a saAnswer) {
	if a.amends && s.unanswered > 0 {
		s.closed, s.unanswered = s.closed-1, s.unanswered-1
	}
	if s.closed%stormPerFabric == 0 {
		s.badBefore = s.unanswered + s.slow
	}
	s.closed++
	s.worst = max(s.worst, a.latency)
	if a.unanswered {
		s.unanswered++
	} else if a.latency > slowAnswer {
		s.slow++
	}
	s.fellBehind = s.fellBehind || s.unanswered+s.slow-s.badBefore > sufferingShare*stormPerFabric
}

// isSuffering reports whether more than a few requests were slow or unanswered.
func (s *saService) isSuffering() bool {
	return float64(s.unanswered+s.slow) > sufferingShare*float64(s.closed)
}

// peakRate finds the most requests in a second. It counts in seconds of the clock, as
// other tools do, and also from the storm's start, so as not to halve a short burst.
type peakRate struct {
	second   [2]time.Duration
	inSecond [2]int
	peak     int
}

func (p *peakRate) add(sinceStart, startInSecond time.Duration) {
	for i, second := range [...]time.Duration{sinceStart / time.Second, (sinceStart + startInSecond) / time.Second} {
		if second != p.second[i] {
			p.second[i], p.inSecond[i] = second, 0
		}
		p.inSecond[i]++
		p.peak = max(p.peak, p.inSecond[i])
	}
}

// stormClient is what one node asked during a storm.
type stormClient struct {
	node       fabric.NodeID
	requests   tally
	rate       peakRate
	attributes []layers.AttributeID
	floods     bool
}

// storm is the requests of the time in which the SA got too many.
type storm struct {
	requests tally
	clients  []*stormClient
	byNode   map[fabric.NodeID]*stormClient
	service  saService
	rate     peakRate
	// startInSecond is how far into a second of the clock the storm began.
	startInSecond time.Duration
	// questions holds hashes of the latest path queries, and repeats counts those
	// that their sender had asked before.
	questions [1 << 12]uint32
	repeats   int
}

func (s *storm) add(r saRequest) {
	c := s.byNode[r.client]
	if c == nil {
		c = &stormClient{node: r.client}
		s.byNode[r.client], s.clients = c, append(s.clients, c)
	}
	c.requests.add(r.Moment)
	c.attributes = remember(c.attributes, r.attribute)
	s.requests.add(r.Moment)
	s.rate.add(r.Time-s.requests.From, s.startInSecond)
	c.rate.add(r.Time-s.requests.From, s.startInSecond)
	if slot, tag := &s.questions[r.question%uint64(len(s.questions))], uint32(r.question>>32)|1; r.question != 0 {
		if *slot == tag {
			s.repeats++
		}
		*slot = tag
	}
}

// saStorm finds nodes that flood the SA, and an SA that everyone together overloads.
type saStorm struct {
	*shared
	episodes *diagnose.Episodes[struct{}, storm]
	// window holds the latest requests, up to the limit for the fabric, and inWindow
	// counts them by sender. The last uncounted of them are in no storm.
	window    []saRequest
	inWindow  map[fabric.NodeID]int
	uncounted int
	// answers holds those that are in no storm.
	answers []saAnswer
	path    layers.PathRecord
	total   int
}

func init() {
	register(func(s *shared) {
		r := &saStorm{shared: s, inWindow: map[fabric.NodeID]int{}}
		r.episodes = diagnose.Register(s.Engine, diagnose.Rule[struct{}, storm]{ID: "sa-storm", Quiet: verdictTime, Describe: r.describe})
		s.onRequest(r.request, layers.ClassSA)
		s.onExchange(r.closed, layers.ClassSA)
		s.Covers(func() diagnose.Check {
			if r.total == 0 {
				return diagnose.Check{Topic: "the SA", Detail: "nothing was asked of it"}
			}
			return diagnose.Check{Topic: "the SA", Checked: true, Detail: text.Count(r.total, "request")}
		})
	})
}

func (r *saStorm) request(f *dissect.Frame) {
	// Reports come from the SA, and acknowledgements of a table ask nothing new.
	if f.Method() == layers.MethodReport || isRMPPFollowUp(f.MAD[:]) {
		return
	}
	request := saRequest{Moment: r.momentOf(f), client: f.Facts.Source.Node, attribute: f.AttributeID()}
	if request.attribute == layers.AttrPathRecord {
		_ = r.path.DecodeFromBytes(f.MAD[ibwire.SADataAt:], nil)
		ends := mix(mix(uint64(request.client), uint64(r.path.DGID.GUID())), uint64(r.path.SGID.GUID()))
		request.question = mix(ends, uint64(r.path.DLID)<<16|uint64(r.path.SLID))
	}
	for len(r.window) == stormPerFabric || len(r.window) > 0 && request.Time-r.window[0].Time >= stormWindow {
		if r.inWindow[r.window[0].client]--; r.inWindow[r.window[0].client] == 0 {
			delete(r.inWindow, r.window[0].client)
		}
		r.window = r.window[1:]
	}
	r.window = append(r.window, request)
	r.inWindow[request.client]++
	r.total, r.uncounted = r.total+1, min(r.uncounted+1, len(r.window))
	if floods := r.inWindow[request.client] >= stormPerNode; floods || len(r.window) == stormPerFabric {
		s := r.countStorm()
		s.byNode[request.client].floods = s.byNode[request.client].floods || floods
	}
}

// countStorm adds to the storm all of the window that it lacks.
func (r *saStorm) countStorm() *storm {
	news := r.window[len(r.window)-r.uncounted:]
	s := r.episodes.Sight(struct{}{}, diagnose.Between(news[0].Time, news[len(news)-1].Time))
	if s.byNode == nil {
		s.byNode = map[fabric.NodeID]*stormClient{}
		s.startInSecond = time.Duration(r.Analyzer.WallTime(news[0].Time).Nanosecond())
	}
	for _, request := range news {
		s.add(request)
	}
	for _, answer := range r.answers {
		if answer.asked >= r.window[0].Time {
			s.service.add(answer)
		}
	}
	r.uncounted, r.answers = 0, r.answers[:0]
	return s
}

func isRMPPFollowUp(mad []byte) bool {
	var header layers.RMPP
	_ = header.DecodeFromBytes(mad[ibwire.RMPPVersionAt:], nil)
	return header.Flags&layers.RMPPActive != 0 && (header.Type != layers.RMPPData || header.Flags&layers.RMPPFirst == 0)
}

func (r *saStorm) closed(t *exchange.Transaction, _ *dissect.Frame) {
	if t.Method() == layers.MethodReport || t.Outcome != exchange.Answered && t.Outcome != exchange.Unanswered {
		return
	}
	answer := saAnswer{asked: t.Start, latency: t.Latency, unanswered: t.Outcome == exchange.Unanswered, amends: t.Amended}
	if s := r.episodes.Find(struct{}{}); s != nil && s.requests.Overlaps(diagnose.At(t.Start)) {
		r.episodes.Touch(struct{}{}).service.add(answer)
	} else {
		r.answers = appendLatest(r.answers, answer, stormPerFabric)
	}
}

func (r *saStorm) describe(d *diagnose.Draft, _ struct{}, s *storm) bool {
	busiest := slices.SortedStableFunc(slices.Values(s.clients), func(a, b *stormClient) int { return cmp.Compare(b.requests.count, a.requests.count) })
	flooders := where(busiest, func(c *stormClient) bool { return c.floods })
	suffered := s.service.isSuffering() || s.service.fellBehind
	if len(flooders) == 0 && !suffered {
		return false
	}
	nodes := distinct(flooders, func(c *stormClient) fabric.NodeID { return r.fabric.Resolve(c.node) })
	d.Severity, d.Subjects = diagnose.Warning, r.nodeSubjects(nodes...)
	if len(flooders) == 0 || len(flooders) > fewestTogether {
		d.Summary = fmt.Sprintf("%s sent the SA %d requests in %s, up to %d a second",
			text.Count(len(busiest), "node"), s.requests.count, duration(s.requests.Length()), s.rate.peak)
		d.Cause = "Many nodes look up paths at once, as when a large job starts or all clients reconnect to a server."
		d.Advice = "Cache paths with ibacm, connect on demand, or spread the start of the job over more time."
		d.Frames, d.Filter = s.requests.frames, "mad.class == SA"
		d.Note("The busiest are %s.", listed(distinct(busiest[:min(len(busiest), fewestTogether)], func(c *stormClient) string {
			return fmt.Sprintf("%s (%d)", r.name(c.node), c.requests.count)
		})))
	} else {
		r.describeFlood(d, s, flooders, nodes)
	}
	d.Causes(saOverloaded, d.Seen)
	if service := &s.service; suffered {
		d.Severity, d.Victims = diagnose.Error, distinct(s.clients, func(c *stormClient) fabric.NodeID { return c.node })
		if service.isSuffering() {
			d.Note("The SA left %s of all requests unanswered, and took over %s for %s.",
				percent(service.unanswered, service.closed), duration(slowAnswer), percent(service.slow, service.closed))
		} else {
			d.Note("For a time the SA fell behind: it left %s unanswered, and took over %s for %d.",
				text.Count(service.unanswered, "request"), duration(slowAnswer), service.slow)
		}
		d.Note("Programs see RDMA_CM_EVENT_ROUTE_ERROR with status -110.")
	} else if float64(service.closed) >= (1-sufferingShare)*float64(s.requests.count) {
		d.Note("The SA kept up: its slowest answer took %s.", duration(service.worst))
	}
	return true
}

func (r *saStorm) describeFlood(d *diagnose.Draft, s *storm, flooders []*stormClient, nodes []fabric.NodeID) {
	var requests tally
	var attributes []layers.AttributeID
	peak := 0
	for _, c := range flooders {
		requests.merge(&c.requests)
		attributes, peak = append(attributes, c.attributes...), min(peak+c.rate.peak, s.rate.peak)
	}
	d.Summary = fmt.Sprintf("%s sent the SA %d requests in %s, up to %d a second", r.names(nodes), requests.count, duration(requests.Length()), peak)
	d.Cause = "A program on that node looks up a path for every connection or retries in a tight loop."
	d.Advice = "Find the program: \"madview stats\" lists senders by process if the capture was made on that node. Cache paths with ibacm."
	d.Frames, d.Filter = requests.frames, r.withEnd("mad.class == SA", "src", nodes)
	d.Note("That is %s of the SA's requests at the time. They were for %s.", percent(requests.count, s.requests.count),
		listed(distinct(attributes, func(id layers.AttributeID) string { return field.AttributeName(layers.ClassSA, id) })))
	if s.repeats*10 > s.requests.count {
		d.Note("At least %s of all requests repeat an earlier question.", percent(s.repeats, s.requests.count))
	}
}
