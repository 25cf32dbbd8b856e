package api

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/belay-host/belay/tool"
)

// Post calls a route from within the host, with every check that who would meet from outside.
func (s *Server) Post(ctx context.Context, who Person, path string, in any) error {
	var body io.Reader = http.NoBody
	if in != nil {
		data, err := json.Marshal(in)
		if err != nil {
			return err
		}
		body = bytes.NewReader(data)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, path, body)
	if err != nil {
		return err
	}
	var got response
	s.Handler(func(*http.Request) (Person, error) { return who, nil }).ServeHTTP(&got, req)
	if got.status < http.StatusBadRequest {
		return nil
	}
	p := problem{Outcome: tool.Error, Reason: "failed", Detail: http.StatusText(got.status)}
	_ = json.Unmarshal(got.Bytes(), &p) // what is no problem keeps those words
	return &tool.Refusal{Outcome: p.Outcome, Reason: p.Reason, Message: p.Detail}
}

type response struct {
	bytes.Buffer
	status int
}

func (*response) Header() http.Header      { return http.Header{} }
func (r *response) WriteHeader(status int) { r.status = status }
