// Package slop is the consumer's side of the SLOP protocol: trees, patches,
// transports, and a Client that mirrors one app.
//
// A *Node that this package hands out never changes, so it can be read without
// a lock for as long as one likes. Successive trees of one mirror share every
// subtree that no patch touched: equal pointers mean equal subtrees.
//
// Both generations of the protocol announce version "0.1". The newer one is
// known by the seq on its snapshots; the older one is called legacy here.
package slop
