package capability

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/proxy/cause"
	"github.com/belay-host/belay/internal/state/awake"

	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/internal/tools/plugin"
	"github.com/belay-host/belay/tool"
)

// What a route's error can say about a write, beside [tool.ErrNotDelivered].
// With none of them, the write's fate is unknown.
var (
	errAnswered = errors.New("the service's own answer") // so no other rung would do better
	errNoEffect = errors.New("no effect")                // provably
)

// take does the job by one route. A failure's result holds what the service said.
func (j *job) take(ctx context.Context, route *connector.Route) (result connector.Result, err error) {
	writes, err := j.Covered(route, j.values)
	if err != nil {
		return result, errors.Join(err, errAnswered, errNoEffect)
	}
	j.programs().Call(j.stepID())
	switch {
	case route.Plugin != "":
		result, err = j.byPlugin(ctx, route, writes)
		return j.withRefusals(result), err // the plugin service keeps its health
	case route.HTTP != nil:
		result, err = j.byHTTP(ctx, route, writes)
	case route.Task != nil:
		result, err = j.byTask(ctx, route, writes)
	default:
		result, err = j.byCommand(ctx, route, writes)
		result = j.withRefusals(result)
	}
	switch key := healthKey(j.Capability, route); {
	case err == nil || errors.Is(err, errAnswered):
		j.s.health.Worked(key)
	case ctx.Err() == nil && tool.ReplyTo(err).Outcome == tool.Error && tool.Reason(err) != "needs_credential":
		j.s.health.Failed(key, tool.ReplyTo(err).Summary)
	}
	return result, err
}

// programs returns the record that all of the run's programs share.
func (j *job) programs() *cause.Record { return j.s.cfg.Proxy.Causes(j.run.Gate, tool.ShellSurface) }

// withRefusals adds what the proxy refused a program, which saw only a 403.
func (j *job) withRefusals(result connector.Result) connector.Result {
	refused, _ := j.programs().Refusals(j.stepID())
	for _, refusal := range refused {
		result.Text += "\n[the proxy: " + refusal.Error() + "]"
	}
	return result
}

// cover lets a write's declared requests through on a surface. Its end reports
// whether none was sent.
func (j *job) cover(surface tool.Surface, writes []string) (end func() (nothingSent bool)) {
	if j.permit == nil {
		return func() bool { return true }
	}
	before, release := j.permit.Sent(), j.run.Gate.Cover(j.permit, surface, writes...)
	return func() bool {
		release()
		return j.permit.Sent() == before
	}
}

func (j *job) byHTTP(ctx context.Context, route *connector.Route, writes []string) (connector.Result, error) {
	call := connector.Call{Transport: j.s.cfg.Proxy.Transport(j.run.Gate, j.surface()), Values: j.values, FirstPage: j.firstPage}
	var err error
	if names := j.Needs(route).Secrets; len(names) > 0 {
		if call.Credential, err = j.credential(ctx, names[0]); err != nil {
			return connector.Result{}, errors.Join(err, tool.ErrNotDelivered)
		}
	}
	if j.permit != nil {
		call.Key = j.permit.Key
	}
	bounded, cancel := awake.WithTimeout(ctx, cmp.Or(route.Timeout, connector.DefaultTimeout))
	defer cancel()
	end := j.cover(j.surface(), writes)
	result, err := j.Send(bounded, route, call)
	nothingSent := end()
	if status, ok := errors.AsType[*connector.StatusError](err); ok {
		return connector.Result{Text: status.Body[:min(len(status.Body), 2000)]}, statusFailure(status, route.HTTP.Anonymous)
	}
	switch {
	case err == nil:
		return result, nil
	case tool.Reason(err) == "bad_arguments":
		return result, errors.Join(err, errAnswered, errNoEffect)
	case ctx.Err() == nil && bounded.Err() != nil:
		err = tool.Fail("timeout", "the service did not answer within %s.", cmp.Or(route.Timeout, connector.DefaultTimeout))
	}
	if nothingSent {
		err = errors.Join(err, tool.ErrNotDelivered)
	}
	return result, err
}

// credential returns a secret's placeholder, in the form that the connector's scheme takes.
func (j *job) credential(ctx context.Context, name string) (string, error) {
	placeholder, err := j.s.cfg.Secrets.Placeholder(ctx, j.run.Gate, name)
	if err != nil || !strings.EqualFold(j.Connector.Auth.Scheme, "Basic") {
		return placeholder, err
	}
	info, err := j.s.cfg.Secrets.Info(ctx, j.pref.Project, name)
	return base64.StdEncoding.EncodeToString([]byte(info.User + ":" + placeholder)), err
}

func statusFailure(e *connector.StatusError, anonymous bool) error {
	switch {
	case anonymous && slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, e.Status):
		return errors.Join(tool.Fail("needs_credential", "with no token, %v.", e), tool.ErrNotDelivered)
	case e.Status == http.StatusUnauthorized:
		return errors.Join(tool.Fail("bad_credential", "%v: the secret may be wrong or revoked.", e), tool.ErrNotDelivered)
	case e.Status == http.StatusTooManyRequests: // another rung would be a way round the service's limit
		return errors.Join(tool.Fail("rate_limited", "%v. Try again later.", e), errAnswered, errNoEffect)
	case e.Rejected():
		return errors.Join(tool.Fail("rejected", "%v. Check the arguments.", e), errAnswered, errNoEffect)
	}
	return tool.Fail("service_failed", "%v.", e)
}

func (j *job) byPlugin(ctx context.Context, route *connector.Route, writes []string) (connector.Result, error) {
	call := plugin.Call{Plugin: route.Plugin, Tool: route.Tool, Args: j.args, Risk: j.Contract.Risk}
	var err error
	if j.tool == nil {
		if call.Args, err = j.values.Object(route.Args); err != nil {
			return connector.Result{}, errors.Join(err, errAnswered, errNoEffect)
		}
	}
	var called plugin.Plugin
	nothingSent := true
	call.Cover = func(p plugin.Plugin) func() {
		called = p
		covered := writes
		if len(writes) == 0 {
			covered = p.Writes()
		}
		end := j.cover(p.Surface(), covered)
		return func() { nothingSent = end() }
	}
	answer, err := j.s.cfg.Plugins.Call(ctx, j.run, call)
	provable := nothingSent && called.URL == ""
	switch {
	case err != nil && provable && called.Sealed() && len(writes) > 0:
		return connector.Result{}, errors.Join(err, tool.ErrNotDelivered)
	case err != nil:
		return connector.Result{}, err
	case !answer.Failed:
		result := route.Shape(answer.Text)
		result.Image = answer.Image
		return result, nil
	case j.tool == nil && (!j.Writes() || provable && called.Sealed()):
		return connector.Result{}, errors.Join(called.Mark(ctx, j.run), tool.Fail("tool_failed", "%s said %.200q.", route, answer.Text), tool.ErrNotDelivered)
	}
	err = errors.Join(tool.Fail("tool_failed", "%s reported an error.", route), errAnswered)
	if provable {
		err = errors.Join(err, errNoEffect)
	}
	return connector.Result{Text: answer.Text}, err
}
