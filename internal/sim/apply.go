package sim

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Applier does what kubectl apply does, for the objects that no controller acts on.
type Applier struct{ cluster *Cluster }

// Objects brings in a change's policies, nodes, and the other objects that are no workloads or pods.
// It is for use inside Try or not, like any other change.
func (a Applier) Objects(change *cluster.Snapshot) error {
	c := a.cluster
	merged := *c.Snapshot
	merged.Policies, merged.Namespaces = upsert(merged.Policies, change.Policies), upsert(merged.Namespaces, change.Namespaces)
	merged.LimitRanges, merged.DisruptionBudgets = upsert(merged.LimitRanges, change.LimitRanges), upsert(merged.DisruptionBudgets, change.DisruptionBudgets)
	merged.PriorityClasses, merged.RuntimeClasses = upsert(merged.PriorityClasses, change.PriorityClasses), upsert(merged.RuntimeClasses, change.RuntimeClasses)
	merged.StorageClasses, merged.ResourceQuotas = upsert(merged.StorageClasses, change.StorageClasses), upsert(merged.ResourceQuotas, change.ResourceQuotas)
	merged.DeviceClasses, merged.ResourceSlices = upsert(merged.DeviceClasses, change.DeviceClasses), upsert(merged.ResourceSlices, change.ResourceSlices)
	merged.ResourceClaims, merged.ResourceClaimTemplates = upsert(merged.ResourceClaims, change.ResourceClaims), upsert(merged.ResourceClaimTemplates, change.ResourceClaimTemplates)
	// A claim or a volume that exists keeps its binding, whatever its manifest says.
	merged.PersistentVolumeClaims, merged.PersistentVolumes = upsert(change.PersistentVolumeClaims, merged.PersistentVolumeClaims), upsert(change.PersistentVolumes, merged.PersistentVolumes)
	set(c, &c.Snapshot, &merged)
	set(c, c.Factory, c.Factory.With(&merged, change))

	for _, node := range change.Nodes {
		if !change.UnlabelledNodes.Has(node.Name) {
			a.node(node)
		}
	}
	err := errors.Join(c.engine.Replace(change), engine.Store(c.engine, c.Factory.Volumes()...))
	if len(change.Policies) == 0 || err != nil {
		return err
	}
	return a.policies(merged.Policies)
}

// Delete does what kubectl delete does to the workloads, bare pods, budgets, quotas and policies of a snapshot.
func (a Applier) Delete(doomed *cluster.Snapshot) (err error) {
	c := a.cluster
	left := *c.Snapshot
	warnOfAbsent(c, left.Policies, doomed.Policies)
	warnOfAbsent(c, left.DisruptionBudgets, doomed.DisruptionBudgets)
	left.Policies, left.DisruptionBudgets = without(left.Policies, doomed.Policies), without(left.DisruptionBudgets, doomed.DisruptionBudgets)
	left.ResourceQuotas = without(left.ResourceQuotas, doomed.ResourceQuotas)
	set(c, &c.Snapshot, &left)
	for _, manifest := range doomed.Workloads {
		if w := c.workloads[cluster.IDOf(manifest)]; w != nil && cluster.IsOutermost(manifest) {
			for _, p := range w.Pods() {
				err = errors.Join(err, c.Delete(p))
			}
			set(c, w, Workload{WorkloadID: w.WorkloadID, generation: w.generation + 1})
		} else if w == nil {
			c.warn(absentWarning, manifest.Namespace+"/"+manifest.Name)
		}
	}
	for _, pod := range doomed.Pods {
		if w := c.workloads[cluster.WorkloadID{Namespace: pod.Namespace, Kind: policy.KindPod, Name: pod.Name}]; w != nil && len(w.Pods()) > 0 {
			err = errors.Join(err, c.Delete(w.Pods()[0]))
			set(c, &w.pods, nil)
		}
	}
	if err = errors.Join(err, engine.Remove(c.engine, doomed.DisruptionBudgets...)); len(doomed.Policies) == 0 || err != nil {
		return err
	}
	return a.policies(left.Policies)
}

