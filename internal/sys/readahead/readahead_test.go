package readahead

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/iotest"
	"time"
)

func randomBytes() []byte {
	contents := make([]byte, 3*chunks*chunkSize+17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(contents)
	return contents
}

func TestExtendKeepsARestOfAnySize(t *testing.T) {
	want := randomBytes()
	for _, kept := range []int{0, 1, headroom, headroom + 1, 2 * chunkSize} {
		for kind, r := range map[string]*Reader{"stream": New(bytes.NewReader(want)), "file": NewAt(bytes.NewReader(want))} {
			var got, window []byte
			var err error
			for err == nil {
				used := max(len(window)-kept, 0)
				got = append(got, window[:used]...)
				window, err = r.Extend(window[used:])
			}
			if got = append(got, window...); !errors.Is(err, io.EOF) || !bytes.Equal(got, want) || r.Close() != nil {
				t.Errorf("a %s, keeping %d: %d of %d bytes, then %v", kind, kept, len(got), len(want), err)
			}
		}
	}
}

// readerAtFunc adapts a function to io.ReaderAt.
type readerAtFunc func([]byte, int64) (int, error)

func (f readerAtFunc) ReadAt(p []byte, offset int64) (int, error) { return f(p, offset) }

func TestChunksThatAreReadOutOfOrderComeInOrder(t *testing.T) {
	want, failure := randomBytes(), errors.New("stale file handle")
	firstBegun, thirdDone := make(chan struct{}), make(chan struct{})
	r := NewAt(readerAtFunc(func(p []byte, offset int64) (int, error) {
		switch offset {
		case 0:
			close(firstBegun)
			<-thirdDone
		case 2 * chunkSize:
			defer close(thirdDone)
			return copy(p[:5], want[offset:]), failure
		}
		return copy(p, want[offset:]), nil
	}))
	<-firstBegun
	if got, err := io.ReadAll(r); !errors.Is(err, failure) || !bytes.Equal(got, want[:2*chunkSize+5]) || r.Close() != nil {
		t.Errorf("%d bytes, then %v", len(got), err)
	}
}

func TestReadDeliversAllThatCameBeforeAnError(t *testing.T) {
	want, failure := randomBytes(), errors.New("stale file handle")
	r := New(io.MultiReader(bytes.NewReader(want), iotest.ErrReader(failure)))
	if got, err := io.ReadAll(r); !errors.Is(err, failure) || !bytes.Equal(got, want) || r.Close() != nil {
		t.Errorf("%d of %d bytes, then %v", len(got), len(want), err)
	}
}

func TestALeftChunkStaysAsItIsUntilItsRelease(t *testing.T) {
	want := randomBytes()
	r := NewAt(bytes.NewReader(want))
	// loan is a chunk that a slow borrower has yet to copy.
	type loan struct {
		data    []byte
		release func()
	}
	loans, copied := make(chan loan, chunks), make(chan []byte)
	go func() {
		var got []byte
		for l := range loans {
			time.Sleep(time.Millisecond)
			got = append(got, l.data...)
			l.release()
		}
		copied <- got
	}()
	var current []byte
	r.Left = func(release func()) { loans <- loan{current, release} }
	for next, err := r.Extend(nil); err == nil; next, err = r.Extend(nil) {
		current = next
	}
	err := r.Close()
	close(loans)
	if got := append(<-copied, current...); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%d of %d bytes differ, or %v", len(got), len(want), err)
	}
}

func TestAFileThatGrowsEndsWhereItOnceDid(t *testing.T) {
	want := randomBytes()[:chunkSize+5]
	firstBegun, grown := make(chan struct{}), make(chan struct{})
	// The second chunk is read first, while the file ends within the first.
	grow := sync.OnceFunc(func() { close(grown) })
	r := NewAt(readerAtFunc(func(p []byte, offset int64) (int, error) {
		if offset == 0 {
			close(firstBegun)
			<-grown
		}
		select {
		case <-grown:
			return bytes.NewReader(want).ReadAt(p, offset)
		default:
			defer grow()
			return 0, io.EOF
		}
	}))
	<-firstBegun
	if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, want) || r.Close() != nil {
		t.Errorf("%d of %d bytes, then %v", len(got), len(want), err)
	}
}
