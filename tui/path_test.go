package tui

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAFolderIsReadOnceWhileANameIsTyped(t *testing.T) {
	dir := t.TempDir()
	var current folder
	for _, name := range []string{"night1", "night2"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		typed := filepath.Join(dir, "ni")
		if got := current.complete(typed, len(typed), true).Candidates; len(got) != 1 || got[0].Text != "night1" {
			t.Errorf("candidates %v, want night1", got)
		}
	}
	if got := current.list(t.TempDir(), true); len(got) != 0 {
		t.Errorf("another, empty folder has %v", got)
	}
}
