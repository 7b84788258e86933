package rig

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func newModel(t *testing.T) *Model {
	m := NewModel()
	t.Cleanup(m.Close)
	return m
}

func message(role, text string) JSON { return JSON{"role": role, "content": text} }

var calling = JSON{"role": "assistant", "content": nil, "tool_calls": []JSON{{"id": "1"}}}

func wantAnswer(t *testing.T, m *Model, want string, messages ...JSON) {
	t.Helper()
	response, err := client.Post(m.URL+"/chat/completions", "application/json", strings.NewReader(encode(JSON{"messages": messages})))
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	if response.StatusCode != http.StatusOK || !strings.Contains(string(body), want) {
		t.Errorf("got %s %s, want it to contain %s", response.Status, body, want)
	}
}

func TestInterleavedTurnsFollowTheirOwnScripts(t *testing.T) {
	m := newModel(t)
	tea := m.On("tea", Call("boil", nil), Func(func(r Request) Step { return Text("saw " + r.ToolResults()[0]) }))
	m.On("coffee", Text("black"))

	wantAnswer(t, m, `"name":"boil"`, message("user", "some tea"))
	wantAnswer(t, m, `"content":"black"`, message("user", "a coffee"))
	wantAnswer(t, m, `"content":"ok"`, message("user", "a coffee"))
	wantAnswer(t, m, `"content":"saw hot"`, message("user", "some tea"), calling, message("tool", "hot"))

	turn, err := tea.Wait()
	check(t, err)
	if turn.Reply != "saw hot" || turn.Prompt != "some tea" || len(turn.Requests) != 2 {
		t.Errorf("got %+v", turn)
	}
}

func TestEarlierTurnsNeitherMatchNorCount(t *testing.T) {
	m := newModel(t)
	second := m.On("second", Call("look", nil))
	m.On("first", Text("wrong turn"))
	history := []JSON{
		message("user", "first"), calling, message("tool", "old"), message("assistant", "done"),
		{"role": "user", "content": []JSON{{"type": "text", "text": "second"}}},
	}

	wantAnswer(t, m, `"name":"look"`, history...)
	wantAnswer(t, m, `"content":"ok"`, append(history, calling, message("tool", "new"))...)

	turn, err := second.Wait()
	check(t, err)
	if diff := cmp.Diff([]string{"new"}, turn.ToolResults); diff != "" {
		t.Error(diff)
	}
}