const absentWarning = "these objects are to be deleted, but the cluster has none of that name"

func warnOfAbsent[T metav1.Object](c *Cluster, objects, doomed []T) {
	for _, object := range without(doomed, objects) {
		c.warn(absentWarning, cache.MetaObjectToName(object).String())
	}
}

// upsert returns the objects with those of the change added, or put in their place.
func upsert[T metav1.Object](objects, change []T) []T {
	return append(without(objects, change), change...)
}

func without[T metav1.Object](objects, others []T) []T {
	names := sets.New[cache.ObjectName]()
	for _, other := range others {
		names.Insert(cache.MetaObjectToName(other))
	}
	return slices.DeleteFunc(slices.Clone(objects), func(object T) bool { return names.Has(cache.MetaObjectToName(object)) })
}

// node keeps what a manifest does not set: the labels that others gave the node, and its status.
func (a Applier) node(manifest *corev1.Node) {
	c := a.cluster
	if c.Node(manifest.Name) == nil {
		c.AddNode(manifest)
		return
	}
	c.EditNode(manifest.Name, func(node *corev1.Node) {
		node.Labels = labels.Merge(node.Labels, manifest.Labels)
		if manifest.Spec.Taints != nil {
			node.Spec.Taints = slices.Clone(manifest.Spec.Taints)
		}
		if manifest.Spec.Unschedulable {
			Cordon(node)
		}
	})
}

func (a Applier) policies(policies []*v1alpha1.RolePolicy) error {
	c := a.cluster
	compiled, err := compile(policies)
	if err != nil {
		return err
	}
	c.forgetSpread()
	set(c, &c.Policies, compiled)
	c.engine.SetPolicies(policies)
	// What the pods tell of admission was read by the policies under which they were made.
	for _, w := range c.inputOrder {
		c.Controllers.lineageOf(w)
	}
	for _, p := range c.pods {
		role, err := compiled.RoleFor(p.Object.Namespace, p.Object.Labels, p.Identity)
		set(c, &p.Role, role)
		set(c, &p.LacksNamedRole, err != nil)
		set(c, &p.Object, c.asSchedulerTakes(p.Object, role))
	}
	return nil
}

func compile(policies []*v1alpha1.RolePolicy) (*policy.Set, error) {
	compiled := policy.NewSet(policies...)
	for _, p := range compiled.Policies() {
		if p.Err != nil {
			return nil, &policy.InvalidPolicyError{Policy: p}
		}
	}
	return compiled, nil
}

// Pod creates a bare pod, unless the cluster has one of that name.
func (a Applier) Pod(manifest *corev1.Pod) error {
	c := a.cluster
	if slices.ContainsFunc(c.inNamespace[manifest.Namespace], func(p *Pod) bool { return !p.Deleted && p.Object.Name == manifest.Name }) {
		return nil
	}
	pod := new(*c.Factory.Adopt(manifest))
	pod.UID = "applied/" + pod.UID
	return errors.Join(c.checkLimit(1), c.create(&Pod{unborn: pod.Spec.NodeName == ""}, pod))
}

// ApplyWorkload creates, scales or edits a workload as kubectl apply would. It returns the
// workload if its template changed, for the caller to roll out once the new pods are scheduled.
func (cs Controllers) ApplyWorkload(given *cluster.Manifest) (toRoll *Workload, err error) {
	manifest := *given
	w := cs.cluster.workloadOf(cluster.IDOf(given))
	if cs.cluster.Snapshot.Admission && manifest.Kind == policy.KindDaemonSet {
		manifest.Template = policy.Render(manifest.Template, cs.cluster.RoleOfTemplate(&manifest), true)
	}
	if w.Source == nil && len(w.Pods()) == 0 {
		return nil, cs.createWorkload(w, &manifest)
	}
	changed := cs.changesTemplate(w, &manifest)
	switch {
	case manifest.Kind == policy.KindCronJob && changed:
		// Its next Job is what the change is about.
		set(cs.cluster, &w.lineage, &lineage{})
		return nil, cs.createWorkload(w, &manifest)
	case manifest.Kind == policy.KindJob || manifest.Kind == policy.KindCronJob:
		// A Job cannot be edited.
		return nil, nil
	}
	have, want := w.Desired(), int(manifest.Replicas)
	if manifest.KeepsReplicas {
		want = max(have, int(manifest.MinReplicas))
	}
	manifest.HasPods, manifest.Replicas = w.Source == nil || w.Source.HasPods, int32(want)
	scale := func() error {
		if want == have || manifest.Kind == policy.KindDaemonSet {
			return nil
		}
		return cs.Scale(w, want)
	}
	// A Deployment scales its running revision first. A StatefulSet makes new pods from the new template.
	if manifest.Kind == policy.KindStatefulSet {
		cs.setManifest(w, &manifest, changed)
		err = scale()
	} else {
		err = scale()
		cs.setManifest(w, &manifest, changed)
	}
	if !changed {
		return nil, err
	}
	return w, err
}

