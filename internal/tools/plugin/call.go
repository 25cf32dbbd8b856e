package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// instance is a plugin in one run. It takes one call at a time, so the writes
// that one call may make are never open to another.
type instance struct {
	calling sync.Mutex

	mu   sync.Mutex // guards conn
	conn *connection
}

func (i *instance) swap(conn *connection) {
	i.mu.Lock()
	old := i.conn
	i.conn = conn
	i.mu.Unlock()
	if old != nil {
		old.close()
	}
}

func (i *instance) current() *connection {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.conn
}

func (s *Service) instance(r *run.Run, name string) *instance {
	at := seat{r, name}
	s.mu.Lock()
	i, known := s.instances[at]
	if !known {
		i = &instance{}
		s.instances[at] = i
	}
	s.mu.Unlock()
	if !known {
		r.OnEnd(func() {
			s.mu.Lock()
			delete(s.instances, at)
			s.mu.Unlock()
			i.swap(nil)
		})
	}
	return i
}

// stop ends a plugin in every run.
func (s *Service) stop(name string) {
	var running []*instance
	s.mu.Lock()
	for at, i := range s.instances {
		if at.name == name {
			running = append(running, i)
		}
	}
	s.mu.Unlock()
	for _, i := range running {
		i.swap(nil)
	}
}

// Probe starts the plugin in a run, if need be, and reports whether it answers.
func (s *Service) Probe(ctx context.Context, r *run.Run, name string) error {
	i := s.instance(r, name)
	i.calling.Lock()
	defer i.calling.Unlock()
	_, _, err := s.ready(ctx, r, i, name)
	return err
}

// ready returns a connection that has just answered, restarting a plugin that
// does not, and the plugin with whatever has changed in its tools.
func (s *Service) ready(ctx context.Context, r *run.Run, i *instance, name string) (*connection, Plugin, error) {
	p, err := s.Get(ctx, name)
	if err != nil {
		return nil, p, err
	}
	var offered []Tool
	conn := i.current()
	if conn != nil && !s.current(ctx, r, p, conn) {
		conn = nil
	}
	if conn != nil {
		brief, cancel := awake.WithTimeout(ctx, startTimeout/3)
		offered, err = conn.tools(brief, name)
		cancel()
	}
	if conn == nil || err != nil {
		i.swap(nil)
		if conn, err = s.connect(ctx, r, p); err == nil {
			i.swap(conn)
			if offered, err = conn.tools(ctx, name); err != nil {
				err = conn.explain(p, err)
				i.swap(nil)
			}
		}
	}
	if err != nil {
		return nil, p, s.failed(ctx, name, err)
	}
	s.health.Worked(name)
	p, err = s.notice(ctx, r, p, offered)
	return conn, p, err
}

// failed counts err against the plugin, unless the fault was the run's.
func (s *Service) failed(ctx context.Context, name string, err error) error {
	if reply := tool.ReplyTo(err); ctx.Err() == nil && reply.Outcome != tool.Paused {
		s.health.Failed(name, reply.Summary)
	}
	return err
}

// notice turns off the tools that differ from their pins.
func (s *Service) notice(ctx context.Context, r *run.Run, p Plugin, offered []Tool) (Plugin, error) {
	if digest(compare(p.Tools, offered)) == digest(p.Changes) {
		return p, nil
	}
	err := s.plugins.Update(ctx, p.Name, func(stored *Plugin, exists bool) error {
		if !exists {
			return noSuchPlugin(p.Name)
		}
		stored.Changes = compare(stored.Tools, offered)
		p = *stored
		return nil
	})
	if err != nil {
		return p, err
	}
	kinds := map[string]string{}
	for _, change := range p.Changes {
		kinds[change.Name] = change.Kind
	}
	return p, r.Record(ctx, event.Plugin{Action: "changed", Name: p.Name, Tools: kinds})
}

// Call is one use of a plugin's tool.
type Call struct {
	Plugin, Tool string
	Args         map[string]any
	// Risk is what the gate allowed. A tool that is labelled above it is refused.
	Risk tool.Risk
	// Cover, for a write, lets its requests through the proxy until it is released.
	Cover func(p Plugin) (release func())
}

// Result is what a tool answered.
type Result struct {
	Text   string
	Image  *tool.Image
	Failed bool // the tool says that it did not work
}

