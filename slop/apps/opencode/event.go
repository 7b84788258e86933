package opencode

import (
	"cmp"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"openclaw-slop/slop/apps/remote"
	"openclaw-slop/slop/apps/tasks"
)

// maxProgress bounds a line of progress, in characters.
const maxProgress = 200

var errStreamClosed = errors.New("OpenCode closed its stream of events")

// An event is one frame of the stream, which covers every session in the directory.
type event struct {
	Type       string `json:"type"`
	Properties struct {
		Session string  `json:"sessionID"`
		Error   failure `json:"error"`
		Part    part    `json:"part"`
		Todos   []todo  `json:"todos"`
	} `json:"properties"`
}

type todo struct {
	Content string `json:"content"`
	Status  string `json:"status"`
}

// listen shows the task's progress, and signals news when the server deserves a look. It returns why the stream ended.
func (a *app) listen(t *task, stream *remote.Stream, news chan<- struct{}) error {
	for frame, err := range stream.Events() {
		if err != nil {
			return err
		}
		var e event
		if json.Unmarshal([]byte(frame.Data), &e, jsontext.AllowInvalidUTF8(true)) != nil {
			continue // an event of another shape
		}
		if e.Type == "server.instance.disposed" { // the project was reloaded
			break
		}
		if a.heed(t, e) {
			select {
			case news <- struct{}{}:
			default:
			}
		}
	}
	return errStreamClosed
}

// heed applies an event, and reports whether it is news.
func (a *app) heed(t *task, e event) bool {
	// Anyone's request is news, since a subagent asks under a session of its own.
	if topic, _, _ := strings.Cut(e.Type, "."); topic == permission || topic == question || e.Type == "server.connected" {
		return true
	}
	p := e.Properties
	if j := t.State().Data; p.Session != j.Session || j.Turn.Sent.IsZero() {
		return false
	}
	switch e.Type {
	case "session.status":
		return true
	case "session.error":
		t.Update(func(s *state) {
			s.Data.Turn.Failure = cmp.Or(s.Data.Turn.Failure, a.line(p.Error.text(), tasks.MaxText))
		})
		return true
	case "message.part.updated":
		if doing := p.Part.doing(); doing != "" {
			t.Update(func(s *state) { s.Message = a.line(doing, maxProgress) })
		}
	case "todo.updated":
		done, latest := finished(p.Todos)
		t.Update(func(s *state) {
			s.Progress = float64(done*100/max(len(p.Todos), 1)) / 100
			s.Milestone = cmp.Or(a.line(latest, maxProgress), s.Milestone)
		})
	}
	return false
}

func (a *app) line(text string, characters int) string {
	return tasks.Clip(a.server.Redact(text), characters)
}

// doing describes a tool call under way.
func (p part) doing() string {
	if p.Type != "tool" || p.State.Status != "running" {
		return ""
	}
	input := p.State.Input.Fields()
	subject := cmp.Or(input.Get("description"), input.Get("command"), input.Get("filePath"), input.Get("pattern"), input.Get("url"))
	return strings.TrimSuffix(p.Tool+": "+subject.Text(), ": ")
}

// finished counts the completed items of OpenCode's own plan, and names the last.
func finished(todos []todo) (count int, last string) {
	for _, item := range todos {
		if item.Status == "completed" {
			count, last = count+1, "Done: "+item.Content
		}
	}
	return count, last
}
