package secrets

import (
	"context"
	"net/http"
	"path/filepath"
	"slices"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/tool"
)

// SetRequest is a secret to store. No route ever returns its value.
type SetRequest struct {
	Spec
	Value string `json:"value,omitempty" writeOnly:"true"`
}

// StoreRequest chooses where values are kept.
type StoreRequest struct {
	Store      string `json:"store" enum:"keychain,file"`
	Identity   string `json:"identity,omitempty" doc:"The absolute path of an age identity, which is made if it is missing"`
	Passphrase string `json:"passphrase,omitempty" writeOnly:"true"`
}

// UnlockRequest opens a secrets file that has a passphrase.
type UnlockRequest struct {
	Passphrase string `json:"passphrase" writeOnly:"true"`
}

// StoreStatus says where values are kept, and whether they can be read.
type StoreStatus struct {
	Store   string `json:"store"`
	Reason  string `json:"reason,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Routes registers the person's operations on secrets.
func (s *Service) Routes(server *api.Server) {
	api.Handle(server, api.Op{Method: http.MethodGet, Path: "/api/secrets", ID: "list-secrets", Summary: "List secrets, without their values", Who: api.Anyone},
		func(ctx context.Context, p api.Person, _ *api.None) ([]Info, error) {
			infos, err := s.List(ctx)
			return slices.DeleteFunc(infos, func(i Info) bool { return !i.Shared && !p.Sees(i.Person) }), err
		})
	api.Handle(server, api.Op{Method: http.MethodPut, Path: "/api/secrets/{name}", ID: "set-secret", Summary: "Store a secret"},
		func(ctx context.Context, p api.Person, in *struct {
			Name string `path:"name"`
			Body SetRequest
		},
		) (Secret, error) {
			return s.Set(ctx, p.Name, in.Name, in.Body.Spec, in.Body.Value)
		})
	api.Handle(server, api.Op{Method: http.MethodDelete, Path: "/api/secrets/{name}", ID: "revoke-secret", Summary: "Revoke a secret and delete its value"},
		func(ctx context.Context, p api.Person, in *struct {
			Name    string `path:"name"`
			Project string `query:"project"`
		},
		) (api.None, error) {
			return api.None{}, s.Revoke(ctx, p.Name, in.Project, in.Name)
		})
	api.Handle(server, api.Op{Method: http.MethodGet, Path: "/api/vault", ID: "get-vault", Summary: "Say where values are kept"},
		func(ctx context.Context, _ api.Person, _ *api.None) (StoreStatus, error) {
			return s.storeStatus(ctx), nil
		})
	api.Handle(server, api.Op{Method: http.MethodPut, Path: "/api/vault", ID: "set-vault", Summary: "Choose where values are kept"},
		func(ctx context.Context, _ api.Person, in *struct{ Body StoreRequest }) (StoreStatus, error) {
			err := s.changeStore(ctx, in.Body)
			return s.storeStatus(ctx), err
		})
	api.Handle(server, api.Op{Method: http.MethodPost, Path: "/api/vault/unlock", ID: "unlock-vault", Summary: "Unlock the secrets file"},
		func(ctx context.Context, _ api.Person, in *struct{ Body UnlockRequest }) (StoreStatus, error) {
			err := s.config.Vault.Unlock(in.Body.Passphrase)
			return s.storeStatus(ctx), err
		})
}

// Operations lets an agent propose to revoke a secret. Nobody can propose to set
// one, since a proposal's arguments are stored.
func (s *Service) Operations(m *settings.Service) {
	type args struct {
		Name    string `json:"name"`
		Project string `json:"project,omitempty"`
	}
	settings.Register(m, settings.Operation{Name: "secret.revoke", Summary: "Revoke a secret and delete its value", Args: "name, project"},
		func(_ context.Context, who api.Person, a args) (settings.Plan, error) {
			secret := s.byKey(key(a.Project, a.Name))
			if secret == nil || !who.Sees(secret.Person) {
				return settings.Plan{}, tool.Fail("no_such_secret", "There is no secret %.80q. Give its project too, if it has one.", a.Name)
			}
			return settings.Plan{
				Summary: "Revoke the secret " + a.Name + " and delete its value for good", Target: "secret:" + secret.key(),
				Revision: secret.Created.UnixMilli(), Before: "stored", After: "deleted", Widens: true,
				Apply: func(ctx context.Context, _ string) (settings.Result, error) {
					return settings.Result{}, s.Revoke(ctx, who.Name, a.Project, a.Name)
				},
			}, nil
		})
}

// changeStore takes every stored value along.
func (s *Service) changeStore(ctx context.Context, to StoreRequest) error {
	s.editing.Lock()
	defer s.editing.Unlock()
	var names []string
	for _, secret := range s.all() {
		if len(secret.Command) == 0 {
			names = append(names, secret.key())
		}
	}
	switch {
	case to.Store == "keychain":
		return s.config.Vault.UseKeychain(ctx, names...)
	case to.Identity != "" && !filepath.IsAbs(to.Identity):
		return tool.Fail("bad_path", "Give the identity's absolute path.")
	}
	return s.config.Vault.UseFile(ctx, to.Identity, to.Passphrase, names...)
}

func (s *Service) storeStatus(ctx context.Context) StoreStatus {
	status := StoreStatus{Store: "keychain"}
	if s.config.Vault.InFile() {
		status.Store = "file"
	}
	if err := s.config.Vault.Check(ctx); err != nil {
		reply := tool.ReplyTo(err)
		status.Reason, status.Problem = reply.Reason, reply.Summary
	}
	return status
}
