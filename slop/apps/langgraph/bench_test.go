package langgraph

import (
	"fmt"
	"sync"
	"testing"

	"openclaw-slop/slop/apps/apptest"
)

// Both benchmarks count all from the action to the chat's seeing "done": HTTP
// on loopback, the fake server, the state file, the patches and the mirror.

func statusFrames(count int) []string {
	frames := make([]string, count)
	for i := range frames {
		frames[i] = fmt.Sprintf(`{"kind":"status","title":"step","summary":"event %d"}`, i)
	}
	return frames
}

func Benchmark100ParallelRuns(b *testing.B) {
	frames := statusFrames(10)
	for b.Loop() {
		b.StopTimer()
		f := setUp(b)
		b.StartTimer()
		tasks, runs := make([]*apptest.Task, 100), make([]*fakeRun, 100)
		var starts sync.WaitGroup
		for i := range tasks {
			starts.Go(func() { tasks[i], runs[i] = f.dispatch() })
		}
		starts.Wait()
		for _, run := range runs {
			run.emit("custom", frames...)
			run.end("success", values(`{"n":1}`))
		}
		for _, task := range tasks {
			task.Await("status", "done")
		}
		f.stop()
	}
}

func Benchmark10000Events(b *testing.B) {
	f, frames := setUp(b), statusFrames(10_000)
	for b.Loop() {
		task, run := f.dispatch()
		run.emit("custom", frames...)
		run.end("success", values(`{"n":1}`))
		task.Await("status", "done")
		task.Close()
	}
}
