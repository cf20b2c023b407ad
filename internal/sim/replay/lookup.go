package replay

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// workloadID identifies a workload over all its revisions.
type workloadID struct{ namespace, kind, name string }

func (e *entry) workloadID() workloadID {
	return workloadID{e.written.Namespace, e.workload.Kind, e.workload.Name}
}

// idOf returns the workload of the pods that a controller makes, which for a Job with a name like
// a CronJob's is not the controller itself.
func idOf(w *cluster.Workload) workloadID {
	pods := policy.WorkloadOfTemplate(w.Kind, w.Name, &w.Template.ObjectMeta)
	return workloadID{w.Namespace, pods.Kind, pods.Name}
}

func (id workloadID) String() string { return id.namespace + "/" + id.name }

// matches reports whether the workload answers to NAME or NAMESPACE/NAME, either of which may be
// a glob, or to KIND/NAME as kubectl takes it.
func (id workloadID) matches(pattern string) bool {
	prefix, name, qualified := strings.Cut(pattern, "/")
	if !qualified {
		prefix, name = "*", pattern
	}
	if id.kind == policy.KindCronJob {
		name = policy.WorkloadOfTemplate(policy.KindJob, name, &metav1.ObjectMeta{}).Name
	}
	return (policy.MatchGlob(prefix, id.namespace) || strings.EqualFold(prefix, id.kind)) && policy.MatchGlob(name, id.name)
}

// workloadIDs returns the workloads that have pods or could have, in input order.
func (s *scenario) workloadIDs() []workloadID {
	var ids []workloadID
	seen := sets.New[workloadID]()
	add := func(id workloadID) {
		if !seen.Has(id) {
			seen.Insert(id)
			ids = append(ids, id)
		}
	}
	for _, e := range s.pods {
		add(e.workloadID())
	}
	for _, w := range s.snap.Workloads {
		if w.Expands() {
			add(idOf(w))
		}
	}
	return ids
}

// matching returns the candidates that answer to a pattern, or an error that suggests one.
func matching(candidates []workloadID, pattern, what string) ([]workloadID, error) {
	var names []string
	var found []workloadID
	for _, id := range candidates {
		switch {
		case id.matches(pattern):
			found = append(found, id)
		case strings.Contains(pattern, "/"):
			names = append(names, id.String())
		default:
			names = append(names, id.name)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no %s %q%s", what, pattern, message.Hint(pattern, names))
	}
	return found, nil
}

// theOne returns the one candidate that a name means.
func (s *scenario) theOne(candidates []workloadID, name, what string) (workloadID, error) {
	found, err := matching(candidates, name, what)
	if err != nil {
		return workloadID{}, err
	}
	if here := slices.DeleteFunc(slices.Clone(found), func(id workloadID) bool { return id.namespace != s.opts.Namespace }); len(here) > 0 {
		found = here
	}
	if len(found) > 1 {
		var names []string
		for _, id := range found {
			names = append(names, id.kind+" "+id.String())
		}
		return workloadID{}, fmt.Errorf("%q could be any of %s; write NAMESPACE/NAME or KIND/NAME", name, message.List(names))
	}
	return found[0], nil
}
