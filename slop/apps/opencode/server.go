package opencode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/remote"
)

// maxNesting bounds the walk from a subagent's session up to its task's.
const maxNesting = 16

// A server is OpenCode's API for one project.
type server struct {
	*remote.Client
	directory string
}

type model struct {
	Provider string `json:"providerID"`
	ID       string `json:"modelID"`
}

// An activity is what a session that is not idle does.
type activity struct {
	Type    string `json:"type"`    // busy or retry; waiting for a person counts as busy
	Message string `json:"message"` // why the model is tried again
}

// A failure is an error of a message, or on the stream.
type failure struct {
	Name string `json:"name"`
	Data struct {
		Message string `json:"message"`
	} `json:"data"`
}

// text leaves out the stack trace that some messages end with.
func (f failure) text() string {
	message, _, _ := strings.Cut(f.Data.Message, "\n    at ")
	return cmp.Or(message, f.Name)
}

type message struct {
	Info struct {
		ID     string  `json:"id"`
		Role   string  `json:"role"`
		Finish string  `json:"finish"`
		Error  failure `json:"error"`
		Path   struct {
			Root string `json:"root"` // of the repository, or "/" outside one
		} `json:"path"`
		Summary slop.Value `json:"summary"` // of a user's message: the diffs of its turn
	} `json:"info"`
	Parts []part `json:"parts"`
}

type part struct {
	Type  string   `json:"type"`
	Text  string   `json:"text"`
	Files []string `json:"files"` // of a patch
	Tool  string   `json:"tool"`
	State struct {
		Status string     `json:"status"`
		Input  slop.Value `json:"input"`
		Error  string     `json:"error"`
	} `json:"state"`
}

// request names the directory, as every call must: without it the server acts
// on its own working directory, where the task's events and requests are unknown.
func (s server) request(method, path string, body any, query ...string) remote.Request {
	values := url.Values{"directory": {s.directory}}
	for i := 0; i < len(query); i += 2 {
		values.Set(query[i], query[i+1])
	}
	return remote.Request{Method: method, Path: path, Query: values, Body: body}
}

func (s server) get(ctx context.Context, path string, answer any, query ...string) error {
	return s.Do(ctx, s.request(http.MethodGet, path, nil, query...), answer)
}

func (s server) post(ctx context.Context, path string, body, answer any) error {
	return s.Do(ctx, s.request(http.MethodPost, path, body), answer)
}

func sessionPath(id string) string { return "/session/" + url.PathEscape(id) }

func (s server) check(ctx context.Context) (version string, err error) {
	var health struct {
		Healthy bool   `json:"healthy"`
		Version string `json:"version"`
	}
	if err := s.get(ctx, "/global/health", &health); err != nil {
		return "", err
	}
	if !health.Healthy {
		return "", errors.New(`the server does not say that it is a healthy OpenCode: check it, and the app's "url"`)
	}
	// Sessions and prompts are accepted for a directory that is missing. A listing is not.
	err = s.get(ctx, "/file", nil, "path", ".")
	if remote.Status(err) == http.StatusInternalServerError {
		return "", fmt.Errorf(`OpenCode cannot list %s: check the app's "directory", and OpenCode's log`, s.directory)
	}
	return fmt.Sprintf("%.40s", health.Version), err
}

func (s server) events(ctx context.Context) (*remote.Stream, error) {
	return s.Open(ctx, s.request(http.MethodGet, "/event", nil)) // a heartbeat comes every ten seconds
}

// createSession gives a title, which also saves OpenCode a model call to make one up.
func (s server) createSession(ctx context.Context, title string) (string, error) {
	var session struct {
		ID string `json:"id"`
	}
	err := s.post(ctx, "/session", map[string]string{"title": title}, &session)
	if err == nil && session.ID == "" {
		err = errors.New(`the server made no session: check the app's "url"`)
	}
	return session.ID, err
}

func (s server) prompt(ctx context.Context, j job) error {
	return s.post(ctx, sessionPath(j.Session)+"/prompt_async", struct {
		Parts []map[string]string `json:"parts"`
		Agent string              `json:"agent,omitzero"`
		Model model               `json:"model,omitzero"`
	}{[]map[string]string{{"type": "text", "text": j.Turn.Prompt}}, j.Agent, j.Model}, nil)
}

func (s server) abort(ctx context.Context, session string) error {
	return s.post(ctx, sessionPath(session)+"/abort", nil, nil)
}

// messages returns the session's newest messages, oldest first.
func (s server) messages(ctx context.Context, session string, limit int) (list []message, err error) {
	err = s.get(ctx, sessionPath(session)+"/message", &list, "limit", strconv.Itoa(limit))
	return list, err
}

// lastMessage returns the zero message for a session that has none.
func (s server) lastMessage(ctx context.Context, session string) (message, error) {
	list, err := s.messages(ctx, session, 1)
	if len(list) == 0 || err != nil {
		return message{}, err
	}
	return list[len(list)-1], nil
}

// activity returns the zero activity for a session that is idle.
func (s server) activity(ctx context.Context, session string) (activity, error) {
	var all map[string]activity
	if err := s.get(ctx, "/session/status", &all); err != nil || all[session].Type == "idle" {
		return activity{}, err
	}
	return all[session], nil
}

// openRequests returns what the session and its subagents, which have sessions of their own, wait for.
func (s server) openRequests(ctx context.Context, session string) (own []request, err error) {
	for _, kind := range []string{permission, question} {
		var all []listedRequest
		if err := s.get(ctx, "/"+kind, &all); err != nil {
			return nil, err
		}
		for _, r := range all {
			ours, err := s.descends(ctx, r.Session, session)
			if err != nil {
				return nil, err
			}
			if ours {
				own = append(own, r.describe(kind, s.Redact))
			}
		}
	}
	return own, nil
}

func (s server) descends(ctx context.Context, session, ancestor string) (bool, error) {
	for depth := 0; session != ancestor && session != "" && depth < maxNesting; depth++ {
		var info struct {
			Parent string `json:"parentID"`
		}
		if err := s.get(ctx, sessionPath(session), &info); err != nil && !remote.Gone(err) {
			return false, err
		}
		session = info.Parent
	}
	return session == ancestor, nil
}
