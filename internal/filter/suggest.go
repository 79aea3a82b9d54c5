package filter

import (
	"slices"
	"strings"

	"github.com/madcap-ib/madcap/internal/dissect"
	"github.com/madcap-ib/madcap/internal/text"
)

// UnknownField says that no field has this name, and offers the nearest one.
func UnknownField(name string) string {
	message := quote(name) + " is not a field"
	if guess := nearestField(name); guess != "" {
		return message + "; did you mean " + guess + "?"
	}
	return message + `; "madview fields" lists them`
}

// likelyPrefixes are those that users leave out most. "slid" is better taken
// for lrh.slid than for a slip in typing lid.
var likelyPrefixes = []string{"mad.", "node.", "lrh.", "grh."}

// nearestField also finds a field whose prefix was left out or is wrong.
func nearestField(name string) string {
	folded := dissect.Fold(name)
	for _, prefix := range likelyPrefixes {
		if f := dissect.Lookup(prefix + name); f != nil {
			return f.Name
		}
	}
	if guess := nearest(name, dissect.FieldNames()); guess != "" {
		return guess
	}
	suffix := "." + folded[strings.LastIndexByte(folded, '.')+1:]
	var best string
	for _, candidate := range dissect.FieldNames() {
		other := dissect.Fold(candidate)
		isRelated := strings.HasSuffix(other, suffix) || strings.Contains(folded, ".") && strings.HasPrefix(other, folded)
		if isRelated && (best == "" || distance(folded, other) < distance(folded, dissect.Fold(best))) {
			best = candidate
		}
	}
	return best
}

// nearest returns the candidate that a few slips would turn into word, or "".
func nearest(word string, candidates []string) (best string) {
	word = dissect.Fold(word)
	limit := min(len(word)/4+1, 4)
	for _, candidate := range candidates {
		folded := dissect.Fold(candidate)
		if len(word) < 2 || len(word) > len(folded)+limit || len(folded) > len(word)+limit {
			continue
		}
		if d := distance(word, folded); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best
}

// abbreviated returns the shortest candidate that starts with word, as
// NodeDescription does with NodeDesc, or "".
func abbreviated(word string, candidates []string) (best string) {
	const shortest = 4
	word = dissect.Fold(word)
	for _, candidate := range candidates {
		if len(word) >= shortest && strings.HasPrefix(dissect.Fold(candidate), word) && (best == "" || len(candidate) < len(best)) {
			best = candidate
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps between a and b.
func distance(a, b string) int {
	const longest = 100
	a = a[:min(len(a), longest)]
	older, previous, current := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range current {
		current[j] = j
	}
	for i := range len(a) {
		older, previous, current = previous, current, older
		current[0] = i + 1
		for j := range len(b) {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			current[j+1] = min(change, previous[j+1]+1, current[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				current[j+1] = min(current[j+1], older[j-1]+1)
			}
		}
	}
	return current[len(b)]
}

// asLiteral quotes a value's name where the lexer would not take it as one word.
func asLiteral(name string) string {
	if tokens, err := tokenize(name); err == nil && len(tokens) == 2 && tokens[0].kind == tokenWord {
		return name
	}
	return text.Quoted(name)
}

// Candidate is one way to complete a word.
type Candidate struct {
	// Text takes the place of the word.
	Text string
	// Description says what a field is. It is empty for a value.
	Description string
}

// Completion is what could stand at a place in a filter.
type Completion struct {
	// Start and End bound the word to replace, in bytes.
	Start, End int
	Candidates []Candidate
}

// Complete offers fields or values for the word at a byte offset in a filter.
// Those that start with what was typed come before those that contain it.
func Complete(filter string, cursor int) Completion {
	c := Completion{Start: min(max(cursor, 0), len(filter))}
	c.End = c.Start
	for c.Start > 0 && isWordByte(filter[c.Start-1]) {
		c.Start--
	}
	typed := filter[c.Start:c.End]
	for c.End < len(filter) && isWordByte(filter[c.End]) {
		c.End++
	}
	before, err := tokenize(filter[:c.Start])
	if err != nil {
		return c
	}
	before = before[:len(before)-1]
	if f, isValue := fieldBeingCompared(before); f != nil {
		for _, word := range ranked(typed, f.Words()) {
			c.Candidates = append(c.Candidates, Candidate{Text: asLiteral(word)})
		}
	} else if !isValue && startsTest(before) {
		c.Candidates = CompleteField(typed)
	}
	return c
}

// CompleteField offers the fields that begin with or contain what was typed.
// Wireshark's names are offered only when none of ours fits.
func CompleteField(typed string) (candidates []Candidate) {
	names := ranked(typed, slices.DeleteFunc(slices.Clone(dissect.FieldNames()), dissect.IsAlias))
	if len(names) == 0 {
		names = ranked(typed, dissect.FieldNames())
	}
	for _, name := range names {
		candidates = append(candidates, Candidate{name, dissect.Describe(name).Summary})
	}
	return candidates
}

func ranked(typed string, words []string) []string {
	typed = dissect.Fold(typed)
	var starting, containing []string
	for _, word := range words {
		if at := strings.Index(dissect.Fold(word), typed); at == 0 {
			starting = append(starting, word)
		} else if at > 0 {
			containing = append(containing, word)
		}
	}
	return append(starting, containing...)
}

// fieldBeingCompared reports whether a value comes after the tokens, and of
// which field if that is known.
func fieldBeingCompared(before []token) (f *dissect.Field, isValue bool) {
	at := len(before) - 1
	for i := at; i >= 0 && before[i].kind != tokenCloseSet; i-- {
		if before[i].kind == tokenOpenSet {
			at = i - 1
		}
	}
	if at < 1 || !before[at].kind.isRelation() && before[at].kind != tokenMask {
		return nil, false
	}
	if at > 1 && before[at-1].kind == tokenNot {
		at--
	}
	return dissect.Lookup(before[at-1].text), true
}

func startsTest(before []token) bool {
	starters := []tokenKind{tokenOpen, tokenAnd, tokenOr, tokenXor, tokenNot, tokenAny, tokenAll}
	return len(before) == 0 || slices.Contains(starters, before[len(before)-1].kind)
}
