#!/usr/bin/env bash
# Regenerates the deep copies and the CRD. With --verify, changes nothing and fails if they are stale.
set -euo pipefail
cd "$(dirname "$0")/.."

api=pkg/apis/v1alpha1
fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT

go -C hack/tools build -o ../../.tools/controller-gen sigs.k8s.io/controller-tools/cmd/controller-gen
.tools/controller-gen object crd paths="./$api" output:dir="$fresh"
go run ./hack/refinecrd <"$fresh/role-scheduler.dev_rolepolicies.yaml" >"$fresh/rolepolicies.yaml"

status=0
for file in "$api/zz_generated.deepcopy.go" manifests/chart/crds/rolepolicies.yaml; do
  generated="$fresh/$(basename "$file")"
  if cmp -s "$file" "$generated"; then
    continue
  elif [[ ${1:-} == --verify ]]; then
    diff -uN "$file" "$generated" || true
    echo "$file is stale: run make generate" >&2
    status=1
  else
    cp "$generated" "$file"
  fi
done
exit "$status"
