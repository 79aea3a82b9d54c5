package tui

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const historySize = 200

// history is the filters that the user has entered, oldest first. They may name
// keys, so the file is private.
type history struct {
	path    string
	entries []string
}

// loadHistory treats a file that cannot be read as empty.
func loadHistory(path string) history {
	h := history{path: path}
	contents, _ := os.ReadFile(path)
	for line := range strings.Lines(strings.TrimPrefix(string(contents), "\ufeff")) {
		h.entries = remember(h.entries, strings.TrimSpace(line))
	}
	return h
}

// add records a filter, and keeps what other runs have added meanwhile. After a
// failure the history lives on in memory.
func (h *history) add(entry string) error {
	if isBlank(entry) {
		return nil
	}
	if h.path == "" {
		h.entries = remember(h.entries, entry)
		return nil
	}
	h.entries = remember(loadHistory(h.path).entries, entry)
	err := h.write()
	if err != nil {
		h.path = ""
	}
	return err
}

func (h *history) write() error {
	if err := os.MkdirAll(filepath.Dir(h.path), 0o700); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(h.path), ".history-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	_, err = partial.WriteString(strings.Join(h.entries, "\n") + "\n")
	if err = errors.Join(err, partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), h.path)
}

// remember returns entries with entry as the last and only such.
func remember(entries []string, entry string) []string {
	if isBlank(entry) {
		return entries
	}
	entries = slices.DeleteFunc(entries, func(earlier string) bool { return earlier == entry })
	return append(entries[max(len(entries)+1-historySize, 0):], entry)
}

// filterHistory is the event loop's copy of a history, whose file may be on a
// slow disk and is written in the background.
type filterHistory struct {
	entries []string
	stored  history
	// idle is closed when the latest write has finished with stored.
	idle chan struct{}
}

func newFilterHistory(path string) filterHistory {
	h := filterHistory{stored: loadHistory(path), idle: make(chan struct{})}
	h.entries = slices.Clone(h.stored.entries)
	close(h.idle)
	return h
}

func (a *app) rememberFilter(entry string) {
	h := &a.filters
	earlier, done := h.idle, make(chan struct{})
	h.entries, h.idle = remember(h.entries, entry), done
	a.spawn(func() {
		<-earlier
		err := h.stored.add(entry)
		close(done)
		if err != nil {
			a.post(func() { a.warn("The filter history was not saved: " + err.Error()) })
		}
	})
}
