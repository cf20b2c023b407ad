package policy

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MatchGlob reports whether name matches pattern, in which only * is special.
func MatchGlob(pattern, name string) bool {
	prefix, pattern, isGlob := strings.Cut(pattern, "*")
	if !isGlob {
		return prefix == name
	}
	name, ok := strings.CutPrefix(name, prefix)
	for ok {
		part, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
		pattern = rest
	}
	return false
}

// MatchNamespace is MatchGlob, except that kube-system has to be named in full.
func MatchNamespace(pattern, namespace string) bool {
	if namespace == metav1.NamespaceSystem {
		return pattern == namespace
	}
	return MatchGlob(pattern, namespace)
}

// Matches reports whether the workload answers to a name or glob.
func (w Identity) Matches(pattern string) bool {
	return MatchGlob(pattern, w.Name) || w.Alias != "" && MatchGlob(pattern, w.Alias)
}

func holdsNamespace(patterns []string, namespace string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return MatchNamespace(pattern, namespace) })
}
