package table

import "regexp"

// Other is a row of another kind, as kubectl get all prints them.
type Other struct {
	// Kind is in lower case. Group is empty for the core group, and Namespace if the table does not show it.
	Kind, Group, Namespace, Name string
}

var kindAndName = regexp.MustCompile(`^([a-z][a-z0-9]*)(?:\.([a-z0-9.-]+))?/([\w.:*-]+)$`)

// otherRow returns nil unless the row starts with a name such as deployment.apps/web.
func otherRow(cells []string, h header) *Other {
	if len(cells) < 2 {
		return nil
	}
	namespace, match := "", kindAndName.FindStringSubmatch(cells[0])
	if match == nil && isNamespace(cells[0]) {
		namespace, match = cells[0], kindAndName.FindStringSubmatch(cells[1])
	}
	if match == nil || match[2] == "" && (match[1] == "pod" || match[1] == "node") {
		return nil
	}
	// With no header of its own, only a well-known prefix tells a row from a path in a sentence.
	hasHeader := h != nil && !h.ofPods() && !h.ofNodes()
	if !hasHeader && match[1] != "service" && match[2] != "apps" && match[2] != "batch" && match[2] != "autoscaling" {
		return nil
	}
	return &Other{Kind: match[1], Group: match[2], Namespace: namespace, Name: match[3]}
}
