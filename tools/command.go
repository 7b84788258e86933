package tools

import (
	"cmp"
	"context"
	"strings"

	"openclaw-slop/discovery"
	"openclaw-slop/slop"
	"openclaw-slop/tools/view"
)

const (
	commandUsage = "`/apps connect NAME` and `/apps disconnect NAME` change what is connected."
	// maxCommandReply keeps each list within one message of any chat service.
	maxCommandReply = 1200
)

// Command answers "/apps" in a chat, without the model. The reply is Markdown.
func (s *Service) Command(ctx context.Context, turn Turn, arguments string) string {
	turn, ok := s.admit(turn)
	if !ok {
		return "Only the owner, and the senders that they allow, may use apps."
	}
	r := &request{Service: s, turn: turn, chat: s.enter(turn.Chat)}
	defer s.leave(r.chat)
	verb, name, _ := strings.Cut(strings.TrimSpace(arguments), " ")
	switch name = strings.TrimSpace(name); {
	case verb == "":
		return r.summary()
	case strings.EqualFold(verb, "connect") && name != "":
		v, err := r.open(ctx, name, anyApp)
		if err != nil {
			return code(sentence(err.Error()))
		}
		defer v.link.Release()
		return "Connected " + code(title(v.app)) + "."
	case strings.EqualFold(verb, "disconnect") && name != "":
		result, err := r.disconnectApp(slop.Fields{{Key: "app", Value: slop.ValueOf(name)}}.Value())
		if err != nil {
			result = failure(err)
		}
		return code(result.Text)
	}
	return "`/apps` shows what is connected here. " + commandUsage
}

func (r *request) summary() string {
	var connected, others, tasks []string
	listings := r.listings()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range listings {
		item := "- " + code(title(&discovery.App{ID: l.ID, Name: l.Name}))
		if l.Status == "unreachable" {
			item += " (unreachable)"
		}
		if r.chat.connections[l.ID] != nil {
			connected = append(connected, item)
		} else if l.ID != "" {
			others = append(others, item)
		}
	}
	for _, w := range r.chat.watches {
		tasks = append(tasks, "- "+code(view.Text(w.Action+" "+w.Task, maxName))+" in "+code(view.Text(w.App, maxName))+": "+
			code(view.Text(strings.TrimSpace(cmp.Or(w.Told.Status, "starting")+" "+w.last.Prop("message")), maxName)))
	}
	section := func(heading, empty string, items []string) string {
		if len(items) == 0 {
			return empty
		}
		text, left := fitting(items, maxCommandReply)
		if left > 0 {
			text += "\n- …"
		}
		return heading + "\n" + text
	}
	return lines(section("Connected here:", "No app is connected here.", connected),
		section("Running tasks:", "", tasks), section("Other apps:", "", others), commandUsage)
}
