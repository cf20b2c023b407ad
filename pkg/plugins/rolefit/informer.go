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
	// cutOff is set from a failed watch until the next good one. After an outage each informer
	// backs off for its own time, so new pods may arrive long before the policies that they are due.
	cutOff atomic.Bool
}

func newPolicyInformer(client dynamic.Interface) *policyInformer {
	informer, policies := &policyInformer{}, client.Resource(v1alpha1.RolePolicies)
	informer.SharedIndexInformer = cache.NewSharedIndexInformerWithOptions(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return policies.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := policies.Watch(ctx, options)
			if informer.cutOff.Store(err != nil); err != nil {
				return nil, err
			}
			return informer.observe(events), nil
		},
	}, &unstructured.Unstructured{}, cache.SharedIndexInformerOptions{ObjectDescription: v1alpha1.RolePolicies.String()})
	return informer
}

// observe passes a watch on, and notices when it ends in an error, as one that resumes too late does.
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
					i.cutOff.Store(true)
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
