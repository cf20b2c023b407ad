#!/usr/bin/env bash
# Usage: install-tools.sh
# Installs from conda-forge, into .tools/, the programs that some tests run. Needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

# install_tool FOLDER PROGRAM PACKAGE VERSION [LIBRARY...]. test/tools looks for .tools/FOLDER/bin/PROGRAM.
install_tool() {
  local prefix=$PWD/.tools/$1 program=$2 spec=$3==$4
  if [[ -x $prefix/bin/$program && -f $prefix/installed && $(<"$prefix/installed") == "$spec" ]]; then
    return
  fi
  if ! command -v micromamba >/dev/null; then
    echo "installing $spec needs micromamba on PATH" >&2
    exit 1
  fi
  echo "installing $spec" >&2
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge --no-deps "$spec" "${@:5}"
  echo "$spec" >"$prefix/installed"
}

install_tool helm3 helm kubernetes-helm 3.19.0
install_tool helm4 helm kubernetes-helm 4.2.0
install_tool kustomize kustomize kustomize 5.8.1
install_tool kubectl kubectl kubernetes-client 1.34.3
install_tool kube-apiserver-1.34 kube-apiserver kubernetes-server 1.34.3
install_tool jq jq jq 1.8.2 oniguruma==6.9.10
install_tool kubelet kubelet kubernetes-node 1.34.3
install_tool actionlint actionlint actionlint 1.7.12
