// Command belay-kubernetes is an engine that runs each sandbox in a pod. It is a
// program of its own because client-go would slow the start of every belay command.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/sandbox/kubernetes"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a host that has gone leaves its pods to be deleted
	err := root().ExecuteContext(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "belay-kubernetes:", err)
		os.Exit(1)
	}
}

func root() *cobra.Command {
	var o kubernetes.Options
	cmd := &cobra.Command{
		Use: "belay-kubernetes --context NAME --image IMAGE", Short: "Run Belay's sandboxes on Kubernetes, a pod each",
		Example: "  belay engine add cluster -- belay-kubernetes --context work --image registry.example/belay:1.0",
		Args:    cobra.NoArgs, SilenceErrors: true, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if o.Version, err = version(cmd.Context()); err != nil {
				return fmt.Errorf("belay must be installed beside this program: %w", err)
			}
			return kubernetes.Serve(cmd.Context(), struct {
				io.ReadCloser
				io.Writer
			}{os.Stdin, os.Stdout}, o)
		},
	}
	o.Bind(cmd.Flags())
	// With no context named, sandboxes would follow kubectl to whichever cluster it was last pointed at.
	_, _ = cmd.MarkFlagRequired("context"), cmd.MarkFlagRequired("image")
	prints := func(use, short, text string) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
			_, err := os.Stdout.WriteString(text)
			return err
		}}
	}
	cmd.AddCommand(
		prints("namespace", "Print the namespace and the role that Belay needs", kubernetes.Namespace),
		prints("pod", "Print the pods' manifest, to change and give to --pod", kubernetes.DefaultPod),
		&cobra.Command{Use: "hold", Hidden: true, RunE: func(*cobra.Command, []string) error { return kubernetes.Hold() }},
		&cobra.Command{Use: "enter", Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error { return kubernetes.Enter(cmd.Context()) }},
	)
	return cmd
}

// version returns that of the belay which this program was installed with.
func version(ctx context.Context) (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", err
	}
	out, err := exec.CommandContext(ctx, filepath.Join(filepath.Dir(self), "belay"), "--version").Output()
	return strings.TrimSpace(string(out[strings.LastIndexByte(string(out), ' ')+1:])), err
}
