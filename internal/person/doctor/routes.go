package doctor

import (
	"context"
	"net/http"

	"github.com/belay-host/belay/internal/person/api"
)

// Routes serves the checks that diagnose makes.
func Routes(server *api.Server, diagnose func(context.Context) ([]Check, error)) {
	op := api.Op{Method: http.MethodGet, Path: "/api/doctor", ID: "doctor", Summary: "Check what Belay needs of this machine"}
	api.Handle(server, op, func(ctx context.Context, _ api.Person, _ *api.None) ([]Check, error) { return diagnose(ctx) })
}
