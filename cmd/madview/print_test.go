package main

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/madcap-ib/madcap/internal/testing/testenv"
)

func TestPrintEndsQuietlyOnAClosedPipe(t *testing.T) {
	for _, format := range []string{"-V", "--csv"} {
		var stderr bytes.Buffer
		command := exec.CommandContext(t.Context(), "madview", "print", format, testenv.Sample(t, "tour.pcap.gz"))
		command.Stderr = &stderr
		out, err := command.StdoutPipe()
		if err != nil || command.Start() != nil {
			t.Fatal("cannot start madview", err)
		}
		if _, err := out.Read(make([]byte, 1)); err != nil || out.Close() != nil {
			t.Fatal("cannot read from madview", err)
		}
		if err := command.Wait(); err != nil || stderr.Len() > 0 {
			t.Errorf("%s: %v, and on stderr %q", format, err, &stderr)
		}
	}
}

func TestPrintShowsPacketsWhileThePipeStaysOpen(t *testing.T) {
	capture, err := os.ReadFile(testenv.Sample(t, "cm-reject.pcap"))
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), "madview", "print", "-")
	in, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	if inErr != nil || outErr != nil || command.Start() != nil {
		t.Fatal("cannot start madview", inErr, outErr)
	}
	if _, err := in.Write(capture); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(out)
	for _, want := range []string{"CM REQ", "CM REJ"} {
		if !lines.Scan() || !strings.Contains(lines.Text(), want) {
			t.Fatalf("got %q, want %s", lines.Text(), want)
		}
	}
	if in.Close() != nil || command.Wait() != nil {
		t.Error("madview did not end with its input")
	}
}

// With more processors, a large file is read ahead and its frames are lent to other goroutines.
func TestALargeFilePrintsAlikeOnAnyNumberOfProcessors(t *testing.T) {
	const headerSize, copies = 24, 20
	sample, capture := testenv.Unpacked(t, testenv.Sample(t, "bringup.pcap.gz")), filepath.Join(t.TempDir(), "large.pcap")
	if err := os.WriteFile(capture, slices.Concat(sample[:headerSize], bytes.Repeat(sample[headerSize:], copies)), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, flags := range []string{"-t delta", "--json", "-x -t delta -Y frame.number%5000<3", "-c 20000", "-e frame.number -e mad.tid"} {
		printed := func(processors string) string {
			command := exec.CommandContext(t.Context(), "madview", append([]string{"print", capture}, strings.Fields(flags)...)...)
			command.Env = append(os.Environ(), "GOMAXPROCS="+processors)
			return testenv.Output(t, command)
		}
		if want, got := printed("1"), printed("4"); want == "" || got != want {
			t.Errorf("%s: the outputs differ, with %d and %d bytes", flags, len(want), len(got))
		}
	}
}
