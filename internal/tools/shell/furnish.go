package shell

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// gitConfig lets git commit, and keeps it from rewriting its index only because
// files have other inode numbers in a staged view.
const gitConfig = `[user]
name = "%s"
email = "%s"
[safe]
directory = *
[core]
checkStat = minimal
[diff]
autoRefreshIndex = false
[gc]
auto = 0
`

// Furnish gives a sandbox in which the agent's programs run what they would find
// at the person's own prompt: the PATH, git's name and email, and --env.
func (s *Service) Furnish(ctx context.Context, r *run.Run, spec *sandbox.Spec) error {
	dir, _, err := s.Files.Folders(ctx, r)
	if err != nil {
		return err
	}
	setting := func(name, fallback string) string {
		var value []byte
		if r.Info().Person == gate.Owner {
			value, _ = exec.CommandContext(ctx, "git", "-C", cmp.Or(dir, "/"), "config", name).Output() // it need not be set
		}
		return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ").Replace(cmp.Or(strings.TrimSpace(string(value)), fallback))
	}
	if spec.Files == nil {
		spec.Files = map[string][]byte{}
	}
	spec.Files["/etc/gitconfig"] = fmt.Appendf(nil, gitConfig, setting("user.name", "Belay agent"), setting("user.email", "agent@belay.invalid"))
	spec.Env = slices.Concat(s.Files.Toolchains(r).Environment(spec.Mounts), spec.Env, r.Info().Access.Env)
	return nil
}

// offerToolchains asks for the person's toolchains if a command needs a program
// that only they have. Where the system has another, it returns a note instead.
// Either happens once in a run.
func (s *Service) offerToolchains(ctx context.Context, step *run.Step, all *jobs, programs []string) (note string, err error) {
	r := step.Run
	set, mounts := s.Files.Toolchains(r), s.Files.Granted(ctx, r)
	for _, program := range programs {
		own, other := set.Lacks(program, mounts)
		switch {
		case own == "":
		case other && all.first("note toolchains"):
			note = fmt.Sprintf("[%s is the system's. The person's own is %s: if the version matters, ask with request kind=toolchains.]\n", program, own)
		case !other && all.first("offer toolchains"):
			_, err := step.Authorize(ctx, s.ToolchainsRequest(r, fmt.Sprintf("Use your toolchains, for %s", program)))
			if err != nil && tool.ReplyTo(err).Outcome == tool.Denied {
				return "", tool.Deny(tool.Reason(err), "The command was not run: %s is among the person's toolchains, which they did not grant.", program)
			}
			return "", err
		}
	}
	return note, nil
}

// ToolchainsRequest returns the card that asks for the toolchains, and lists them.
func (s *Service) ToolchainsRequest(r *run.Run, summary string) gate.Action {
	a := gate.Action{
		Action: policy.Action{Capability: policy.Toolchains, Verb: "use"}, Grant: []policy.Grant{{Capability: policy.Toolchains}}, Summary: summary,
		Consequences: []string{"The run's sandboxes can read these folders from your PATH, but for secret files, and cannot change them."},
	}
	for _, root := range s.Files.Toolchains(r).Roots {
		a.Fields = append(a.Fields, event.Field{Name: "folder", Value: root.Path})
	}
	return a
}
