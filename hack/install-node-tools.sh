#!/usr/bin/env bash
# Unpacks Debian's containerd, runc and CNI plugins into .tools/containerd, for make test-node. It installs nothing.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix=$PWD/.tools/containerd
if [[ -f $prefix/installed ]]; then
  exit 0
fi
if ! command -v apt-get >/dev/null; then
  echo "no apt-get here, so make test-node will skip" >&2
  exit 0
fi
packages=$(mktemp -d)
trap 'rm -rf "$packages"' EXIT
chmod a+rwx "$packages"
if ((EUID == 0)); then
  apt-get -qq update
fi
(cd "$packages" && apt-get -qq download containerd runc containernetworking-plugins libseccomp2)
mkdir -p "$prefix"
for package in "$packages"/*.deb; do
  dpkg-deb --extract "$package" "$prefix"
done
touch "$prefix/installed"
