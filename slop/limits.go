package slop

import "fmt"

// Limits on one app. A tree of 100,000 nodes is a message of about 45 MB.
const (
	MaxMessageBytes = 128 << 20
	MaxTreeBytes    = 256 << 20 // of ids and values, which patches could grow without end
	MaxNodes        = 1_000_000
	MaxDepth        = 256

	// A message of tiny parts would take many times its size in memory.
	maxOps        = MaxNodes
	maxFields     = 10 * MaxNodes
	maxBatch      = 100_000
	maxBatchDepth = 8

	// MaxLineBytes bounds a request on a socket or pipe: past it the Go SDK
	// stops reading and the Python SDK hangs up.
	MaxLineBytes = 64<<10 - 1
	// MaxFrameBytes bounds a request on every other transport.
	MaxFrameBytes = 1 << 20
)

// A LimitError says that an app, or a request to it, is larger than we take.
type LimitError struct {
	What  string
	Limit int
	Unit  string
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("%s is over the limit of %d %s", e.What, e.Limit, e.Unit)
}

var (
	errMessageSize = &LimitError{"a message from the app", MaxMessageBytes >> 20, "MiB"}
	errTreeSize    = &LimitError{"the app's tree", MaxTreeBytes >> 20, "MiB"}
	errNodeCount   = &LimitError{"the app's tree", MaxNodes, "nodes"}
	errDepth       = &LimitError{"the nesting of the app's tree", MaxDepth, "levels"}
	errOpCount     = &LimitError{"a message from the app", maxOps, "ops"}
	errFieldCount  = &LimitError{"the app's tree", maxFields, "properties"}
	errBatchLength = &LimitError{"a batch from the app", maxBatch, "messages"}
	errBatchDepth  = &LimitError{"the nesting of a batch", maxBatchDepth, "levels"}
)

// footprint is what a tree costs to keep.
type footprint struct{ nodes, bytes, depth int }

func measure(n *Node) footprint {
	total := footprint{nodes: 1, bytes: n.ownBytes()}
	for child := range n.Children.All() {
		below := measure(child)
		total.nodes += below.nodes
		total.bytes += below.bytes
		total.depth = max(total.depth, below.depth+1)
	}
	return total
}

func (n *Node) ownBytes() int {
	return len(n.ID) + len(n.Type) + n.Props.bytes() + n.Meta.bytes() + len(n.Content) + len(n.Actions.JSON())
}

func (f footprint) check() error {
	switch {
	case f.nodes > MaxNodes:
		return errNodeCount
	case f.bytes > MaxTreeBytes:
		return errTreeSize
	case f.depth > MaxDepth:
		return errDepth
	}
	return nil
}
