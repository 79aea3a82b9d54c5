package text

import (
	"regexp"
	"sync"
)

// Pattern is regexp.MustCompile on first use. Compiling every pattern at the
// start would take a fifth of a short run.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
