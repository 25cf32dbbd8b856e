package event

// All returns the zero value of each kind.
func All() []Data {
	return []Data{
		RunStart{}, RunEnd{}, Handover{}, Sandbox{}, Recording{}, Frame{},
		Call{}, Plan{}, Transition{}, Rung{}, Evidence{}, Readback{}, Shell{}, Reply{},
		Decision{}, Mark{}, Approval{}, Grant{}, Write{}, Excision{},
		Egress{}, SecretUse{}, Upload{}, Download{}, Source{},
		FilesApply{}, FilesBranch{}, FilesUndo{}, FilesDiscard{}, FilesTrust{}, FilesBlocked{},
		Goal{}, Turn{}, Result{}, Wrap{}, Refused{}, Schedule{},
		Proposal{}, Member{}, Retention{}, Archive{}, Listener{}, Plugin{}, SecretSet{}, SecretRevoke{}, ProfileSave{}, ProfileDelete{}, HomeDelete{},
		Channel{}, RemoteAnswer{}, Story{},
	}
}

func (RunStart) kind() string  { return "run.start" }
func (RunEnd) kind() string    { return "run.end" }
func (Handover) kind() string  { return "control" }
func (Sandbox) kind() string   { return "sandbox" }
func (Recording) kind() string { return "recording" }
func (Frame) kind() string     { return "frame" }

func (Call) kind() string       { return "call" }
func (Plan) kind() string       { return "plan" }
func (Transition) kind() string { return "transition" }
func (Rung) kind() string       { return "rung" }
func (Evidence) kind() string   { return "evidence" }
func (Readback) kind() string   { return "readback" }
func (Shell) kind() string      { return "shell" }
func (Reply) kind() string      { return "reply" }

func (Decision) kind() string { return "decision" }
func (Mark) kind() string     { return "mark" }
func (Approval) kind() string { return "approval" }
func (Grant) kind() string    { return "grant" }
func (Write) kind() string    { return "write" }
func (Excision) kind() string { return "excision" }

func (Egress) kind() string    { return "egress" }
func (SecretUse) kind() string { return "secret.use" }
func (Upload) kind() string    { return "upload" }
func (Download) kind() string  { return "download" }
func (Source) kind() string    { return "source" }

func (FilesApply) kind() string   { return "files.apply" }
func (FilesBranch) kind() string  { return "files.branch" }
func (FilesUndo) kind() string    { return "files.undo" }
func (FilesDiscard) kind() string { return "files.discard" }
func (FilesTrust) kind() string   { return "files.trust" }
func (FilesBlocked) kind() string { return "files.blocked" }

func (Goal) kind() string     { return "goal" }
func (Turn) kind() string     { return "model" }
func (Result) kind() string   { return "result" }
func (Wrap) kind() string     { return "wrap" }
func (Refused) kind() string  { return "refused" }
func (Schedule) kind() string { return "schedule" }

func (Proposal) kind() string      { return "proposal" }
func (Member) kind() string        { return "people" }
func (Retention) kind() string     { return "retention" }
func (Archive) kind() string       { return "archive" }
func (Listener) kind() string      { return "listener" }
func (Plugin) kind() string        { return "plugin" }
func (SecretSet) kind() string     { return "secret.set" }
func (SecretRevoke) kind() string  { return "secret.revoke" }
func (ProfileSave) kind() string   { return "profile.save" }
func (ProfileDelete) kind() string { return "profile.delete" }
func (HomeDelete) kind() string    { return "home.delete" }

func (Channel) kind() string      { return "channel" }
func (RemoteAnswer) kind() string { return "remote_answer" }
func (Story) kind() string        { return "story" }
