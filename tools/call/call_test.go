package call_test

import (
	"fmt"
	"strings"
	"testing"

	"openclaw-slop/slop"
	"openclaw-slop/tools/call"
)

const board = `{"id":"board","type":"root","children":[
	{"id":"board","type":"group","children":[{"id":"inner","type":"item","affordances":[{"action":"pin"}]}]},
	{"id":"cards","type":"collection","children":[{"id":"src/a.go","type":"item","affordances":[{"action":"pin"}]}],"affordances":[
		{"action":"pin"},
		{"action":"add","params":{"type":"object","required":["title"],"properties":{
			"title":{"type":"string"},"points":{"type":"integer","maximum":100},"done":{"type":"boolean"},"big":{"type":"integer"},
			"size":{"enum":["s","m",3]},"tags":{"type":"array","items":{"type":"integer"}},"owner":{"type":["string","null"]},
			"due":{"type":"object","required":["day"],"properties":{"day":{"type":"integer"},"note":{"type":"string"}}}}}},
		{"action":"edit","params":{"type":"object","required":["title","due"],"properties":{"title":{"type":"string"},"due":{"type":"string"}}}},
		{"action":"bare","params":{"count":"integer"}},
		{"action":"free","params":{"type":"object"}},
		{"action":"none","params":{"type":"object","properties":{},"required":null}},
		{"action":"null","params":null},
		{"action":"lookahead","params":{"type":"object","properties":{"a":{"type":"string","pattern":"(?=x)"}}}},
		{"action":"ref","params":{"type":"object","properties":{"a":{"$ref":"file:///nowhere.json"}},"\u0024ref":"#"}}]}]}`

// sent returns what a call would send, or why it would not.
func sent(t *testing.T, arguments string, legacy bool) string {
	t.Helper()
	root, err := slop.ParseNode(board)
	if err != nil {
		t.Fatal(err)
	}
	batch, err := call.ReadAction(slop.Value(arguments))
	if err != nil {
		return "refused: " + err.Error()
	}
	target, err := call.Aim(t.Context(), nil, slop.State{Root: root, Legacy: legacy}, batch.Steps[0])
	if err != nil {
		return "refused: " + err.Error()
	}
	return strings.TrimSuffix(fmt.Sprint(target.At.Path, " ", target.Value, " ", target.LeftOut), " []")
}

func on(action, rest string) string {
	return `{"app":"a","path":"/cards","action":"` + action + `"` + rest + `}`
}

