package secrets

import (
	"context"
	"os/exec"
	"slices"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// The statuses of a secret.
const (
	Configured   = "configured"   // ready, and granted to nothing
	Authorized   = "authorized"   // ready, and a grant names it
	Expired      = "expired"      // past its time
	Inaccessible = "inaccessible" // its value cannot be read now
)

// Info is a secret with its status.
type Info struct {
	Secret
	Status  string `json:"status"`
	Problem string `json:"problem,omitempty"` // why it is inaccessible, and the fix
}

// List returns every secret, newest first.
func (s *Service) List(ctx context.Context) ([]Info, error) {
	grants, err := s.config.Gate.Grants(ctx)
	infos := []Info{}
	var closed error // asked once, since a keychain that hangs does so for every secret
	all := s.all()
	if slices.ContainsFunc(all, func(secret *Secret) bool { return len(secret.Command) == 0 }) {
		closed = s.config.Vault.Check(ctx)
	}
	for _, secret := range all {
		infos = append(infos, s.info(ctx, secret, grants, closed))
	}
	return infos, err
}

// Info returns the secret that a name means in a project.
func (s *Service) Info(ctx context.Context, project, name string) (Info, error) {
	secret, err := s.find(project, name)
	if secret == nil {
		return Info{}, err
	}
	grants, err := s.config.Gate.Grants(ctx)
	return s.info(ctx, secret, grants, nil), err
}

// Check returns nil if a project's runs could use the named secret now.
func (s *Service) Check(ctx context.Context, project, name string) error {
	secret, err := s.find(project, name)
	if err != nil {
		return err
	}
	return s.ready(ctx, secret)
}

// Exists refuses a name that means no secret in a project. It opens no keychain.
func (s *Service) Exists(project, name string) error {
	if secret, _ := s.find(project, name); secret == nil { // one that has expired can be renewed mid-run
		return tool.Fail("no_such_secret", "There is no secret %.80q in the project %s. `belay secret list` shows them, and `belay secret set` stores one.", name, project)
	}
	return nil
}

func (s *Service) info(ctx context.Context, secret *Secret, grants []policy.Grant, closed error) Info {
	info := Info{Secret: *secret, Status: Configured}
	if secret.expired(s.config.Now()) {
		info.Status = Expired
		return info
	}
	if closed == nil || len(secret.Command) > 0 {
		closed = s.ready(ctx, secret)
	}
	all := s.all()
	if closed != nil {
		info.Status, info.Problem = Inaccessible, closed.Error()
	} else if slices.ContainsFunc(grants, func(g policy.Grant) bool { return grantOf(g, secret, all) }) {
		info.Status = Authorized
	}
	return info
}

// ready says whether a value could be read now. It does not run a password
// manager, which might ask the person for their fingerprint.
func (s *Service) ready(ctx context.Context, secret *Secret) error {
	if len(secret.Command) == 0 {
		_, err := s.read(ctx, secret)
		return err
	}
	if _, err := exec.LookPath(secret.Command[0]); err != nil {
		return tool.Fail("manager_failed", "The password manager %s is gone. Install it, or set the secret again.", secret.Command[0])
	}
	return nil
}
