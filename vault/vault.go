package vault

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/belay-host/belay/tool"
)

// MaxLength is the most bytes that a value can have. A keychain may allow fewer.
const MaxLength = 16 << 10

// The names for [Vault.Key]. These keys move with the values to another store.
const (
	ProfilesKey = "profiles" // encrypts saved logins
	PluginsKey  = "plugins"  // encrypts the tokens of remote plugins
)

const keyPrefix = "key:"

// The reasons of the [tool.Refusal] errors that a [Vault] returns.
const (
	Absent   = "keychain_absent"
	Locked   = "keychain_locked"
	TooLarge = "secret_too_large"
	NotFound = "secret_missing"
)

// backend is a place that holds values.
type backend interface {
	check(ctx context.Context) error
	get(ctx context.Context, name string) (string, error)
	set(ctx context.Context, name, value string) error
	remove(ctx context.Context, name string) error
}

// choice is what a vault keeps on disk in the clear.
type choice struct {
	ID       string `json:"id"` // keeps two vaults apart in one keychain
	File     bool   `json:"file,omitempty"`
	Identity string `json:"identity,omitempty"` // path of an age identity; none means a passphrase
}

// Vault holds named values. It is safe for concurrent use.
type Vault struct {
	dir  string
	keys sync.Mutex // makes Key's get-or-create one step

	mu      sync.Mutex // guards choice and backend
	choice  choice
	backend backend
}

// Open returns the vault whose settings are in dir. A new one uses the OS
// keychain, which is not contacted until a value is needed.
func Open(dir string) (*Vault, error) {
	v := &Vault{dir: dir}
	data, err := os.ReadFile(v.settings())
	if errors.Is(err, fs.ErrNotExist) {
		c := choice{ID: rand.Text()[:10]}
		return v, v.choose(c, keychain{c.ID})
	}
	if err == nil {
		err = json.Unmarshal(data, &v.choice)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", v.settings(), err)
	}
	if v.backend = (keychain{v.choice.ID}); v.choice.File {
		v.backend = &file{dir: dir, identityPath: v.choice.Identity}
	}
	return v, nil
}

func (v *Vault) settings() string { return filepath.Join(v.dir, "vault.json") }

func (v *Vault) current() (choice, backend) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.choice, v.backend
}

func (v *Vault) choose(c choice, b backend) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	data, err := json.Marshal(c)
	if err == nil {
		err = replace(v.settings(), data)
	}
	if err != nil {
		return fmt.Errorf("save the vault's settings: %w", err)
	}
	v.choice, v.backend = c, b
	return nil
}

// InFile reports whether values are kept in the encrypted file.
func (v *Vault) InFile() bool {
	c, _ := v.current()
	return c.File
}

// UseKeychain keeps values in the OS keychain from now on. The named ones move there.
func (v *Vault) UseKeychain(ctx context.Context, names ...string) error {
	c, _ := v.current()
	return v.move(ctx, choice{ID: c.ID}, keychain{c.ID}, names)
}

// UseFile keeps values in an age-encrypted file from now on, and the named ones
// move there. The file is opened by the age identity at the path identity, which
// is made if it does not exist, or else by the passphrase.
func (v *Vault) UseFile(ctx context.Context, identity, passphrase string, names ...string) error {
	b := &file{dir: v.dir, identityPath: identity}
	if err := b.create(passphrase); err != nil {
		return err
	}
	c, _ := v.current()
	return v.move(ctx, choice{ID: c.ID, File: true, Identity: identity}, b, names)
}

// move copies the values and the keys, switches stores, and only then deletes
// the old copies, so that a failure at any point loses nothing.
func (v *Vault) move(ctx context.Context, to choice, b backend, names []string) error {
	v.keys.Lock()
	defer v.keys.Unlock()
	if err := b.check(ctx); err != nil {
		return err
	}
	from, old := v.current()
	switch unreadable := old.check(ctx); {
	case from.File == to.File, unreadable != nil && len(names) == 0:
		return v.choose(to, b)
	case unreadable != nil:
		return tool.Fail(tool.Reason(unreadable), "What is stored cannot be moved, so nothing has changed. %s If it is lost for good, revoke its secrets first.", tool.ReplyTo(unreadable).Summary)
	}
	names = append(slices.Clone(names), keyPrefix+ProfilesKey, keyPrefix+PluginsKey)
	for _, name := range names {
		value, err := old.get(ctx, name)
		if err == nil {
			err = b.set(ctx, name, value)
		}
		if err != nil && tool.Reason(err) != NotFound {
			return err
		}
	}
	if err := v.choose(to, b); err != nil {
		return err
	}
	for _, name := range names {
		if err := old.remove(ctx, name); err != nil && tool.Reason(err) != NotFound {
			return tool.Fail("value_left", "The values have moved, but the old store still has a copy of %s. %s", name, tool.ReplyTo(err).Summary)
		}
	}
	return nil
}

// Unlock opens a file that has a passphrase, until the process ends.
func (v *Vault) Unlock(passphrase string) error {
	_, b := v.current()
	if f, ok := b.(*file); ok && f.identityPath == "" {
		return f.unlock(passphrase)
	}
	return tool.Fail("no_passphrase", "Belay's secrets have no passphrase of their own. Unlock a keychain from your desktop.")
}

// Check returns nil if values can be read now, and otherwise says why not.
func (v *Vault) Check(ctx context.Context) error {
	_, b := v.current()
	return b.check(ctx)
}

// Get returns a value.
func (v *Vault) Get(ctx context.Context, name string) (string, error) {
	_, b := v.current()
	return b.get(ctx, name)
}

// Set stores a value, in place of any other of that name.
func (v *Vault) Set(ctx context.Context, name, value string) error {
	if len(value) > MaxLength {
		return tooLarge(len(value))
	}
	_, b := v.current()
	return b.set(ctx, name, value)
}

// Delete removes a value. One that is not there is no error.
func (v *Vault) Delete(ctx context.Context, name string) error {
	_, b := v.current()
	if err := b.remove(ctx, name); tool.Reason(err) != NotFound {
		return err
	}
	return nil
}

// Key returns the 32 random bytes of this name, which it makes at first use.
func (v *Vault) Key(ctx context.Context, name string) ([]byte, error) {
	v.keys.Lock()
	defer v.keys.Unlock()
	name = keyPrefix + name
	digits, err := v.Get(ctx, name)
	if tool.Reason(err) == NotFound {
		key := make([]byte, 32)
		_, _ = rand.Read(key) // it never fails
		digits = hex.EncodeToString(key)
		err = v.Set(ctx, name, digits)
	}
	if err != nil {
		return nil, err
	}
	return hex.DecodeString(digits)
}

func tooLarge(size int) error {
	return tool.Fail(TooLarge, "The value has %d bytes, more than can be stored. Check that it is only the secret, or keep it in a password manager and give --command.", size)
}

func notFound(name string) error {
	return tool.Fail(NotFound, "No value is stored for %s. Set it again with belay secret set.", name)
}

// replace writes a private file whole or not at all.
func replace(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".new")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
