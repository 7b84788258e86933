package slop

import "slices"

// A Change is one node that differs between two trees.
type Change struct {
	Path      string
	Before    *Node // nil if the subtree was added
	After     *Node // nil if the subtree was removed
	Position  int   // of an added node among its siblings
	Reordered bool  // the children that both have are in another order
}

// Diff lists what turned one tree into another: for each node its own change,
// then its removed children, then the others in their new order. The cost
// follows what the trees do not share.
func Diff(before, after *Node) []Change {
	var changes []Change
	diffNodes(&changes, "/", before, after)
	return changes
}

// A piece of a list is one child, or a whole run that both lists share.
type piece struct {
	node     *Node
	shared   *run
	position int
}

type pieceKey struct {
	id     string
	shared *run
}

func (p piece) key() pieceKey {
	if p.shared != nil {
		return pieceKey{shared: p.shared}
	}
	return pieceKey{id: p.node.ID}
}

func diffNodes(changes *[]Change, path string, before, after *Node) {
	var old, now []piece
	if before.Children != after.Children {
		old, now = unshared(before.Children, after.Children)
	}
	partners, taken := pairPieces(old, now)
	kept := slices.DeleteFunc(slices.Clone(partners), func(i int) bool { return i < 0 })
	if reordered := !slices.IsSorted(kept); reordered || !before.SameFields(after) {
		*changes = append(*changes, Change{Path: path, Before: before, After: after, Reordered: reordered})
	}
	for i, p := range old {
		if !taken[i] {
			*changes = append(*changes, Change{Path: Join(path, p.node.ID), Before: p.node})
		}
	}
	for i, p := range now {
		if partners[i] < 0 {
			*changes = append(*changes, Change{Path: Join(path, p.node.ID), After: p.node, Position: p.position})
		} else if was := old[partners[i]].node; !plainlySame(was, p.node) {
			diffNodes(changes, Join(path, p.node.ID), was, p.node)
		}
	}
}

// plainlySame spares the many nodes that did not change the making of their paths.
func plainlySame(a, b *Node) bool { return a == b || a.Children == b.Children && a.SameFields(b) }

// pairPieces finds for each new piece its position among the old ones, or -1.
func pairPieces(old, now []piece) (partners []int, taken []bool) {
	partners, taken = make([]int, len(now)), make([]bool, len(old))
	same := 0
	for ; same < min(len(old), len(now)) && old[same].key() == now[same].key(); same++ {
		partners[same], taken[same] = same, true
	}
	positions := make(map[pieceKey]int, len(old)-same)
	for i := len(old) - 1; i >= same; i-- {
		positions[old[i].key()] = i
	}
	for i := same; i < len(now); i++ {
		partners[i] = -1
		if j, ok := positions[now[i].key()]; ok && !taken[j] {
			partners[i], taken[j] = j, true
		}
	}
	return partners, taken
}

// unshared returns both lists as pieces, less what they share at either end.
func unshared(before, after *Children) (old, now []piece) {
	a, b, start := before.allRuns(), after.allRuns(), 0
	for len(a) > 0 && len(b) > 0 && a[0].run == b[0].run {
		start += len(a[0].nodes)
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1].run == b[len(b)-1].run {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	if len(a) == 1 && len(b) == 1 {
		return changedInRun(a[0].nodes, b[0].nodes, start)
	}
	return pieces(a, b, start), pieces(b, a, start)
}

// changedInRun is unshared for the usual case, a few changes within one run.
func changedInRun(a, b []*Node, start int) (old, now []piece) {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b, start = a[1:], b[1:], start+1
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return appendPieces(nil, a, start), appendPieces(nil, b, start)
}

func pieces(runs, others []keyedRun, position int) (out []piece) {
	shared := make(map[*run]bool, len(others))
	for _, r := range others {
		shared[r.run] = true
	}
	count := len(runs)
	for _, r := range runs {
		if !shared[r.run] {
			count += len(r.nodes)
		}
	}
	out = make([]piece, 0, count)
	for _, r := range runs {
		if shared[r.run] {
			out = append(out, piece{shared: r.run})
		} else {
			out = appendPieces(out, r.nodes, position)
		}
		position += len(r.nodes)
	}
	return out
}

func appendPieces(out []piece, nodes []*Node, position int) []piece {
	out = slices.Grow(out, len(nodes))
	for i, n := range nodes {
		out = append(out, piece{node: n, position: position + i})
	}
	return out
}
