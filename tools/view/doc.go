// Package view turns SLOP trees into text for a model: the prompt block, a
// subtree, search results and changes. docs/view.md describes the format.
//
// Every function keeps these promises:
//
//   - The result is valid UTF-8 and never longer than its budget or limit, in bytes.
//   - App text is inert: it cannot end the state block, start a line, add a
//     cell, pass for a mark of ours or of the host's, or carry a control character.
//   - What a view leaves out is counted, beside the connect_app call that shows it.
//   - The same state gives the same bytes.
//   - Cost follows what is shown. Only Find reads the whole tree.
//
// Results do not end in a newline. All functions are safe for concurrent use.
package view