func (cs Controllers) createWorkload(w *Workload, manifest *cluster.Manifest) error {
	manifest.HasPods = false
	set(cs.cluster, &w.Source, manifest)
	set(cs.cluster, &w.generation, w.generation+1)
	if manifest.Kind == policy.KindDaemonSet {
		return nil
	}
	if err := cs.cluster.checkLimit(int(manifest.Replicas)); err != nil {
		return err
	}
	return cs.expand(manifest)
}

func (cs Controllers) changesTemplate(w *Workload, manifest *cluster.Manifest) bool {
	if w.Source != nil {
		return !workload.SameTemplate(w.Source, manifest)
	}
	// Only the pods tell. What they have beyond the manifest may be a webhook's.
	return slices.ContainsFunc(w.Replicas(), func(p *Pod) bool { return !cs.cluster.Factory.IsMadeFrom(p.Object, p.Role, manifest) })
}

func (cs Controllers) setManifest(w *Workload, manifest *cluster.Manifest, templateChanged bool) {
	// What webhooks add is told against the manifest that the pods were made from.
	found := *cs.lineageOf(w)
	if templateChanged {
		found.current, found.origin.Current = nil, false
		if w.Source == nil && found.guide != nil {
			found.origin = cs.cluster.Factory.OriginOf(found.guide, cs.cluster.RoleOfTemplate(manifest), manifest)
			found.origin.Current = false
		}
		set(cs.cluster, &w.revision, nil)
		set(cs.cluster, &w.generation, w.generation+1)
	} else if w.Source == nil && found.guide != nil {
		found.origin = cs.cluster.Factory.OriginOf(found.guide, cs.cluster.RoleOfTemplate(manifest), manifest)
	}
	set(cs.cluster, &w.lineage, &found)
	set(cs.cluster, &w.Source, manifest)
}

// IsReplaceable reports whether the pod's successor would find a node. If not, it gives the
// scheduler's reason. elsewhere is set if the successor would fit with the pod still there.
func (cs Controllers) IsReplaceable(p *Pod) (reason string, elsewhere bool, err error) {
	home := p.Node()
	err = cs.cluster.Try(func() error {
		if err := cs.Replace(p); err != nil || !p.Queued() {
			return err
		}
		if reason = cs.cluster.QuotaRefusal(p); reason != "" {
			return nil
		}
		probe, err := cs.cluster.engine.Probe(cs.cluster.SchedulerOf(p), p.Object)
		if err != nil {
			return err
		}
		fits := func(node fwk.NodeInfo) bool { return probe.Filter(node).IsSuccess() }
		elsewhere = slices.ContainsFunc(probe.Nodes, func(node fwk.NodeInfo) bool { return node.Node().Name != home && fits(node) })
		if elsewhere || fits(probe.Node(home)) {
			// Its siblings have other volumes.
			elsewhere = elsewhere && !hasClaims(&p.Object.Spec)
			return nil
		}
		created := *p
		created.unborn = false
		err = errors.Join(cs.cluster.update(p, created), cs.cluster.Schedule([]*Pod{p}))
		reason = p.Reason
		return err
	})
	return reason, elsewhere, err
}
