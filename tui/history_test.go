package tui

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestHistoryMergesRunsAndStaysBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	if err := os.WriteFile(path, []byte("\ufeffsa\r\n\r\n  pm \ncm"), 0o600); err != nil {
		t.Fatal(err)
	}
	first, second := loadHistory(path), loadHistory(path)
	for entry, h := range map[string]*history{"sa": &first, " ": &second} {
		if err := h.add(entry); err != nil {
			t.Fatal(err)
		}
	}
	if err := second.add("smp"); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"pm", "cm", "sa", "smp"}, loadHistory(path).entries); diff != "" {
		t.Error(diff)
	}

	unwritable := loadHistory(filepath.Join(path, "below a file"))
	if unwritable.add("sa") == nil {
		t.Error("a history that cannot be saved was not reported")
	}
	for i := range 2 * historySize {
		if err := unwritable.add(strconv.Itoa(i)); err != nil {
			t.Fatal("the failure was reported again:", err)
		}
	}
	if got := unwritable.entries; len(got) != historySize || got[0] != strconv.Itoa(historySize) {
		t.Errorf("kept %d entries, from %q on", len(got), got[0])
	}
}
