package event

import (
	"time"
)

// Goal is what the built-in agent was asked to do.
type Goal struct {
	Goal    string `json:"goal"`
	KeyName string `json:"key_name"`
	Model   string `json:"model"`
	URL     string `json:"url"`
}

// Turn is one answer of the built-in agent's model.
type Turn struct {
	Calls int    `json:"calls"`
	Spent Spent  `json:"spent"`
	Stop  string `json:"stop"`
	Text  string `json:"text"`
}

// Spent is what a goal has used so far.
type Spent struct {
	Steps int     `json:"steps"`
	Usage Usage   `json:"usage"`
	Cost  float64 `json:"cost,omitempty"`
}

// Usage counts tokens. No token is in two counts.
type Usage struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
}

// Total returns the sum of the counts.
func (u Usage) Total() int64 { return u.Input + u.Output + u.CacheRead + u.CacheWrite }

// Add returns u with v counted too.
func (u Usage) Add(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite}
}

// Result is how a job ended, and the data of its result event.
type Result struct {
	Status  string `json:"status" doc:"The run's: complete, ended, failed or stopped"`
	Worked  bool   `json:"worked" doc:"Every step of a task worked, or a goal's expectation was read back"`
	Reason  string `json:"reason,omitempty"`
	Summary string `json:"summary,omitempty"`
	Spent   *Spent `json:"spent,omitempty"`
}

// Story is a line of the demo's commentary.
type Story struct {
	Text string `json:"text"`
}

// Wrap is a program that was started as a confined agent.
type Wrap struct {
	Argv       []string `json:"argv"`
	ModelHosts []string `json:"model_hosts"`
}

// Refused is a request of a confined agent that is not an agent's to make.
type Refused struct {
	Reason  string `json:"reason"`
	Request string `json:"request"`
}

// Schedule is a time at which a schedule was due.
type Schedule struct {
	Name   string `json:"name"`
	Person string `json:"person"`
	Firing
}

// Firing is one time that a schedule was due.
type Firing struct {
	Due     time.Time `json:"due"`
	Time    time.Time `json:"time"`
	Outcome string    `json:"outcome" doc:"started, worked, failed, skipped or missed"`
	Reason  string    `json:"reason,omitempty"`
	Detail  string    `json:"detail,omitempty"`
	Run     string    `json:"run_id,omitempty"`
}
