package filter

import (
	"bytes"
	"strings"

	"github.com/madcap-ib/madcap/internal/packet/dissect"
)

// compiler checks the types in a syntax tree and turns it into a matcher.
type compiler struct {
	withoutAnalysis bool
	need            dissect.Need
	// patternSize adds up the sizes of the regular expressions.
	patternSize int
	// readsData says that a field is one that no MAD has.
	readsData bool
	nodes     []*nodeName
	origins   []originName
	// intervals has the tests that are just an Interval. An "and" makes one matcher of them.
	intervals map[expression]dissect.Interval
}

// predicate tests one value of a field.
type predicate = func(dissect.Value) bool

func always(dissect.Value) bool { return true }

func (c *compiler) expression(e expression) (matcher, *Error) {
	node, isLogic := e.(*logic)
	if !isLogic {
		return c.test(e.(*test))
	}
	if len(node.operands) == 0 {
		return func(*dissect.Frame) bool { return true }, nil
	}
	var joined matcher
	var intervals []dissect.Interval
	for _, operand := range node.operands {
		next, err := c.expression(operand)
		if err != nil {
			return nil, err
		}
		if interval, ok := c.intervals[operand]; ok && node.operator == tokenAnd {
			intervals = append(intervals, interval)
		} else {
			joined = join(node.operator, joined, next)
		}
	}
	switch {
	case intervals == nil:
		return joined, nil
	case joined == nil:
		return dissect.InAllIntervals(intervals...), nil
	}
	return join(tokenAnd, dissect.InAllIntervals(intervals...), joined), nil
}

// join combines two matchers, of which the first may be nil.
func join(operator tokenKind, a, b matcher) matcher {
	switch {
	case operator == tokenNot:
		return func(f *dissect.Frame) bool { return !b(f) }
	case a == nil:
		return b
	case operator == tokenAnd:
		return func(f *dissect.Frame) bool { return a(f) && b(f) }
	case operator == tokenOr:
		return func(f *dissect.Frame) bool { return a(f) || b(f) }
	}
	return func(f *dissect.Frame) bool { return a(f) != b(f) }
}

var mirrored = map[tokenKind]tokenKind{
	tokenEqual: tokenEqual, tokenNotEqual: tokenNotEqual, tokenAllEqual: tokenAllEqual, tokenAnyNotEqual: tokenAnyNotEqual,
	tokenLess: tokenGreater, tokenLessEqual: tokenGreaterEqual, tokenGreater: tokenLess, tokenGreaterEqual: tokenLessEqual,
}

func (c *compiler) test(t *test) (matcher, *Error) {
	if mirror, ok := mirrored[t.relation.kind]; ok && hasOnlyValues(t.left) && !hasOnlyValues(t.right) && !looksLikeField(t.left) {
		t.left, t.right, t.relation.kind = t.right, t.left, mirror
	}
	left, err := c.term(t.left)
	switch {
	case err != nil:
		return nil, err
	case t.relation.kind == tokenEnd:
		return left.alone(), nil
	case t.relation.kind == tokenContains || t.relation.kind == tokenMatches:
		holds, err := c.search(left, t)
		return left.quantify(t.isForAll(), holds), err
	case t.relation.kind != tokenIn && isField(t.right):
		return c.compareFields(left, t)
	}
	if left.valueType == dissect.TypeTime && t.needsDate() {
		return compareOnEachDate(left, t)
	}
	return c.compareValues(left, t)
}

// isField tells a field from a value. A word without a dot is taken for a
// value, since PortInfo and SA can be either.
func isField(o operand) bool {
	return !o.isPlain() || o.kind == tokenWord && strings.Contains(o.text, ".") && dissect.Lookup(o.text) != nil
}

func looksLikeField(o operand) bool {
	return o.kind == tokenWord && !isDigit(o.text[0]) && (strings.Contains(o.text, ".") || dissect.Lookup(o.text) != nil)
}

// isForAll reports whether every value of the field must pass, or one is enough.
func (t *test) isForAll() bool {
	if t.quantifier != tokenEnd {
		return t.quantifier == tokenAll
	}
	return t.relation.kind == tokenNotEqual || t.relation.kind == tokenAllEqual
}

