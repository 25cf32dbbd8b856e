// Package kubernetes tests the Kubernetes engine on a real API server, scheduler
// and etcd, in a network that has only loopback.
//
// No kubelet runs, since one takes over its machine. A stand-in node starts each
// pod with runc, from Belay's image and as its manifest says, and serves exec with
// the code that containerd uses for it.
//
// The tests need root and the tag kubernetes: `make kubernetes` runs them.
package kubernetes
