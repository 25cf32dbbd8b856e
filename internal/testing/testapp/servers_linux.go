package testapp

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// listening runs the command that prepare returns for a free port, until the test
// ends, and returns the port once ready holds.
func listening(t testing.TB, prepare func(port string) *exec.Cmd, ready func(port string) bool) string {
	t.Helper()
	for attempt := 1; ; attempt++ {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		must(t, listener.Close())
		p := start(t, prepare(port))
		if p.await(t, func() bool { return ready(port) }) {
			return port
		}
		if attempt == 3 { // another process may have taken the port
			t.Fatalf("%s exited:\n%s", p.name, p.output())
		}
	}
}

// SSHD starts OpenSSH's server for the test's own user. It returns its port, and
// an ssh command that has the one key which it takes.
func SSHD(t testing.TB) (port, ssh string) {
	t.Helper()
	dir := tempDir(t)
	for _, key := range []string{"host", "user"} {
		output(t, command(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", dir+"/"+key))
	}
	hostKey, err := os.ReadFile(dir + "/host.pub")
	must(t, err)
	write(t, dir+"/known", "* "+string(hostKey))
	if os.Geteuid() == 0 {
		must(t, os.MkdirAll("/run/sshd", 0o755))
	}
	port = listening(t, func(port string) *exec.Cmd {
		write(t, dir+"/config", fmt.Sprintf("ListenAddress 127.0.0.1:%s\nHostKey %s/host\nAuthorizedKeysFile %[2]s/user.pub\nPidFile none\n"+
			"StrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nAcceptEnv GIT_PROTOCOL\nSetEnv HOME=%[2]s\n", port, dir))
		return command(t, "/usr/sbin/sshd", "-D", "-e", "-f", dir+"/config")
	}, func(port string) bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return port, fmt.Sprintf("ssh -F /dev/null -i %s/user -o IdentitiesOnly=yes -o UserKnownHostsFile=%[1]s/known -o KexAlgorithms=curve25519-sha256", dir)
}

// PostgreSQL starts a server that lets the user postgres in with no password. It
// returns its port, and a function that runs a query there.
func PostgreSQL(t testing.TB) (port string, query func(sql string) string) {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		t.Fatal("PostgreSQL is not installed: run `scripts/deps test`")
	}
	bin, dir := filepath.Dir(found[0]), tempDir(t)
	program := func(name string, args ...string) *exec.Cmd {
		cmd := command(t, filepath.Join(bin, name), args...)
		if cmd.Dir = dir; os.Geteuid() == 0 { // it refuses to be root
			const nobody = 65534
			must(t, os.Chown(dir, nobody, nobody))
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		return cmd
	}
	output(t, program("initdb", "--no-sync", "--no-locale", "--auth=trust", "--username=postgres", dir))
	port = listening(t, func(port string) *exec.Cmd {
		return program("postgres", "-D", dir, "-h", "127.0.0.1", "-p", port, "-k", "", "-F")
	}, func(port string) bool { return program("pg_isready", "-h", "127.0.0.1", "-p", port).Run() == nil })
	return port, func(sql string) string {
		return output(t, program("psql", "-h", "127.0.0.1", "-p", port, "-U", "postgres", "-XAtc", sql))
	}
}
