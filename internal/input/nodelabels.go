package input

import (
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input/table"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// partialLabels is what a node's row with no LABELS column says of its labels.
type partialLabels struct{ columns []table.Column }

var wellKnownColumns = map[string]string{
	"ZONE": corev1.LabelTopologyZone, "REGION": corev1.LabelTopologyRegion,
	"HOSTNAME": corev1.LabelHostname, "INSTANCE-TYPE": corev1.LabelInstanceTypeStable,
}

// completeLabels turns -L columns into labels, and marks the nodes whose row leaves out a label
// that the input selects on.
func (c *collector) completeLabels(s *cluster.Snapshot) {
	var nodes []*corev1.Node
	// A column that is empty throughout may be of a label with no value, so it tells nothing.
	filled := sets.New[string]()
	for _, node := range s.Nodes {
		if partial := c.byKey[nodeKey(node.Name)].partialLabels; partial != nil {
			nodes = append(nodes, node)
			for _, column := range partial.columns {
				if column.Value != "" {
					filled.Insert(column.Title)
				}
			}
		}
	}
	if len(nodes) == 0 {
		return
	}
	selected := selectedNodeLabels(s)
	keys := keysByTitle(selected)
	// A row's NAME and ROLES stand for these.
	maps.DeleteFunc(selected, func(key string, _ sets.Empty) bool {
		return key == corev1.LabelHostname || strings.HasPrefix(key, table.RoleLabelPrefix)
	})
	for _, node := range nodes {
		shown, columns := sets.New[string](), c.byKey[nodeKey(node.Name)].partialLabels.columns
		for _, column := range columns {
			key := keys[column.Title]
			switch {
			case key == "" || isRepeated(column.Title, columns):
				c.warnOfColumns([]table.Column{column})
			case column.Unclear:
				c.warnings.Add(unclearColumns, node.Name)
			case column.Value != "":
				node.Labels[key] = column.Value
				shown.Insert(key)
			case filled.Has(column.Title):
				shown.Insert(key)
			}
		}
		if !shown.IsSuperset(selected) {
			s.UnlabelledNodes.Insert(node.Name)
		}
	}
}

func isRepeated(title string, columns []table.Column) bool {
	hasTitle := func(column table.Column) bool { return column.Title == title }
	return slices.ContainsFunc(columns[slices.IndexFunc(columns, hasTitle)+1:], hasTitle)
}

func (c *collector) warnOfColumns(columns []table.Column) {
	for _, column := range columns {
		c.warnings.Add(unreadColumns, column.Title)
	}
}

// keysByTitle gives the label that each title stands for, and "" where it could be one of several.
func keysByTitle(selected sets.Set[string]) map[string]string {
	keys, seen := maps.Clone(wellKnownColumns), sets.New[string]()
	for key := range selected {
		title := strings.ToUpper(path.Base(key))
		switch {
		case selected.Has(wellKnownColumns[title]):
		case seen.Has(title):
			keys[title] = ""
		default:
			keys[title] = key
		}
		seen.Insert(title)
	}
	return keys
}

// selectedNodeLabels returns the keys of the node labels that policies, pods and workloads go by.
func selectedNodeLabels(s *cluster.Snapshot) sets.Set[string] {
	keys := sets.New[string]()
	for _, p := range s.Policies {
		for _, role := range p.Spec.Roles {
			addSelectorKeys(keys, slices.Concat(role.NodeSelectors, role.Prefer))
			for _, share := range role.Shares {
				addSelectorKeys(keys, []metav1.LabelSelector{ptr.Deref(share.Nodes, metav1.LabelSelector{})})
			}
			for _, key := range role.SpreadOver {
				// Every role spreads over zones by default, also in a cluster that has none.
				if key != corev1.LabelTopologyZone {
					keys.Insert(key)
				}
			}
		}
	}
	for _, pod := range s.Pods {
		addPodKeys(keys, &pod.Spec)
	}
	for _, w := range s.Workloads {
		addPodKeys(keys, &w.Template.Spec)
	}
	return keys.Delete("")
}

func addSelectorKeys(keys sets.Set[string], selectors []metav1.LabelSelector) {
	for _, selector := range selectors {
		keys.Insert(slices.Collect(maps.Keys(selector.MatchLabels))...)
		for _, requirement := range selector.MatchExpressions {
			keys.Insert(requirement.Key)
		}
	}
}

func addPodKeys(keys sets.Set[string], spec *corev1.PodSpec) {
	keys.Insert(slices.Collect(maps.Keys(spec.NodeSelector))...)
	for _, constraint := range spec.TopologySpreadConstraints {
		keys.Insert(constraint.TopologyKey)
	}
	if spec.Affinity == nil {
		return
	}
	terms := slices.Clone(policy.RequiredNodeTerms(spec))
	if affinity := spec.Affinity.NodeAffinity; affinity != nil {
		for _, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, preferred.Preference)
		}
	}
	for _, term := range terms {
		for _, requirement := range term.MatchExpressions {
			keys.Insert(requirement.Key)
		}
	}
	for _, affinity := range []*corev1.PodAffinity{spec.Affinity.PodAffinity, (*corev1.PodAffinity)(spec.Affinity.PodAntiAffinity)} {
		if affinity == nil {
			continue
		}
		for _, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
			keys.Insert(term.TopologyKey)
		}
		for _, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
			keys.Insert(preferred.PodAffinityTerm.TopologyKey)
		}
	}
}
