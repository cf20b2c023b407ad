package rolefit

import (
	"context"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// policyInformer is unstructured, so that one malformed policy cannot fail the list of all.
type policyInformer struct {
	cache.SharedIndexInformer
	// disconnected is true from a failed watch until the next good one. After an outage each
	// informer has its own backoff, so new pods may arrive long before their policies do.
	disconnected atomic.Bool
}

func newPolicyInformer(client dynamic.Interface) *policyInformer {
	informer, policies := &policyInformer{}, client.Resource(v1alpha1.RolePolicies)
	informer.SharedIndexInformer = cache.NewSharedIndexInformerWithOptions(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return policies.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := policies.Watch(ctx, options)
			informer.disconnected.Store(err != nil)
			if err != nil {
				return nil, err
			}
			return informer.observe(events), nil
		},
	}, &unstructured.Unstructured{}, cache.SharedIndexInformerOptions{ObjectDescription: v1alpha1.RolePolicies.String()})
	return informer
}

// observe forwards a watch, and sets disconnected on an error event, such as "resource version too old".
func (i *policyInformer) observe(events watch.Interface) watch.Interface {
	out := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(out)
	go func() {
		defer close(out)
		defer events.Stop()
		for {
			select {
			case <-proxy.StopChan():
				return
			case event, open := <-events.ResultChan():
				if !open {
					return
				}
				if event.Type == watch.Error {
					i.disconnected.Store(true)
				}
				select {
				case out <- event:
				case <-proxy.StopChan():
					return
				}
			}
		}
	}()
	return proxy
}
