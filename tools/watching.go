package tools

// Watching reports whether a chat has a task whose news is still to come.
func (s *Service) Watching(chatKey string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.chats[chatKey]
	return c != nil && len(c.watches)+len(c.wakes) > 0
}
