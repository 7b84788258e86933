package slop

import "strings"

// isOddID reports whether an id makes paths ambiguous. Legacy providers allow such ids.
func isOddID(id string) bool { return isField(id) || strings.Contains(id, "/") }

// oddChild reports whether the rest of an op's path starts with a child's id,
// where odd ids make that a question. It never guesses.
func (op *Op) oddChild(siblings *Children, rest string) (id, tail string, isChild bool, err error) {
	if op.Op == "add" && isOddID(rest) && op.carries(rest) {
		return rest, "", true, nil
	}
	if siblings == nil || !siblings.odd {
		return "", "", false, nil
	}
	for candidate, below := range siblings.spellings(rest) {
		if siblings.Get(candidate) != nil {
			if isChild {
				return "", "", false, errAmbiguous
			}
			id, tail, isChild = candidate, below, true
		}
	}
	switch field := firstSegment("/" + rest); {
	case !isChild || !isField(field):
		return id, tail, isChild, nil
	case rest == field && (op.Op == "add" || op.Op == "replace") && op.Value.Fields().Get("id") == "":
		return "", "", false, nil // the value is no node
	case field != "properties" && isField(firstSegment(tail)): // SDKs reach into no other field
		return id, tail, true, nil
	}
	return "", "", false, errAmbiguous
}

// carries reports whether the op's value is a node with this odd id. Only that
// tells that a new "meta" or "src/a.go" is an id.
func (op *Op) carries(id string) bool {
	ending := id[max(0, strings.LastIndexByte(id, '/')):]
	if op.Value.Kind() != '{' || !strings.Contains(string(op.Value), ending+`"`) {
		return false // spares parsing every ordinary node at every level
	}
	fields := op.Value.Fields()
	return fields.Get("id").Text() == id && fields.Get("type") != ""
}

func firstSegment(path string) string {
	segment, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return segment
}
