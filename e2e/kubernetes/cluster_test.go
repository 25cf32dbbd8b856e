//go:build linux && kubernetes

package kubernetes

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/sandbox/kubernetes"
)

const (
	apiServer = "https://127.0.0.1:6443"
	pods      = "/api/v1/namespaces/belay/pods"
	policies  = "/apis/networking.k8s.io/v1/namespaces/belay/networkpolicies"
)

// cluster is a control plane, as its admin has it. Belay is the user ana, who has
// only the role that `belay-kubernetes namespace` prints.
type cluster struct {
	t      *testing.T
	dir    string
	client *http.Client
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{t, t.TempDir(), &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}}
	config := "apiVersion: v1\nkind: Config\ncurrent-context: admin\nclusters: [{name: c, cluster: {server: '" + apiServer + "', certificate-authority: certs/apiserver.crt}}]\n" +
		"users: [{name: admin, user: {token: admin}}, {name: ana, user: {token: ana}}, {name: bo, user: {token: bo}}]\ncontexts:\n"
	for _, user := range []string{"admin", "ana", "bo"} {
		config += fmt.Sprintf("- {name: %s, context: {cluster: c, user: %[1]s}}\n", user)
	}
	testenv.Must(t, os.WriteFile(c.dir+"/config", []byte(config), 0o600))
	testenv.Must(t, os.WriteFile(c.dir+"/tokens", []byte("admin,admin,1,system:masters\nana,ana,2\nbo,bo,3\n"), 0o600))
	testenv.Must(t, exec.Command("openssl", "ecparam", "-genkey", "-noout", "-name", "prime256v1", "-out", c.dir+"/key").Run())
	c.start("etcd", "--data-dir=etcd", "--unsafe-no-fsync")
	c.start("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir=certs", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.0.9.0/24", "--token-auth-file=tokens", "--authorization-mode=RBAC",
		"--service-account-key-file=key", "--service-account-signing-key-file=key", "--service-account-issuer="+apiServer,
		"--kubelet-preferred-address-types=InternalIP", "--disable-admission-plugins=TaintNodesByCondition")
	ready := func() bool { return c.try("GET", "/readyz", "", nil) == nil }
	testenv.Until(t, "the API server listens", func() bool { _, err := os.Stat(c.dir + "/certs/apiserver.crt"); return err == nil })
	testenv.Until(t, "the API server is ready", ready)
	c.start("kube-scheduler", "--kubeconfig=config", "--leader-elect=false", "--secure-port=0")

	const rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/belay/"
	namespace, role, _ := strings.Cut(kubernetes.Namespace, "---\n")
	c.do("POST", "/api/v1/namespaces", namespace, nil)
	c.do("POST", rbac+"roles", role, nil)
	c.do("POST", rbac+"rolebindings", "{metadata: {name: ana}, roleRef: {kind: Role, name: belay}, subjects: [{kind: User, name: ana}]}", nil)
	c.do("POST", "/api/v1/namespaces/belay/serviceaccounts", "metadata: {name: default}", nil)
	return c
}

func (c *cluster) start(program string, args ...string) {
	cache, _ := os.UserCacheDir()
	cmd := exec.CommandContext(c.t.Context(), filepath.Join(cmp.Or(os.Getenv("BELAY_TOOLS"), cache+"/belay-test/tools"), "kubernetes/bin", program), args...)
	log, err := os.Create(filepath.Join(c.dir, program+".log"))
	testenv.Must(c.t, err)
	defer log.Close()
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = c.dir, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		c.t.Fatalf("run `scripts/deps kubernetes`: %v", err)
	}
	c.t.Cleanup(func() {
		_ = cmd.Wait() // it ends by being killed
		if text, _ := os.ReadFile(log.Name()); c.t.Failed() && cmd.ProcessState.Exited() {
			c.t.Logf("%s:\n%s", program, text[max(0, len(text)-600):])
		}
	})
}

// try sends a request whose body is YAML.
func (c *cluster) try(method, path, body string, into any) error {
	data, err := yaml.YAMLToJSON([]byte(body))
	if err != nil {
		return err
	}
	req, _ := http.NewRequestWithContext(context.Background(), method, apiServer+path, strings.NewReader(strings.TrimPrefix(string(data), "null")))
	req.Header = http.Header{"Authorization": {"Bearer admin"}, "Content-Type": {"application/json"}}
	if method == "PATCH" {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if data, err = io.ReadAll(resp.Body); resp.StatusCode >= 300 {
		return fmt.Errorf("%s %s: %s", method, path, data)
	} else if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (c *cluster) do(method, path, body string, into any) {
	c.t.Helper()
	testenv.Must(c.t, c.try(method, path, body, into))
}

// pod is what the node and the tests read of one.
type pod struct {
	Metadata struct{ Name, DeletionTimestamp string }
	Status   struct{ Phase string }
	Spec     struct {
		NodeName, RuntimeClassName string
		HostUsers                  *bool
		SecurityContext            struct {
			RunAsUser, RunAsGroup uint32
			SeccompProfile        struct{ Type string }
		}
		Volumes    []map[string]any
		Containers []struct {
			Image           string
			Command         []string
			VolumeMounts    []struct{ MountPath string }
			Resources       struct{ Limits map[string]string }
			SecurityContext struct {
				ProcMount                                                    string
				Privileged, ReadOnlyRootFilesystem, AllowPrivilegeEscalation bool
			}
		}
	}
}

func (c *cluster) pods() []pod {
	var list struct{ Items []pod }
	if err := c.try("GET", pods, "", &list); err != nil && c.t.Context().Err() == nil {
		c.t.Error(err)
	}
	return list.Items
}
