// Package status works out what each policy's status says, and writes it when it has changed.
package status

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/controller/metrics"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// writeInterval is the least time between two writes that change only counts and lists.
const writeInterval = 2 * time.Second

// errOutdatedCRD is the answer to a status that the installed CRD has no place for.
var errOutdatedCRD = errors.New("the RolePolicy CRD is older than role-controller, so no status is written and no pod is moved; " +
	"apply this release's CRD: kubectl apply --server-side --force-conflicts -f manifests/chart/crds")

// Draft is one policy's status, while a pass works on it.
type Draft struct {
	Policy *survey.Policy
	Status v1alpha1.RolePolicyStatus

	// counts has every kind of fault, also those that have no field in a status.
	counts map[survey.Count]int32
	// blockedBy counts all the blocked pods by obstacle.
	blockedBy map[string]int
	released  int
	// pending is the pod whose reason stands for all that are pending.
	pending      *survey.PendingPod
	stored       *unstructured.Unstructured
	storedStatus v1alpha1.RolePolicyStatus
	afterWrite   []func()
}

// Stored returns the policy as the API server has it.
func (d *Draft) Stored() client.Object { return d.stored }

// IsOfNewSpec reports whether the spec has changed since the stored status was written.
func (d *Draft) IsOfNewSpec() bool {
	return d.storedStatus.ObservedGeneration != d.Policy.Object.Generation
}

// AfterWrite puts off telling of a change until it is stored. If it is not, the next pass finds it again.
func (d *Draft) AfterWrite(tell func()) { d.afterWrite = append(d.afterWrite, tell) }

// Store reads and writes the policies' statuses. Each write names the version that it is based on,
// so it fails if the spec was edited meanwhile, or if another leader has written.
type Store struct {
	Client client.Client
	Clock  clock.PassiveClock
	// written holds our last write to each policy, which the mirror may not have yet.
	written map[string]write
}

type write struct {
	result *unstructured.Unstructured
	at     time.Time
}

// Open starts a draft from each policy's stored status. stored and policies are in the same order.
func (s *Store) Open(stored []*unstructured.Unstructured, policies []*survey.Policy) ([]*Draft, error) {
	written := map[string]write{}
	drafts := make([]*Draft, len(stored))
	for i, object := range stored {
		if last, ok := s.written[object.GetName()]; ok {
			written[object.GetName()] = last
			if order, err := resourceversion.CompareResourceVersion(last.result.GetResourceVersion(), object.GetResourceVersion()); err == nil && order > 0 {
				object = last.result
			}
		}
		drafts[i] = &Draft{Policy: policies[i]}
		if err := drafts[i].load(object); err != nil {
			return nil, err
		}
	}
	s.written = written
	return drafts, nil
}

func (d *Draft) load(object *unstructured.Unstructured) error {
	d.stored, d.storedStatus = object, v1alpha1.RolePolicyStatus{}
	if fields, ok := object.Object["status"].(map[string]any); ok {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &d.storedStatus); err != nil {
			return fmt.Errorf("reading the status of RolePolicy %s: %w", object.GetName(), err)
		}
	}
	d.Status = *d.storedStatus.DeepCopy()
	return nil
}

// WriteChanged stores the drafts that differ from what is stored. It reports whether it has put one off.
func (s *Store) WriteChanged(ctx context.Context, drafts []*Draft) (putOff bool, err error) {
	for _, d := range drafts {
		switch {
		case equality.Semantic.DeepEqual(d.Status, d.storedStatus):
		case s.mayWait(d):
			putOff = true
		default:
			err = errors.Join(err, s.Write(ctx, d))
		}
	}
	return putOff, err
}

// mayWait reports whether a change is one of the many that a busy cluster causes, and follows closely on the last write.
func (s *Store) mayWait(d *Draft) bool {
	now, before := &d.Status, &d.storedStatus
	for _, condition := range now.Conditions {
		if !meta.IsStatusConditionPresentAndEqual(before.Conditions, condition.Type, condition.Status) {
			return false
		}
	}
	return s.Clock.Since(s.written[d.Policy.Name].at) < writeInterval && now.ObservedGeneration == before.ObservedGeneration &&
		equality.Semantic.DeepEqual(now.InFlight, before.InFlight) && equality.Semantic.DeepEqual(now.History, before.History)
}

// Write stores the draft.
func (s *Store) Write(ctx context.Context, d *Draft) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&d.Status)
	if err != nil {
		return err
	}
	object := d.stored.DeepCopy()
	object.Object["status"] = fields
	// An older CRD would drop unknown fields in silence, and with them what we must remember.
	err = s.Client.Status().Update(ctx, object, client.FieldValidation(metav1.FieldValidationStrict))
	if s.isCRDOutdated(ctx, object, err) {
		metrics.CRDOutdated.Set(1)
		return errOutdatedCRD
	}
	if err != nil {
		return fmt.Errorf("writing the status of RolePolicy %s: %w", d.Policy.Name, err)
	}
	metrics.CRDOutdated.Set(0)
	s.written[d.Policy.Name] = write{object, s.Clock.Now()}
	for _, tell := range d.afterWrite {
		tell()
	}
	d.afterWrite = nil
	return d.load(object)
}

// isCRDOutdated reports whether a write failed as the CRD has no status, or has fewer fields in it.
func (s *Store) isCRDOutdated(ctx context.Context, object *unstructured.Unstructured, err error) bool {
	if apierrors.IsNotFound(err) {
		// The policy may have been deleted instead.
		return s.Client.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopy()) == nil
	}
	return apierrors.IsBadRequest(err) &&
		s.Client.Status().Update(ctx, object.DeepCopy(), client.DryRunAll, client.FieldValidation(metav1.FieldValidationIgnore)) == nil
}
