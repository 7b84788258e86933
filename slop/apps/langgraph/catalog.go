package langgraph

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/tasks"
	"openclaw-slop/slop/provider"
)

const (
	// listInterval is how often the list is read while a chat is connected.
	listInterval = time.Minute

	schemaReaders  = 4
	maxSchemaBytes = 32 << 10
	maxDescription = 500
)

// A catalog keeps /workflows like the server's list of assistants.
type catalog struct {
	id      string
	allowed []string // empty allows all
	server  server
	publish func(*slop.Node)
	retry   time.Duration // in place of listInterval after a failure

	mu        sync.Mutex // guards the rest
	workflows []workflow
	schemas   map[string]slop.Value // by graph
	status    string
	failure   error
}

type workflow struct {
	assistant
	id string // of its node
}

func newCatalog(options apps.Options, s server, publish func(*slop.Node)) *catalog {
	c := &catalog{
		id: options.ID, allowed: options.AllowedWorkflows, server: s, publish: publish,
		retry: 5 * time.Second,
	}
	c.update(func() { c.status = "connecting" })
	return c
}

// read returns the pause until the next reading. It shows the list before the schemas, which can take seconds.
func (c *catalog) read(ctx context.Context) time.Duration {
	assistants, err := c.server.assistants(ctx)
	if err != nil {
		c.update(func() { c.status, c.failure = "unreachable", err })
		return c.retry
	}
	workflows := nameWorkflows(assistants)
	c.update(func() { c.status, c.failure, c.workflows = "connected", nil, workflows })

	found, asked := make([]slop.Value, len(workflows)), map[string]bool{}
	var readers errgroup.Group
	readers.SetLimit(schemaReaders)
	for i, w := range workflows {
		if c.allows(w.assistant) && !asked[w.Graph] {
			asked[w.Graph] = true
			readers.Go(func() error {
				found[i], _ = c.server.inputSchema(ctx, w.ID) // without it the input is any object
				return nil
			})
		}
	}
	_ = readers.Wait() // none fails
	c.update(func() {
		schemas := map[string]slop.Value{}
		for i, w := range workflows {
			schemas[w.Graph] = cmp.Or(found[i], schemas[w.Graph], c.schemas[w.Graph])
		}
		c.schemas = schemas
	})
	return listInterval
}

// nameWorkflows gives a graph's id to the assistant that the server made for
// it, or to its only one. The others go by their own ids.
func nameWorkflows(assistants []assistant) []workflow {
	slices.SortFunc(assistants, func(a, b assistant) int { return cmp.Or(cmp.Compare(a.Graph, b.Graph), cmp.Compare(a.ID, b.ID)) })
	assistants = slices.CompactFunc(assistants, func(a, b assistant) bool { return a.ID == b.ID }) // pages can overlap
	all, builtIn := map[string]int{}, map[string]int{}
	isBuiltIn := func(a assistant) bool { return a.Metadata.CreatedBy == `"system"` }
	for _, a := range assistants {
		all[a.Graph]++
		if isBuiltIn(a) {
			builtIn[a.Graph]++
		}
	}
	workflows := make([]workflow, len(assistants))
	for i, a := range assistants {
		workflows[i] = workflow{a, a.ID}
		if (all[a.Graph] == 1 || isBuiltIn(a) && builtIn[a.Graph] == 1) && a.Graph != "" && !strings.ContainsAny(a.Graph, "/~") {
			workflows[i].id = a.Graph
		}
	}
	return workflows
}

func (c *catalog) allows(a assistant) bool {
	return len(c.allowed) == 0 || slices.Contains(c.allowed, a.Graph) || slices.Contains(c.allowed, a.ID)
}

// find returns the allowed workflow whose node has this id.
func (c *catalog) find(id string) (workflow, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.workflows, func(w workflow) bool { return w.id == id && c.allows(w.assistant) }); i >= 0 {
		return c.workflows[i], true
	}
	return workflow{}, false
}

func (c *catalog) check(ctx context.Context) error {
	assistants, err := c.server.assistants(ctx)
	if err != nil {
		return err
	}
	for _, id := range c.allowed {
		if !slices.ContainsFunc(assistants, func(a assistant) bool { return a.Graph == id || a.ID == id }) {
			return fmt.Errorf(`"allowedWorkflows" names %q, which is neither a graph id nor an assistant id on the server`, id)
		}
	}
	return nil
}

// update makes a change and publishes the tree.
func (c *catalog) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	nodes := make([]*slop.Node, len(c.workflows))
	for i, w := range c.workflows {
		nodes[i] = c.node(w)
	}
	root := provider.Root(c.id, name, &slop.Node{ID: "workflows", Type: "collection", Children: slop.NewChildren(nodes...)})
	root.Props = append(root.Props, provider.Props("server", c.status)...)
	if c.failure != nil {
		root.Props = append(root.Props, provider.Props("error", c.failure.Error())...)
	}
	c.publish(root)
}

func (c *catalog) node(w workflow) *slop.Node {
	unlessID := func(text string) string {
		if text == w.id {
			return ""
		}
		return tasks.Clip(text, maxDescription)
	}
	n := &slop.Node{ID: w.id, Type: "item", Props: provider.Props(
		"label", unlessID(w.Name), "graph", unlessID(w.Graph), "description", unlessID(w.Description))}
	if !c.allows(w.assistant) {
		n.Props = n.Props.With("blocked", "true")
		return n
	}
	n.Actions = slop.NewActions(slop.Action{
		Name: "dispatch", Description: "Run the workflow", Estimate: "async",
		Params: provider.Params("input", asParameter(c.schemas[w.Graph])),
	})
	return n
}

// asParameter moves a graph's schema below "input", where its references must still resolve.
func asParameter(schema slop.Value) string {
	if schema.Kind() != '{' || len(schema) > maxSchemaBytes {
		return "object"
	}
	nested := schema.Fields().With("$schema", "").With("$id", "").Value()
	return strings.ReplaceAll(string(nested), `"$ref":"#`, `"$ref":"#/properties/input`)
}
