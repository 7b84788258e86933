package langgraph

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
)

func typed(n *slop.Node) bool {
	return n.Actions.Get("dispatch").Params.Property("input").Property("topic") != nil
}

func TestWorkflowsArePagedPastAWrongTotal(t *testing.T) {
	f := prepare(t)
	for i := range 2 * pageSize {
		f.addAssistant(fmt.Sprint("b-", i), fmt.Sprint("graph-", i), "system")
	}
	f.addAssistant("a-0", "review", "someone")
	f.addAssistant("a-2", "with/slash", "system")
	equal(t, f.start().chat.Node("/workflows").Children.Len(), 2*pageSize+3)
	equal(t, f.chat.Node("/workflows/a-0").Props.Get("graph"), `"review"`)
	equal(t, f.chat.Node("/workflows/a-2").Props.Get("graph"), `"with/slash"`)
	_, run := f.dispatch()
	equal(t, run.body.Get("assistant_id"), `"a-1"`)
}

func TestDispatchIsTypedOnceASlowSchemaArrives(t *testing.T) {
	f, release := prepare(t), make(chan struct{})
	f.on("GET", "/schemas", func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		<-release
		serve.ServeHTTP(w, r)
	})
	equal(t, typed(f.start().chat.Node("/workflows/review")), false)
	close(release)
	params := f.chat.Await("/workflows/review", typed).Actions.Get("dispatch").Params
	contains(t, params.JSON, `"$ref":"#/properties/input/$defs/size"`)
	f.refused("/workflows/review", "dispatch", `{"input":{"topic":5}}`, "input.topic must be of type string")
}

func TestAllowedWorkflows(t *testing.T) {
	f := prepare(t)
	f.addAssistant("a-2", "deploy", "system")
	f.addAssistant("a-3", "report", "system")
	f.options.AllowedWorkflows = []string{"review", "a-3", "typo"}
	equal(t, f.start().chat.Node("/workflows/deploy").Value(), `{"id":"deploy","type":"item","properties":{"blocked":true}}`)
	f.refused("/workflows/deploy", "dispatch", `{"input":{}}`, "does not offer")
	f.chat.Await("/workflows/report", typed)
	contains(t, f.app.Check(t.Context()), `names "typo"`)
}

func TestAWrongURLOrTokenIsNamed(t *testing.T) {
	for want, spoil := range map[string]func(*fixture){
		`"Wrong key [token]"): check the app's "token"`: func(f *fixture) { f.options.Token = "other-key" },
		`check the app's "url"`:                         func(f *fixture) { f.options.URL += "/elsewhere" },
		"cannot reach LangGraph at 127.0.0.1":           func(f *fixture) { f.Close() },
	} {
		f := prepare(t)
		spoil(f)
		contains(t, f.start().chat.Node("/").Props.Get("error").Text(), want)
		contains(t, f.app.Check(t.Context()), want)
	}
	equal(t, setUp(t).app.Check(t.Context()), nil)
	_, err := New(apps.Options{})
	contains(t, err, "the url must be")
}

func TestAServerThatComesUpLaterIsFound(t *testing.T) {
	f := prepare(t)
	f.tune = func(a *app) { a.catalog.retry = 10 * time.Millisecond }
	f.on("POST", "/search", answerWith(http.StatusBadGateway))
	equal(t, f.start().chat.Node("/").Props.Get("server"), `"unreachable"`)
	f.mend()
	f.chat.Await("/workflows/review", typed)
	root := f.chat.Await("/", func(n *slop.Node) bool { return n.Props.Get("server") == `"connected"` })
	equal(t, strings.Contains(string(root.Props.Value()), "error"), false)
}
