package demo

import (
	"fmt"
	"slices"
	"strings"

	"openclaw-slop/slop"
	"openclaw-slop/slop/provider"
)

const (
	maxCards     = 1000
	maxCardBytes = 16 << 10 // of one action's params
)

type card struct {
	id, column, title string
	priority          string
	points            int
	tags              []string
	description       string
}

// A board's cards are in the order in which their columns show them.
type board struct {
	cards  []card
	lastID int
}

const launchPlan = `The launch has three stages, and each waits for the one before it.

First comes a closed trial with twenty teams, for two weeks. We watch how long it takes a team to make its first board, and we mend whatever makes that longer than five minutes.

Then the waiting list is let in, a thousand accounts a day. Support gets a page of known faults, and one engineer is on call. If more than one sign-up in fifty fails, the stage is paused.

Last is the public announcement. It goes out on a Tuesday morning, once the pricing page is live and the import of old boards has run cleanly for a week.`

func newBoard() board {
	return board{lastID: 4, cards: []card{
		{"card-1", "todo", "Plan the launch", "high", 5, []string{"launch"}, launchPlan},
		{"card-2", "todo", "Buy tea", "low", 1, []string{"office"}, ""},
		{"card-3", "doing", "Fix the login redirect", "high", 3, []string{"bug", "web"}, ""},
		{"card-4", "done", "Set up the repository", "normal", 2, nil, ""},
	}}
}

// act runs an action of a column or a card, and returns its data.
func (b *board) act(call provider.Call) (any, error) {
	if len(call.Params.Value()) > maxCardBytes {
		return nil, provider.Errorf("invalid_params", "a card holds at most %d KiB: shorten it", maxCardBytes>>10)
	}
	if call.Action == "add_card" {
		return b.add(call.Node.ID, call.Params)
	}
	i := slices.IndexFunc(b.cards, func(c card) bool { return c.id == call.Node.ID })
	if i < 0 {
		return nil, provider.Errorf("not_found", "the card has been deleted")
	}
	switch call.Action {
	case "edit":
		return nil, b.cards[i].edit(call.Params)
	case "move":
		return nil, b.move(i, call.Params)
	case "delete":
		b.cards = slices.Delete(b.cards, i, i+1)
		return nil, nil
	default:
		return provider.Props("content", b.cards[i].description), nil
	}
}

func (b *board) add(column string, params slop.Fields) (any, error) {
	if len(b.cards) >= maxCards {
		return nil, provider.Errorf("conflict", "the board is full at %d cards: delete one", maxCards)
	}
	c := card{id: fmt.Sprint("card-", b.lastID+1), column: column, priority: "normal"}
	if err := c.edit(params); err != nil {
		return nil, err
	}
	b.cards, b.lastID = append(b.cards, c), b.lastID+1
	return provider.Props("id", c.id), nil
}

func (c *card) edit(params slop.Fields) error {
	if title := params.Get("title"); title != "" && strings.TrimSpace(title.Text()) == "" {
		return provider.Errorf("invalid_params", "the title must not be empty")
	}
	for _, p := range params {
		switch p.Key {
		case "title":
			c.title = p.Value.Text()
		case "priority":
			c.priority = p.Value.Text()
		case "points":
			c.points = whole(p.Value)
		case "description":
			c.description = p.Value.Text()
		case "tags":
			c.tags = nil
			for _, tag := range p.Value.Items() {
				c.tags = append(c.tags, tag.Text())
			}
		}
	}
	return nil
}

func (b *board) move(from int, params slop.Fields) error {
	position := maxCards
	if given := params.Get("position"); given != "" {
		position = whole(given)
	}
	if position < 0 {
		return provider.Errorf("invalid_params", "the position must be 0 or more")
	}
	c := b.cards[from]
	c.column = params.Get("column").Text()
	b.cards = slices.Delete(b.cards, from, from+1)
	to := slices.IndexFunc(b.cards, func(other card) bool {
		if other.column == c.column {
			position--
		}
		return position < 0
	})
	if to < 0 {
		to = len(b.cards)
	}
	b.cards = slices.Insert(b.cards, to, c)
	return nil
}

// whole reads an integer, which JSON Schema also lets be written as 2.0.
func whole(v slop.Value) int {
	number, _ := v.Float()
	return int(min(max(number, -1e9), 1e9))
}
