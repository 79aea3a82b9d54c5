package store

import (
	"fmt"
	"io"
	"os"

	"github.com/madcap-ib/madcap/internal/capfile"
)

// DefaultSpoolLimit holds about 25 million MADs.
const DefaultSpoolLimit = 8 << 30

// spool copies a stream to a file as it is read, so that packets can be read
// again by offset.
type spool struct {
	source io.Reader
	limit  int64
	size   int64
	// head holds what was read before the file was created.
	head []byte
	file interface {
		io.ReaderAt
		io.WriteCloser
	}
	kept bool
}

func (s *spool) Read(p []byte) (int, error) {
	if s.file != nil && !s.kept {
		if s.size >= s.limit {
			return 0, s.refuseMore()
		}
		p = p[:min(int64(len(p)), s.limit-s.size)]
	}
	n, err := s.source.Read(p)
	s.size += int64(n)
	if s.file == nil {
		s.head = append(s.head, p[:n]...)
	} else if failure := s.write(p[:n]); failure != nil {
		return 0, failure
	}
	return n, err
}

// refuseMore fails unless the stream ends exactly at the limit.
func (s *spool) refuseMore() error {
	if _, err := io.ReadFull(s.source, make([]byte, 1)); err != nil {
		return err
	}
	return fmt.Errorf("the temporary copy reached its limit of %d MiB, so the rest was not read; "+
		"raise --spool-limit, or save the capture as an uncompressed file and open that", s.limit>>20)
}

// create makes the file, at path unless that is empty.
func (s *spool) create(path string) error {
	if s.kept = path != ""; s.kept {
		file, err := capfile.Create(path, os.O_RDWR)
		if err != nil {
			return err
		}
		s.file = file
	} else {
		file, err := newScratchFile()
		if err != nil {
			return err
		}
		s.file = file
	}
	head := s.head
	s.head = nil
	return s.write(head)
}

func (s *spool) write(p []byte) error {
	_, err := s.file.Write(p)
	if err != nil && !s.kept {
		return scratchError(err)
	}
	return err
}

func (s *spool) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
