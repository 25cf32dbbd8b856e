package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

func TestPoliciesAddUp(t *testing.T) {
	const both = "{spec: {policyTypes: [Ingress, Egress]}}"
	for text, want := range map[string]string{
		"":                                 "open",
		both:                               "closed",
		"{spec: {policyTypes: [Ingress]}}": "open",
		"{spec: {policyTypes: [Ingress]}}, {spec: {policyTypes: [Egress]}}":                                                           "closed",
		"{spec: {podSelector: {matchLabels: {a: b}}, policyTypes: [Ingress, Egress]}}":                                                "open",
		both + ", {spec: {policyTypes: [Egress], egress: [{ports: [{port: 53}]}]}}":                                                   "refused",
		both + ", {spec: {policyTypes: [Ingress], ingress: [{}]}}":                                                                    "refused",
		both + ", {spec: {podSelector: {matchLabels: {a: b}}, policyTypes: [Egress], egress: [{}]}}":                                  "closed",
		both + ", {spec: {podSelector: {matchExpressions: [{key: a, operator: DoesNotExist}]}, policyTypes: [Egress], egress: [{}]}}": "refused",
	} {
		var policies []networkPolicy
		if err := yaml.Unmarshal([]byte("["+text+"]"), &policies); err != nil {
			t.Fatal(err)
		}
		closed, err := denyAll(policies, labels.Set{appLabel: app})
		if closed != (want == "closed") || (err != nil) != (want == "refused") {
			t.Errorf("%s: got %t, %v, want %s", text, closed, err, want)
		}
	}
}

func TestAPodRunsNothingWhileItHasANetwork(t *testing.T) {
	env := map[string]string{"KUBERNETES_SERVICE_HOST": "fd00::1", "KUBERNETES_SERVICE_PORT": "443"}
	addresses, err := landmarks(func(name string) string { return env[name] }, "search a\nnameserver 192.0.2.10\n")
	if fmt.Sprint(addresses, err) != "[[fd00::1]:443 192.0.2.10:53] <nil>" {
		t.Fatal(addresses, err)
	}
	if _, err := landmarks(func(string) string { return "" }, ""); err == nil {
		t.Error("with nothing to try, the pod was taken to have no network")
	}
	for open, isolated := range map[time.Duration]bool{0: true, 3 * time.Second: true, time.Hour: false} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			err := awaitIsolation(t.Context(), addresses, func(ctx context.Context, _, address string) (net.Conn, error) {
				if address == addresses[1] && time.Since(began) < open {
					conn, _ := net.Pipe()
					return conn, nil
				}
				<-ctx.Done()
				return nil, errors.New("dropped")
			})
			if (err == nil) != isolated || err == nil && time.Since(began) < open {
				t.Errorf("with DNS open for %s: %v after %s", open, err, time.Since(began))
			}
		})
	}
}

func TestAManifestOfYourOwnKeepsThePodApart(t *testing.T) {
	o := Options{Image: "mine", FUSE: "devices.example/fuse", Pod: filepath.Join(t.TempDir(), "pod.yaml")}
	for text, wants := range map[string][]string{
		"\ufeffkind: Pod\r\nmetadata: {name: x, labels: {app.kubernetes.io/name: other}}\r\n" +
			"spec: {automountServiceAccountToken: true, restartPolicy: Always, nodeSelector: {pool: a}, containers: [{name: c}]}": {
			`"automountServiceAccountToken":false`, `"Never"`, `"belay-sandbox"`, `"pool":"a"`, `"image":"mine"`, `{"limits":{"devices.example/fuse":"1"}}`,
		},
		"{kind: Pod, spec: {hostNetwork: true, containers: [{name: c}]}}": {"hostNetwork, to which"},
		"{kind: Deployment, spec: {containers: [{name: c}]}}":             {"is no Pod"},
		"{kind: Pod, spec: {containers: [c]}}":                            {"is no Pod"},
		"":                                                                {"is no Pod"},
		"kind: [":                                                         {"not one YAML manifest"},
	} {
		if err := os.WriteFile(o.Pod, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		m, err := o.manifest("link")
		got := fmt.Append(nil, err)
		if err == nil {
			got, _ = json.Marshal(m.Object)
		}
		for _, want := range wants {
			if !strings.Contains(string(got), want) {
				t.Errorf("%q: %s lacks %s", text, got, want)
			}
		}
	}
}
