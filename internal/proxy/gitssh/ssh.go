package gitssh

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
)

// remote is a repository. Its parts came from a sandbox and go to ssh and a remote
// shell, so they hold nothing that either would act on.
type remote struct{ user, host, port, path string }

var (
	destination = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\w[\w.+-]{0,99}@)?(\w[\w.-]{0,252}|[0-9a-fA-F]*:[0-9a-fA-F:.]+)$`)
	})
	gitCommand = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(git-upload-pack|git-receive-pack) '([\pL\pN_/~.][\pL\pM\pN_/~.@+=,%: -]{0,999})'$`)
	})
	portNumber = regexp.MustCompile(`^[1-9]\d{0,4}$`)
)

// parse reads the arguments that git gives OpenSSH.
func parse(args []string) (r remote, command string, err error) {
	refusal := tool.Deny("not_git", "Over SSH, a sandbox can only run git fetch, clone and push, on a repository with a plain name.")
	for ; len(args) > 2; args = args[1:] {
		switch {
		case args[0] == "-p" && portNumber.MatchString(args[1]):
			r.port, args = args[1], args[1:]
		case args[0] == "-o" && args[1] == "SendEnv=GIT_PROTOCOL":
			args = args[1:]
		case args[0] != "-4" && args[0] != "-6":
			return r, "", refusal
		}
	}
	if len(args) != 2 {
		return r, "", refusal
	}
	to, run := destination().FindStringSubmatch(args[0]), gitCommand().FindStringSubmatch(args[1])
	if to == nil || run == nil || slices.Contains(strings.Split(run[2], "/"), "..") {
		return r, "", refusal
	}
	r.user, r.host, r.path = to[1], to[2], run[2]
	return r, run[1], nil
}

func (r remote) String() string {
	host := r.host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return "ssh://" + r.user + strings.TrimSuffix(host+":"+r.port, ":") + "/" + strings.TrimPrefix(r.path, "/")
}

// target is the repository as grants name it.
func (r remote) target() string { return policy.Repository(r.String()) }

func (r remote) site() string {
	site, _, _ := strings.Cut(r.target(), "/")
	return site
}

// session is the person's ssh, running one of git's commands.
type session struct {
	in   io.WriteCloser
	out  *bufio.Reader
	cmd  *exec.Cmd
	said tail
	to   remote
}

// open starts ssh as the person's git would, but with nothing forwarded and no
// question asked: nobody is at its terminal.
func (r remote) open(ctx context.Context, command, protocol string) (*session, error) {
	ssh := os.Getenv("GIT_SSH_COMMAND")
	if ssh == "" {
		configured, _ := exec.CommandContext(ctx, "git", "-C", "/", "config", "core.sshCommand").Output() // mostly it is not set
		ssh = cmp.Or(strings.TrimSpace(string(configured)), "ssh")
	}
	program, args := "ssh", []string{"-a", "-x", "-T"}
	if ssh != program { // only a command line needs a shell, which Windows may lack
		program, args = "sh", append([]string{"-c", ssh + ` "$@"`, "ssh"}, args...)
	}
	for _, option := range []string{"BatchMode=yes", "ClearAllForwardings=yes", "PermitLocalCommand=no", "ConnectTimeout=20", "ServerAliveInterval=30", "SendEnv=GIT_PROTOCOL"} {
		args = append(args, "-o", option)
	}
	if r.port != "" {
		args = append(args, "-p", r.port)
	}
	s := &session{to: r, cmd: exec.CommandContext(ctx, program, append(args, "--", r.user+r.host, command+" '"+r.path+"'")...)}
	s.cmd.Env, s.cmd.Stderr, s.cmd.WaitDelay = append(os.Environ(), "GIT_PROTOCOL="+protocol), &s.said, time.Second
	in, inErr := s.cmd.StdinPipe()
	out, outErr := s.cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, s.cmd.Start()); err != nil {
		return nil, tool.Fail("unreachable", "ssh cannot be started: %v.", err)
	}
	s.in, s.out = in, bufio.NewReader(out)
	context.AfterFunc(ctx, func() { _, _ = in.Close(), out.Close() }) // the shell is killed, and may leave its ssh
	return s, nil
}

// wait ends the session, and says why if it failed.
func (s *session) wait() error {
	_ = s.in.Close()
	_, _ = io.Copy(io.Discard, s.out)
	if err := s.cmd.Wait(); err == nil || errors.Is(err, exec.ErrWaitDelay) { // a ControlMaster stays
		return nil
	}
	said, hint := strings.Join(strings.Fields(strings.ToValidUTF8(string(s.said), "")), " "), ""
	if s.cmd.ProcessState.ExitCode() == 255 {
		hint = fmt.Sprintf(" The person should check that `git ls-remote %s` works with no question asked.", s.to)
	}
	return tool.Fail("ssh_failed", "ssh to %s failed: %s%s", s.to.site(), said, hint)
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-600):]
	return len(p), nil
}
