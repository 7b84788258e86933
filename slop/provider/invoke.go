package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"openclaw-slop/slop"
)

func (s *session) invoke(ctx context.Context, r *slop.Request) {
	s.mu.Lock()
	root := s.root
	if s.config.Legacy {
		s.withheld++
	}
	s.mu.Unlock()

	result := message{Type: "result", ID: r.ID, Status: "error"}
	reply, err := s.handle(ctx, root, r)
	switch {
	case err == nil && reply.Accepted:
		result.Status, result.Data = "accepted", encode(reply.Data)
	case err == nil:
		result.Status, result.Data = "ok", encode(reply.Data)
	case !errors.As(err, &result.Error):
		result.Error = &slop.Error{Code: "internal", Message: err.Error()}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.send(result)
	if s.config.Legacy {
		s.withheld--
		s.catchUp(nil, nil)
	}
}

func (p *Provider) handle(ctx context.Context, root *slop.Node, r *slop.Request) (reply Reply, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the action panicked: %v", cause)
		}
	}()
	path := r.Path
	if own := "/" + p.config.ID; strings.HasPrefix(path, own+"/") {
		path = path[len(own):]
	}
	at, missing := slop.Root(root).Lookup(path)
	if missing != "" {
		return reply, Errorf("not_found", "there is no node at %s", path)
	}
	action := at.Node.Actions.Get(r.Action)
	if action == nil {
		return reply, Errorf("not_found", "%s does not offer %q now", at.Path, r.Action)
	}
	if !p.config.Legacy {
		if err := check("params", cmp.Or(r.Params, "{}"), action.Params); err != nil {
			return reply, err
		}
	}
	if p.config.Handle == nil {
		return reply, nil
	}
	defer p.Refresh() // a handler may change something and then fail
	return p.config.Handle(ctx, Call{at.Path, at.Node, r.Action, r.Params.Fields(), *cmp.Or(r.Caller, &slop.Caller{})})
}

// check enforces what 0.2 providers do: type, enum, required, properties and items.
func check(name string, v slop.Value, schema *slop.Schema) error {
	switch {
	case schema == nil:
		return nil
	case len(schema.Types) > 0 && !slices.ContainsFunc(schema.Types, v.Is):
		return Errorf("invalid_params", "%s must be of type %s", name, strings.Join(schema.Types, " or "))
	case len(schema.Enum) > 0 && !slices.ContainsFunc(schema.Enum, func(e slop.Value) bool { return e.Kind() == v.Kind() && e.Text() == v.Text() }):
		return Errorf("invalid_params", "%s must be one of %s", name, slop.Array(schema.Enum))
	}
	for i, item := range v.Items() {
		if err := check(fmt.Sprintf("%s[%d]", name, i), item, schema.Items); err != nil {
			return err
		}
	}
	if v.Kind() != '{' {
		return nil
	}
	members := v.Fields()
	for _, p := range schema.Properties {
		if member := members.Get(p.Name); member != "" {
			if err := check(name+"."+p.Name, member, p.Schema); err != nil {
				return err
			}
		} else if p.Required {
			return Errorf("invalid_params", "%s.%s is required", name, p.Name)
		}
	}
	return nil
}
