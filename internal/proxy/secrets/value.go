package secrets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/pquerna/otp"
	"github.com/pquerna/otp/totp"
	"golang.org/x/net/publicsuffix"

	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

const managerTimeout = time.Minute // it may be waiting for a fingerprint

// known is a value that has been read, and that its sites may therefore repeat.
type known struct {
	secret *Secret
	value  string
}

// read returns what is sent for a secret now: its value, or its current code.
func (s *Service) read(ctx context.Context, secret *Secret) (string, error) {
	value, err := s.stored(ctx, secret)
	if err != nil {
		return "", err
	}
	s.learn(secret, value)
	if secret.Kind == TOTP {
		return code(value, s.config.Now())
	}
	return value, nil
}

func (s *Service) stored(ctx context.Context, secret *Secret) (string, error) {
	if len(secret.Command) > 0 {
		return runManager(ctx, secret.Command)
	}
	return s.config.Vault.Get(ctx, secret.key())
}

func (s *Service) learn(secret *Secret, value string) {
	s.config.Redactor.Add(value)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.known, func(k known) bool { return k.secret.Version == secret.Version && k.value == value }) {
		s.known = append(s.known, known{secret, value})
	}
}

// Scrubber implements [egress.Secrets].
func (s *Service) Scrubber(u *url.URL) *vault.Redactor {
	return s.redactorOf(func(secret *Secret) bool { return secret.knownTo(u) })
}

// redactorOf returns a redactor of the known values of some secrets, or nil.
func (s *Service) redactorOf(match func(*Secret) bool) *vault.Redactor {
	s.mu.Lock()
	defer s.mu.Unlock()
	var indexes []int
	for i, k := range s.known {
		if match(k.secret) {
			indexes = append(indexes, i)
		}
	}
	if indexes == nil {
		return nil
	}
	set := fmt.Sprint(indexes)
	if s.redactors[set] == nil {
		s.redactors[set] = vault.NewRedactor()
		for _, i := range indexes {
			s.redactors[set].Add(s.known[i].value)
		}
	}
	return s.redactors[set]
}

// runManager returns the first line that a password manager prints.
func runManager(ctx context.Context, argv []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, managerTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...) //nolint:gosec // the person gave this command
	var out capped
	cmd.Stdout, cmd.WaitDelay = &out, time.Second
	// Its error output is not quoted: nothing is known about what is in it.
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", tool.Fail("manager_failed", "The password manager %s failed (%v). Unlock it, and run the secret's command in a terminal to see why.", argv[0], err)
	}
	line, _, _ := bytes.Cut(out, []byte("\n"))
	value := strings.TrimSuffix(string(line), "\r")
	return value, checkValue(value)
}

// capped keeps the start of what is written to it.
type capped []byte

func (c *capped) Write(p []byte) (int, error) {
	*c = append(*c, p[:min(len(p), vault.MaxLength+1-len(*c))]...)
	return len(p), nil
}

func checkValue(value string) error {
	switch {
	case len(value) < vault.MinLength:
		return tool.Fail("bad_secret", "The value is empty or under %d bytes, too short to be kept out of other text. Give the whole secret.", vault.MinLength)
	case len(value) > vault.MaxLength:
		return tool.Fail(vault.TooLarge, "The value is over %d KB, more than can be stored. Check that it is only the secret.", vault.MaxLength>>10)
	}
	return nil
}

// code returns the one-time code of a seed: base32, or an otpauth:// address.
func code(seed string, now time.Time) (string, error) {
	options := totp.ValidateOpts{Period: 30, Digits: otp.DigitsSix}
	if k, err := otp.NewKeyFromURL(seed); err == nil && k.Type() == "totp" {
		seed, options = k.Secret(), totp.ValidateOpts{Period: uint(k.Period()), Digits: k.Digits(), Algorithm: k.Algorithm()}
	}
	seed = strings.NewReplacer(" ", "", "-", "").Replace(seed)
	digits, err := totp.GenerateCodeCustom(seed, now, options)
	if err != nil || len(seed) < 16 {
		return "", tool.Fail("bad_secret", "That is no TOTP seed. Give the key shown beside the QR code, or its otpauth:// address, not a six-digit code.")
	}
	return digits, nil
}

func isPublicSuffix(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	suffix, icann := publicsuffix.PublicSuffix(name)
	return suffix == name && (icann || strings.Contains(name, "."))
}