func TestRepairs(t *testing.T) {
	const titled = `/cards {"title":"x"}`
	for arguments, want := range map[string]string{
		on("add", `,"params":"{\"title\":\"x\"}"`):                                        titled,
		on("add", `,"title":"x"`):                                                         titled,
		on("add", `,"params":{},"title":"x"`):                                             titled,
		on("add", `,"params":null,"params.title":"x"`):                                    titled,
		on("add", `,"params":{"title":"x"},"title":"x"`):                                  titled,
		on("add", `,"params":{"params":{"title":"x"}}`):                                   titled,
		on("add", `,"arguments":{"title":"x"}`):                                           titled,
		on("add", `,"title":"x","points":null`):                                           titled,
		`{"arguments":` + on("add", `,"title":"x"`) + `}`:                                 titled,
		`{"app":"a","input":{"path":"/cards","action":"add","params":{"title":"x"}}}`:     titled,
		`{"app":"","path":"","action":"","as_written":` + on("add", `,"title":"x"`) + `}`: titled,

		on("add", `,"title":"x","points":"3","done":"false","size":"3"`): `/cards {"title":"x","points":3,"done":false,"size":3}`,
		on("add", `,"title":"x","tags":"[1,\"2\"]","owner":null`):        `/cards {"title":"x","tags":[1,2],"owner":null}`,
		on("add", `,"title":"x","due.day":"1","due.note":"2"`):           `/cards {"title":"x","due":{"day":1,"note":"2"}}`,
		on("add", `,"title":" {\"a\": 1} ","owner":"null"`):              `/cards {"title":" {\"a\": 1} ","owner":"null"}`,
		on("add", `,"title":"\ud800","big":"9007199254740993"`):          `/cards {"title":"\ud800","big":9007199254740993}`,

		on("bare", `,"count":"2"`):     `/cards {"count":2}`,
		on("free", `,"any":{"a":"1"}`): `/cards {"any":{"a":"1"}}`,
		on("null", `,"params":""`):     `/cards {}`,
		on("lookahead", `,"a":"y"`):    `/cards {"a":"y"}`,
		on("ref", `,"a":1`):            `/cards {"a":1}`,

		`{"app":"a","action":"pin","path":"cards"}`:           `/cards {}`,
		`{"app":"a","action":"pin","path":" /cards/ "}`:       `/cards {}`,
		`{"app":"a","action":"pin","path":"/board/cards"}`:    `/cards {}`,
		`{"app":"a","action":"pin","path":"/board/inner"}`:    `/board/inner {}`,
		`{"app":"a","action":"pin","path":"/cards/src/a.go"}`: `/cards/src/a.go {}`,
	} {
		if got := sent(t, arguments, false); got != want {
			t.Errorf("%s\n got %s\nwant %s", arguments, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for arguments, want := range map[string]string{
		on("add", ``):                                      `"title" is required. The signature is add(`,
		on("add", `,"title":null`):                         `"title" is required`,
		on("add", `,"title":"x","titel":"y"`):              `"titel" is not a parameter`,
		on("add", `,"title":5`):                            `"title" must be of type string`,
		on("add", `,"title":"x","points":1.5`):             `"points" must be of type integer`,
		on("add", `,"title":"x","points":101`):             `maximum`,
		on("add", `,"title":"x","size":"S"`):               `"size" must be one of ["s","m",3]`,
		on("add", `,"title":"x","tags":[1,"two"]`):         `"tags[1]" must be of type integer`,
		on("add", `,"title":"x","due":{"dya":1}`):          `"due.dya" is not a parameter; "due.day" is required`,
		on("add", `,"title":"x","params":{"title":"y"}`):   `"title" has two values`,
		on("add", `,"params":[1]`):                         `"params" must be an object`,
		on("edit", `,"title":"x"`):                         `"due" is required`,
		on("none", `,"a":1`):                               `"a" is not a parameter`,
		on("pin", `,"a":1`):                                `"a" is not a parameter`,
		`{"app":"a","action":"add","path":"/"}`:            `"add" is offered at /cards`,
		on("Pin", ``):                                      "This node offers:\n  add(",
		`{"app":"a","action":"pin"}`:                       `"path" is missing`,
		`{"app":"a","action":"pin","path":"/cards/inner"}`: `That id is at /board/inner`,
		`{"app":"a","action":"pin","path":"/card"}`:        `/ has "board", "cards"`,
		`null`: `"app" is missing`,
	} {
		if got := sent(t, arguments, false); !strings.HasPrefix(got, "refused") || !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", arguments, got, want)
		}
	}
}

func TestLegacyAppsMarkEverythingRequired(t *testing.T) {
	for arguments, want := range map[string]string{
		on("edit", `,"title":"x"`): `/cards {"title":"x"} [due]`,
		on("edit", ``):             `refused: give those of its parameters that apply, at least one`,
		on("add", `,"points":1`):   `refused: "title" is required`, // not all are marked, so the mark is meant
	} {
		if got := sent(t, arguments, true); !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got %s\nwant %s", arguments, got, want)
		}
	}
}

func TestBatchShapes(t *testing.T) {
	const step = `{"path":"/","action":"go","params":null,"n":1}`
	for arguments, want := range map[string]string{
		`{"app":"a","actions":[` + step + `],"continue_on_error":"true"}`: `{a [{/ go [{n 1}]}] true}`,
		fmt.Sprintf(`{"app":"a","actions":%q}`, "["+step+"]"):             `{a [{/ go [{n 1}]}] false}`,
		fmt.Sprintf(`{"args":{"app":"a","actions":[%q]}}`, step):          `{a [{/ go [{n 1}]}] false}`,
		`{"app":"a","actions":` + step + `}`:                              `{a [{/ go [{n 1}]}] false}`,
		`{"app":"a","actions":[` + step + `],"continueOnError":true}`:     `"continueOnError" is not an argument`,
		`{"app":"a","actions":null}`:                                      `at least one action`,
		`{"app":"a","actions":[{"app":"b","path":"/","action":"go"}]}`:    `step 1 names another app`,
		`{"app":"a","actions":[` + step + `,{"path":"/"}]}`:               `step 2: "action" is missing`,
	} {
		batch, err := call.ReadBatch(slop.Value(arguments))
		if got := fmt.Sprint(batch, err); !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", arguments, got, want)
		}
	}
}

func TestLookShapes(t *testing.T) {
	look, err := call.ReadLook(`{"arguments":"{\"app\":\" a \",\"path\":null,\"offset\":\"20\"}"}`)
	if want := (call.Look{App: "a", Offset: 20}); look != want || err != nil {
		t.Errorf("got %+v, %v", look, err)
	}
	for _, arguments := range []slop.Value{`{"app":"a","offset":-1}`, `{"app":"a","query":"bug"}`} {
		if _, err := call.ReadLook(arguments); err == nil {
			t.Errorf("%s was taken", arguments)
		}
	}
}

// Whatever is sent is valid, and needs no further repair.
func FuzzFit(f *testing.F) {
	f.Add(`{"type":"object","properties":{"a":{"type":"object","properties":{"b":{"type":"integer"}}}}}`, `{"app":"a","path":"/","action":"go","a.b":"1"}`)
	f.Add(`{"a":"string"}`, `{"x":{"app":"a","path":"/","action":"go","params":"{\"a\":\"\\ud800\"}"}}`)
	f.Fuzz(func(t *testing.T, schemaText, argumentsText string) {
		schema, _ := slop.ParseValue(schemaText)
		arguments, _ := slop.ParseValue(argumentsText)
		batch, err := call.ReadAction(arguments)
		if err != nil {
			return
		}
		action := &slop.Action{Name: "go", Params: slop.ParseSchema(schema)}
		params, err := call.Fit(action, batch.Steps[0].Params, false)
		if err != nil {
			return
		}
		if _, valid := slop.ParseValue(params.Value); !valid {
			t.Fatalf("would send %s", params.Value)
		}
		if again, err := call.Fit(action, params.Value.Fields(), false); err != nil || again.Value != params.Value {
			t.Fatalf("%s became %s, %v", params.Value, again.Value, err)
		}
	})
}
