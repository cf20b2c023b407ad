#!/usr/bin/env bash
# Usage: install-page-tools.sh
# Installs Node.js into .tools/node, and the linter and the type checker of the page's scripts. Needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix=$PWD/.tools/node
rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge nodejs==22.22.3
PATH=$prefix/bin:$PATH npm --prefix hack/page-tools ci --ignore-scripts --no-audit --no-fund
touch "$prefix/installed"
