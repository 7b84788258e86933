package tasks

import (
	"errors"
	"testing"
	"time"
)

func TestFollow(t *testing.T) {
	down, fatal := errors.New("down"), errors.New("fatal")
	bubble(t, func(t *testing.T, f fixture, _ string) {
		task := f.Task(f.begin("").ID)
		began, attempts := time.Now(), 0
		contact := Contact{Patience: time.Minute, Final: func(err error) bool { return errors.Is(err, fatal) }}

		// The server answers for an hour between two outages, and never again after the second.
		contact.Attempt = func(heard func()) error {
			if attempts++; attempts == 2 {
				during := task.State().Message
				if heard(); during != LostContact+"down" || task.State().Message != "" {
					t.Errorf("the message was %q, and then %q", during, task.State().Message)
				}
				time.Sleep(time.Hour)
			}
			return down
		}
		err := task.Follow(t.Context(), contact)
		if outage := time.Since(began) - time.Hour; !errors.Is(err, down) || outage < time.Minute || outage > time.Minute+2*lastPause {
			t.Errorf("gave up after %v with %v", outage, err)
		}

		// It answers, but drops each stream at once.
		began, attempts = time.Now(), 0
		contact.Attempt = func(heard func()) error {
			if heard(); time.Since(began) > time.Hour {
				return fatal
			}
			attempts++
			return down
		}
		if err := task.Follow(t.Context(), contact); !errors.Is(err, fatal) || attempts > 2*int(time.Hour/lastPause) {
			t.Errorf("ended with %v after %d attempts", err, attempts)
		}
	})
}
