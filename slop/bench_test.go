package slop

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const itemActions = `[{"action":"toggle","label":"Toggle done"},{"action":"edit","label":"Edit item","params":{"type":"object",` +
	`"required":["title"],"properties":{"title":{"type":"string","description":"New title"},` +
	`"priority":{"type":"string","enum":["low","medium","high"]}}}},{"action":"delete","label":"Delete item","dangerous":true}]`

var words = strings.Fields("fix review update deploy login cache report billing search export mobile invoice timeout layout sync")

func itemJSON(i int) string {
	var title []string
	for k, m := range []int{1, 7, 11, 4} {
		title = append(title, words[(i*m+i>>k)%len(words)])
	}
	return fmt.Sprintf(`{"id":"item-%d","type":"item","properties":{"title":%q,"done":%v,"priority":%q,"count":%d},"affordances":%s}`,
		i, strings.Join(title, " "), i%3 == 0, []string{"low", "medium", "high"}[i%3], i%97, itemActions)
}

// listsJSON returns a tree of so many items, in lists of a width.
func listsJSON(items, width int) string {
	var lists []string
	for first := 0; first < items; first += width {
		var children []string
		for i := first; i < min(items, first+width); i++ {
			children = append(children, itemJSON(i))
		}
		lists = append(lists, fmt.Sprintf(`{"id":"list-%d","type":"collection","children":[%s]}`, first/width, strings.Join(children, ",")))
	}
	return `{"id":"app","type":"root","children":[` + strings.Join(lists, ",") + `]}`
}

// reportCPU reports the process's time for each iteration, which a busy machine distorts less.
func reportCPU(b *testing.B) (stop func()) {
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	b.ReportAllocs()
	runtime.GC()
	start := used()
	b.ResetTimer()
	return func() {
		b.StopTimer()
		b.ReportMetric(float64(used()-start)/float64(b.N), "cpu-ns/op")
	}
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// serveTree connects a Client to an app that has this tree, and then runs its script.
func serveTree(b *testing.B, tree []byte, script func(out io.Writer, subscription string)) *Client {
	client, err := Connect(b.Context(), Pipe(func(stream io.ReadWriteCloser) {
		fmt.Fprintln(stream, `{"type":"hello","provider":{"id":"app","capabilities":["state","patches"]}}`)
		in := bufio.NewReader(stream)
		request, _ := in.ReadString('\n')
		id := Value(request).Fields().Get("id").Text()
		fmt.Fprintf(stream, `{"type":"snapshot","id":%q,"version":0,"seq":0,"tree":`, id)
		_, _ = stream.Write(tree)
		fmt.Fprintln(stream, "}")
		script(stream, id)
		_, _ = io.Copy(io.Discard, in)
	}))
	if err != nil {
		b.Fatal(err)
	}
	return client
}

func BenchmarkDecode(b *testing.B) {
	for _, items := range []int{10_000, 100_000} {
		tree := []byte(listsJSON(items, 100))
		b.Run(strconv.Itoa(items), func(b *testing.B) {
			before := liveBytes()
			b.SetBytes(int64(len(tree)))
			stop := reportCPU(b)
			var client *Client
			for range b.N {
				client = serveTree(b, tree, func(io.Writer, string) {})
				client.Close()
			}
			stop()
			b.ReportMetric((liveBytes()-before)/1e6, "live-MB")
			runtime.KeepAlive(client)
		})
	}
}

func BenchmarkPatch(b *testing.B) {
	b.Run("edit", func(b *testing.B) {
		benchmarkPatches(b, func(i int) string {
			return fmt.Sprintf(`{"op":"replace","path":"/list-0/item-%d/properties/count","value":%d}`, i, 1000+i)
		})
	})
	b.Run("remove+add", func(b *testing.B) {
		benchmarkPatches(b, func(i int) string {
			return fmt.Sprintf(`{"op":"remove","path":"/list-0/item-%d"},{"op":"add","path":"/list-0/item-%[1]d","value":%s}`, i, itemJSON(i))
		})
	})
}

func benchmarkPatches(b *testing.B, ops func(item int) string) {
	for _, siblings := range []int{100, 10_000, 100_000} {
		tree := []byte(listsJSON(siblings, siblings))
		b.Run(strconv.Itoa(siblings), func(b *testing.B) {
			ready, fire, sent := make(chan struct{}), make(chan struct{}), make(chan struct{})
			client := serveTree(b, tree, func(out io.Writer, subscription string) {
				var burst bytes.Buffer
				for n := 1; n <= b.N; n++ {
					fmt.Fprintf(&burst, `{"type":"patch","subscription":%q,"version":%d,"seq":%[2]d,"ops":[%s]}`+"\n", subscription, n, ops(n*7919%siblings))
				}
				close(ready)
				<-fire
				_, _ = burst.WriteTo(out)
				fmt.Fprintln(out) // read only once the last patch has been applied
				close(sent)
			})
			defer client.Close()
			<-ready
			stop := reportCPU(b)
			close(fire)
			<-sent
			stop()
			if state := client.State(); state.Behind || state.Revision != uint64(b.N)+1 {
				b.Fatalf("applied %d of %d patches", state.Revision-1, b.N)
			}
		})
	}
}

func BenchmarkDiff(b *testing.B) {
	for _, items := range []int{100, 10_000, 100_000} {
		text := Value(listsJSON(items, items))
		before, _ := ParseNode(text)
		apart, _ := ParseNode(text)
		tree, _ := NewTree(before, false)
		if err := tree.Apply([]Op{{Op: "replace", Path: "/list-0/item-50/properties/count", Value: "-1"}}); err != nil {
			b.Fatal(err)
		}
		run := func(name string, after *Node, changes int) {
			b.Run(fmt.Sprint(name, "/", items), func(b *testing.B) {
				defer reportCPU(b)()
				for range b.N {
					if got := len(Diff(before, after)); got != changes {
						b.Fatalf("found %d changes, want %d", got, changes)
					}
				}
			})
		}
		run("one edit", tree.Root(), 1)
		run("nothing shared", apart, 0)
	}
}
