package rig

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
)

const (
	// Patience bounds each wait. It is ten times the slowest step on an idle
	// machine, so that only a hang reaches it.
	Patience     = 3 * time.Minute
	pollInterval = 50 * time.Millisecond
)

// WaitFor polls until done reports true, or [Patience] runs out. The error says what was awaited.
func WaitFor(what string, done func() bool) error {
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %v for %s", Patience, what)
		}
	}
	return nil
}

// Eventually is [WaitFor] for a test.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	check(t, WaitFor(what, done))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// journal is a list that only grows, and is safe for concurrent use.
type journal[T any] struct {
	mu    sync.Mutex // guards items
	items []T
}

// add returns the item's position, counted from 1.
func (j *journal[T]) add(item T) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.items = append(j.items, item)
	return len(j.items)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.items)
}

// await returns the first item that matches, whether it is there already or
// comes later. It gives up once closed says that no more will come.
func (j *journal[T]) await(what string, closed <-chan struct{}, match func(T) bool) (found T, err error) {
	var items []T
	index := -1
	err = WaitFor(what, func() bool {
		final := isClosed(closed)
		items = j.all()
		index = slices.IndexFunc(items, match)
		return index >= 0 || final
	})
	if index < 0 {
		return found, cmp.Or(err, fmt.Errorf("closed while waiting for %s", what))
	}
	return items[index], nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
