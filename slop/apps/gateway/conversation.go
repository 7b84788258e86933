package gateway

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"sync"

	"openclaw-slop/slop/statefile"
)

// conversations names the sessions on the other gateway. A name gives away no
// chat or sender, and is salted: every OpenClaw has a chat "agent:main:main",
// and two that ask the same agent must not share its memory.
type conversations struct {
	mu   sync.Mutex // guards the two below
	file statefile.File[string]
	salt string
}

func newConversations(stateFile string) *conversations {
	c := &conversations{file: statefile.File[string]{Version: 1}}
	if stateFile != "" {
		c.file.Path = stateFile + ".salt"
	}
	return c
}

// name returns the lasting name of a chat's or a sender's conversation.
func (c *conversations) name(scope, owner string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.salt == "" {
		salt, err := c.file.Load()
		if err == nil && salt == "" {
			salt = rand.Text()
			err = c.file.Save(salt)
		}
		if err != nil {
			return "", fmt.Errorf("cannot name the conversation: %w", err)
		}
		c.salt = salt
	}
	sum := sha256.Sum256([]byte(c.salt + owner))
	return fmt.Sprintf("slop-%s-%x", scope, sum[:12]), nil
}
