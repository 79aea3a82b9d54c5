// Command testreport runs "go test" with its arguments. Besides the usual line
// per package and the output of what failed, it lists every skipped test with
// its reason, which "go test" shows only among all the rest of -v.
//
// With MADCAP_FORBID_SKIPS set, a skip is a failure unless it is for lack of the
// capture corpus.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// corpusSkip is in the reason that testenv.Corpus gives.
const corpusSkip = "no capture corpus"

// event is one line of "go test -json".
type event struct {
	Action, Package, Test, Output string
}

// report turns events into text.
type report struct {
	out         io.Writer
	pending     map[string][]string // output of the tests that are running, by package and name
	passed      int
	corpusSkips int
	otherSkips  int
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "testreport:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	cmd := exec.Command("go", append([]string{"test", "-json"}, args...)...)
	cmd.Stderr = os.Stderr
	events, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	r := report{out: os.Stdout}
	return errors.Join(r.read(events, os.Getenv("MADCAP_FORBID_SKIPS") != ""), cmd.Wait())
}

func (r *report) read(events io.Reader, forbidSkips bool) error {
	r.pending = map[string][]string{}
	for decoder := json.NewDecoder(events); decoder.More(); {
		var e event
		if err := decoder.Decode(&e); err != nil {
			_, _ = io.Copy(r.out, events)
			return err
		}
		r.add(e)
	}
	// A time-out or a crash leaves tests without an end.
	for _, lines := range r.pending {
		fmt.Fprint(r.out, strings.Join(lines, ""))
	}
	fmt.Fprintf(r.out, "%d tests passed, %d skipped for lack of the capture corpus, %d for other reasons\n",
		r.passed, r.corpusSkips, r.otherSkips)
	if forbidSkips && r.otherSkips > 0 {
		return errors.New("only tests of the capture corpus may be skipped")
	}
	return nil
}

func (r *report) add(e event) {
	if e.Test == "" {
		if e.Output != "PASS\n" && !strings.HasSuffix(e.Output, "[no test files]\n") {
			fmt.Fprint(r.out, e.Output)
		}
		return
	}
	key := e.Package + " " + e.Test
	switch e.Action {
	case "output":
		if !strings.HasPrefix(e.Output, "=== ") {
			r.pending[key] = append(r.pending[key], e.Output)
		}
		return
	case "pass":
		r.passed++
	case "fail":
		fmt.Fprint(r.out, strings.Join(r.pending[key], ""))
	case "skip":
		r.skip(strings.Join(r.pending[key], ""))
	default:
		return
	}
	delete(r.pending, key)
}

func (r *report) skip(output string) {
	if strings.Contains(output, corpusSkip) {
		r.corpusSkips++
		return
	}
	r.otherSkips++
	fmt.Fprint(r.out, output)
}
