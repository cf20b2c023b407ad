package mirror

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const admissionGroup = "admissionregistration.k8s.io"

var (
	podKind      = corev1.SchemeGroupVersion.WithKind(policy.KindPod)
	nodeKind     = corev1.SchemeGroupVersion.WithKind(policy.KindNode)
	driversKind  = storagev1.SchemeGroupVersion.WithKind("CSINode")
	policyKind   = v1alpha1.SchemeGroupVersion.WithKind("RolePolicy")
	mutatingKind = schema.GroupKind{Group: admissionGroup, Kind: "MutatingAdmissionPolicy"}
	bindingKind  = schema.GroupKind{Group: admissionGroup, Kind: "MutatingAdmissionPolicyBinding"}

	unfinished = fields.AndSelectors(
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)), fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)))
)

// catchUpTime is how long a new watch gets to deliver what the last one missed.
const catchUpTime = 2 * time.Second

// watches knows which watches are open.
type watches struct {
	clock  clock.PassiveClock
	synced []toolscache.InformerSynced

	mu sync.Mutex
	// openSince is zero for a kind whose watch is closed.
	openSince map[string]time.Time
}

// Start watches the cluster until ctx ends, and calls wake when there is news. It does not wait for the first lists.
func (m *Mirror) Start(ctx context.Context, mgr manager.Manager, wake func()) error {
	kinds, err := m.servedKinds(ctx)
	if err != nil {
		return err
	}
	m.watches.openSince = map[string]time.Time{}
	informers, err := cache.New(mgr.GetConfig(), cache.Options{
		Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient(), SyncPeriod: new(time.Duration(0)),
		ByObject: map[client.Object]cache.ByObject{&corev1.Pod{}: {Field: unfinished}}, DefaultTransform: m.transform, NewInformer: m.newInformer,
	})
	if err != nil {
		return err
	}
	for _, kind := range kinds {
		informer, err := informers.GetInformer(ctx, m.newObject(kind))
		if err != nil {
			return fmt.Errorf("watching %s: %w", kind.GroupKind(), err)
		}
		registration, err := informer.AddEventHandler(m.handler(kind, wake))
		if err != nil {
			return fmt.Errorf("watching %s: %w", kind.GroupKind(), err)
		}
		m.watches.synced = append(m.watches.synced, registration.HasSynced)
	}
	go func() {
		if err := informers.Start(ctx); err != nil {
			klog.FromContext(ctx).Error(err, "Cannot start the watches")
		}
	}()
	return nil
}

// servedKinds leaves out the optional kinds that the cluster lacks, or that we may not list.
func (m *Mirror) servedKinds(ctx context.Context) ([]schema.GroupVersionKind, error) {
	kinds, optional := input.WatchedKinds()
	for _, kind := range append(optional, mutatingKind.WithVersion(""), bindingKind.WithVersion("")) {
		mapping, err := m.live.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
		if err == nil {
			err = m.live.List(ctx, m.newList(mapping.GroupVersionKind), client.Limit(1))
		}
		switch {
		case err == nil:
			kinds = append(kinds, mapping.GroupVersionKind)
		case meta.IsNoMatchError(err):
		case kind.Group == admissionGroup && !apierrors.IsForbidden(err):
			return nil, fmt.Errorf("listing %s: %w", kind.GroupKind(), err)
		default:
			klog.FromContext(ctx).Error(err, "Cannot list a kind, so the pods that depend on it do not move", "kind", kind.GroupKind())
		}
	}
	return append(kinds, policyKind), nil
}

// isTyped is false for policies too, so that a malformed one cannot fail the list of all.
func (m *Mirror) isTyped(kind schema.GroupVersionKind) bool {
	return kind != policyKind && kind.Group != admissionGroup && m.live.Scheme().Recognizes(kind)
}

func (m *Mirror) newObject(kind schema.GroupVersionKind) client.Object {
	created, _ := m.live.Scheme().New(kind)
	if typed, ok := created.(client.Object); ok && m.isTyped(kind) {
		return typed
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object
}

func (m *Mirror) newList(kind schema.GroupVersionKind) client.ObjectList {
	listKind := kind.GroupVersion().WithKind(kind.Kind + "List")
	created, _ := m.live.Scheme().New(listKind)
	if typed, ok := created.(client.ObjectList); ok && m.isTyped(kind) {
		return typed
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(listKind)
	return list
}

// transform may meet an object twice. A controller has by then become a cluster.Manifest, which is no client.Object.
func (m *Mirror) transform(item any) (any, error) {
	object, ok := item.(client.Object)
	if _, unreadable := item.(*metav1.PartialObjectMetadata); !ok || unreadable {
		return item, nil
	}
	kind, err := m.live.GroupVersionKindFor(object)
	if err != nil {
		return nil, err
	}
	return trim(kind, object), nil
}

func (m *Mirror) handler(kind schema.GroupVersionKind, wake func()) toolscache.ResourceEventHandler {
	deliver := func(item any, deleted bool) {
		name, err := toolscache.DeletionHandlingObjectToName(item)
		if err != nil || kind.Group == admissionGroup && name.Name != v1alpha1.SchedulerName {
			return
		}
		object, _ := item.(metav1.Object)
		if deleted {
			object = nil
		}
		if m.deliver(key{kind, name.AsNamespacedName()}, object) {
			wake()
		}
	}
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { deliver(item, false) },
		DeleteFunc: func(item any) { deliver(item, true) },
		UpdateFunc: func(earlier, later any) {
			before, _ := earlier.(metav1.Object)
			after, _ := later.(metav1.Object)
			if !same(before, after) {
				deliver(later, false)
			}
		},
	}
}

// newInformer is the usual informer, except that it notes when its watch opens and closes.
func (m *Mirror) newInformer(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, _ toolscache.Indexers) toolscache.SharedIndexInformer {
	// The cache has just looked this kind up itself.
	gvk, _ := m.live.GroupVersionKindFor(example)
	kind, inner := gvk.GroupKind().String(), toolscache.ToListerWatcherWithContext(source)
	m.watches.set(kind, time.Time{})
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: inner.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := inner.WatchWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			m.watches.set(kind, m.watches.clock.Now())
			return notedWatch{events, sync.OnceFunc(func() { m.watches.set(kind, time.Time{}) })}, nil
		},
	}, example, resync, toolscache.Indexers{})
}

// notedWatch relies on the informer, which stops each watch that has ended.
type notedWatch struct {
	watch.Interface
	closed func()
}

func (w notedWatch) Stop() {
	w.closed()
	w.Interface.Stop()
}

func (w *watches) set(kind string, openSince time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.openSince[kind] = openSince
}

// Synced reports whether the first list of every kind has been delivered.
func (m *Mirror) Synced() bool {
	return !slices.ContainsFunc(m.watches.synced, func(synced toolscache.InformerSynced) bool { return !synced() })
}

// check names a kind whose watch is closed, or has only just opened.
func (w *watches) check() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, kind := range slices.Sorted(maps.Keys(w.openSince)) {
		if since := w.openSince[kind]; since.IsZero() || w.clock.Since(since) < catchUpTime {
			return fmt.Errorf("the watch of %s is closed, or has only just opened", kind)
		}
	}
	return nil
}
