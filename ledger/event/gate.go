package event

import (
	"time"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Decision is what the gate decided about one action, and the marks before and after.
type Decision struct {
	policy.Transition
	Data Facts `json:"data"`
}

// Facts are what a [Decision] was about, and what it rested on.
type Facts struct {
	policy.Action
	Surface   tool.Surface `json:"surface,omitempty"`
	Digest    string       `json:"digest,omitempty"`
	Grant     string       `json:"grant,omitempty"`
	Approval  string       `json:"approval,omitempty"`
	CoveredBy string       `json:"covered_by,omitempty"` // the write whose approval covers this one
	Follows   string       `json:"follows,omitempty"`    // the approval that spoke of this request without holding it
	Cause     Who          `json:"cause,omitempty"`
	Reads     bool         `json:"reads,omitempty"`
	Mark      policy.Mark  `json:"mark,omitempty"`
	Source    string       `json:"source,omitempty"`
}

// Mark is a step that a run takes by reading something, with nothing to decide.
type Mark Decision

// Approval is a question to one person about one frozen action.
type Approval struct {
	ID               string            `json:"id"`
	RunID            string            `json:"run_id"`
	Risk             tool.Risk         `json:"risk"`
	Capability       policy.Capability `json:"capability"`
	Verb             string            `json:"verb"`
	Target           string            `json:"target"`
	Summary          string            `json:"summary"`
	Consequences     []string          `json:"consequences" nullable:"false"`
	PreviewArtifacts []string          `json:"preview_artifacts" nullable:"false"`
	RequestedScope   policy.Scope      `json:"requested_scope"`
	Alternatives     []string          `json:"alternatives" nullable:"false"`
	ExpiresAt        time.Time         `json:"expires_at"`

	Status     string         `json:"status"`
	Reason     string         `json:"reason"`                  // such as trifecta
	Why        string         `json:"why"`                     // the reason as a sentence
	Causes     []Cause        `json:"causes" nullable:"false"` // of the marks, when they are the reason
	Fields     []Field        `json:"fields" nullable:"false"`
	Scopes     []policy.Scope `json:"scopes" nullable:"false"` // that a yes may have
	OfferReads bool           `json:"offer_reads"`             // "this only reads" is a possible answer
	Confirm    string         `json:"confirm,omitempty"`       // what the person must type, for R4 and R5
	Repeats    int            `json:"repeats"`                 // requests of the same shape that waited behind it

	// The rest of this group is for what a page or app sends.
	Cause Who `json:"cause,omitempty" enum:"agent,person,page"`
	Account
	Also              []Request `json:"also,omitempty"`               // the other requests that it holds
	OfferHousekeeping bool      `json:"offer_housekeeping,omitempty"` // "the site's pages may send their own requests" is a possible answer
	OfferControl      bool      `json:"offer_control,omitempty"`      // and "full control of the site"
	MayVary           []string  `json:"may_vary,omitempty"`           // the fields that "this only reads" can leave free

	Project    string       `json:"project"`
	Person     string       `json:"person"`
	RunName    string       `json:"run_name,omitempty"`
	Step       string       `json:"step,omitempty"`
	Surface    tool.Surface `json:"surface,omitempty"`
	Site       string       `json:"site,omitempty"`
	Shape      string       `json:"shape,omitempty"`
	Digest     string       `json:"digest"`
	Held       bool         `json:"held"`
	Navigation bool         `json:"navigation"`
	CreatedAt  time.Time    `json:"created_at"`

	Scope  policy.Scope `json:"scope,omitempty"`  // that it was approved with
	Answer string       `json:"answer,omitempty"` // to a question
	Detail string       `json:"detail,omitempty"` // why it went stale
}

// Who is the cause of a request.
type Who string

// The causes.
const (
	ByAgent  Who = "agent"
	ByPerson Who = "person"
	ByPage   Who = "page"
)

// Account is an action in the words of its page.
type Account struct {
	Page    string   `json:"page,omitempty"`    // its title
	Context []string `json:"context,omitempty"` // what stood beside the control, or was asked
	Changes []Edit   `json:"changes,omitempty"`
	Folded  bool     `json:"folded,omitempty"` // it says enough, so the raw fields need not be in sight
}

// Edit is a control that the agent set.
type Edit struct {
	Label string `json:"label"`
	Old   string `json:"old,omitempty"`
	New   string `json:"new"`
}

func (e Edit) String() string {
	if e.Old == "" {
		return e.Label + ": " + e.New
	}
	return e.Label + ": " + e.Old + " → " + e.New
}

// Request is one of several that a card holds.
type Request struct {
	Verb   string  `json:"verb"`
	Target string  `json:"target"`
	Digest string  `json:"digest"`
	Fields []Field `json:"fields" nullable:"false"`
}

// Field is one decoded part of what an action sends.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Answer is the detail of a person's yes to an [Approval].
type Answer struct {
	Scope   policy.Scope `json:"scope,omitempty"`   // default: the approval's requested scope
	Confirm string       `json:"confirm,omitempty"` // the approval's Confirm, typed
	Reads   bool         `json:"reads,omitempty"`   // "this only reads"; its scope defaults to project
	Text    string       `json:"text,omitempty"`    // the answer to a question

	Vary         []string `json:"vary,omitempty"`         // with Reads, the fields that may hold anything
	Housekeeping bool     `json:"housekeeping,omitempty"` // the site's pages may send their own requests; its scope defaults to project
	FullControl  bool     `json:"full_control,omitempty"` // the run may do anything on the site, up to R3
	Digest       string   `json:"digest,omitempty"`       // if set, that of the card that was read
}

// Grant is a change to a stored grant.
type Grant struct {
	Change string `json:"change"` // added, revoked or used
	policy.Grant
}

// Fate is what became of an external write.
type Fate string

// The fates.
const (
	InFlight Fate = "intent"   // allowed, and not yet settled
	Done     Fate = "done"     // the service answered, or a readback found it
	NotSent  Fate = "not_sent" // it provably never took effect
	Unknown  Fate = "unknown"
)

// Write is the durable intent of an external write.
type Write struct {
	ID       string    `json:"id"`
	Run      string    `json:"run_id"`
	Project  string    `json:"project"`
	Person   string    `json:"person"`
	Step     string    `json:"step,omitempty"`
	Verb     string    `json:"verb"`
	Target   string    `json:"target"`
	Summary  string    `json:"summary"`
	Digest   string    `json:"digest"`
	Likeness string    `json:"likeness,omitempty"` // the same if only a time or nonce differs
	Key      string    `json:"key"`                // for services that take an idempotency key
	Fate     Fate      `json:"fate"`
	Detail   string    `json:"detail,omitempty"`
	Time     time.Time `json:"time"`
}

// Statement is the signed part of an [Excision].
type Statement struct {
	Run     string    `json:"run_id"`
	Actor   string    `json:"actor"`
	Reason  string    `json:"reason"`
	Time    time.Time `json:"time"`
	Events  []int64   `json:"events"`  // the mark events, oldest first
	Sources []string  `json:"sources"` // where their content came from
	// Since is when the first of it arrived. Whatever the agent read or wrote
	// from then on may be derived from it.
	Since time.Time     `json:"since"`
	Pre   []policy.Mark `json:"pre"`
	Post  []policy.Mark `json:"post"`
	// Deferred says that the run keeps its marks, because Belay cannot edit its
	// client's memory. The client's next connection does not inherit them.
	Deferred bool `json:"deferred"`
}

// Excision takes outside content back out of a run. It is the data of an
// excision event; the events that it names stay in the ledger.
type Excision struct {
	Statement
	Signature string `json:"signature"` // the ledger's, of the statement's JSON
}
