#!/bin/sh
# Runs rolectl render with Helm's --post-renderer-args.

# Helm 4 discards a post-renderer's standard error, so errors and warnings go straight to Helm's
# own if that is a pipe, as in CI, or else to the terminal.
if [ -p "/proc/$PPID/fd/2" ] && [ -w "/proc/$PPID/fd/2" ]; then
  exec 2>>"/proc/$PPID/fd/2"
elif (: >/dev/tty) 2>/dev/null; then
  exec 2>/dev/tty
fi

rolectl=$(dirname "$0")/rolectl
if [ ! -x "$rolectl" ] && ! rolectl=$(command -v rolectl); then
  echo "rolectl is neither in $(dirname "$0") nor on PATH" >&2
  exit 2
fi
# Helm 3 needs the command's name among the arguments, and the same ones work here.
if [ "${1-}" = render ]; then
  shift
fi
exec "$rolectl" render "$@"
