package dissect

// shortText is text that is written again and again. Copying all of its room is
// faster than copying less. Its last byte is its length.
type shortText [48]byte

const longestShortText = len(shortText{}) - 1

// newShortText returns an empty one for text that is too long.
func newShortText[T string | []byte](text T) (t shortText) {
	if len(text) <= longestShortText {
		t[longestShortText] = byte(copy(t[:], text))
	}
	return t
}

func (t *shortText) length() int { return int(t[longestShortText]) }

func (t *shortText) appendTo(dst []byte) []byte {
	spare := dst[len(dst):cap(dst)]
	if len(spare) < len(t) {
		return append(dst, t[:t.length()]...)
	}
	// Thirds are moved without a call or a temporary.
	*(*[16]byte)(spare) = [16]byte(t[:])
	*(*[16]byte)(spare[16:]) = [16]byte(t[16:])
	*(*[16]byte)(spare[32:]) = [16]byte(t[32:])
	return dst[:len(dst)+t.length()]
}
