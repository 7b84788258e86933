package rig

import "net/http"

// Step is the model's answer to one request: [Text], [Call], [Together], [Refuse] or a [Func].
type Step interface{ answer(Request) reply }

// Func chooses a step once the request is known. It may block, which holds the answer back.
type Func func(Request) Step

func (f Func) answer(request Request) reply { return f(request).answer(request) }

// reply is a step whose content is fixed.
type reply struct {
	text   string
	calls  []toolCall
	status int // an HTTP error to answer with instead
}

type toolCall struct {
	name      string
	arguments JSON
}

func (r reply) answer(Request) reply { return r }

// Text is a final answer, which ends the turn.
func Text(text string) Step { return reply{text: text} }

// Call calls a tool.
func Call(tool string, arguments JSON) Step {
	if arguments == nil {
		arguments = JSON{}
	}
	return reply{calls: []toolCall{{tool, arguments}}}
}

// Together makes several calls in one answer, which the host runs in parallel.
func Together(calls ...Step) Step {
	return Func(func(request Request) Step {
		var all reply
		for _, call := range calls {
			all.calls = append(all.calls, call.answer(request).calls...)
		}
		return all
	})
}

// Refuse fails the request with status 400, which clients do not retry.
func Refuse(message string) Step { return reply{text: message, status: http.StatusBadRequest} }
