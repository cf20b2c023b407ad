// Package manifests embeds what a cluster needs installed before role-scheduler can run.
package manifests

import _ "embed"

//go:embed chart/crds/rolepolicies.yaml
var crd string

// CRD returns the CustomResourceDefinition of RolePolicy, as YAML.
func CRD() []byte {
	return []byte(crd)
}
