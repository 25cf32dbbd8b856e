package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// startPatience is how long a pod may take to run: a node may have to be added, and
// the image pulled. The host gives up on a sandbox a minute later.
const startPatience = 4 * time.Minute

// cluster is one namespace of an API server. It uses client-go's plain REST client,
// since the typed ones take minutes to compile and only a few fields are read.
type cluster struct {
	*rest.RESTClient
	namespace string
}

func connect(o Options) (*cluster, error) {
	files := clientcmd.NewDefaultClientConfigLoadingRules()
	files.ExplicitPath = o.Kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(files, &clientcmd.ConfigOverrides{CurrentContext: o.Context}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("%w. `kubectl config get-contexts` lists the contexts, and --kubeconfig names another file", err)
	}
	scheme := runtime.NewScheme()
	config.APIPath, config.GroupVersion = "/api", &schema.GroupVersion{Version: "v1"}
	meta.AddToGroupVersion(scheme, *config.GroupVersion)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.QPS, config.UserAgent, config.WarningHandler = -1, "belay", rest.NoWarnings{} // the server sets the pace
	client, err := rest.RESTClientFor(config)
	return &cluster{client, o.Namespace}, err
}

func (c *cluster) pods(method string) *rest.Request {
	return c.Verb(method).Namespace(c.namespace).Resource("pods")
}

// send makes a request with body, unless that is nil, and decodes the answer into into.
func send(ctx context.Context, r *rest.Request, body, into any) error {
	if body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return err
		}
		r = r.SetHeader("Content-Type", "application/json").Param("fieldValidation", "Strict").Body(data)
	}
	result := r.Timeout(20 * time.Second).Do(ctx)
	if err := result.Error(); apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return fmt.Errorf("%w. If the namespace or a right is missing, `belay-kubernetes namespace` prints what Belay needs", err)
	} else if err != nil || into == nil {
		return err
	}
	data, _ := result.Raw() // its error is the one above
	return json.Unmarshal(data, into)
}

// pod is what Belay reads of one.
type pod struct {
	Metadata meta.ObjectMeta
	Status   struct {
		state
		Phase             string
		Conditions        []state
		ContainerStatuses []struct {
			State struct{ Waiting, Terminated state }
		}
	}
}

type state struct{ Reason, Message string }

func (p *pod) finished() bool { return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" }

// why returns the most telling reason that the cluster gives for a pod's state.
func (p *pod) why() state {
	s := p.Status.state
	for _, c := range p.Status.ContainerStatuses {
		s = cmp.Or(s, c.State.Terminated, c.State.Waiting)
	}
	return cmp.Or(append([]state{s}, p.Status.Conditions...)...)
}

func (s state) String() string {
	if s.Message == "" {
		return cmp.Or(s.Reason, "the cluster gives no reason")
	}
	return s.Reason + ": " + s.Message
}

// hopeless are the reasons for which waiting for a pod does not help.
var hopeless = []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerError", "CreateContainerConfigError"}

// await returns once a pod runs.
func (c *cluster) await(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	var last pod
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) { // a server may end a watch at any time
		news, err := c.pods(http.MethodGet).Param("watch", "true").Param("fieldSelector", "metadata.name="+name).Stream(ctx)
		if err != nil && ctx.Err() == nil {
			return err
		} else if err != nil {
			break
		}
		defer news.Close()
		for events := json.NewDecoder(news); ; {
			var event struct{ Object pod }
			if events.Decode(&event) != nil {
				break
			}
			switch last = event.Object; {
			case last.Metadata.DeletionTimestamp != nil:
				return fmt.Errorf("the pod %s was deleted before it ran", name)
			case last.Status.Phase == "Running":
				return nil
			case last.finished() || slices.Contains(hopeless, last.why().Reason):
				return fmt.Errorf("the pod %s cannot start (%s)", name, last.why())
			}
		}
	}
	return fmt.Errorf("the pod %s did not start in %s (%s). `kubectl -n %s get events` may say more", name, startPatience, last.why(), c.namespace)
}

// remove deletes a pod. If that fails, the pod ends by itself and a later sweep takes it.
func (c *cluster) remove(name string) {
	_ = send(context.Background(), c.pods(http.MethodDelete).Name(name), nil, nil)
}

// fate says why a pod ended by itself. Its node takes a moment to report that.
func (c *cluster) fate(name string) string {
	for range 10 {
		var p pod
		switch err := send(context.Background(), c.pods(http.MethodGet).Name(name), nil, &p); {
		case apierrors.IsNotFound(err) || p.Metadata.DeletionTimestamp != nil:
			return "its pod was deleted"
		case err != nil:
			return "the cluster cannot be reached"
		case p.Status.Phase == "Failed":
			return fmt.Sprintf("its pod failed (%s)", p.why())
		}
		time.Sleep(200 * time.Millisecond)
	}
	return "the connection to its pod broke"
}

// sweep deletes the pods that hosts which died have left: those that have ended,
// and those that never started.
func (c *cluster) sweep(ctx context.Context) error {
	var list struct{ Items []pod }
	err := send(ctx, c.pods(http.MethodGet).Param("labelSelector", appLabel+"="+app).Param("fieldSelector", "status.phase!=Running"), nil, &list)
	for _, p := range list.Items {
		if p.finished() || time.Since(p.Metadata.CreationTimestamp.Time) > 3*startPatience {
			go c.remove(p.Metadata.Name)
		}
	}
	if _, answered := errors.AsType[*apierrors.StatusError](err); err != nil && !answered {
		return fmt.Errorf("the cluster cannot be reached: %w", err)
	}
	return err
}
