package store

import "math/bits"

const (
	wordBits   = 64
	blockWords = 128
)

// bitmap is a set of frame numbers that also answers "which is the k-th?" and
// "how many come before?", at a little over one bit per frame.
type bitmap struct {
	words       []uint64
	blockCounts []int
	count       int
}

// set adds or removes number.
func (b *bitmap) set(number uint64, present bool) {
	word, bit := int(number/wordBits), uint64(1)<<(number%wordBits)
	for present && word >= len(b.words) {
		b.words = append(b.words, make([]uint64, blockWords)...)
		b.blockCounts = append(b.blockCounts, 0)
	}
	if word >= len(b.words) || (b.words[word]&bit != 0) == present {
		return
	}
	change := -1
	if present {
		change = 1
	}
	b.words[word] ^= bit
	b.blockCounts[word/blockWords] += change
	b.count += change
}

func (b *bitmap) has(number uint64) bool {
	return number/wordBits < uint64(len(b.words)) && b.words[number/wordBits]&(1<<(number%wordBits)) != 0
}

// removeAbove removes the members greater than number.
func (b *bitmap) removeAbove(number uint64) {
	kept := ^uint64(0) >> (wordBits - 1 - number%wordBits)
	for word := int(number / wordBits); word < len(b.words); word, kept = word+1, 0 {
		removed := bits.OnesCount64(b.words[word] &^ kept)
		b.words[word] &= kept
		b.blockCounts[word/blockWords] -= removed
		b.count -= removed
	}
}

// rank counts the members below number, and reports whether it is one itself.
func (b *bitmap) rank(number uint64) (below int, present bool) {
	word, bit := int(number/wordBits), uint64(1)<<(number%wordBits)
	if word >= len(b.words) {
		return b.count, false
	}
	block := word / blockWords
	for _, count := range b.blockCounts[:block] {
		below += count
	}
	for _, earlier := range b.words[block*blockWords : word] {
		below += bits.OnesCount64(earlier)
	}
	return below + bits.OnesCount64(b.words[word]&(bit-1)), b.words[word]&bit != 0
}

// at returns the member with the given rank, or zero if there is none.
func (b *bitmap) at(rank int) uint64 {
	if rank < 0 || rank >= b.count {
		return 0
	}
	block := 0
	for ; rank >= b.blockCounts[block]; block++ {
		rank -= b.blockCounts[block]
	}
	word := block * blockWords
	for ; rank >= bits.OnesCount64(b.words[word]); word++ {
		rank -= bits.OnesCount64(b.words[word])
	}
	members := b.words[word]
	for range rank {
		members &= members - 1
	}
	return uint64(word*wordBits + bits.TrailingZeros64(members))
}
