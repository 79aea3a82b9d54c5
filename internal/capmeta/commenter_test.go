package capmeta_test

import (
	"testing"

	"github.com/madcap-ib/madcap/internal/capmeta"
)

// A reader that reuses a packet appends slices of its buffer to the packet's comments.
func TestCommenterNeverWritesIntoAReadersBuffer(t *testing.T) {
	const original = "bytes of the file that are still to be read"
	var commenter capmeta.Commenter
	buffer := []byte(original)
	comments := commenter.Comments(&capmeta.Notes{Retry: 1})
	comments[0] = buffer[:5]
	commenter.Comments(&capmeta.Notes{Retry: 2})
	if string(buffer) != original {
		t.Errorf("the buffer now holds %q", buffer)
	}
}
