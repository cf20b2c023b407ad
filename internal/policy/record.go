package policy

import (
	"iter"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// The annotation that records an applied role is a list of NAME=TEXT entries, such as
//
//	role=meta; node=pool In a,b & ssd Exists; prefer=100 spot Exists; tolerate=app=x:NoSchedule; scheduler=
//
// Label syntax cannot hold the separators, and CEL, which has no JSON parser, can split on them.
const (
	EntrySeparator       = "; "
	RequirementSeparator = " & "

	EntryRole      = "role="
	EntryNode      = "node="
	EntryPrefer    = "prefer="
	EntryTolerate  = "tolerate="
	EntryScheduler = "scheduler="
	// EntryTolerateFirst is a toleration that went before the pod's own, and not after them.
	EntryTolerateFirst = "tolerate-first="
)

// record lists what applying a role added.
type record struct {
	role        string
	nodeRules   []string
	preferences []string
	// Of a pod's tolerations with one text, firstTolerations means the first, and tolerations the last.
	firstTolerations []string
	tolerations      []string
	// formerScheduler is set where schedulerName was replaced.
	formerScheduler *string
}

func recordOf(annotations map[string]string) record {
	return parseRecord(annotations[v1alpha1.AppliedAnnotation])
}

// entries yields the name, with its equals sign, and the text of each entry of an annotation.
func entries(annotation string) iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) {
		for entry := range strings.SplitSeq(annotation, EntrySeparator) {
			nameEnd := strings.IndexByte(entry, '=') + 1
			if !yield(entry[:nameEnd], entry[nameEnd:]) {
				return
			}
		}
	}
}

func parseRecord(annotation string) record {
	var r record
	for name, text := range entries(annotation) {
		switch name {
		case EntryRole:
			r.role = text
		case EntryNode:
			r.nodeRules = append(r.nodeRules, text)
		case EntryPrefer:
			r.preferences = append(r.preferences, text)
		case EntryTolerateFirst:
			r.firstTolerations = append(r.firstTolerations, text)
		case EntryTolerate:
			r.tolerations = append(r.tolerations, text)
		case EntryScheduler:
			r.formerScheduler = new(text)
		}
	}
	return r
}

// RenderedRole returns the name of the role that was applied to a pod or template, if any.
func RenderedRole(annotations map[string]string) string { return recordOf(annotations).role }

func (r *record) String() string {
	var out strings.Builder
	out.WriteString(EntryRole + r.role)
	write := func(name string, texts ...string) {
		for _, text := range texts {
			out.WriteString(EntrySeparator + name + text)
		}
	}
	write(EntryNode, r.nodeRules...)
	write(EntryPrefer, r.preferences...)
	write(EntryTolerateFirst, r.firstTolerations...)
	write(EntryTolerate, r.tolerations...)
	if r.formerScheduler != nil {
		write(EntryScheduler, *r.formerScheduler)
	}
	return out.String()
}

// RequirementText is how the annotation and messages write a requirement: "pool In a,b".
func RequirementText(requirement corev1.NodeSelectorRequirement) string {
	text := requirement.Key + " " + string(requirement.Operator)
	if len(requirement.Values) > 0 {
		text += " " + strings.Join(requirement.Values, ",")
	}
	return text
}

// TermText writes a node term's label requirements.
func TermText(term corev1.NodeSelectorTerm) string {
	texts := make([]string, len(term.MatchExpressions))
	for i, requirement := range term.MatchExpressions {
		texts[i] = RequirementText(requirement)
	}
	return strings.Join(texts, RequirementSeparator)
}

// PreferenceText writes a preferred node term with its weight.
func PreferenceText(preference corev1.PreferredSchedulingTerm) string {
	return strconv.Itoa(int(preference.Weight)) + " " + TermText(preference.Preference)
}

// TolerationText writes a toleration as "key=value:effect", or "key:effect" for Exists.
// Tolerations with the same text match the same taints, but may differ in their seconds.
func TolerationText(toleration corev1.Toleration) string {
	match := toleration.Key
	switch toleration.Operator {
	case corev1.TolerationOpExists:
	case corev1.TolerationOpEqual, "":
		match += "=" + toleration.Value
	default:
		match += " " + string(toleration.Operator) + " " + toleration.Value
	}
	return match + ":" + string(toleration.Effect)
}

// DurationText writes how long a toleration lasts: "for 60s", or "with no time limit".
func DurationText(toleration corev1.Toleration) string {
	if toleration.TolerationSeconds == nil {
		return "with no time limit"
	}
	return "for " + strconv.FormatInt(*toleration.TolerationSeconds, 10) + "s"
}
