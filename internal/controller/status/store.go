// Package status works out what each policy's status says, and writes it when it has changed.
package status

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	// writeInterval is the least time between two writes that change only counts and lists.
	writeInterval = 2 * time.Second
	// messageLimit is an Event's, and is enough for a condition too.
	messageLimit = 1024
)

// ErrOutdatedCRD is the answer to a status that the installed CRD has no place for.
var ErrOutdatedCRD = errors.New("the RolePolicy CRD is older than role-controller, so no status is written and no pod is moved; " +
	"apply this release's CRD: kubectl apply --server-side --force-conflicts -f manifests/chart/crds")

// Draft is one policy's status, while a pass works on it.
type Draft struct {
	Policy *survey.Policy
	Status v1alpha1.RolePolicyStatus
	// BlockedBy counts all the blocked pods by obstacle.
	BlockedBy map[string]int

	stored       *unstructured.Unstructured
	storedStatus v1alpha1.RolePolicyStatus
	afterWrite   []func()
}

// Stored returns the policy as the API server has it.
func (d *Draft) Stored() client.Object { return d.stored }

// AfterWrite puts off telling of a change until it is stored. If it is not, the next pass finds it again.
func (d *Draft) AfterWrite(tell func()) { d.afterWrite = append(d.afterWrite, tell) }

// SetCondition keeps the condition's time unless its status changes.
func (d *Draft) SetCondition(kind string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&d.Status.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: Shorten(message), ObservedGeneration: d.Policy.Object.Generation,
	})
}

// Shorten cuts a message to the length that an Event takes.
func Shorten(message string) string {
	if len(message) <= messageLimit {
		return message
	}
	const ellipsis = "..."
	return strings.ToValidUTF8(message[:messageLimit-len(ellipsis)], "") + ellipsis
}

// Store reads and writes the policies' statuses. Each write names the version that it is based on,
// so it fails if the spec was edited meanwhile, or if another leader has written.
type Store struct {
	Client client.Client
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

// Changed reports whether the draft differs from what is stored.
func (d *Draft) Changed() bool { return !equality.Semantic.DeepEqual(d.Status, d.storedStatus) }

// MayWait reports whether a change is one of the many that a busy cluster causes, and follows closely on the last write.
func (s *Store) MayWait(d *Draft) bool {
	now, before := &d.Status, &d.storedStatus
	for _, condition := range now.Conditions {
		if !meta.IsStatusConditionPresentAndEqual(before.Conditions, condition.Type, condition.Status) {
			return false
		}
	}
	return time.Since(s.written[d.Policy.Name].at) < writeInterval && now.ObservedGeneration == before.ObservedGeneration &&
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
	if s.lacksStatus(ctx, d, err) {
		return ErrOutdatedCRD
	}
	if err != nil {
		return fmt.Errorf("writing the status of RolePolicy %s: %w", d.Policy.Name, err)
	}
	s.written[d.Policy.Name] = write{object, time.Now()}
	for _, tell := range d.afterWrite {
		tell()
	}
	d.afterWrite = nil
	return d.load(object)
}

// lacksStatus reports whether the error is that of a CRD with no status, or with fewer fields in it.
func (s *Store) lacksStatus(ctx context.Context, d *Draft, err error) bool {
	if apierrors.IsNotFound(err) {
		// The policy may have been deleted instead.
		return s.Client.Get(ctx, client.ObjectKeyFromObject(d.stored), d.stored.DeepCopy()) == nil
	}
	return apierrors.IsBadRequest(err) && strings.Contains(err.Error(), "unknown field")
}
