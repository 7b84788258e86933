package tasks

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestPollerReadsOnlyWhileWatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var readings atomic.Int32
		p := newPoller(func(context.Context) time.Duration {
			time.Sleep(time.Second)
			readings.Add(1)
			return time.Minute
		})
		go p.Run(t.Context())
		expect := func(after time.Duration, want int32) {
			t.Helper()
			time.Sleep(after)
			if got := readings.Load(); got != want {
				t.Fatalf("%d readings, want %d", got, want)
			}
		}
		expect(time.Hour, 0)
		first, second := p.Watch(), p.Watch()
		expect(0, 1)
		first()
		expect(90*time.Second, 2)
		second()
		expect(time.Hour, 2)
		p.Watch()()
		expect(0, 3)
	})
}
