#!/bin/bash
# Migrates a small legacy container in a temporary directory. `make demo` runs it.
set -euo pipefail

generator=$(realpath "$(dirname "$0")/../Tests/harness/legacy.py")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset SCRUBJAY_DEVICE_KEY_FILE
export SCRUBJAY_HOME=$scratch/home SCRUBJAY_PASSCODE_FILE=$scratch/passcode

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

python3 "$generator" container >secrets.txt
echo 'correct horse battery staple' >passcode

echo "An old app has left $(wc -l <secrets.txt) secrets in these files:"
show grep -rlFf secrets.txt container
show scrubjay init
show scrubjay migrate container --dry-run
show scrubjay migrate container --yes
show scrubjay cat container Documents/notes.txt
show scrubjay keychain get --app com.acme.notes --service Library/Preferences/com.acme.notes.plist --account auth/token
echo
show scrubjay scan container --find-file secrets.txt
if show grep -rlFf secrets.txt container home; then exit 1; fi
echo "No plaintext is left, in the container or in the home."
