// Package profile keeps browser logins that the person has chosen to keep.
//
// A profile has a list of domains, and holds the cookies and storage of
// those alone: the rest is dropped before anything is stored. It is encrypted
// under a key in the keychain. Nothing but its list and its counts can be read
// back, except into the browser of a run that was granted it.
package profile

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// Info is what can be told of a profile.
type Info struct {
	Name    string    `json:"name"`
	Person  string    `json:"person"`
	Domains Domains   `json:"domains"`
	Cookies int       `json:"cookies"`
	Origins int       `json:"origins"` // that have storage
	Source  string    `json:"source"`  // a run's id, or "import"
	Saved   time.Time `json:"saved_at"`
	// Refreshed is when a site last changed it, in a run.
	Refreshed time.Time `json:"refreshed_at,omitzero"`
}

type row struct {
	Info
	Sealed []byte `json:"sealed"`
}

// Keys is the keychain.
type Keys interface {
	Key(ctx context.Context, name string) ([]byte, error)
}

// Store holds the profiles.
type Store struct {
	rows     *store.Table[row]
	keys     Keys
	changing sync.Mutex // held to write a row
}

// NewStore returns the profiles in a database.
func NewStore(db *store.Store, keys Keys) *Store {
	return &Store{rows: store.NewTable[row](db, "profiles"), keys: keys}
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// Save stores the part of a state that belongs to info's domains, in place of
// any profile of the same name.
func (s *Store) Save(ctx context.Context, info Info, state browser.State) (Info, error) {
	if !namePattern.MatchString(info.Name) {
		return info, tool.Fail("bad_name", "%.70q is no name for a profile. Use up to 64 letters, digits, dots, dashes and underscores.", info.Name)
	}
	kept := info.Domains.Filter(state, info.Saved)
	if len(kept.Cookies)+len(kept.Origins) == 0 {
		return info, tool.Fail("nothing_to_keep", "there are no unexpired cookies and no storage for %s. There are for: %s.", info.Domains, domainsOf(state))
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	return s.seal(ctx, info, kept)
}

func (s *Store) seal(ctx context.Context, info Info, kept browser.State) (Info, error) {
	info.Cookies, info.Origins = len(kept.Cookies), len(kept.Origins)
	plain, err := json.Marshal(kept)
	if err != nil {
		return info, err
	}
	seal, err := s.cipher(ctx)
	if err != nil {
		return info, err
	}
	return info, s.rows.Put(ctx, info.Name, row{info, seal.Seal(nil, nil, plain, binding(info))})
}

// binding ties a profile's content to its name, owner and domains.
func binding(info Info) []byte {
	return fmt.Appendf(nil, "%q %q %q", info.Name, info.Person, []string(info.Domains))
}

func (s *Store) cipher(ctx context.Context) (cipher.AEAD, error) {
	key, err := s.keys.Key(ctx, vault.ProfilesKey)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (s *Store) row(ctx context.Context, name string) (row, error) {
	r, found, err := s.rows.Get(ctx, name)
	if err == nil && !found {
		err = tool.Fail("no_such_profile", "there is no profile %.70q. The person can list them with `belay profile list`.", name)
	}
	return r, err
}

// Info describes a profile.
func (s *Store) Info(ctx context.Context, name string) (Info, error) {
	r, err := s.row(ctx, name)
	return r.Info, err
}

// Open returns a profile's cookies and storage, less what has expired.
func (s *Store) Open(ctx context.Context, name string, now time.Time) (browser.State, error) {
	var state browser.State
	r, err := s.row(ctx, name)
	if err != nil {
		return state, err
	}
	seal, err := s.cipher(ctx)
	if err != nil {
		return state, err
	}
	plain, err := seal.Open(nil, nil, r.Sealed, binding(r.Info))
	if err != nil {
		return state, tool.Fail("profile_unreadable", "the profile %q was altered, or its key has left the keychain. The person can make it again.", name)
	}
	err = json.Unmarshal(plain, &state)
	return r.Domains.Filter(state, now), err
}

// List returns every profile, newest first.
func (s *Store) List(ctx context.Context) ([]Info, error) {
	rows, err := s.rows.List(ctx, "")
	infos := make([]Info, len(rows))
	for i, r := range rows {
		infos[i] = r.Info
	}
	slices.SortFunc(infos, func(a, b Info) int { return b.Saved.Compare(a.Saved) })
	return infos, err
}

// Delete removes a profile.
func (s *Store) Delete(ctx context.Context, name string) error {
	if _, err := s.row(ctx, name); err != nil {
		return err
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	return s.rows.Delete(ctx, name)
}
