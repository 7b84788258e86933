package tools

import (
	"cmp"
	"slices"
	"time"
)

// maxFolded is how many milestones one wake repeats: the newest.
const maxFolded = 10

// WakeConfig says which of a task's milestones wake its chat.
type WakeConfig struct {
	Milestones   bool
	MaxPerMinute int           // for one task
	Dedup        time.Duration // how long a milestone waits for others to fold into its wake
}

// milestones holds one task's milestones until they may wake the chat.
type milestones struct {
	latest string   // the last one offered
	held   []string // oldest first
	late   bool     // they are held for the rate, so only the newest counts
	timer  *time.Timer
	wakes  []time.Time // of the last minute
}

// offer holds a milestone unless it is what the chat was last told, or was last offered.
func (m *milestones) offer(config WakeConfig, told, text string) {
	if text == "" || text == cmp.Or(m.latest, told) {
		return
	}
	m.latest = text
	m.held = append(slices.DeleteFunc(m.held, func(other string) bool { return other == text }), text)
	m.held = m.held[max(0, len(m.held)-maxFolded):]
	if m.timer == nil {
		m.timer = time.NewTimer(config.Dedup)
	}
}

// due has a value when release should be called.
func (m *milestones) due() <-chan time.Time {
	if m.timer == nil {
		return nil
	}
	return m.timer.C
}

// release returns the milestones of one wake, or holds them longer to keep to the rate.
func (m *milestones) release(config WakeConfig) []string {
	m.wakes = slices.DeleteFunc(m.wakes, func(at time.Time) bool { return time.Since(at) >= time.Minute })
	if len(m.wakes) >= config.MaxPerMinute {
		m.late = true
		m.timer.Reset(time.Until(m.wakes[0].Add(time.Minute)))
		return nil
	}
	m.wakes = append(m.wakes, time.Now())
	texts := m.held
	if m.late {
		texts = texts[len(texts)-1:]
	}
	m.held, m.late, m.timer = nil, false, nil
	return texts
}

// take returns what is held, for a wake that may not wait and must not overtake it.
func (m *milestones) take() []string {
	texts := m.held
	m.latest, m.held, m.late, m.timer = "", nil, false, nil
	return texts
}
