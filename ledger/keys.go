package ledger

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

const keyFile = "signing.key"

// keys are the ledger's Ed25519 pair, and the MAC key derived from it.
type keys struct {
	public   string
	signer   note.Signer
	verifier note.Verifier
	mac      digest
}

func newKeyFile(dir string) error {
	private, public, err := note.GenerateKey(rand.Reader, "belay")
	if err != nil {
		return err
	}
	return replaceFile(filepath.Join(dir, keyFile), []byte(private+"\n"+public+"\n"), true)
}

func readKeys(dir string) (*keys, error) {
	text, err := os.ReadFile(filepath.Join(dir, keyFile))
	if err != nil {
		return nil, err
	}
	private, public, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	k := &keys{public: public, mac: sha256.Sum256([]byte("belay entry mac\n" + private))}
	if k.signer, err = note.NewSigner(private); err == nil {
		k.verifier, err = note.NewVerifier(public)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: restore it from a backup: %w", keyFile, err)
	}
	return k, nil
}

func (k *keys) tag(hash digest) []byte {
	mac := hmac.New(sha256.New, k.mac[:])
	mac.Write(hash[:])
	return mac.Sum(nil)[:16]
}

// PublicKey returns the key that checks the ledger's signatures, in the
// notation of [golang.org/x/mod/sumdb/note].
func (l *Ledger) PublicKey() string { return l.keys.public }

// statement is what is signed for a message. Its first line keeps it from ever
// being taken for a checkpoint.
func statement(message []byte) []byte { return append([]byte("belay statement\n"), message...) }

// Sign returns the ledger's signature of message, for [CheckSignature].
func (l *Ledger) Sign(message []byte) (string, error) {
	signature, err := l.keys.signer.Sign(statement(message))
	return base64.StdEncoding.EncodeToString(signature), err
}

// CheckSignature returns nil if the ledger with this public key signed message.
func CheckSignature(publicKey string, message []byte, signature string) error {
	verifier, err := note.NewVerifier(publicKey)
	if err != nil {
		return fmt.Errorf("%q is not a ledger's public key", publicKey)
	}
	raw, err := base64.StdEncoding.DecodeString(signature)
	if err != nil || !verifier.Verify(statement(message), raw) {
		return errors.New("the signature does not match")
	}
	return nil
}

// replaceFile writes a file whole or not at all.
func replaceFile(path string, content []byte, durable bool) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = f.Write(content); err == nil && durable {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return os.Rename(f.Name(), path)
}
