package replay

import (
	"cmp"
	"fmt"
)

// These functions write a what-if as its flag takes it.

func additionText(addition NodeAddition) string {
	like := addition.Like
	if addition.Node != nil {
		like = cmp.Or(like, addition.Node.Name)
	}
	return fmt.Sprintf("%s=%d", like, addition.Count)
}

func labelText(change LabelChange) string {
	if change.Remove {
		return change.Nodes + ":" + change.Key + "-"
	}
	return change.Nodes + ":" + change.Key + "=" + change.Value
}

func taintText(change TaintChange) string {
	text := change.Nodes + ":" + change.Taint.ToString()
	if change.Remove {
		return text + "-"
	}
	return text
}

func scaleText(change Scale) string { return fmt.Sprintf("%s=%d", change.Workload, change.Replicas) }

func patternText(pattern string) string { return pattern }
