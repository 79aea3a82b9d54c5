package topofile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/madcap-ib/madcap/internal/sys/text"
	"github.com/madcap-ib/madcap/pcapng"
)

const (
	// maxLines is several times what the largest subnet takes in any format.
	maxLines = 2 << 20
	maxBytes = 512 << 20
	// headSize is within the header of any capture, which always has zeros.
	headSize = 24
)

// colourCode is what grep and prompts leave in a log of a terminal.
var colourCode = text.Pattern("\x1b\\[[0-9;?]*[A-Za-z]")

// straightener undoes what mail programs and word processors do to punctuation.
var straightener = strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'", "–", "-", "—", "-")

// startsLikeText reports whether a file's first bytes are UTF-16 or hold no control
// codes but those of a terminal.
func startsLikeText(head []byte) bool {
	isBinary := func(b byte) bool { return b < ' ' && !strings.ContainsRune("\a\b\t\n\r\x1b", rune(b)) }
	return !slices.ContainsFunc(head, isBinary) || bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

// eachLine passes each line of a text file without the space around it or a mail's quoting,
// whatever its compression, line ends and byte order mark, and puts the line number before an error.
func eachLine(r io.Reader, use func(number int, line string) error) error {
	plain, _, err := pcapng.Decompress(r)
	if err != nil {
		return explainReadError(err)
	}
	defer func() { _ = plain.Close() }()
	limited := &io.LimitedReader{R: plain, N: maxBytes}
	lines := bufio.NewScanner(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	lines.Split(splitLines)
	number := 1
	for ; lines.Scan() && lines.Err() == nil; number++ {
		line := strings.TrimSpace(strings.ReplaceAll(lines.Text(), "\u00a0", " "))
		if strings.Contains(line, "\x1b") {
			line = strings.TrimSpace(colourCode().ReplaceAllString(line, ""))
		}
		line = strings.TrimLeft(line, "> \t")
		switch {
		case number > maxLines || limited.N == 0:
			return errors.New("it is far longer than the largest subnet needs")
		case strings.Contains(line, "\x00"):
			return errors.New(`it is not a text file; "madview topology --format ibnetdiscover" makes a topology of a capture`)
		}
		if err := use(number, line); err != nil {
			return atLine(number, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over 64 KiB long; is this a text file?", number)
	}
	return explainReadError(lines.Err())
}

func explainReadError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*pcapng.TruncatedError)) {
		return errors.New("the compressed file is cut short")
	}
	return err
}

// lineError is an error that names its line.
type lineError struct{ error }

// atLine leaves an error about an earlier line as it is.
func atLine(number int, err error) error {
	if errors.As(err, new(lineError)) {
		return err
	}
	return lineError{fmt.Errorf("line %d: %w", number, err)}
}

// splitLines is bufio.ScanLines, for which a lone CR ends a line too.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 && data[end] == '\r' && end+1 < len(data) && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// cutWord splits s at its first space, quote or comment.
func cutWord(s string) (word, rest string) {
	if end := strings.IndexFunc(s, func(r rune) bool { return r <= ' ' || r == '"' || r == '#' }); end >= 0 {
		return s[:end], strings.TrimSpace(s[end:])
	}
	return s, ""
}

// cutQuoted splits s after the string in double quotes that it starts with.
func cutQuoted(s string) (quoted, rest string, ok bool) {
	if s, ok = strings.CutPrefix(s, `"`); !ok {
		return "", s, false
	}
	quoted, rest, ok = strings.Cut(s, `"`)
	return quoted, strings.TrimSpace(rest), ok
}
