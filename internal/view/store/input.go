package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"runtime"
	"slices"

	"github.com/madcap-ib/madcap/internal/sys/readahead"
	"github.com/madcap-ib/madcap/internal/view/series"
	"github.com/madcap-ib/madcap/pcapng"
)

// Input names one capture to read, or a folder of them.
type Input struct {
	// Name is the path, or with Reader just a name for messages.
	Name string
	// Reader, if set, is read instead of a file. The Store does not close it.
	Reader io.Reader
	// Keep makes the spool of a stream a lasting file at this path, with no
	// limit on its size. The file is left alone until the stream has proved to
	// be a capture.
	Keep string
	// copied, if set, holds all that Reader has given, and so takes the place of a spool.
	copied io.ReaderAt
}

// Inputs turns command-line arguments into inputs; "-" stands for stdin.
func Inputs(paths []string, stdin io.Reader) ([]Input, error) {
	inputs := make([]Input, len(paths))
	for i, path := range paths {
		inputs[i].Name = path
		if path != "-" {
			continue
		}
		if slices.Contains(paths[:i], path) {
			return nil, errors.New(`standard input can be read only once; give "-" once`)
		}
		inputs[i] = Input{Name: "standard input", Reader: stdin}
	}
	return inputs, nil
}

// input is one file or stream. It holds buffers only between start and finish.
type input struct {
	Input
	store *Store
	// id is the input's place in the store's list.
	id int
	// file is set for a regular file. Everything else is a stream.
	file *series.File
	lane *lane

	// bytesRead counts bytes as they are stored, before any unpacking.
	bytesRead int64
	// contents reads again what packets has passed, if the store is indexed.
	contents io.ReaderAt
	stored   *fileHandle
	unpacker *unpacker
	spool    *spool
	ahead    *readahead.Reader
	closers  []io.Closer
	// packets is nil unless the header has been read. clock reads from it.
	packets *pcapng.Reader
	clock   *series.WallClock
	origins []*origin
	// firstFrame is the number of the input's first frame, once that has been read.
	firstFrame uint64
	// snapshot is the one that has been read and is yet to be restored.
	snapshot    []byte
	hasSnapshot bool
	// stated counts the sections whose headers the store has noted.
	stated int

	started, finished bool
	// warning and failure say why reading stopped early.
	warning, failure error
}

// start reads the file header, and reports whether packets can be read.
func (in *input) start() bool {
	in.started = true
	err := in.readHeader()
	if err != nil {
		in.packets = nil
		in.stop(err)
	}
	return err == nil
}

func (in *input) readHeader() error {
	source, err := in.openContents()
	if err != nil {
		return err
	}
	if in.packets, err = pcapng.NewReaderSize(source, in.store.bufferSize()); err != nil {
		return err
	}
	in.clock = series.NewWallClock(in.packets, in.file != nil)
	if in.store.analysis != nil {
		in.packets.HandleSnapshots(in.takeSnapshot)
	}
	if in.file == nil && in.spool != nil {
		return in.spool.create(in.Keep)
	}
	return nil
}

// openContents returns the unpacked bytes, and arranges for in.contents.
func (in *input) openContents() (io.Reader, error) {
	s := in.store
	if in.copied != nil {
		in.contents = in.copied
		return in.readAhead(readahead.New(in.Reader)), nil
	}
	if in.file == nil {
		return in.openStream()
	}
	stored := s.files.handle(in.file)
	in.Reader, in.contents, in.stored = io.NewSectionReader(stored, 0, math.MaxInt64), stored, stored
	if !s.indexed() {
		in.closers = append(in.closers, stored)
	}
	switch {
	case in.file.Compressed:
		in.unpacker = &unpacker{input: in}
		in.contents = in.unpacker
		return in.unpacker, nil
	case in.deservesReadAhead():
		return in.readAhead(readahead.NewAt(stored)), nil
	}
	return readerFunc(in.readRaw), nil
}

// readAhead reads on another goroutine. The pass then never releases the mutex.
func (in *input) readAhead(ahead *readahead.Reader) io.Reader {
	ahead.Advanced = func(bytes int) {
		in.countRead(bytes)
		in.store.index.writeBack(func(write func()) (open bool) {
			write()
			return true
		})
	}
	in.ahead, in.closers = ahead, append(in.closers, ahead)
	return ahead
}

