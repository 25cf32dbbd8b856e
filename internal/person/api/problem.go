package api

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/belay-host/belay/tool"
)

// problem is the body of every failed request. It extends the RFC 9457 form in
// which huma reports invalid input.
type problem struct {
	Status  int          `json:"status"`
	Detail  string       `json:"detail"`
	Reason  string       `json:"reason"`
	Outcome tool.Outcome `json:"outcome"`
}

func (p *problem) Error() string  { return p.Detail }
func (p *problem) GetStatus() int { return p.Status }

func (p *problem) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // the caller may have gone
}

func (s *Server) problem(err error) *problem {
	reply := tool.ReplyTo(err)
	p := &problem{Status: http.StatusConflict, Detail: s.redact(reply.Summary), Reason: reply.Reason, Outcome: reply.Outcome}
	switch {
	case tool.Reason(err) == "":
		p.Status = http.StatusInternalServerError
	case reply.Outcome == tool.Denied:
		p.Status = http.StatusForbidden
	case strings.HasPrefix(reply.Reason, "no_such_"):
		p.Status = http.StatusNotFound
	case strings.HasPrefix(reply.Reason, "bad_"):
		p.Status = http.StatusBadRequest
	}
	return p
}
