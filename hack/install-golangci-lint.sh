#!/usr/bin/env bash
# Usage: install-golangci-lint.sh VERSION PREFIX
# Installs PREFIX/bin/golangci-lint. A conda-forge build saves minutes of compiling.
set -euo pipefail
version=$1
prefix=$2

if command -v micromamba >/dev/null; then
  if micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge --no-deps "golangci-lint==$version" &&
    "$prefix/bin/golangci-lint" version; then
    exit 0
  fi
  echo "conda-forge gave no working golangci-lint $version; building it from source" >&2
  rm -f "$prefix/bin/golangci-lint"
fi
GOBIN="$prefix/bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
