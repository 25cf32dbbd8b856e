package vault

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/belay-host/belay/tool"
)

const (
	service         = "belay"
	keychainTimeout = 10 * time.Second
)

// keychain is the OS keychain.
type keychain struct{ id string }

func (k keychain) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, keychainTimeout)
	defer cancel()
	return probeKeychain(ctx)
}

func (k keychain) get(ctx context.Context, name string) (string, error) {
	return k.call(ctx, name, func(account string) (string, error) { return keyring.Get(service, account) })
}

func (k keychain) set(ctx context.Context, name, value string) error {
	_, err := k.call(ctx, name, func(account string) (string, error) {
		err := keyring.Set(service, account, value)
		if errors.Is(err, keyring.ErrSetDataTooBig) {
			err = tooLarge(len(value))
		}
		return "", err
	})
	return err
}

func (k keychain) remove(ctx context.Context, name string) error {
	_, err := k.call(ctx, name, func(account string) (string, error) { return "", keyring.Delete(service, account) })
	return err
}

// call runs f, which takes no context and waits for ever on a prompt to unlock.
func (k keychain) call(ctx context.Context, name string, f func(account string) (string, error)) (string, error) {
	if err := k.check(ctx); err != nil {
		return "", err
	}
	type result struct {
		value string
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := f(k.id + "/" + name)
		done <- result{value, err}
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(keychainTimeout):
		return "", locked()
	case r := <-done:
		switch {
		case errors.Is(r.err, keyring.ErrNotFound):
			return "", notFound(name)
		case r.err != nil && tool.Reason(r.err) == "":
			return "", absent(r.err.Error())
		}
		return r.value, r.err
	}
}

func locked() error {
	return tool.Fail(Locked, "The keychain is locked. Unlock it from your desktop, then try again.")
}

func absent(cause string) error {
	if runtime.GOOS != "linux" {
		return tool.Fail(Absent, "The keychain refused (%s). Unlock it, and restart Belay from your desktop and not over SSH; or choose an encrypted file with belay secret store file.", cause)
	}
	return tool.Fail(Absent, "No keychain answers (%s). Start one, such as gnome-keyring, and restart Belay from that session; or choose an encrypted file with belay secret store file.", cause)
}
