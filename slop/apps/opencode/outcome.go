package opencode

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/tasks"
	"openclaw-slop/slop/provider"
)

const (
	// These keep a result below tasks.MaxResultBytes, past which it would turn into text.
	maxAnswer = 12_000
	maxFiles  = 100

	// A turn's messages are read in one call, with a limit that grows until they all fit.
	firstLimit = 32
	lastLimit  = 2048

	goOn = "follow_up continues the task"
)

func (m message) succeeded() bool { return m.Info.Finish == "stop" && m.Info.Error.Name == "" }

// explainsEnd reports whether the last message of an idle session says how its turn ended.
func (m message) explainsEnd() bool {
	return m.Info.Error.Name != "" || m.rejected() || m.Info.Finish != "" && m.Info.Finish != "tool-calls"
}

// rejected reports whether a person refused one of the message's tool calls. Only the call's error tells.
func (m message) rejected() bool {
	return slices.ContainsFunc(m.Parts, func(p part) bool {
		return strings.HasPrefix(p.State.Error, "The user rejected") || strings.HasPrefix(p.State.Error, "The user dismissed")
	})
}

// end ends a task by the last message of its idle session.
func (m message) end(s *state) {
	s.Message, s.Progress = "", 0
	switch {
	case m.succeeded():
		s.Status = tasks.Done
	case m.Info.Error.Name == "MessageAbortedError":
		s.Status, s.Message = tasks.Cancelled, "It was aborted in OpenCode: "+goOn
	case m.Info.Error.Name != "":
		s.Fail(m.Info.Error.text())
	case m.rejected():
		s.Status, s.Message = tasks.Cancelled, "OpenCode stopped because its request was rejected: "+goOn
	case m.explainsEnd():
		s.Fail(fmt.Sprintf("the model's answer was cut short (%.40s): %s", m.Info.Finish, goOn))
	default:
		s.Fail(cmp.Or(s.Data.Turn.Failure, "OpenCode stopped before it had an answer, as it does when it is restarted: "+goOn))
	}
}

// result holds the turn's answer and the files that it changed, or nothing if it has neither.
func (a *app) result(ctx context.Context, j job, last message) slop.Value {
	var paragraphs []string
	for _, p := range last.Parts {
		if p.Type == "text" {
			paragraphs = append(paragraphs, p.Text)
		}
	}
	answer := a.line(strings.TrimSpace(strings.Join(paragraphs, "\n\n")), maxAnswer)
	messages, whole := a.turnMessages(ctx, j)
	files := changedFiles(messages, a.server.directory)
	if len(files) > maxFiles {
		files = append(files[:maxFiles], fmt.Sprintf("(and %d more)", len(files)-maxFiles))
	}
	if !whole {
		files = append(files, "(there may be more: the session could not be read whole)")
	}
	if answer == "" && len(files) == 0 {
		return ""
	}
	return provider.Props("files", files, "answer", answer).Value() // a wake quotes only the beginning
}

// turnMessages returns the turn's messages, or the newest of them if they cannot all be read.
func (a *app) turnMessages(ctx context.Context, j job) (messages []message, whole bool) {
	for limit := firstLimit; limit <= lastLimit; limit *= 4 {
		list, err := a.server.messages(ctx, j.Session, limit)
		if err != nil {
			break
		}
		before := slices.IndexFunc(list, func(m message) bool { return m.Info.ID == j.Turn.After })
		if messages = list[before+1:]; before >= 0 || len(list) < limit {
			return messages, true
		}
	}
	return messages, false
}

// changedFiles joins three accounts. The diffs on the user's message have the
// counts, but are written in the background and may come after the answer. The
// patches of each step are never late. Both need Git; the calls that edit do not.
func changedFiles(messages []message, directory string) []string {
	notes := map[string]string{}
	for _, m := range messages {
		root := cmp.Or(strings.TrimRight(m.Info.Path.Root, `/\`), strings.TrimRight(directory, `/\`))
		for _, p := range m.Parts {
			files := p.Files
			if (p.Tool == "edit" || p.Tool == "write") && p.State.Status == "completed" && m.Info.Path.Root == "/" {
				files = []string{p.State.Input.Fields().Get("filePath").Text()}
			}
			for _, file := range files {
				notes[strings.TrimPrefix(file, root+"/")] += ""
			}
		}
		for _, item := range m.Info.Summary.Fields().Get("diffs").Items() {
			diff := item.Fields()
			notes[diff.Get("file").Text()] = fmt.Sprintf(" (%s +%d -%d)", diff.Get("status").Text(), diff.Get("additions").Int(), diff.Get("deletions").Int())
		}
	}
	files := slices.Sorted(maps.Keys(notes))
	for i, file := range files {
		files[i] += notes[file]
	}
	return files
}
