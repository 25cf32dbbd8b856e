package kubernetes

import (
	_ "embed"
	"errors"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/belay-host/belay/internal/text/yamlfile"
)

// DefaultPod is the manifest of a sandbox's pod, unless [Options.Pod] names another.
//
//go:embed pod.yaml
var DefaultPod string

// Namespace is the manifest of what a cluster needs before Belay can use it.
//
//go:embed namespace.yaml
var Namespace string

// The labels of every pod. The second tells one link's pods from another's.
const (
	appLabel, app = "app.kubernetes.io/name", "belay-sandbox"
	linkLabel     = "app.kubernetes.io/instance"
)

// manifest is what each pod is made from.
type manifest struct {
	unstructured.Unstructured
	container string // the one that holds the sandbox
}

// manifest returns the pod that the options describe. What keeps a pod apart from
// the cluster, and makes it end, is set whatever the file says.
func (o Options) manifest(link string) (*manifest, error) {
	text, m := DefaultPod, &manifest{}
	if o.Pod != "" {
		data, err := os.ReadFile(o.Pod)
		if err == nil {
			text, err = yamlfile.Text(o.Pod, data)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := yaml.UnmarshalStrict([]byte(text), &m.Object); err != nil {
		return nil, fmt.Errorf("%s is not one YAML manifest: %w", o.Pod, err)
	}
	spec, _ := m.Object["spec"].(map[string]any)
	var first map[string]any
	if containers, _ := spec["containers"].([]any); len(containers) > 0 {
		first, _ = containers[0].(map[string]any)
	}
	if m.container, _ = first["name"].(string); m.GetKind() != "Pod" || m.container == "" {
		return nil, fmt.Errorf("%s is no Pod with a named container. Start from what `belay-kubernetes pod` prints", o.Pod)
	}
	if spec["hostNetwork"] == true {
		return nil, fmt.Errorf("%s asks for hostNetwork, to which no NetworkPolicy applies. Take that out", o.Pod)
	}
	first["image"] = o.Image
	spec["automountServiceAccountToken"], spec["enableServiceLinks"], spec["restartPolicy"] = false, false, "Never"
	if o.RuntimeClass != "" {
		spec["runtimeClassName"] = o.RuntimeClass
	}
	m.SetName("")
	m.SetNamespace("")
	m.SetGenerateName("belay-")
	err := errors.Join(
		unstructured.SetNestedField(m.Object, app, "metadata", "labels", appLabel),
		unstructured.SetNestedField(m.Object, link, "metadata", "labels", linkLabel),
	)
	if o.FUSE != "" {
		err = errors.Join(err, unstructured.SetNestedField(first, "1", "resources", "limits", o.FUSE))
	}
	return m, err
}
