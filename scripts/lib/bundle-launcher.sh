#!/bin/sh
# Starts the bundle's samebits, or says why this machine cannot. It writes nothing.
launcher=$0
[ ! -L "$launcher" ] || launcher=$(readlink -f -- "$launcher")
case $launcher in
  */*) bundle=${launcher%/*} ;;
  *) bundle=. ;;
esac

# The loader's own exit status, 1, would read as a failed check.
if ! problem=$("$bundle/bin/samebits" --version 2>&1); then
  {
    printf 'samebits: this bundle cannot run on this machine:\n%s\n\n' "$problem"
    while IFS= read -r line; do printf '%s\n' "$line"; done <"$bundle/NEEDS.txt"
  } >&2
  exit 2
fi

export SAMEBITS_PROGRAM="$0"
exec "$bundle/bin/samebits" "$@"
