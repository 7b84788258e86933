package tools_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
)

// A scripted app answers each request with the tree that a function gives, or with not_found.
type scripted struct {
	apps.App
	capabilities string
	tree         func(slop.Request) string
}

func (w *world) scripted(capabilities string, tree func(slop.Request) string) {
	w.add("notes", scripted{&app{}, capabilities, tree})
	w.start()
}

func (s scripted) Serve(_ string, stream io.ReadWriteCloser) {
	fmt.Fprintf(stream, `{"type":"hello","provider":{"id":"notes","capabilities":[%s]}}`+"\n", s.capabilities)
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		var r slop.Request
		if json.Unmarshal(lines.Bytes(), &r) != nil || r.Type == "unsubscribe" {
			continue
		}
		switch tree := s.tree(r); {
		case r.Type == "invoke":
			fmt.Fprintf(stream, `{"type":"result","id":%q,"status":"ok","data":%q}`+"\n", r.ID, r.Path)
		case tree == "":
			fmt.Fprintf(stream, `{"type":"error","id":%q,"error":{"code":"not_found"}}`+"\n", r.ID)
		default:
			fmt.Fprintf(stream, `{"type":"snapshot","id":%q,"version":1,"seq":0,"tree":%s}`+"\n", r.ID, tree)
		}
	}
}

// window is the list /rows, of 100 rows, with some of them inline.
func window(offset, count int) string {
	var rows []string
	for i := offset; i < min(offset+count, 100); i++ {
		rows = append(rows, fmt.Sprintf(`{"id":"r%d","type":"item","properties":{"title":"Row %[1]d."},"affordances":[{"action":"pin"}]}`, i))
	}
	return fmt.Sprintf(`{"id":"rows","type":"collection","meta":{"total_children":100,"window":[%d,%d]},"children":[%s]}`, offset, len(rows), strings.Join(rows, ","))
}

func root(child string) string { return `{"id":"notes","type":"root","children":[` + child + `]}` }

func TestAWindowIsPagedThroughTheApp(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		w.scripted(`"patches"`, func(r slop.Request) string {
			switch {
			case r.Path == "/":
				return root(window(0, 10))
			case r.Path != "/rows":
				return ""
			case r.Window != nil:
				return window(r.Window[0], r.Window[1])
			}
			return window(0, 10)
		})
		w.ok("connect_app", connectNotes, "Row 9.", "!Row 10.", "90 more")
		w.ok("connect_app", `{"app":"notes","path":"/rows","offset":50}`, "!Row 49.", "Row 50.", "Row 99.")
		w.ok("app_action", `{"app":"notes","path":"/rows/r70","action":"pin"}`, `Data: "/rows/r70"`)
		w.fails("app_action", `{"app":"notes","path":"/rows/r700","action":"pin"}`, "no node at /rows/r700")
	})
}

func TestAStubIsOpened(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.scripted(`"patches"`, func(r slop.Request) string {
			return map[string]string{
				"/":     root(`{"id":"rows","type":"collection","meta":{"total_children":100}}`),
				"/rows": strings.Replace(window(0, 100), "{", `{"affordances":[{"action":"clear","dangerous":true}],`, 1),
			}[r.Path]
		})
		w.ok("connect_app", `{"app":"notes","path":"/rows"}`, "Row 99.")
		w.ok("app_action", `{"app":"notes","path":"/rows/r5","action":"pin"}`)
		w.ok("app_action", `{"app":"notes","path":"/rows","action":"clear"}`)
		equal(t, "questions", len(w.asked), 1)
	})
}

func TestAnAppThatHasNoMoreIsSaidTo(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		w.scripted(`"patches"`, func(r slop.Request) string {
			return map[string]string{"/": root(window(0, 10)), "/rows": window(0, 10)}[r.Path]
		})
		w.ok("connect_app", `{"app":"notes","path":"/rows","offset":10}`, "the app sent no more")
		w.fails("app_action", `{"app":"notes","path":"/rows/r70","action":"pin"}`, "did not send that one")
	})
}

func TestAnAppWithoutPatchesIsReadWhenUsed(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		began, pins := time.Now(), 0
		w.scripted(`"state"`, func(r slop.Request) string {
			if r.Type == "invoke" {
				pins++
			}
			return fmt.Sprintf(`{"id":"notes","type":"root","properties":{"minute":%d,"pins":%d},"affordances":[{"action":"go"}]}`, time.Since(began)/time.Minute, pins)
		})
		w.ok("connect_app", connectNotes, "minute=0")
		w.pass(time.Minute)
		w.says(w.prompt(owner), "may be stale")
		w.pass(time.Minute)
		w.ok("connect_app", connectNotes, "minute=2")
		w.ok("app_action", goNotes, "pins=0 → 1")
	})
}

func TestANodeWithAnEmptyIDCanBeUsed(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		w.scripted(`"patches"`, func(slop.Request) string { return root(`{"id":"","type":"root","affordances":[{"action":"go"}]}`) })
		w.ok("connect_app", connectNotes, "/~")
		w.ok("app_action", `{"app":"notes","path":"/~","action":"go"}`, `Data: "/"`)
		w.ok("app_action", goNotes, `Data: "/"`)
	})
}
