// Package wire is the protocol between the host and the guest in a sandbox.
//
// The guest connects to one socket and sends a [Reply]. From then on the
// connection carries streams. A stream that the host opens starts with a
// [Request]; one that the guest opens starts with an [Incoming]. Messages are
// JSON behind a four-byte length.
//
// The guest shares its sandbox with whatever the agent runs, so the host
// believes nothing it sends. No message from it names a run, a surface or a
// host path: there is nothing to forge.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

// Places in every sandbox.
const (
	GuestPath   = "/.belay/guest"
	ControlPath = "/.belay/control"
	WMConfig    = "/.belay/openbox.xml"
	RunDir      = "/run/user/1000"
	Home        = "/home/agent"
	X11         = "/tmp/.X11-unix/X0"
	VNC         = RunDir + "/vnc"
	SessionBus  = RunDir + "/bus"
	A11yBus     = RunDir + "/a11y"
	SSHSocket   = RunDir + "/ssh"
	ProxyAddr   = "127.0.0.1:3128"
	UID         = 1000
)

// The longest messages, in bytes.
const (
	MaxRequest = 4 << 20 // from the host: a command line and its environment
	MaxReply   = 16 << 10
)

// Op is what a [Request] asks for.
type Op string

// The operations.
const (
	Setup  Op = "setup"  // start the forwarder, the display and the buses
	Exec   Op = "exec"   // the stream goes on with Control and Event messages
	Attach Op = "attach" // the stream becomes a Channel of process ID; no reply
	Dial   Op = "dial"   // the stream becomes a connection to Path
	Listen Op = "listen" // connections to Path, a socket or an IP address and port, come back as Incoming, until the stream closes
	Write  Op = "write"  // the rest of the stream goes into Path; a second reply ends it
	Open   Op = "open"   // Reply.Size bytes of Path follow

	Ports    Op = "ports"     // the reply lists those on which the sandbox's programs listen
	DialPort Op = "dial_port" // the stream becomes a connection to one of them
)

// Channel is one of a process's byte streams.
type Channel int

// The channels.
const (
	Stdio Channel = iota
	Stderr
	Pipe
)

// Request opens a stream to the guest.
type Request struct {
	Op      Op      `json:"op"`
	Path    string  `json:"path,omitempty"`
	ID      int     `json:"id,omitempty"`
	Channel Channel `json:"channel,omitempty"`
	Port    int     `json:"port,omitempty"`

	Env    []string `json:"env,omitempty"`
	Width  int      `json:"width,omitempty"`
	Height int      `json:"height,omitempty"`
	Bus    bool     `json:"bus,omitempty"`
	Limits Rlimits  `json:"limits,omitzero"`
	// Renames has commands helped to rename the folders of a view.
	Renames bool `json:"renames,omitempty"`

	Argv  []string `json:"argv,omitempty"`
	Pipe  bool     `json:"pipe,omitempty"`
	TTY   bool     `json:"tty,omitempty"`
	Quiet bool     `json:"quiet,omitempty"`
}

// Rlimits bound each command. Zero leaves a limit alone.
type Rlimits struct {
	Data      uint64 `json:"data,omitempty"`
	Processes uint64 `json:"processes,omitempty"`
}

// Reply answers a [Request].
type Reply struct {
	Error    string `json:"error,omitempty"`
	NotExist bool   `json:"not_exist,omitempty"`
	ID       int    `json:"id,omitempty"`
	Size     int64  `json:"size,omitempty"`
	Ports    []int  `json:"ports,omitempty"`
}

// Control steers a running process.
type Control struct {
	Kill bool   `json:"kill,omitempty"`
	Cols uint16 `json:"cols,omitempty"`
	Rows uint16 `json:"rows,omitempty"`
}

// Event says that a process has exited. The stream ends when the last of its
// descendants has.
type Event struct {
	Code   int  `json:"code"`
	Others bool `json:"others,omitempty"` // descendants are still running
}

// Incoming opens a stream to the host: a connection made inside the sandbox.
type Incoming struct {
	Listener string `json:"listener"` // ProxyAddr, or the Path of a Listen
}

// SSHCall opens a connection to SSHSocket. Git's input follows it.
type SSHCall struct {
	Args     []string `json:"args"`
	Protocol string   `json:"protocol,omitempty"`
}

// SSHOutput is a part of the answer to an [SSHCall]. The last has Exit.
type SSHOutput struct {
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	Exit   *int   `json:"exit,omitempty"`
}

// Send writes one message.
func Send(w io.Writer, message any) error { return SendUpTo(w, MaxRequest, message) }

// SendUpTo writes one message of at most limit bytes.
func SendUpTo(w io.Writer, limit int, message any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if len(body) > limit {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", len(body), limit)
	}
	_, err = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...))
	return err
}

// Receive reads one message of at most limit bytes, and nothing after it.
func Receive(r io.Reader, limit uint32, message any) error {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(head[:])
	if size > limit {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", size, limit)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return err
	}
	return json.Unmarshal(body, message)
}
