package demo

import (
	"openclaw-slop/slop"
	"openclaw-slop/slop/provider"
)

var columns = []struct{ id, label string }{{"todo", "To do"}, {"doing", "Doing"}, {"done", "Done"}}

func cardParams(title string) *slop.Schema {
	return provider.Params(title, "string", "priority?", `{"type":"string","enum":["low","normal","high"]}`,
		"points?", "integer", "tags?", `{"type":"array","items":{"type":"string"}}`, "description?", "string")
}

var (
	rootActions = slop.NewActions(slop.Action{
		Name: "export", Description: "Export the board, which takes a while", Estimate: "async",
		Params: provider.Params("format?", `{"type":"string","enum":["markdown","csv"],"default":"markdown"}`,
			"seconds?", `{"type":"number","description":"how long it takes","default":5}`),
	})
	columnActions = slop.NewActions(slop.Action{Name: "add_card", Params: cardParams("title")})

	editCard   = slop.Action{Name: "edit", Params: cardParams("title?"), Idempotent: true}
	deleteCard = slop.Action{Name: "delete", Description: "Delete the card for good", Dangerous: true}
	moveCard   = slop.Action{Name: "move", Params: provider.Params(
		"column", `{"type":"string","enum":["todo","doing","done"]}`,
		"position?", `{"type":"integer","description":"0 is the top; the bottom if left out"}`)}

	cardActions          = slop.NewActions(editCard, moveCard, deleteCard)
	describedCardActions = slop.NewActions(editCard, moveCard, deleteCard,
		slop.Action{Name: "read_content", Description: "Read the description", Idempotent: true})
)

func (b *board) tree(id string) *slop.Node {
	var lists []*slop.Node
	for _, column := range columns {
		var cards []*slop.Node
		for _, c := range b.cards {
			if c.column == column.id {
				cards = append(cards, c.node(id))
			}
		}
		lists = append(lists, &slop.Node{
			ID: column.id, Type: "collection", Props: provider.Props("label", column.label, "count", len(cards)),
			Actions: columnActions, Children: slop.NewChildren(cards...),
		})
	}
	root := provider.Root(id, name, lists...)
	root.Actions = rootActions
	return root
}

func (c *card) node(app string) *slop.Node {
	n := &slop.Node{
		ID: c.id, Type: "item", Actions: cardActions,
		Props: provider.Props("title", c.title, "priority", c.priority, "points", c.points, "tags", c.tags),
	}
	if c.description != "" {
		n.Actions = describedCardActions
		n.Content = provider.Props("type", "text", "mime", "text/plain", "uri", "slop://content/"+app+"/"+c.id,
			"summary", "The card's description", "size", len(c.description)).Value()
	}
	return n
}
