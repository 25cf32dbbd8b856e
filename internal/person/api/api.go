// Package api is the frame of the person's HTTP API.
//
// Each package registers its own operations with [Handle]. The same routes are
// served on the person's unix socket and on the window's port; a listener only
// says who is calling. Who may call, and how a refusal becomes a status code,
// are decided here, once. No agent door is ever given this server.
package api

import (
	"context"
	"net/http"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/belay-host/belay/tool"
)

// Person is who is calling.
type Person struct {
	Name  string `json:"name"`
	Admin bool   `json:"admin"`
}

// Actor returns the person as the ledger names them.
func (p Person) Actor() string { return "person:" + p.Name }

// Sees reports whether p may see and steer a run of the named person.
func (p Person) Sees(owner string) bool { return p.Admin || p.Name == owner }

// Audience is who may call an operation. The zero value is the strictest.
type Audience int

// The audiences.
const (
	Admins   Audience = iota
	RunOwner          // admins, and the person whose run the path's {id} names
	Anyone            // any member; the handler narrows what they get
)

// Op describes an operation.
type Op struct {
	Method, Path string
	ID, Summary  string
	Who          Audience
}

// Server holds the operations.
type Server struct {
	// Before, if set, is called before each operation that its caller may use.
	Before func(Op)

	mux      *http.ServeMux
	api      huma.API
	runOwner func(ctx context.Context, run string) (person string, err error)
	redact   func(string) string
}

// New returns a server with no operations. runOwner names the person of a run,
// and redact is applied to the text of errors.
func New(runOwner func(ctx context.Context, run string) (string, error), redact func(string) string) *Server {
	config := huma.DefaultConfig("Belay", "1")
	config.OpenAPIPath, config.DocsPath, config.SchemasPath = "/api/openapi", "", ""
	config.CreateHooks = nil
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	mux := http.NewServeMux()
	return &Server{mux: mux, api: humago.New(mux, config), runOwner: runOwner, redact: redact}
}

// schemaName keeps types of one name in two packages apart.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := huma.DefaultSchemaNamer(t, hint)
	if t.PkgPath() == "" {
		return name
	}
	pkg := path.Base(t.PkgPath())
	return strings.ToUpper(pkg[:1]) + pkg[1:] + name
}

type personKey struct{}

// Handler serves the operations to the person that identify names. It is asked
// at every request, so a removed member is out at once.
func (s *Server) Handler(identify func(*http.Request) (Person, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, err := identify(r)
		if err != nil {
			p := s.problem(err)
			p.Status = http.StatusUnauthorized
			p.write(w)
			return
		}
		s.mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), personKey{}, who)))
	})
}

func caller(ctx context.Context) Person {
	who, _ := ctx.Value(personKey{}).(Person)
	return who
}

func (s *Server) admit(ctx context.Context, op Op, run string) error {
	who := caller(ctx)
	switch {
	case who.Name == "":
	case who.Admin, op.Who == Anyone:
		return nil
	case op.Who == RunOwner:
		if owner, err := s.runOwner(ctx, run); err == nil && owner == who.Name {
			return nil
		}
		return tool.Fail("no_such_run", "you have no run %q. List yours with `belay runs`.", run)
	}
	return tool.Deny("role_too_low", "only an admin may do this. Ask one.")
}

// None is the input or output of an operation that has none.
type None struct{}

// Run is the input of an operation that takes only a run.
type Run struct {
	ID string `path:"id" doc:"The run"`
}

// Handle registers an operation. In is a huma input: fields tagged path or
// query, and one named Body. Out is the response's JSON body.
func Handle[In, Out any](s *Server, op Op, handle func(context.Context, Person, *In) (Out, error)) {
	type response struct{ Body Out }
	operation := op.describe()
	operation.Middlewares = huma.Middlewares{func(c huma.Context, next func(huma.Context)) {
		if err := s.admit(c.Context(), op, c.Param("id")); err != nil {
			_, w := humago.Unwrap(c)
			s.problem(err).write(w)
			return
		}
		if s.Before != nil {
			s.Before(op)
		}
		next(c)
	}}
	huma.Register(s.api, operation, func(ctx context.Context, in *In) (*response, error) {
		out, err := handle(ctx, caller(ctx), in)
		if err != nil {
			return nil, s.problem(err)
		}
		if v := reflect.ValueOf(&out).Elem(); v.Kind() == reflect.Slice && v.IsNil() {
			v.Set(reflect.MakeSlice(v.Type(), 0, 0)) // an empty list is [], not null
		}
		return &response{Body: out}, nil
	})
}

// Raw registers an operation that writes its own response, such as a stream.
// An error is sent to the caller, so return one only before writing.
func (s *Server) Raw(op Op, handle func(http.ResponseWriter, *http.Request, Person) error) {
	operation := op.describe()
	operation.Responses = map[string]*huma.Response{"200": {Description: op.Summary}}
	for part := range strings.SplitSeq(op.Path, "/") {
		if name, ok := strings.CutPrefix(part, "{"); ok {
			operation.Parameters = append(operation.Parameters, &huma.Param{
				Name: strings.TrimRight(name, ".}"), In: "path", Required: true, Schema: &huma.Schema{Type: "string"},
			})
		}
	}
	s.api.OpenAPI().AddOperation(&operation)
	s.mux.HandleFunc(op.Method+" "+op.Path, func(w http.ResponseWriter, r *http.Request) {
		err := s.admit(r.Context(), op, r.PathValue("id"))
		if err == nil {
			err = handle(w, r, caller(r.Context()))
		}
		if err != nil {
			s.problem(err).write(w)
		}
	})
}

// maxBody is the largest request body, set above a large OpenAPI document.
const maxBody = 32 << 20

func (op Op) describe() huma.Operation {
	return huma.Operation{Method: op.Method, Path: op.Path, OperationID: op.ID, Summary: op.Summary, MaxBodyBytes: maxBody}
}
