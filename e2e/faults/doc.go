// Package faults breaks what the real binary stands on, and gives it more than
// it takes. Each fault must name its cause and the next step, lose nothing that
// was acknowledged, fail closed, and be over at the next start.
//
// Others are tested beside what they break: e2e/files kills the host, containerd
// and the guest, e2e/rungs kills plugins and the host at each moment of a write,
// and e2e/logins locks the keychain.
package faults
