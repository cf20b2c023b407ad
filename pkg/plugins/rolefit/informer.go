package rolefit

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	// relistInterval is how long the store may take to catch up with one list.
	relistInterval = time.Second
	storePoll      = 5 * time.Millisecond
)

// policyInformer is unstructured, so that one malformed policy cannot fail the list of all.
//
// It knows whether its store is up to date. After an outage each informer has its own backoff, so
// new pods may arrive long before their policies do. An open watch is not enough, as what it missed
// may still be on its way. So each new watch is checked against a list.
type policyInformer struct {
	cache.SharedIndexInformer
	policies  dynamic.ResourceInterface
	freshness *freshness
}

func newPolicyInformer(client dynamic.Interface) *policyInformer {
	i := &policyInformer{policies: client.Resource(v1alpha1.RolePolicies), freshness: newFreshness()}
	i.SharedIndexInformer = cache.NewSharedIndexInformerWithOptions(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return i.policies.List(ctx, options)
		},
		WatchFuncWithContext: i.watch,
	}, &unstructured.Unstructured{}, cache.SharedIndexInformerOptions{ObjectDescription: v1alpha1.RolePolicies.String()})
	return i
}

func (i *policyInformer) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := i.policies.Watch(ctx, options)
	if err != nil {
		return nil, err
	}
	i.freshness.expect()
	out := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(out)
	go func() {
		defer close(out)
		defer events.Stop()
		i.follow(ctx, events, ptr.Deref(options.SendInitialEvents, false), out, proxy.StopChan())
	}()
	return proxy, nil
}

// follow forwards a watch. The policies are fresh from when the store has caught up until the watch ends.
func (i *policyInformer) follow(ctx context.Context, events watch.Interface, sendsFullState bool, out chan<- watch.Event, stop <-chan struct{}) {
	open, cancel := context.WithCancel(ctx)
	defer i.freshness.lose(open)
	defer cancel()
	confirm := func() {
		if i.awaitStore(open) == nil {
			i.freshness.confirm(open)
		}
	}
	if !sendsFullState {
		go confirm()
	}
	for {
		select {
		case <-stop:
			return
		case event, more := <-events.ResultChan():
			if !more {
				return
			}
			select {
			case out <- event:
			case <-stop:
				return
			}
			if endsFullState(event) {
				go confirm()
			}
		}
	}
}

func endsFullState(event watch.Event) bool {
	bookmark, ok := event.Object.(*unstructured.Unstructured)
	return ok && event.Type == watch.Bookmark && bookmark.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true"
}

// awaitStore returns nil once the store is as new as the API server was at some time during the call.
func (i *policyInformer) awaitStore(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, relistInterval, true, func(ctx context.Context) (bool, error) {
		// With no resource version, the answer cannot come from a cache that lags.
		list, err := i.policies.List(ctx, metav1.ListOptions{})
		if err != nil {
			klog.FromContext(ctx).V(2).Info("Could not check that the RolePolicies are up to date", "err", err)
			return false, nil
		}
		timeout := wait.PollUntilContextTimeout(ctx, storePoll, relistInterval, true, func(context.Context) (bool, error) {
			return i.HasSynced() && hasCaughtUp(i.GetStore(), list), nil
		})
		return timeout == nil, nil
	})
}

// hasCaughtUp reports whether the store has every change that the list has.
func hasCaughtUp(store cache.Store, list *unstructured.UnstructuredList) bool {
	stored := map[string]string{}
	for _, item := range store.List() {
		if object, ok := item.(*unstructured.Unstructured); ok {
			stored[object.GetName()] = object.GetResourceVersion()
		}
	}
	for _, listed := range list.Items {
		version := stored[listed.GetName()]
		if version != listed.GetResourceVersion() && !isNewer(version, listed.GetResourceVersion()) {
			return false
		}
		delete(stored, listed.GetName())
	}
	// The rest were either created after the list, or deleted before it.
	for _, version := range stored {
		if !isNewer(version, list.GetResourceVersion()) {
			return false
		}
	}
	return true
}

func isNewer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order > 0
}
