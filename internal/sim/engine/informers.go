package engine

import (
	"errors"
	"reflect"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// directInformer calls its handlers as soon as its store changes. The scheduler follows devices by
// events, which a running informer would deliver at some later time.
type directInformer struct {
	cache.SharedIndexInformer
	handlers []cache.ResourceEventHandler
}

func (d *directInformer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return d.AddEventHandlerWithOptions(handler, cache.HandlerOptions{})
}

func (d *directInformer) AddEventHandlerWithOptions(handler cache.ResourceEventHandler, options cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	d.handlers = append(d.handlers, handler)
	return d.SharedIndexInformer.AddEventHandlerWithOptions(handler, options)
}

// deviceInformers returns direct informers for the kinds that describe devices, which the factory then hands out as its own.
func deviceInformers(factory informers.SharedInformerFactory) map[reflect.Type]*directInformer {
	byType := map[reflect.Type]*directInformer{}
	for _, example := range []runtime.Object{
		&resourcev1.DeviceClass{}, &resourcev1.DeviceTaintRule{}, &resourcev1.ResourceSlice{}, &resourcev1.ResourceClaim{}, &resourcev1.ResourceClaimTemplate{},
	} {
		direct := &directInformer{SharedIndexInformer: cache.NewSharedIndexInformer(&cache.ListWatch{}, example, 0, cache.Indexers{})}
		factory.InformerFor(example, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer { return direct })
		byType[reflect.TypeOf(example)] = direct
	}
	return byType
}

// swap takes one object out of its informer's store and puts another in. Either may be nil.
func (e *Engine) swap(informer cache.SharedIndexInformer, out, in metav1.Object) (err error) {
	var handlers []cache.ResourceEventHandler
	if direct, ok := informer.(*directInformer); ok {
		handlers = direct.handlers
	}
	// An update would need a higher resourceVersion, which an undo cannot give.
	if out != nil {
		err = informer.GetIndexer().Delete(out)
		for _, handler := range handlers {
			handler.OnDelete(out)
		}
	}
	if in != nil {
		err = errors.Join(err, informer.GetIndexer().Add(in))
		for _, handler := range handlers {
			handler.OnAdd(in, false)
		}
	}
	e.OnUndo(func() error { return e.swap(informer, in, out) })
	return err
}
