package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
)

// networkPolicy is what Belay reads and writes of one.
type networkPolicy struct {
	meta.TypeMeta
	Metadata meta.ObjectMeta `json:"metadata"`
	Spec     struct {
		PodSelector meta.LabelSelector `json:"podSelector"`
		PolicyTypes []string           `json:"policyTypes"`
		Ingress     []json.RawMessage  `json:"ingress,omitempty"`
		Egress      []json.RawMessage  `json:"egress,omitempty"`
	} `json:"spec"`
}

func (c *cluster) policies(method string) *rest.Request {
	return c.Verb(method).AbsPath("/apis/networking.k8s.io/v1").Namespace(c.namespace).Resource("networkpolicies")
}

// isolate sees to it that the namespace's policies let nothing in or out of a pod
// with these labels. Whether the cluster enforces them, only the pod can tell.
func (c *cluster) isolate(ctx context.Context, of labels.Set) error {
	for made := false; ; made = true {
		var list struct{ Items []networkPolicy }
		if err := send(ctx, c.policies(http.MethodGet), nil, &list); err != nil {
			return err
		}
		closed, err := denyAll(list.Items, of)
		if closed || err != nil {
			return err
		} else if made {
			return fmt.Errorf("the NetworkPolicy %s no longer denies all traffic of Belay's pods. Delete it, and Belay makes it anew", app)
		}
		p := networkPolicy{TypeMeta: meta.TypeMeta{APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy"}, Metadata: meta.ObjectMeta{Name: app}}
		p.Spec.PodSelector.MatchLabels, p.Spec.PolicyTypes = map[string]string{appLabel: app}, []string{"Ingress", "Egress"}
		if err := send(ctx, c.policies(http.MethodPost), p, nil); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
}

// denyAll reports whether the policies close a pod in both directions. Policies add
// up, so one that allows anything is an error, which no other could mend.
func denyAll(policies []networkPolicy, pod labels.Set) (bool, error) {
	var in, out bool
	for _, p := range policies {
		selector, err := meta.LabelSelectorAsSelector(&p.Spec.PodSelector)
		if err == nil && !selector.Matches(pod) {
			continue
		}
		ingress, egress := slices.Contains(p.Spec.PolicyTypes, "Ingress"), slices.Contains(p.Spec.PolicyTypes, "Egress")
		if err != nil || ingress && len(p.Spec.Ingress) > 0 || egress && len(p.Spec.Egress) > 0 {
			return false, fmt.Errorf("the NetworkPolicy %s would let a sandbox's pod use the network. Give Belay a namespace of its own", p.Metadata.Name)
		}
		in, out = in || ingress, out || egress
	}
	return in && out, nil
}
