package event

import (
	"time"
)

// Proposal is a frozen set of changes. Once applied, it is their receipt.
type Proposal struct {
	ID         string    `json:"id"`
	Status     string    `json:"status"`
	Class      Class     `json:"class"`            // the strictest of its operations
	Person     string    `json:"person"`           // the only one who can confirm it
	Requester  string    `json:"requester"`        // person:NAME, agent, or agent:NAME
	Origin     string    `json:"origin"`           // a run's id, "command", or "undo"
	Reason     string    `json:"reason,omitempty"` // in the requester's words
	Operations []Change  `json:"operations" nullable:"false"`
	Detail     string    `json:"detail,omitempty"` // why it is stale, or failed
	Undoable   bool      `json:"undoable"`
	Undoes     string    `json:"undoes,omitempty"` // the proposal that this one takes back
	Created    time.Time `json:"created_at"`
	Decided    time.Time `json:"decided_at,omitzero"`

	// Standing is the revisions of the person and of the saved agent that asked.
	Standing []int64 `json:"standing"`
	Inverse  *Change `json:"inverse,omitempty"` // as planned just after it was applied
}

// Change is an op as it was planned.
type Change struct {
	Op
	Class    Class  `json:"class"`
	Summary  string `json:"summary"`
	Target   string `json:"target"`
	Revision int64  `json:"revision"`
	Before   string `json:"before"`
	After    string `json:"after"`
	Applied  bool   `json:"applied"`
}

// Op is one use of an operation. Its arguments are stored, so they must hold
// no secret.
type Op struct {
	Name string         `json:"op"`
	Args map[string]any `json:"args,omitempty"`
}

// Class is how an operation is treated.
type Class string

// Member is a person, or an open invitation, as lists show them.
type Member struct {
	Name    string    `json:"name"`
	Role    string    `json:"role"`
	Invited bool      `json:"invited,omitempty"` // the code has not been used yet
	By      string    `json:"by,omitempty"`      // who invited them
	Since   time.Time `json:"since"`
	Expires time.Time `json:"expires_at,omitzero"` // of the invitation
}

// Retention is how long, and how much, pictures and other artifacts are kept.
type Retention struct {
	Days      int   `json:"days" minimum:"1" maximum:"36500"`
	Megabytes int64 `json:"megabytes" minimum:"1" maximum:"100000000"`
}

// Archive says that the oldest entries are being moved to a file.
type Archive struct {
	File   string `json:"file"`
	First  int64  `json:"first"`
	Last   int64  `json:"last"`
	SHA256 string `json:"sha256"` // of the file
}

// Listener is the listener for other computers. With no Address there is none.
type Listener struct {
	Address     string `json:"address,omitempty" doc:"IP:PORT, or :PORT for every interface"`
	Name        string `json:"name,omitempty" doc:"The HOST[:PORT] that browsers use. The default is the certificate's first name."`
	Certificate string `json:"certificate,omitempty" doc:"The absolute path of a PEM certificate chain"`
	Key         string `json:"key,omitempty" doc:"The absolute path of its private key"`
	URL         string `json:"url,omitempty" readOnly:"true" doc:"Set while it listens"`
}

// Plugin is a plugin that was added, changed or removed.
type Plugin struct {
	Action   string            `json:"action"`
	Declares any               `json:"declares,omitempty"` // the plugin's entry, as it was given
	Name     string            `json:"name"`
	Pin      string            `json:"pin,omitempty"`  // a digest of its tools
	Tools    map[string]string `json:"tools,omitzero"` // each tool's risk, or how it changed
}

// SecretSpec is what the person says about a secret.
type SecretSpec struct {
	Project string   `json:"project,omitempty" doc:"The one project whose runs may use it; default: any"`
	Shared  bool     `json:"shared,omitempty" doc:"Other people's runs may use it"`
	Kind    string   `json:"kind,omitempty" doc:"password, token, basic or totp"`
	User    string   `json:"user,omitempty"`
	Sites   []string `json:"sites,omitempty" doc:"host[:port] or *.example.com; with http:// to allow plain HTTP"`
	Apps    []string `json:"apps,omitempty"`
	ForHost bool     `json:"for_host,omitempty" doc:"Only Belay itself uses it, as with a model's key"`
	Env     string   `json:"env,omitempty" doc:"The variable that holds its placeholder in the shell and plugins"`
	Header  string   `json:"header,omitempty" doc:"Its header, if that is not a usual one"`
	Field   string   `json:"field,omitempty" doc:"Its form parameter, if that is not a usual one"`
	Typed   bool     `json:"typed,omitempty" doc:"Type the real value"`
	Command []string `json:"command,omitempty" doc:"A password manager's command that prints it"`

	Expires time.Time `json:"expires_at,omitzero" required:"false"`
}

// SecretSet is a secret that was stored. It never holds the value.
type SecretSet struct {
	Name string `json:"name"`
	SecretSpec
	Person  string            `json:"person"`
	Version string            `json:"version"`
	Created time.Time         `json:"created_at"`
	Pins    map[string]string `json:"pins,omitempty"`
}

// SecretRevoke is a secret that was removed.
type SecretRevoke struct {
	Name string `json:"name"`
}

// ProfileSave is a login that was kept.
type ProfileSave struct {
	Name    string    `json:"name"`
	Person  string    `json:"person"`
	Domains []string  `json:"domains"`
	Cookies int       `json:"cookies"`
	Origins int       `json:"origins"`
	Source  string    `json:"source"`
	Saved   time.Time `json:"saved_at"`
}

// ProfileDelete is a saved login that was removed.
type ProfileDelete ProfileSave

// Channel is a way of reaching a person that was added or removed.
type Channel struct {
	Action string `json:"action"`
	Kind   string `json:"kind"` // ntfy or slack
	Person string `json:"person"`
	URL    string `json:"url"`
	Values bool   `json:"values,omitempty"` // its messages show the values of fields
}

// RemoteAnswer is a button that was pressed on a phone or in a chat.
type RemoteAnswer struct {
	Channel string `json:"channel"`
	Person  string `json:"person"`         // whose channel it is
	From    string `json:"from,omitempty"` // who pressed, as the service names them
	ID      string `json:"id,omitempty"`   // the card or proposal
	Choice  string `json:"choice,omitempty"`
	Refused string `json:"refused,omitempty"` // why it changed nothing: forged, replayed, late, not_yours…
}

// HomeDelete is a saved home that was removed.
type HomeDelete struct {
	Name string `json:"name"`
}