func (in *input) openStream() (_ io.Reader, err error) {
	if in.Reader == nil {
		var file *os.File
		if in.store.paused(func() { file, err = os.Open(in.Name) }); err != nil {
			return nil, err
		}
		in.Reader, in.closers = file, append(in.closers, file)
	}
	source, err := in.unpackOnce(readerFunc(in.readRaw))
	if in.spool != nil {
		in.contents = in.spool
	}
	return source, err
}

// unpackOnce reads what cannot be read again where it is, and so spools it for an index.
func (in *input) unpackOnce(stored io.Reader) (io.Reader, error) {
	contents, _, err := pcapng.Decompress(stored)
	if err != nil || !in.store.indexed() {
		return contents, err
	}
	in.spool = &spool{store: in.store, source: contents}
	return in.spool, nil
}

// readerFunc adapts a function to io.Reader.
type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (in *input) readRaw(p []byte) (n int, err error) {
	if wait := in.store.options.BeforeWait; wait != nil && in.file == nil {
		wait()
	}
	if !in.store.wait(func() { n, err = in.Reader.Read(p) }) {
		return 0, errClosed
	}
	in.countRead(n)
	return n, err
}

func (in *input) countRead(bytes int) {
	in.bytesRead += int64(bytes)
	in.store.addProgress(int64(bytes))
}

// deservesReadAhead picks a pass over a large file that has a processor and
// the memory to spare, and nobody waiting for the mutex.
func (in *input) deservesReadAhead() bool {
	const large = 4 << 20
	s := in.store
	isAlone := !s.following && (!s.indexed() || s.options.OnlyAnalyze != nil)
	return in.file.Info.Size() > large && isAlone && len(s.merge.active) <= 1 && runtime.GOMAXPROCS(0) > 1
}

// read fills in p and reports whether there was a packet.
func (in *input) read(p *pcapng.Packet) bool {
	err := in.clock.Next(p)
	if err != nil {
		in.stop(err)
	}
	return err == nil
}

// stop records why the input gave no further packet.
func (in *input) stop(err error) {
	in.warning = nil
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, errClosed):
	case errors.As(err, new(*pcapng.TruncatedError)) && in.packets != nil,
		errors.Is(err, pcapng.ErrEmpty) && len(in.store.options.Inputs) > 1,
		errors.Is(err, errRemoved) && len(in.store.inputs) > 1:
		in.warning = in.named(err)
	default:
		in.failure = in.named(err)
	}
}

// named puts the input's name in front of err, once.
func (in *input) named(err error) error { return namedError(in.Name, err) }

func namedError(name string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok && pathError.Path == name {
		if err = pathError.Err; errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("%s: %w; captures hold keys and are private, so ask the owner for a copy", name, err)
		}
	}
	return fmt.Errorf("%s: %w", name, err)
}

// canGrow reports whether more packets may be read after the end was met.
func (in *input) canGrow() bool {
	return in.file != nil && in.packets != nil && in.failure == nil && (in.unpacker == nil || in.unpacker.rest == nil)
}

// finish keeps what the store still needs of an input, and frees the rest.
func (in *input) finish() {
	if in.finished {
		return
	}
	s := in.store
	s.noteHeaders(in)
	s.totals = in.addStatistics(s.totals)
	in.finished = true
	s.warn(in.warning)
	s.fail(in.failure)
	_ = in.close() // It has only been read.
	if in.unpacker != nil {
		in.unpacker.release()
	}
	if in.spool != nil {
		in.spool.source = nil
	}
	if in.packets != nil {
		in.packets.Release()
	}
	if !s.indexed() {
		in.packets, in.origins, in.contents, in.unpacker = nil, nil, nil, nil
	}
	in.clock, in.snapshot, in.ahead = nil, nil, nil
}

func (in *input) close() (err error) {
	for _, closer := range slices.Backward(in.closers) {
		err = errors.Join(err, closer.Close())
	}
	in.closers = nil
	return err
}