func (t *test) isInequality() bool {
	return t.relation.kind == tokenNotEqual || t.relation.kind == tokenAnyNotEqual
}

// isMembership reports whether the test asks only if a value is among some, or is not.
func (t *test) isMembership() bool {
	kind := t.relation.kind
	return kind == tokenEqual || kind == tokenNotEqual || kind == tokenIn
}

// members returns the values on the right, of which there may be just one.
func (t *test) members() []member {
	if t.set == nil {
		return []member{{low: t.right.token}}
	}
	return t.set
}

// word returns the test for a value that is more than its bytes or number, or nil.
func (c *compiler) word(left *term, t *test, m member) matcher {
	switch {
	case m.high.kind != tokenEnd || !left.isPlain():
		return nil
	case left.field.NamesNode() && t.isMembership():
		return c.node(left.field, m.low.text)
	case left.field.AnyCase && t.isMembership():
		c.noteOrigin(left.field, m.low.text)
		wanted := []byte(m.low.text)
		return left.quantify(false, func(v dissect.Value) bool { return bytes.EqualFold(v.Bytes, wanted) })
	}
	return left.field.Word(m.low.text)
}

// compareValues compiles a comparison with a value or a set of them.
func (c *compiler) compareValues(left *term, t *test) (matcher, *Error) {
	var ranges []valueRange
	var byWord matcher
	// Names ignore letter case, so upper() and lower() change nothing about them.
	named := *left
	if left.changeCase != nil && left.field.IgnoresCase() && t.isMembership() {
		named.changeCase = nil
	}
	for _, m := range t.members() {
		if word := c.word(&named, t, m); word != nil {
			if !t.isMembership() {
				return nil, errorAt(t.relation.span, "%s can be compared only with ==, != or in", quote(m.low.text))
			}
			byWord = join(tokenOr, byWord, word)
			continue
		}
		if left.valueType == dissect.TypeText && named.isPlain() && t.isMembership() && len(named.words()) > 0 {
			return nil, named.badValue(m.low)
		}
		r, err := left.parseRange(m)
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, r)
	}
	if byWord == nil {
		return c.compareRanges(left, t, ranges), nil
	}
	if ranges != nil {
		byWord = join(tokenOr, byWord, left.quantify(false, left.within(ranges)))
	}
	if t.isInequality() {
		return join(tokenAnd, left.quantify(false, always), join(tokenNot, nil, byWord)), nil
	}
	return byWord, nil
}

func (c *compiler) compareRanges(left *term, t *test, ranges []valueRange) matcher {
	isEquality := t.relation.kind == tokenEqual || t.relation.kind == tokenIn
	if isEquality && len(ranges) == 1 && left.isPlain() && left.valueType.IsNumeric() && !t.isForAll() {
		interval := dissect.Interval{Field: left.field, Low: ranges[0].low.Uint, High: ranges[0].high.Uint}
		if c.intervals == nil {
			c.intervals = map[expression]dissect.Interval{}
		}
		c.intervals[t] = interval
		return dissect.InAllIntervals(interval)
	}
	return left.quantify(t.isForAll(), left.relate(t, ranges))
}

// compareFields compiles a comparison of each value on the left with each on the right.
func (c *compiler) compareFields(left *term, t *test) (matcher, *Error) {
	right, err := c.operandLike(t.right, left)
	if err != nil {
		return nil, err
	}
	if left.valueType.String() != right.valueType.String() {
		return nil, errorAt(t.right.span, "cannot compare %s (%s) with %s (%s)", left.name, left.valueType, right.name, right.valueType)
	}
	forAll, relation := t.isForAll(), t.relation.kind
	return func(f *dissect.Frame) bool {
		var room [64]byte
		anyPair := false
		decided := left.any(f, func(a dissect.Value) bool {
			kept := dissect.Value{Uint: a.Uint, Bytes: append(room[:0], a.Bytes...)}
			return right.any(f, func(b dissect.Value) bool {
				anyPair = true
				return satisfies(relation, order(left.valueType, kept, b)) != forAll
			})
		})
		return anyPair && decided != forAll
	}, nil
}
