package host

import (
	"cmp"
	"context"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/policy"
)

// checkNames refuses a run that is granted something which does not exist, so
// that a slip shows at once and not in the middle of the work. It also settles
// the run's engine.
func (h *host) checkNames(ctx context.Context, spec *gate.Spec) (err error) {
	if spec.Access.Engine, err = h.launcher.Choose(spec.Access.Engine); err != nil {
		return err
	}
	if spec.Door == "host" { // a readback uses whichever of its routes are left
		return nil
	}
	grants, err := policy.Grants(spec.Access)
	for _, g := range grants {
		var missing error
		switch g.Capability {
		case policy.Secret:
			missing = h.secrets.Exists(spec.Access.Project, g.Resource)
		case policy.Plugin:
			_, missing = h.plugins.Get(ctx, g.Resource)
		case policy.App:
			missing = h.apps.Exists(ctx, spec.Access.Engine, g.Resource)
		case policy.Profile:
			_, missing = h.web.Profiles.Info(ctx, g.Resource)
		}
		err = cmp.Or(err, missing)
	}
	return err
}
