package rolefit

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	policyfile "github.com/role-scheduler/role-scheduler/internal/policy/file"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const accessCheckTimeout = 10 * time.Second

var (
	errPoliciesNotLoaded    = errors.New("the RolePolicies are not loaded yet")
	errPoliciesDisconnected = errors.New("the RolePolicies cannot be watched at the moment, and may be out of date")
)

// policyWatcher follows the cluster's RolePolicies.
type policyWatcher struct {
	logger   klog.Logger
	handle   fwk.Handle
	informer *policyInformer
	pods     corelisters.PodLister
	// changed holds at most one signal, so that a burst of edits wakes the waiting pods once.
	changed chan struct{}

	mu sync.Mutex
	// compiled is nil after a change.
	compiled *policy.Set
}

func watchPolicies(ctx context.Context, handle fwk.Handle) (policySource, error) {
	if handle.KubeConfig() == nil {
		return nil, errors.New("the scheduler has no connection from which to read RolePolicies; offline, use WithPolicies")
	}
	client, err := dynamic.NewForConfig(handle.KubeConfig())
	if err != nil {
		return nil, fmt.Errorf("building a client for RolePolicies: %w", err)
	}
	if err := checkAccess(ctx, client); err != nil {
		return nil, err
	}
	factory := handle.SharedInformerFactory()
	// The scheduler starts its factory's informers and waits for them, and profiles share them.
	informer, ok := factory.InformerFor(&v1alpha1.RolePolicy{}, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
		return newPolicyInformer(client)
	}).(*policyInformer)
	if !ok {
		return nil, errors.New("another plugin has registered an informer for RolePolicies")
	}
	w := &policyWatcher{
		logger: klog.FromContext(ctx), handle: handle, informer: informer, pods: factory.Core().V1().Pods().Lister(), changed: make(chan struct{}, 1),
	}
	if _, err := w.informer.AddEventHandler(w); err != nil {
		return nil, fmt.Errorf("watching RolePolicies: %w", err)
	}
	// The handler may lag behind the store, and pods that failed meanwhile should not sit out their backoff.
	informer.freshness.onConfirm(w.invalidate)
	go w.wakePodsOnChange(ctx)
	return w.current, nil
}

// checkAccess turns what would be an endless wait for the informer into an error. An API server
// that does not answer is left to the informer, which keeps trying.
func checkAccess(ctx context.Context, client dynamic.Interface) error {
	ctx, cancel := context.WithTimeout(ctx, accessCheckTimeout)
	defer cancel()
	resource := v1alpha1.RolePolicies.GroupResource()
	_, err := client.Resource(v1alpha1.RolePolicies).List(ctx, metav1.ListOptions{Limit: 1})
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the CustomResourceDefinition %s is not installed; install it with: kubectl apply -f manifests/chart/crds", resource)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("the scheduler needs get, list and watch on %s: %w", resource, err)
	case err != nil:
		klog.FromContext(ctx).Error(err, "Could not list RolePolicies; no pod is placed until they are loaded")
	}
	return nil
}

func (w *policyWatcher) OnAdd(any, bool) { w.invalidate() }
func (w *policyWatcher) OnDelete(any)    { w.invalidate() }

// OnUpdate ignores a write to the status, which gives no waiting pod a new chance.
func (w *policyWatcher) OnUpdate(earlier, later any) {
	before, _ := earlier.(*unstructured.Unstructured)
	after, _ := later.(*unstructured.Unstructured)
	if before == nil || after == nil || !policyfile.SameSpec(before, after) {
		w.invalidate()
	}
}

func (w *policyWatcher) invalidate() {
	w.mu.Lock()
	w.compiled = nil
	w.mu.Unlock()
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *policyWatcher) current() (*policy.Set, error) {
	if !w.informer.freshness.await() {
		if !w.informer.HasSynced() {
			return nil, errPoliciesNotLoaded
		}
		return nil, errPoliciesDisconnected
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.compiled == nil {
		w.compiled = w.compile()
	}
	return w.compiled, nil
}

func (w *policyWatcher) compile() *policy.Set {
	var sources []policy.Source
	for _, item := range w.informer.GetStore().List() {
		if object, ok := item.(*unstructured.Unstructured); ok {
			decoded, err := policyfile.FromUnstructured(object)
			sources = append(sources, policy.Source{Policy: decoded, Err: err})
		}
	}
	set := policy.Compile(sources)
	for _, p := range set.Policies() {
		if p.Err != nil {
			w.logger.Error(p.Err, "RolePolicy is invalid, so the pods of its namespaces wait", "policy", p.Name)
		}
	}
	return set
}

func (w *policyWatcher) wakePodsOnChange(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.changed:
			w.wakePods()
		}
	}
}

// wakePods retries the profile's pending pods in all namespaces, because a node that is no longer
// dedicated opens to all of them.
func (w *policyWatcher) wakePods() {
	// Listing an informer's cache does not fail.
	pods, _ := w.pods.List(labels.Everything())
	waiting := map[string]*corev1.Pod{}
	for _, pod := range pods {
		if pod.Spec.NodeName == "" && pod.Spec.SchedulerName == w.handle.ProfileName() {
			waiting[string(pod.UID)] = pod
		}
	}
	if len(waiting) > 0 {
		w.handle.Activate(w.logger, waiting)
	}
}
