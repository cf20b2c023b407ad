package admissionsync

import (
	"context"
	"fmt"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/role-scheduler/role-scheduler/internal/adopt/admission"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/policy/file"
)

// keeper finds what is out of step in the cache, and asks the server again before it applies anything.
type keeper struct {
	cache, server client.Reader
	writer        client.Writer
	opts          admission.Options
	inStep        prometheus.Gauge
}

// Reconcile brings all the admission policies in step.
func (k *keeper) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if err := k.sync(ctx); err != nil {
		k.inStep.Set(0)
		return reconcile.Result{}, err
	}
	k.inStep.Set(1)
	return reconcile.Result{}, nil
}

func (k *keeper) sync(ctx context.Context) error {
	set, err := k.policies(ctx)
	if err != nil {
		return err
	}
	wanted, err := wantedObjects(set, k.opts)
	if err != nil {
		// Rules made from only some of the roles could give a pod the wrong one, or open dedicated
		// nodes. So the last rules stay, and only a change to a policy can help.
		return reconcile.TerminalError(fmt.Errorf("admission is left as it is: %w", err))
	}
	for _, object := range wanted {
		if err := k.ensure(ctx, object); err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	for _, kind := range outputKinds {
		if err := k.prune(ctx, kind, wanted); err != nil {
			return fmt.Errorf("deleting an unused %s: %w", kind.Kind, err)
		}
	}
	return nil
}

func (k *keeper) list(ctx context.Context, kind schema.GroupVersionKind) ([]unstructured.Unstructured, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err := k.cache.List(ctx, &list)
	return list.Items, err
}

func (k *keeper) policies(ctx context.Context) (*policy.Set, error) {
	objects, err := k.list(ctx, rolePolicyKind)
	if err != nil {
		return nil, err
	}
	sources := make([]policy.Source, len(objects))
	for i := range objects {
		sources[i].Policy, sources[i].Err = file.FromUnstructured(&objects[i])
	}
	return policy.Compile(sources), nil
}

func (k *keeper) ensure(ctx context.Context, wanted *unstructured.Unstructured) error {
	// The cache may not show our own last write yet, and may have no managed fields.
	var live *unstructured.Unstructured
	for _, reader := range []client.Reader{k.cache, k.server} {
		live = emptyObject(wanted.GroupVersionKind())
		err := reader.Get(ctx, client.ObjectKeyFromObject(wanted), live)
		if client.IgnoreNotFound(err) != nil || matches(live, wanted) {
			return err
		}
	}
	if err := k.takeOver(ctx, live); err != nil {
		return err
	}
	applied := wanted.DeepCopy()
	if err := k.writer.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), client.ForceOwnership); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Applied", "kind", wanted.GetKind(), "object", wanted.GetName())
	if !matches(applied, wanted) {
		return errStillDiffers
	}
	return nil
}

// prune deletes what an earlier output had, and this one lacks.
func (k *keeper) prune(ctx context.Context, kind schema.GroupVersionKind, wanted []*unstructured.Unstructured) error {
	objects, err := k.list(ctx, kind)
	if err != nil {
		return err
	}
	for i := range objects {
		live := &objects[i]
		isLive := func(w *unstructured.Unstructured) bool {
			return w.GetKind() == kind.Kind && w.GetName() == live.GetName()
		}
		if !admission.IsOutput(live) || live.GetDeletionTimestamp() != nil || slices.ContainsFunc(wanted, isLive) {
			continue
		}
		err := k.writer.Delete(ctx, live, client.Preconditions{UID: new(live.GetUID())})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		log.FromContext(ctx).Info("Deleted", "kind", kind.Kind, "object", live.GetName())
	}
	return nil
}
