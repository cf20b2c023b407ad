package diff

import (
	"cmp"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// apply makes the change and the what-ifs, and lets the schedulers and controllers act on them.
func apply(r *run.Run, request Request) error {
	change := request.Apply
	if err := errors.Join(r.Cluster.Apply.Delete(request.Delete), r.Cluster.Apply.Objects(change)); err != nil {
		return err
	}
	for _, node := range change.Nodes {
		for _, taint := range node.Spec.Taints {
			if !change.UnlabelledNodes.Has(node.Name) {
				r.WhatIfs.NoteTaint(node.Name, taint)
			}
		}
	}
	for _, manifest := range change.Workloads {
		if metav1.GetControllerOfNoCopy(manifest) != nil {
			// Its controller makes it, whatever a dump that is applied again says.
			continue
		}
		toRoll, err := r.Cluster.Controllers.ApplyWorkload(manifest)
		if err != nil {
			return fmt.Errorf("%s %s/%s: %w", manifest.Kind, manifest.Namespace, manifest.Name, err)
		}
		if toRoll != nil {
			r.Edited.Insert(toRoll)
		}
	}
	for _, w := range r.Cluster.Workloads() {
		// Zero replicas switch an autoscaler off.
		asked, have := change.Autoscaled[w.Key()], len(w.Replicas())
		if want := max(min(have, cmp.Or(int(asked.Most), have)), int(asked.Least)); have > 0 && want != have {
			if err := r.Cluster.Controllers.Scale(w, want); err != nil {
				return err
			}
		}
	}
	for _, pod := range change.Pods {
		if metav1.GetControllerOfNoCopy(pod) == nil {
			if err := r.Cluster.Apply.Pod(pod); err != nil {
				return err
			}
		}
	}
	if err := r.ApplyWhatIfs(); err != nil {
		return err
	}
	return r.Play()
}
