package browsers

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/settings/profile"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// ProfileRequest makes a profile from a live run, or from a file's content.
type ProfileRequest struct {
	Domains  []string `json:"domains" required:"false"`
	Run      string   `json:"run,omitempty"`
	FileName string   `json:"file_name,omitempty"`
	File     []byte   `json:"file,omitempty" writeOnly:"true" doc:"A cookies.txt or a Playwright storage state"`
}

// granted returns the profile that a run was granted, if any.
func (s *Service) granted(ctx context.Context, r *run.Run) (info profile.Info, ok bool, err error) {
	grants, err := r.Gate.Grants(ctx, policy.Profile)
	i := slices.IndexFunc(grants, func(g policy.Grant) bool { return !g.Deny })
	if err != nil || i < 0 {
		return info, false, err
	}
	if info, err = s.Profiles.Info(ctx, grants[i].Resource); err == nil && info.Person != r.Info().Person {
		err = tool.Deny("not_granted", "the profile %q is another person's.", info.Name)
	}
	return info, err == nil, err
}

// login returns the state that a run's browser starts with. It marks the run first.
func (s *Service) login(ctx context.Context, r *run.Run) (info profile.Info, state browser.State, err error) {
	info, ok, err := s.granted(ctx, r)
	if !ok {
		return profile.Info{}, state, err
	}
	if err := r.Gate.Check(ctx, gate.Action{
		Action:  policy.Action{Capability: policy.Profile, Verb: "use", Target: info.Name, Risk: tool.R1},
		Surface: tool.BrowserSurface, Summary: "use the saved login " + info.Name,
	}); err != nil {
		return info, state, err
	}
	s.catchUp(ctx, info.Name)
	if state, err = s.Profiles.Open(ctx, info.Name, time.Now()); err != nil {
		return info, state, err
	}
	for _, domain := range info.Domains {
		if err := r.Gate.Mark(ctx, policy.Private, "https://"+domain+"/"); err != nil {
			return info, state, err
		}
	}
	return info, state, nil
}

// SignedIn reports whether the run's browser has, or would start with, a login for an address.
func (s *Service) SignedIn(ctx context.Context, r *run.Run, address *url.URL) (bool, error) {
	if info, ok, err := s.granted(ctx, r); err != nil || ok && info.Domains.Cover(address.Hostname()) {
		return ok, err
	}
	if in, live := s.live(r); live {
		return in.Knows(ctx, address)
	}
	return false, nil
}

// Routes registers the person's operations on profiles.
func (s *Service) Routes(server *api.Server) {
	type named struct {
		Name string `path:"name"`
	}
	api.Handle(server, api.Op{Method: http.MethodGet, Path: "/api/profiles", ID: "list-profiles", Summary: "List saved browser logins", Who: api.Anyone},
		func(ctx context.Context, p api.Person, _ *api.None) ([]profile.Info, error) {
			infos, err := s.Profiles.List(ctx)
			return slices.DeleteFunc(infos, func(i profile.Info) bool { return !p.Sees(i.Person) }), err
		})
	api.Handle(server, api.Op{Method: http.MethodPut, Path: "/api/profiles/{name}", ID: "save-profile", Summary: "Keep a live run's login, or import one", Who: api.Anyone},
		func(ctx context.Context, p api.Person, in *struct {
			Name string `path:"name"`
			Body ProfileRequest
		},
		) (profile.Info, error) {
			return s.save(ctx, p, in.Name, in.Body)
		})
	api.Handle(server, api.Op{Method: http.MethodDelete, Path: "/api/profiles/{name}", ID: "delete-profile", Summary: "Delete a saved login, and close the browsers that use it", Who: api.Anyone},
		func(ctx context.Context, p api.Person, in *named) (api.None, error) {
			return api.None{}, s.delete(ctx, p, in.Name)
		})
}

func (s *Service) save(ctx context.Context, p api.Person, name string, req ProfileRequest) (profile.Info, error) {
	info := profile.Info{Name: name, Person: p.Name, Source: "import", Saved: time.Now()}
	if old, err := s.Profiles.Info(ctx, name); err == nil && old.Person != p.Name {
		return info, tool.Deny("not_yours", "another person has a profile named %q. Choose another name.", name)
	} else if len(req.Domains) == 0 {
		req.Domains = old.Domains
	}
	var state browser.State
	var err error
	if info.Domains, err = profile.ParseDomains(req.Domains); err != nil {
		return info, err
	}
	if req.Run != "" {
		info.Source = req.Run
		state, err = s.stateOf(ctx, p, req.Run, info.Domains)
	} else {
		state, err = profile.Parse(req.FileName, req.File)
	}
	if err == nil {
		info, err = s.Profiles.Save(ctx, info, state)
	}
	if err == nil {
		_, err = s.Ledger.Record(ctx, ledger.Event{Run: req.Run, Actor: p.Actor()}, recorded(info))
	}
	return info, err
}

func (s *Service) stateOf(ctx context.Context, p api.Person, id string, domains profile.Domains) (browser.State, error) {
	r, err := s.Runs.Find(ctx, id)
	if err != nil {
		return browser.State{}, err
	}
	if r.Info().Person != p.Name {
		return browser.State{}, tool.Deny("not_yours", "only the person whose run it is can keep its login.")
	}
	in, live := s.live(r)
	if !live {
		return browser.State{}, tool.Fail("no_browser", "the run has no browser open. Sign in first, and keep the login before the run ends.")
	}
	return in.Save(ctx, domains.Cover)
}

func (s *Service) delete(ctx context.Context, p api.Person, name string) error {
	info, err := s.Profiles.Info(ctx, name)
	if err != nil {
		return err
	}
	if !p.Sees(info.Person) {
		return tool.Deny("not_yours", "the profile %q is another person's.", name)
	}
	if _, err := s.Ledger.Record(ctx, ledger.Event{Actor: p.Actor()}, event.ProfileDelete(recorded(info))); err != nil {
		return err
	}
	if err := s.Profiles.Delete(ctx, name); err != nil {
		return err
	}
	for _, r := range s.Runs.All() {
		if in, live := s.live(r); live && in.profile == name {
			_ = in.Close() // what a failed close leaves, the run's end takes
		}
	}
	return nil
}

func recorded(i profile.Info) event.ProfileSave {
	return event.ProfileSave{Name: i.Name, Person: i.Person, Domains: i.Domains, Cookies: i.Cookies, Origins: i.Origins, Source: i.Source, Saved: i.Saved}
}
