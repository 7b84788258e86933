package opencode

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"unicode/utf8"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/remote"
	"openclaw-slop/slop/apps/tasks"
	"openclaw-slop/slop/provider"
)

// The kinds of request, as the API's paths spell them.
const (
	permission = "permission"
	question   = "question"
)

// maxSubject keeps what a grant allows short enough for an approval to show.
const maxSubject = 300

// A request is something that OpenCode wants from a person.
type request struct {
	ID        string `json:"id"`
	Kind      string `json:"kind"`
	Text      string `json:"text"`
	Subject   string `json:"subject,omitzero"`   // of a permission
	Questions int    `json:"questions,omitzero"` // how many answers a question takes
}

// A listedRequest is a request of either kind as the server lists it.
type listedRequest struct {
	ID      string `json:"id"`
	Session string `json:"sessionID"`

	Permission string           `json:"permission"`
	Patterns   []string         `json:"patterns"`
	Metadata   slop.Value       `json:"metadata"`
	Questions  []listedQuestion `json:"questions"`
}

type listedQuestion struct {
	Question string `json:"question"`
	Multiple bool   `json:"multiple"`
	Options  []struct {
		Label       string `json:"label"`
		Description string `json:"description"`
	} `json:"options"`
}

// describe puts the id in the text, so that the same thing asked twice in a row is two questions.
func (l listedRequest) describe(kind string, redact func(string) string) request {
	r := request{ID: l.ID, Kind: kind, Questions: len(l.Questions)}
	var text strings.Builder
	fmt.Fprintf(&text, "Request %s: OpenCode asks", l.ID)
	if kind == permission {
		// The patterns of a command leave out the parts that need no permission.
		details := l.Metadata.Fields()
		what := redact(cmp.Or(details.Get("command").Text(), strings.Join(l.Patterns, ", ")))
		r.Subject = subject(l.Permission, what)
		fmt.Fprintf(&text, " permission for %s: %s\n%s", l.Permission, what, details.Get("diff").Text())
	}
	for i, q := range l.Questions {
		fmt.Fprintf(&text, "\n%d. %s", i+1, q.Question)
		if q.Multiple {
			text.WriteString(" (several may be chosen)")
		}
		for _, option := range q.Options {
			fmt.Fprintf(&text, "\n- %s: %s", option.Label, option.Description)
		}
	}
	r.Text = tasks.Clip(redact(strings.TrimSpace(text.String())), tasks.MaxText)
	return r
}

// subject words what a grant allows. That it is cut comes first, because an approval may cut it further.
func subject(permission, what string) string {
	whole := permission + ": " + what
	if utf8.RuneCountInString(whole) <= maxSubject {
		return whole
	}
	return tasks.Clip(fmt.Sprintf("%s, ONLY THE START of %d characters: %s", permission, utf8.RuneCountInString(what), what), maxSubject)
}

// Each reply names its request: while a person decides, it may be answered elsewhere and another take its place.
var (
	rejectAction = slop.Action{
		Name: "reject", Description: "Refuse. With a message OpenCode carries on; without one it stops", Estimate: "async",
		Params: provider.Params("request", "string", "message?", "string"),
	}
	answerAction = slop.Action{
		Name: "answer", Description: "Give the user's answers", Estimate: "async",
		Params: provider.Params("request", "string", "answers",
			`{"type":"array","items":{"type":["string","array"]},"description":"for each question a label, free text, or a list of labels"}`),
	}
	dismissAction = slop.Action{
		Name: rejectAction.Name, Description: "Refuse to answer, which stops OpenCode", Estimate: "async",
		Params: provider.Params("request", "string"),
	}
)

func (r request) actions() []slop.Action {
	if r.Kind == question {
		return []slop.Action{answerAction, dismissAction}
	}
	// An approval shows only parameters, so one of them must spell out what is allowed.
	// There is no "always": it would hold for the tasks of every chat.
	grant := slop.Action{
		Name: "grant", Description: "Allow it once", Dangerous: true, Estimate: "async",
		Params: provider.Params("request", "string", "permission", string(provider.Props("enum", []string{r.Subject}).Value())),
	}
	return []slop.Action{grant, rejectAction}
}

// reply runs one of a request's actions. The worker carries on.
func (a *app) reply(ctx context.Context, t *task, call provider.Call) (provider.Reply, error) {
	defer lockLooking(t)()
	s := t.State()
	r := s.Data.Turn.Request
	stale := provider.Errorf("conflict", "that request is not open: it has been answered, or never was. Read the task again")
	if s.Status != tasks.Waiting || call.Params.Get("request").Text() != r.ID {
		return provider.Reply{}, stale
	}
	var err error
	switch call.Action {
	case rejectAction.Name:
		err = a.server.reject(ctx, r, call.Params.Get("message").Text())
	case answerAction.Name:
		err = a.server.answer(ctx, r, call.Params.Get("answers").Items())
	default:
		err = a.server.post(ctx, r.path("reply"), provider.Props("reply", "once"), nil)
	}
	if remote.Gone(err) {
		return provider.Reply{}, stale
	}
	if err != nil {
		return provider.Reply{}, err
	}
	t.Update(func(s *state) { s.Status, s.Data.Turn.Request = tasks.Running, request{} })
	return provider.Accepted(t.ID), nil
}

// lockLooking takes the task's job.looking, and makes it if need be.
func lockLooking(t *task) (unlock func()) {
	mu := new(sync.Mutex)
	t.Update(func(s *state) {
		mu = cmp.Or(s.Data.looking, mu)
		s.Data.looking = mu
	})
	mu.Lock()
	return mu.Unlock
}

func (r request) path(verb string) string {
	return "/" + r.Kind + "/" + url.PathEscape(r.ID) + "/" + verb
}

func (s server) reject(ctx context.Context, r request, message string) error {
	if r.Kind == question {
		return s.post(ctx, r.path("reject"), nil, nil)
	}
	return s.post(ctx, r.path("reply"), provider.Props("reply", "reject", "message", message), nil)
}

func (s server) answer(ctx context.Context, r request, answers []slop.Value) error {
	if len(answers) != r.Questions {
		return provider.Errorf("invalid_params", "answers must have one entry for each question: %d, not %d", r.Questions, len(answers))
	}
	lists := make([][]string, len(answers))
	for i, answer := range answers {
		if answer.Kind() != '[' {
			lists[i] = []string{answer.Text()}
		}
		for _, label := range answer.Items() {
			lists[i] = append(lists[i], label.Text())
		}
	}
	return s.post(ctx, r.path("reply"), provider.Props("answers", lists), nil)
}

// clearRequests rejects what an idle session still has listed, as it does after an abort.
func (s server) clearRequests(ctx context.Context, session string) error {
	open, err := s.openRequests(ctx, session)
	for _, r := range open {
		if err := s.reject(ctx, r, ""); err != nil && !remote.Gone(err) { // one rejection takes the session's other permissions with it
			return err
		}
	}
	return err
}
