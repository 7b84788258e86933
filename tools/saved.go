package tools

import (
	"maps"
	"slices"
	"time"
)

// stateVersion is the format of savedState. Every later release must open it.
const stateVersion = 1

// savedState is all that outlives the process.
type savedState struct {
	Chats  []savedChat      `json:"chats"`
	Grants map[string]grant `json:"grants,omitempty"` // by run id
}

type savedChat struct {
	Key       string        `json:"key"`
	Apps      []savedApp    `json:"apps,omitempty"`
	Dismissed []string      `json:"dismissed,omitempty"`
	Watches   []savedWatch  `json:"watches,omitempty"`
	Wakes     []pendingWake `json:"wakes,omitempty"`
}

type savedApp struct {
	ID     string    `json:"id"`
	Name   string    `json:"name"`
	UsedAt time.Time `json:"usedAt"`
}

type savedWatch struct {
	App     string `json:"app"`
	AppName string `json:"appName"`
	Task    string `json:"task"`
	Path    string `json:"path,omitzero"` // empty until its node has been seen
	Action  string `json:"action"`
	Turn    Turn   `json:"turn"` // that began it
	Told    told   `json:"told"`
}

func (s *Service) restore() {
	saved, err := s.file.Load()
	if err != nil {
		s.log.Error().Err(err).Msg("the saved chats and tasks are not restored")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.grants, saved.Grants)
	for _, sc := range saved.Chats {
		c := s.chatFor(sc.Key)
		for _, app := range sc.Apps {
			if time.Since(app.UsedAt) < s.config.Idle && !s.registry.Hides(app.ID) {
				s.attach(c, app.ID, app.Name, app.UsedAt)
			}
		}
		for _, id := range sc.Dismissed {
			c.dismissed[id] = true
		}
		for _, sw := range sc.Watches {
			if !s.registry.Hides(sw.App) {
				w := s.addWatch(c, sw)
				s.workers.Go(func() { s.follow(c, w) })
			}
		}
		for _, wake := range sc.Wakes {
			c.wakes = append(c.wakes, &wake)
		}
		s.startDelivery(c)
		s.tidy(c)
	}
}

func (s *Service) snapshot() savedState {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.grants, func(_ string, g grant) bool { return time.Now().After(g.Until) })
	saved := savedState{Grants: maps.Clone(s.grants)}
	for _, key := range slices.Sorted(maps.Keys(s.chats)) {
		c := s.chats[key]
		sc := savedChat{Key: key, Dismissed: slices.Sorted(maps.Keys(c.dismissed))}
		for _, conn := range c.sortedConnections() {
			sc.Apps = append(sc.Apps, savedApp{conn.id, conn.name, conn.usedAt})
		}
		for _, w := range c.watches {
			sc.Watches = append(sc.Watches, w.savedWatch)
		}
		for _, wake := range c.wakes {
			sc.Wakes = append(sc.Wakes, *wake)
		}
		saved.Chats = append(saved.Chats, sc)
	}
	return saved
}

// save writes the state before it returns.
func (s *Service) save() {
	s.saving.Lock()
	defer s.saving.Unlock()
	if err := s.file.Save(s.snapshot()); err != nil {
		s.log.Error().Err(err).Msg("cannot save the chats and tasks: a restart would lose them")
	}
}

// saveSoon has the state written without holding up a call.
func (s *Service) saveSoon() {
	select {
	case s.unsaved <- struct{}{}:
	default:
	}
}

func (s *Service) keepSaved() {
	for {
		select {
		case <-s.unsaved:
			s.save()
		case <-s.life.Done():
			return
		}
	}
}
