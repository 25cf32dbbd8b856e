package vault

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"filippo.io/age"

	"github.com/belay-host/belay/tool"
)

// file keeps values as one age-encrypted JSON object. A passphrase encrypts an
// identity rather than the values, so that its slow hash is paid once.
type file struct {
	dir, identityPath string

	mu       sync.Mutex // guards unlocked and the file
	unlocked *age.X25519Identity
}

func (f *file) values() string { return filepath.Join(f.dir, "secrets.age") }
func (f *file) sealed() string { return filepath.Join(f.dir, "identity.age") }

// create makes the identity, unless there is one.
func (f *file) create(passphrase string) error {
	path := f.identityPath
	if path == "" {
		if len(passphrase) < 8 {
			return tool.Fail("bad_passphrase", "Give a passphrase of at least 8 characters, or an age identity with --identity FILE.")
		}
		path = f.sealed()
	}
	if _, err := os.Stat(path); err == nil {
		if f.identityPath == "" {
			return f.unlock(passphrase)
		}
		return nil
	}
	if _, err := os.Stat(f.values()); err == nil {
		return tool.Fail(Locked, "%s was made with another key. Give that one, or delete the file to start again.", f.values())
	}
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	data := []byte(identity.String() + "\n")
	if f.identityPath == "" {
		recipient, err := age.NewScryptRecipient(passphrase)
		if err != nil {
			return err
		}
		if data, err = seal(data, recipient); err != nil {
			return err
		}
		f.unlocked = identity
	}
	return replace(path, data)
}

func (f *file) unlock(passphrase string) error {
	data, err := os.ReadFile(f.sealed())
	if err != nil {
		return tool.Fail(Absent, "The key of the secrets file cannot be read (%v). Restore it, or run belay secret store file.", err)
	}
	key, err := age.NewScryptIdentity(passphrase)
	if err == nil {
		data, err = unseal(data, key)
	}
	if err != nil {
		return tool.Fail(Locked, "That is not the passphrase of the secrets file. Try again.")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unlocked, err = age.ParseX25519Identity(string(bytes.TrimSpace(data)))
	return err
}

func (f *file) identity() (*age.X25519Identity, error) {
	if f.identityPath == "" {
		if f.unlocked == nil {
			return nil, tool.Fail(Locked, "The secrets file is locked. Run belay secret unlock.")
		}
		return f.unlocked, nil
	}
	data, err := os.ReadFile(f.identityPath)
	if err != nil {
		return nil, tool.Fail(Absent, "The identity of the secrets file cannot be read (%v). Put it back, then try again.", err)
	}
	identities, _ := age.ParseIdentities(bytes.NewReader(data)) // its error may quote the key
	for _, identity := range identities {
		if x, ok := identity.(*age.X25519Identity); ok {
			return x, nil
		}
	}
	return nil, tool.Fail(Absent, "%s holds no X25519 age identity. Give a file from age-keygen, or a new path.", f.identityPath)
}

// edit calls change with the values, and saves them if it says so.
func (f *file) edit(change func(values map[string]string) (save bool)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	identity, err := f.identity()
	if err != nil {
		return err
	}
	values := map[string]string{}
	data, err := os.ReadFile(f.values())
	if !errors.Is(err, fs.ErrNotExist) {
		if err == nil {
			data, err = unseal(data, identity)
		}
		if err != nil || json.Unmarshal(data, &values) != nil {
			return tool.Fail(Locked, "%s does not open with this key. Give the key that made it, or delete the file to start again.", f.values())
		}
	}
	if !change(values) {
		return nil
	}
	if data, err = json.Marshal(values); err == nil {
		data, err = seal(data, identity.Recipient())
	}
	if err != nil {
		return fmt.Errorf("encrypt the secrets file: %w", err)
	}
	return replace(f.values(), data)
}

func (f *file) check(context.Context) error {
	return f.edit(func(map[string]string) bool { return false })
}

func (f *file) get(_ context.Context, name string) (value string, err error) {
	var ok bool
	err = f.edit(func(values map[string]string) bool {
		value, ok = values[name]
		return false
	})
	if err == nil && !ok {
		err = notFound(name)
	}
	return value, err
}

func (f *file) set(_ context.Context, name, value string) error {
	return f.edit(func(values map[string]string) bool {
		values[name] = value
		return true
	})
}

func (f *file) remove(_ context.Context, name string) error {
	return f.edit(func(values map[string]string) bool {
		delete(values, name)
		return true
	})
}

func seal(plain []byte, to age.Recipient) ([]byte, error) {
	var out bytes.Buffer
	w, err := age.Encrypt(&out, to)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(plain)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

func unseal(sealed []byte, with age.Identity) ([]byte, error) {
	r, err := age.Decrypt(bytes.NewReader(sealed), with)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