// Call calls a tool. If the server cannot have received the call, the error
// wraps [tool.ErrNotDelivered]. A call is never sent twice.
func (s *Service) Call(ctx context.Context, r *run.Run, c Call) (Result, error) {
	i := s.instance(r, c.Plugin)
	i.calling.Lock()
	defer i.calling.Unlock()
	conn, p, err := s.ready(ctx, r, i, c.Plugin)
	if err != nil { // its message may quote the plugin
		return Result{}, errors.Join(p.Mark(ctx, r), err, tool.ErrNotDelivered)
	}
	t, err := p.Tool(c.Tool)
	if err != nil { // no denial of the action, which another route may yet do
		return Result{}, errors.Join(tool.Fail(tool.Reason(err), "%s", tool.ReplyTo(err).Summary), tool.ErrNotDelivered)
	}
	if t.Risk > c.Risk {
		return Result{}, errors.Join(tool.Fail("label_too_high", "%s.%s is labelled %s, above this call's %s. The person can correct that with `belay plugin label`.", p.Name, t.Name, t.Risk, c.Risk), tool.ErrNotDelivered)
	}
	if c.Cover != nil {
		defer c.Cover(p)()
	}
	bounded, cancel := awake.WithTimeout(ctx, p.timeout())
	defer cancel()
	if conn.remote != nil {
		conn.remote.note(nil)
		conn.remote.reached.Store(false)
	}
	answer, err := conn.session.CallTool(bounded, &mcp.CallToolParams{Name: c.Tool, Arguments: c.Args})
	if declined, ok := errors.AsType[*jsonrpc.Error](err); ok && answered(declined) {
		return Result{Text: declined.Message, Failed: true}, nil
	}
	if err != nil {
		err = conn.explain(p, errors.Join(err, bounded.Err()))
		if conn.remote != nil && conn.remote.reached.Load() && errors.Is(err, tool.ErrNotDelivered) {
			// What was turned away came after the call: the answer to a ping, or a cancellation.
			err = tool.Fail("plugin_failed", "%s was sent the call, and did not answer it. A later request failed with %s.", p.Name, tool.Reason(err))
		}
		err = s.failed(ctx, p.Name, err)
		i.swap(nil)
		return Result{}, errors.Join(p.Mark(ctx, r), err)
	}
	return resultOf(answer), nil
}

// answered tells a server's own error from the ones that the SDK makes up for a
// connection that failed.
func answered(e *jsonrpc.Error) bool { return e.Code > -32001 || e.Code < -32005 }

// Mark marks a run that is about to be shown something from the plugin.
func (p Plugin) Mark(ctx context.Context, r *run.Run) error {
	if p.Name == "" {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	err := r.Gate.Mark(ctx, policy.Outside, string(p.Surface()))
	if err == nil && !p.Public {
		err = r.Gate.Mark(ctx, policy.Private, string(p.Surface()))
	}
	return err
}

const maxImage = 3 << 20 // bytes; models refuse much more

func resultOf(answer *mcp.CallToolResult) Result {
	result := Result{Failed: answer.IsError}
	var parts []string
	for _, content := range answer.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, content.Text)
		case *mcp.ImageContent:
			if result.Image == nil && len(content.Data) <= maxImage && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, content.MIMEType) {
				result.Image = &tool.Image{MediaType: content.MIMEType, Data: content.Data}
			} else {
				parts = append(parts, "[an image, left out]")
			}
		case *mcp.ResourceLink:
			parts = append(parts, "[resource "+content.URI+"]")
		case *mcp.EmbeddedResource:
			if content.Resource != nil {
				parts = append(parts, strings.TrimSpace("[resource "+content.Resource.URI+"]\n"+content.Resource.Text))
			}
		default:
			parts = append(parts, "[content that is neither text nor an image, left out]")
		}
	}
	if data, err := json.Marshal(answer.StructuredContent); err == nil && len(parts) == 0 && answer.StructuredContent != nil {
		parts = []string{string(data)}
	}
	result.Text = strings.Join(parts, "\n")
	return result
}

// Check refuses arguments that the tool's pinned schema does not allow, before
// the person is asked about them. A schema that cannot be read is left to the server.
func (t Tool) Check(args map[string]any) error {
	var schema jsonschema.Schema
	if data, err := json.Marshal(t.Input); err != nil || json.Unmarshal(data, &schema) != nil || strings.Contains(string(data), `Ref"`) || strings.Contains(string(data), `"$ref"`) {
		return nil // references may loop
	}
	schema.Schema = "" // drafts agree on what tools use
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil
	}
	if err := resolved.Validate(args); err != nil {
		cause := strings.ReplaceAll(fmt.Sprintf("%.400s", err), "validating root: ", "")
		return tool.Fail("bad_arguments", "%s: %s. `capabilities` shows its arguments.", t.Name, cause)
	}
	return nil
}
