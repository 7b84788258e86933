package view

import "openclaw-slop/slop"

// A scene is what a view should show, before it is known how much of it fits:
// either one subtree, or a list of nodes from anywhere.
type scene struct {
	top    slop.Place
	paged  bool // the model asked for top: its values show whole, and its children from offset on
	offset int

	listed []listed
	flat   bool // the listed nodes come without their children
}

type listed struct {
	node         *slop.Node
	path, parent string // one of them may be empty
}

// A picture is a scene as text, each line after a newline.
type picture struct {
	text    []byte
	listed  int  // how many of the listed nodes it shows
	partial bool // more room would show more
}

// draw renders as much of the scene as fits in budget. Only rendering tells a
// view's true size, so it corrects the picker's target until the text fits
// and fills most of the budget. It fails if not even the least does.
func (s *scene) draw(budget int) (best picture, ok bool) {
	const maxGrowths = 2
	budget = min(budget, noLimit)
	for target, tries := budget, 0; target > 0; tries++ {
		p := s.pick(target)
		text := p.render()
		p.release()
		aim := int(float64(min(p.spent, target)) * float64(budget) / float64(len(text)+1) * 0.97)
		switch {
		case len(text) <= budget:
			best, ok = picture{text, len(p.tops), p.partial || p.lengthy}, true
			if !p.partial || len(text) >= budget-budget/6 || tries >= maxGrowths || aim <= target {
				return best, true
			}
			target = min(aim, 2*target)
		case ok:
			return best, true
		default:
			target = min(aim, target-target*tries/8-1)
		}
	}
	return best, ok
}
