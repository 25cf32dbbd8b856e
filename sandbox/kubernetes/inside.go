package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"
)

// lifeline is where [Enter] holds on to [Hold].
const lifeline = "/tmp/belay-lifeline"

// Hold is a pod's own process. It returns, which ends the pod, when the host has
// come and gone, or has not come.
func Hold() error {
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: lifeline})
	if err != nil {
		return err
	}
	defer l.Close()
	_ = l.SetDeadline(time.Now().Add(2 * time.Minute))
	conn, err := l.Accept()
	if err != nil {
		return fmt.Errorf("no host came: %w", err)
	}
	_, _ = io.Copy(io.Discard, conn) // nothing is sent: the end is the message
	return nil
}

// Enter is what the host runs in a pod: an engine on standard input and output,
// once the pod is seen to have no network.
func Enter(ctx context.Context) error {
	held, err := net.Dial("unix", lifeline)
	for began := time.Now(); err != nil && time.Since(began) < 10*time.Second; held, err = net.Dial("unix", lifeline) {
		time.Sleep(20 * time.Millisecond)
	}
	if err != nil {
		return fmt.Errorf("the pod's command is not `belay-kubernetes hold`: %w", err)
	}
	defer held.Close()
	resolver, _ := os.ReadFile("/etc/resolv.conf") // a pod need not have one
	addresses, err := landmarks(os.Getenv, string(resolver))
	if err == nil {
		err = awaitIsolation(ctx, addresses, (&net.Dialer{}).DialContext)
	}
	if err != nil {
		return err
	}
	engine := exec.CommandContext(ctx, "belay", "engine", "serve")
	engine.Stdin, engine.Stdout, engine.Stderr = os.Stdin, os.Stdout, os.Stderr
	return engine.Run()
}

// landmarks returns what answers every pod that has a network: the API server, and the cluster's DNS.
func landmarks(getenv func(string) string, resolver string) ([]string, error) {
	host, port := getenv("KUBERNETES_SERVICE_HOST"), getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return nil, errors.New("the pod is not told the API server's address, so Belay cannot check that it has no network")
	}
	addresses := []string{net.JoinHostPort(host, port)}
	for line := range strings.Lines(resolver) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "nameserver" {
			addresses = append(addresses, net.JoinHostPort(words[1], "53"))
		}
	}
	return addresses, nil
}

// How long a connection gets to show that it works, which covers one lost packet,
// and how long a network plugin gets to apply its policy to a new pod.
const (
	probePatience  = 1500 * time.Millisecond
	policyPatience = 10 * time.Second
)

// awaitIsolation returns nil once no address can be connected to.
func awaitIsolation(ctx context.Context, addresses []string, dial func(ctx context.Context, network, address string) (net.Conn, error)) error {
	for began := time.Now(); ; time.Sleep(250 * time.Millisecond) {
		probe, cancel := context.WithTimeout(ctx, probePatience)
		answers, reached := make(chan string), ""
		for _, address := range addresses {
			go func() {
				conn, err := dial(probe, "tcp", address)
				if err != nil {
					answers <- ""
					return
				}
				_ = conn.Close()
				answers <- address
			}()
		}
		for range addresses {
			reached = max(reached, <-answers)
		}
		if cancel(); reached == "" || ctx.Err() != nil {
			return ctx.Err()
		} else if time.Since(began) > policyPatience {
			return fmt.Errorf("a pod reached %s in spite of its NetworkPolicy, so nothing was run in it. "+
				"The cluster needs a network plugin that enforces such policies, as Calico and Cilium do", reached)
		}
	}
}
