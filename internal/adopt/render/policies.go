package render

import (
	"fmt"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/adopt/render/yamledit"
	policyfile "github.com/role-scheduler/role-scheduler/internal/policy/file"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// PoliciesIn returns the RolePolicies among some manifests, and whether these hold anything else.
// Errors start with name.
func PoliciesIn(name, manifests string) (policies []*v1alpha1.RolePolicy, hasOthers bool, err error) {
	for document, err := range yamledit.Documents(manifests) {
		if err != nil {
			return nil, false, fmt.Errorf("%s: %w", name, err)
		}
		for _, value := range objectsIn(document.Root) {
			if !isPolicy(value) {
				hasOthers = true
				continue
			}
			text, line := document.Source()
			if value != document.Root {
				// An item of a list has no text of its own, and so no line numbers.
				text, line = value.String(), 0
			}
			decoded, err := policyfile.Decode(name, line, []byte(text))
			if err != nil {
				return nil, false, err
			}
			policies = append(policies, decoded)
		}
	}
	return policies, hasOthers, nil
}

func objectsIn(root *yamledit.Value) []*yamledit.Value {
	switch {
	case root.Kind() == yamledit.Null:
		return nil
	case root.Kind() == yamledit.Sequence:
		return root.Items()
	case strings.HasSuffix(root.Get("kind").Text(), "List") && root.Get("items").Kind() == yamledit.Sequence:
		return root.Get("items").Items()
	}
	return []*yamledit.Value{root}
}

// isPolicy goes by the group alone. A misspelt kind is then refused, and another project's RolePolicy is not.
func isPolicy(value *yamledit.Value) bool {
	return strings.HasPrefix(value.Get("apiVersion").Text(), v1alpha1.GroupName+"/")
}
