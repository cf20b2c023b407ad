#!/bin/sh
# Usage: write-files.sh RELEASE CHECKOUT
# Fills RELEASE/written with what the programs and the chart of a built checkout make of RELEASE/accepted.
set -eu
checkout=$(cd "$2" && pwd)
PATH=$checkout/bin:$PATH
cd "$1"
mkdir -p written

while read -r name command; do
	# The status 1 is for audit's findings.
	$command >"written/$name.json" </dev/null || [ $? -eq 1 ]
done <reports.txt

rolectl render --policy accepted/policy.yaml <accepted/manifests.yaml >written/rendered.yaml
rolectl render --policy accepted/policy.yaml --keep-scheduler <accepted/manifests.yaml >written/rendered-keep-scheduler.yaml

configmap=$(helm template role-scheduler "$checkout/manifests/chart" --kube-version=1.37.2 \
	--values accepted/values.yaml --show-only templates/configmap.yaml)
printf '%s\n' "$configmap" | sed -n '/^data:/,$s/^    //p' >written/scheduler-chart.yaml
