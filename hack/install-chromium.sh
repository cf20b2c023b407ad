#!/usr/bin/env bash
# Installs Chromium, which the HTML report's tests drive, unless $CHROMIUM or PATH already has it.
set -euo pipefail

if [[ -n ${CHROMIUM:-} ]]; then
  command -v "$CHROMIUM" >/dev/null && exit 0
  echo "CHROMIUM is $CHROMIUM, which is not a program" >&2
  exit 1
fi
for name in chromium chromium-browser google-chrome; do
  command -v "$name" >/dev/null && exit 0
done
if ! command -v apt-get >/dev/null; then
  echo "no apt-get here: install Chromium yourself, and put it on PATH or name it in CHROMIUM" >&2
  exit 1
fi

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
if ((EUID != 0)); then
  apt=(sudo "${apt[@]}")
fi
"${apt[@]}" update
# Without a font, Chromium lays out no text.
"${apt[@]}" install --yes --no-install-recommends chromium fonts-liberation
