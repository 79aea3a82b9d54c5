package layers

// Status is the outcome of a request. The low byte is common to all classes,
// and each class defines the high byte.
//
//mad:hex
type Status uint16

// The common status bits, and the values of the invalid-field code. Compare
// the latter with InvalidField.
const (
	StatusBusy     Status = 0x0001
	StatusRedirect Status = 0x0002

	StatusBadVersion           Status = 1 << 2
	StatusUnsupportedMethod    Status = 2 << 2
	StatusUnsupportedAttribute Status = 3 << 2
	StatusInvalidValue         Status = 7 << 2
)

// The SA's codes. Compare them with ClassCode.
const (
	StatusSANoResources            Status = 0x0100
	StatusSAInvalidRequest         Status = 0x0200
	StatusSANoRecords              Status = 0x0300
	StatusSATooManyRecords         Status = 0x0400
	StatusSAInvalidGID             Status = 0x0500
	StatusSAInsufficientComponents Status = 0x0600
	StatusSADenied                 Status = 0x0700
	StatusSAPrioritySuggested      Status = 0x0800
)

// InvalidField returns s with only the invalid-field code left.
func (s Status) InvalidField() Status { return s & 0x001c }

// ClassCode returns s with only the high byte left.
func (s Status) ClassCode() Status { return s & 0xff00 }

// Describe returns the status in words, as the class defines it.
func (s Status) Describe(class Class) string { return string(s.AppendDescription(nil, class)) }

// AppendDescription appends the text of Describe.
func (s Status) AppendDescription(dst []byte, class Class) []byte {
	if s == 0 {
		return append(dst, "success"...)
	}
	start, rest := len(dst), s
	add := func(bits Status, words string) {
		if bits == 0 || words == "" {
			return
		}
		if len(dst) > start {
			dst = append(dst, ", "...)
		}
		dst = append(dst, words...)
		rest &^= bits
	}
	add(s&StatusBusy, "busy")
	add(s&StatusRedirect, "redirect")
	add(s.InvalidField(), invalidFieldWords[s.InvalidField()>>2])
	add(s.ClassCode(), classStatusWords(class, s.ClassCode()))
	if unknown := rest; unknown != 0 {
		add(unknown, "unknown status ")
		dst = appendHex(dst, uint64(unknown), 4)
	}
	return dst
}

var invalidFieldWords = [8]string{
	StatusBadVersion >> 2:           "bad version or unsupported class",
	StatusUnsupportedMethod >> 2:    "unsupported method",
	StatusUnsupportedAttribute >> 2: "unsupported method and attribute combination",
	StatusInvalidValue >> 2:         "invalid value in attribute or modifier",
}

var saStatusWords = map[Status]string{
	StatusSANoResources:            "SA is out of resources",
	StatusSAInvalidRequest:         "invalid request",
	StatusSANoRecords:              "no records",
	StatusSATooManyRecords:         "too many records",
	StatusSAInvalidGID:             "invalid GID",
	StatusSAInsufficientComponents: "insufficient components",
	StatusSADenied:                 "request denied",
	StatusSAPrioritySuggested:      "priority suggested",
}

var devMgtStatusWords = map[Status]string{
	0x0100: "I/O controller not responding",
	0x0200: "no service entries",
	0x8000: "general failure",
}

func classStatusWords(class Class, code Status) string {
	switch class {
	case ClassSA:
		return saStatusWords[code]
	case ClassDevMgt:
		return devMgtStatusWords[code]
	}
	return ""
}
