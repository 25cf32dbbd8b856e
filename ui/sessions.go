package ui

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"
	"time"
)

const (
	linkLife    = 10 * time.Minute
	sessionLife = 30 * 24 * time.Hour
)

// tickets are random secrets that each stand for a person, for a while. Only
// their hashes are kept, so a lookup's timing says nothing about them.
type tickets struct {
	mu     sync.Mutex
	issued map[string]ticket
}

type ticket struct {
	Person  string    `json:"person"`
	Expires time.Time `json:"expires_at"`
}

func hash(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

func (t *tickets) issue(person string, now time.Time, life time.Duration) string {
	secret := rand.Text()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.issued == nil {
		t.issued = map[string]ticket{}
	}
	maps.DeleteFunc(t.issued, func(_ string, old ticket) bool { return now.After(old.Expires) })
	t.issued[hash(secret)] = ticket{person, now.Add(life)}
	return secret
}

// find returns whom secret stands for. With spend, it never does again.
func (t *tickets) find(secret string, now time.Time, spend bool) (person string, ok bool) {
	key := hash(secret)
	t.mu.Lock()
	defer t.mu.Unlock()
	found, ok := t.issued[key]
	if spend {
		delete(t.issued, key)
	}
	return found.Person, ok && !now.After(found.Expires)
}
