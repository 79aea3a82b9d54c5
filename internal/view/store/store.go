// Package store reads one or more captures as one and runs the analysis over
// them, in bounded memory.
//
// A command opens a [Store] and calls [Store.Scan]. The terminal UI calls
// [Store.Follow] instead and then reads frames in any order while the index
// grows. Files that follow one another form a lane, and lanes are merged by time.
// When packets are needed twice, madcap's compressed files are unpacked again
// piece by piece; streams and other compressed files are spooled to a temporary file.
package store

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/analysis/nodeset"
	"github.com/madcap-ib/madcap/internal/analysis/timeline"
	"github.com/madcap-ib/madcap/internal/analysis/topofile"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/sys/timespec"
	"github.com/madcap-ib/madcap/internal/view/series"
	"github.com/madcap-ib/madcap/pcapng"
)

var errClosed = errors.New("the capture is closed")

// Options says what to read and how much to learn from it.
type Options struct {
	Inputs []Input
	// Window limits the frames, findings and statistics. Earlier packets still
	// teach the analysis, from a snapshot on; later ones do not.
	Window timespec.Window
	// Need is how much analysis the frames get. With dissect.NeedLookahead the
	// store keeps an index, which NewReader, Replay and selections depend on.
	Need dissect.Need
	// Tables, Counters, Statistics and Diagnose add those parts of the analysis.
	Tables, Counters, Statistics, Diagnose bool
	// Events keeps the latest events of the window for Store.Events. OnEvent is given
	// each as it is found, and must not call the Store. Both need Diagnose for findings.
	Events  bool
	OnEvent func(timeline.Event)
	// StillOpen adds the findings that last acted before the window, but are open at its end.
	StillOpen bool
	// Nodes limits findings, events and counters to those about some nodes.
	Nodes nodeset.List
	// OnlyAnalyze, if set, spares the analysis the frames that it refuses, for a
	// caller that will only copy the frames in order. A Window overrides it, as
	// a copy of one starts with what the earlier frames taught.
	OnlyAnalyze func(*dissect.Frame) bool
	// NodeNameMap and Topology are paths of files that name and place nodes.
	NodeNameMap, Topology string
	// Protocols names the upper-layer protocol on RDMA-CM ports.
	Protocols map[uint16]layers.Protocol
	// SpoolLimit caps all temporary copies together, in bytes; 0 means DefaultSpoolLimit.
	SpoolLimit int64

	// BeforeWait is called before a read that may block: the time to flush output.
	BeforeWait func()
	// Progress is called often with the share of the work that is done, unless
	// the size of the input is unknown.
	Progress func(done float64)
}

// Store is a set of captures being read. It is safe for concurrent use.
type Store struct {
	options Options
	// known is what the node name map and the topology file say.
	known topofile.Files

	// pass keeps the first pass out while the analysis is asked for results,
	// which takes too long to hold mutex for. The first pass takes it, then mutex,
	// so either is enough to read what only that pass changes.
	pass sync.Mutex
	// mutex guards all that follows, the inputs included. Long jobs release it
	// after each buffer or batch of frames, and while they wait for input or write.
	mutex sync.Mutex
	reading
	headers
	windowing
	analyses
	index  index
	status Status
	// passes is how many times a scan goes over the frames, for progress.
	passes int
	// settled counts the times that analysis was brought to an end.
	settled            int
	warnings, failures problems
	// crash is a panic of the background pass.
	crash error

	closing chan struct{}
	// lookups counts the calls of lockForLookup since a long job last gave way.
	lookups atomic.Uint64
}

// reading is the part of a Store that yields packets.
type reading struct {
	inputs []*input
	lanes  []*lane
	merge  merge
	// numbered is the number of the latest packet.
	numbered uint64
	gaps     []Gap
	// steps holds the first frames after the clock stepped back.
	steps []uint64
	// allFiles includes the files that the window does not need, which skippedFiles counts.
	allFiles     []*series.File
	skippedFiles int
	hasStream    bool
	// borrower is that of ScanLending, or nil.
	borrower Borrower

	files  filePool
	chunks chunkCache
	// spaces starts with the temporary one.
	spaces []*spoolSpace

	// following says that files are watched for growth, and folders for new files.
	following bool
	folders   []*series.Folder
	// lastGrowth is when input last came, as last checked at framesAtTick.
	lastGrowth   time.Time
	framesAtTick uint64
	// ticking says that all recordings are known to be running, and that Watch moves time on.
	ticking bool
}

// headers is the part of a Store that collects what inputs say besides packets.
type headers struct {
	interfaces []pcapng.Interface
	// totals holds the statistics of the inputs that have ended.
	totals []interfaceTotals
	hosts  map[string]bool
	// comments holds each comment of the sections once.
	comments     []string
	seenComments map[string]bool
}

// windowing is the part of a Store that tracks Options.Window.
type windowing struct {
	window timespec.Period
	// since and until are the window's ends as timestamps.
	since, until       int64
	windowAwaitsPacket bool
	// firstInWindow is a frame number. The next three are timestamps.
	firstInWindow                               uint64
	earliestInWindow, latestInWindow, firstLate int64
	// taken counts the packets that were analysed, in the window or before it.
	taken             int
	dropsBeforeWindow uint64
	// ranInWindow says that a recording covers some of the window, with or without packets.
	ranInWindow bool
}

func newStore(options Options) *Store {
	s := &Store{options: options, passes: 1, closing: make(chan struct{})}
	s.spaces, s.hosts, s.seenComments = []*spoolSpace{{}}, map[string]bool{}, map[string]bool{}
	s.setWindow(timespec.Period{})
	return s
}

// Open checks the inputs and reads the headers of those that are files.
func Open(options Options) (*Store, error) {
	if len(options.Inputs) == 0 {
		return nil, errors.New("there is no capture to read")
	}
	options.SpoolLimit = cmp.Or(options.SpoolLimit, DefaultSpoolLimit)
	if options.Window != (timespec.Window{}) {
		options.OnlyAnalyze = nil
	}
	s := newStore(options)
	if options.OnlyAnalyze != nil {
		s.index.cacheSize = cachedInOrder
	}
	err := s.plan()
	if err == nil {
		s.known, err = topofile.Load(options.NodeNameMap, options.Topology)
	}
	if err != nil {
		return nil, err
	}
	s.startAnalysis()
	return s, nil
}

// Close stops all background work and frees the files.
func (s *Store) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.isClosed() {
		return nil
	}
	close(s.closing)
	err := s.index.close()
	for _, in := range s.inputs {
		err = errors.Join(err, in.close())
	}
	for _, space := range s.spaces {
		err = errors.Join(err, space.close())
	}
	s.files.close()
	return err
}

func (s *Store) indexed() bool { return s.options.Need == dissect.NeedLookahead }

// bufferSize shares a fixed budget among the inputs that are being read.
func (s *Store) bufferSize() int {
	const budget, smallest, largest = 4 << 20, 4 << 10, 128 << 10
	return min(max(budget/(len(s.merge.active)+1), smallest), largest)
}
