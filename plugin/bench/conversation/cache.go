package main

import "slices"

// lookback is how many blocks Anthropic tries for a cache entry, counting back from a mark.
const lookback = 20

// A hit is the start of a request that a cache serves: whole blocks, and then some bytes of the next.
type hit struct{ blocks, bytes int }

// A rule says what a cache that has seen the earlier requests serves of another. Nothing expires.
type rule struct {
	name  string
	serve func(earlier []request, r request) hit
}

var rules = []rule{{"longest common prefix", longestPrefix}, {"Anthropic's marks", markedPrefix}}

// longestPrefix serves whatever the request shares with the start of an earlier one.
func longestPrefix(earlier []request, r request) (best hit) {
	for _, e := range earlier {
		h := hit{blocks: shared(e, r, block.same)}
		if i := h.blocks; i < min(len(e), len(r)) && e[i].Role == r[i].Role {
			h.bytes = shared([]byte(e[i].Text), []byte(r[i].Text), func(a, b byte) bool { return a == b })
		}
		if h.blocks > best.blocks || h.blocks == best.blocks && h.bytes > best.bytes {
			best = h
		}
	}
	return best
}

// markedPrefix serves only a prefix that ended at a mark in an earlier request,
// and that ends at or shortly before a mark in this one.
func markedPrefix(earlier []request, r request) (best hit) {
	for _, e := range earlier {
		for i := range shared(e, r, block.same) {
			if e[i].Marked && slices.ContainsFunc(r[i:min(i+lookback, len(r))], isMarked) {
				best.blocks = max(best.blocks, i+1)
			}
		}
	}
	return best
}

func isMarked(b block) bool { return b.Marked }

// shared returns the length of the common prefix.
func shared[T any](a, b []T, same func(T, T) bool) (n int) {
	for n < min(len(a), len(b)) && same(a[n], b[n]) {
		n++
	}
	return n
}
