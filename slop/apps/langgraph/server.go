package langgraph

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/remote"
	"openclaw-slop/slop/provider"
)

const (
	pageSize = 100
	// maxAssistants bounds the list, also against a server that ignores the offset.
	maxAssistants = 2000
	// maxRuns is the most that the server lists at once. Each answered gate adds one.
	maxRuns = "1000"
	// streamSilence is how long a dead connection may pass for a quiet run, as
	// the server sends no heartbeat. After it the stream is joined again.
	streamSilence = 2 * time.Minute
)

// A server is LangGraph's HTTP API.
type server struct{ *remote.Client }

type assistant struct {
	ID          string `json:"assistant_id"`
	Graph       string `json:"graph_id"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Metadata    struct {
		CreatedBy slop.Value `json:"created_by"`
	} `json:"metadata"`
}

// assistants reads pages until a short one, because the server's total can be wrong.
func (s server) assistants(ctx context.Context) ([]assistant, error) {
	var all []assistant
	for len(all) <= maxAssistants {
		var page []assistant
		if err := s.Post(ctx, "/assistants/search", provider.Props("limit", pageSize, "offset", len(all)), &page); err != nil {
			return nil, err
		}
		if all = append(all, page...); len(page) < pageSize {
			return all, nil
		}
	}
	return nil, &slop.LimitError{What: "the server's list of assistants", Limit: maxAssistants, Unit: "entries"}
}

func (s server) inputSchema(ctx context.Context, assistant string) (slop.Value, error) {
	var schemas struct {
		Input slop.Value `json:"input_schema"`
	}
	err := s.Get(ctx, "/assistants/"+url.PathEscape(assistant)+"/schemas", &schemas)
	return schemas.Input, err
}

func threadPath(thread string) string { return "/threads/" + url.PathEscape(thread) }

func runPath(thread, run string) string { return threadPath(thread) + "/runs/" + url.PathEscape(run) }

func (s server) createThread(ctx context.Context, metadata slop.Fields) (string, error) {
	var thread struct {
		ID string `json:"thread_id"`
	}
	err := s.Post(ctx, "/threads", provider.Props("metadata", metadata), &thread)
	return thread.ID, err
}

func (s server) deleteThread(ctx context.Context, thread string) error {
	return s.Do(ctx, remote.Request{Method: http.MethodDelete, Path: threadPath(thread)}, nil)
}

// createRun starts a background run, which outlives its streams. It asks for
// no webhook: that would come without a token, to a URL that run listings show.
func (s server) createRun(ctx context.Context, thread, assistant string, metadata, work slop.Fields) error {
	return s.Post(ctx, threadPath(thread)+"/runs", append(provider.Props(
		"assistant_id", assistant, "metadata", metadata, "multitask_strategy", "reject",
		"stream_mode", []string{"updates", "custom"}, "stream_resumable", true, "stream_subgraphs", true,
	), work...), nil)
}

type run struct {
	ID      string `json:"run_id"`
	Status  string `json:"status"`
	Created string `json:"created_at"` // ISO 8601, which sorts as text
}

func (r run) active() bool { return r.Status == "pending" || r.Status == "running" }

// latestRun returns the zero run if the thread has none.
func (s server) latestRun(ctx context.Context, thread string) (latest run, err error) {
	var runs []run
	err = s.Do(ctx, remote.Request{Path: threadPath(thread) + "/runs", Query: url.Values{"limit": {maxRuns}}}, &runs)
	for _, r := range runs {
		if r.Created >= latest.Created {
			latest = r
		}
	}
	return latest, err
}

func (s server) run(ctx context.Context, thread, id string) (r run, err error) {
	err = s.Get(ctx, runPath(thread, id), &r)
	return r, err
}

// join streams a run from its first frame. Asking for the frames after some id
// would lose some after a restart of the server, which counts from 0 again.
func (s server) join(ctx context.Context, thread, run string) (*remote.Stream, error) {
	return s.Open(ctx, remote.Request{
		Path: runPath(thread, run) + "/stream", Header: http.Header{"Last-Event-Id": {"-1"}}, Timeout: streamSilence,
	})
}

// cancel returns once the run has ended, one way or another.
func (s server) cancel(ctx context.Context, thread, run string) error {
	return s.Do(ctx, remote.Request{Method: http.MethodPost, Path: runPath(thread, run) + "/cancel", Query: url.Values{"wait": {"1"}}}, nil)
}

type threadState struct {
	Values slop.Value `json:"values"`
	Next   []string   `json:"next"`
	Tasks  []struct {
		Name       string      `json:"name"`
		Error      slop.Value  `json:"error"`
		Result     slop.Value  `json:"result"`
		Interrupts []interrupt `json:"interrupts"`
	} `json:"tasks"`
	Checkpoint struct {
		ID string `json:"checkpoint_id"`
	} `json:"checkpoint"`
}

type interrupt struct {
	ID    string     `json:"id"`
	Value slop.Value `json:"value"`
}

func (s server) state(ctx context.Context, thread string) (t threadState, err error) {
	if err = s.Get(ctx, threadPath(thread)+"/state", &t); remote.Gone(err) {
		err = errForgotten // the url is not at fault
	}
	return t, err
}

// open returns the interrupts that await an answer. Answered ones stay listed,
// with a result or outside Next. A node's second interrupt is outside Next too,
// and its thread is even "idle", so it counts once nothing else is due.
func (t threadState) open() (interrupts []interrupt) {
	for _, node := range t.Tasks {
		if cmp.Or(node.Result, slop.Null) == slop.Null && (len(t.Next) == 0 || slices.Contains(t.Next, node.Name)) {
			interrupts = append(interrupts, node.Interrupts...)
		}
	}
	return interrupts
}

// failure returns the error of a node that failed, if one did.
func (t threadState) failure() string {
	for _, node := range t.Tasks {
		if text := node.Error.Text(); text != "" {
			inner, _ := slop.ParseValue(text) // the server writes an error as JSON within a string
			return node.Name + ": " + cmp.Or(inner.Fields().Get("message").Text(), text)
		}
	}
	return ""
}
