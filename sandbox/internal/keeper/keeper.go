// Package keeper is process 1 of the namespaces that hold Belay's containerd.
//
// It has its own mounts and its own process ids and, for an ordinary user, its
// own user namespace. containerd, its shims and every sandbox descend from it,
// and all their state is on its tmpfs. It exits when the host's end of its
// socket closes or containerd dies, and the kernel then removes all of them.
//
// It also does the mounting that the host, being outside, cannot.
package keeper

// Command is the first argument of belay-guest that selects [Main].
const Command = "keep"

// Places in the keeper's mount namespace.
const (
	Dir     = "/run/belay"
	Address = Dir + "/containerd.sock"
)

// Op is what a [Request] asks for.
type Op string

// The operations.
const (
	Overlay Op = "overlay" // mount Mask over Source at Target, with Upper and Work if set
	Refresh Op = "refresh" // make the overlay at Target forget what it has looked up
	Fuse    Op = "fuse"    // mount FUSE at Target; one byte, with its device if that worked, comes before the reply
	Unmount Op = "unmount" // detach Target
	Attach  Op = "attach"  // show Sub of Source at Target in the sandbox of process PID
)

// Request is one order from the host. A wire.Reply answers it.
type Request struct {
	Op       Op     `json:"op"`
	Source   string `json:"source,omitempty"`
	Sub      string `json:"sub,omitempty"`
	Target   string `json:"target,omitempty"`
	Mask     string `json:"mask,omitempty"`
	Upper    string `json:"upper,omitempty"`
	Work     string `json:"work,omitempty"`
	PID      uint32 `json:"pid,omitempty"`
	Writable bool   `json:"writable,omitempty"`
}
