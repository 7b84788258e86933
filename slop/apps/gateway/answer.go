package gateway

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/remote"
	"openclaw-slop/slop/apps/tasks"
)

const (
	// Progress is the answer's end so far, at most this long and this often.
	progressBytes    = 400
	progressInterval = 250 * time.Millisecond

	runLost = "which stops the other agent's run. It may have done part of the work, and was not asked again"
)

// A piece is what one event adds to an answer.
type piece struct {
	text    string
	last    bool
	failure string // of a last piece
}

// A decoder reads an event of one endpoint.
type decoder func(event slop.Fields) piece

func decodeResponse(event slop.Fields) piece {
	response := event.Get("response").Fields()
	switch event.Get("type").Text() {
	case "response.output_text.delta":
		return piece{text: event.Get("delta").Text()}
	case "response.completed":
		return piece{last: true}
	case "response.incomplete":
		return cutShort(response.Get("incomplete_details").Fields().Get("reason").Text())
	case "response.failed":
		return failed(response.Get("error"))
	}
	return piece{}
}

func decodeCompletion(event slop.Fields) piece {
	if failure := event.Get("error"); failure.Text() != "" {
		return failed(failure)
	}
	choices := event.Get("choices").Items()
	if len(choices) == 0 {
		return piece{}
	}
	choice := choices[0].Fields()
	var p piece
	if finish := choice.Get("finish_reason").Text(); finish == "stop" {
		p.last = true
	} else if finish != "" {
		p = cutShort(finish)
	}
	p.text = choice.Get("delta").Fields().Get("content").Text()
	return p
}

func failed(failure slop.Value) piece {
	reason := cmp.Or(failure.Fields().Get("message"), failure).Text()
	return piece{last: true, failure: fmt.Sprintf("the other agent's run failed (%s): its gateway's log has the cause", reason)}
}

func cutShort(reason string) piece {
	return piece{last: true, failure: fmt.Sprintf("the answer was cut short (%s): ask the agent to go on", reason)}
}

// listen ends the task with the answer. Only an event that says so makes that
// a success: "[DONE]" follows a failure too.
func (a *app) listen(t *task, stream *remote.Stream, decode decoder) error {
	answer := &answer{show: func(tail string) { t.Update(func(s *state) { s.Message = a.client.Redact(tail) }) }}
	defer answer.flush()
	for event, err := range stream.Events() {
		if err != nil {
			return fmt.Errorf("%w, %s", err, runLost)
		}
		data, _ := slop.ParseValue(event.Data)
		p := decode(data.Fields())
		answer.add(p.text)
		if !p.last {
			continue
		}
		text, failure := a.client.Redact(answer.text.String()), a.client.Redact(p.failure)
		t.Update(func(s *state) {
			s.Status, s.Message = tasks.Done, ""
			if text != "" {
				s.Result = slop.ValueOf(text)
			}
			if failure != "" {
				s.Fail(failure)
			}
		})
		return nil
	}
	return fmt.Errorf("the stream closed before the answer was complete, %s", runLost)
}

// An answer collects the text, and shows its end now and then.
type answer struct {
	show func(tail string)
	text strings.Builder // stops growing once the task would cut it

	mu    sync.Mutex // guards the two below
	tail  string
	timer *time.Timer // set while tail waits to be shown
}

func (a *answer) add(text string) {
	if text == "" {
		return
	}
	if a.text.Len() <= tasks.MaxResultBytes {
		a.text.WriteString(text)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.tail += text; len(a.tail) > progressBytes {
		a.tail = "…" + strings.ToValidUTF8(a.tail[len(a.tail)-progressBytes:], "")
	}
	if a.timer == nil {
		a.timer = time.AfterFunc(progressInterval, a.flush)
	}
}

// flush shows at once what is waiting to be shown.
func (a *answer) flush() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.timer != nil {
		a.timer.Stop()
		a.timer = nil
		a.show(a.tail)
	}
}
