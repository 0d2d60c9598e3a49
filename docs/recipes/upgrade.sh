#!/bin/bash
# A release upgrade that either holds, or leaves the data, the keys and the keychain as they were. Stop the app first.
#
#   upgrade.sh DIR POLICY BACKUP RECIPIENT COMMAND...
#
# SCRUBJAY_HOME and SCRUBJAY_PASSCODE_FILE name the keys. COMMAND may change the data, and succeeds if the new release
# works. After an interruption, run the same line again.
#
# It exits 0 if the upgrade holds, 1 if everything was put back, and with another code if it needs attention.
set -euo pipefail

steps() {
    local directory=$1 policy=$2 backup=$3 recipient=$4 found
    shift 4
    # A second instance of the app gets an id, keys and items of its own. A copy of the first shares them.
    local first_run=(scrubjay first-run "$directory" --policy "$policy" --own-id --wait)
    found=$("${first_run[@]}" --dry-run --json)
    if [[ $found == *'"action": "clear-items"'* ]]; then
        echo "$directory is empty, and the app has secrets. Put its data back; if it is gone, 'scrubjay first-run' destroys them." >&2
        return 1
    fi
    "${first_run[@]}" --yes
    scrubjay migrate "$directory" --policy "$policy" --all-or-nothing --yes --wait
    "$@"
    scrubjay check "$directory" --wait
    scrubjay backup "$backup" --recipient "$recipient" --replace
    echo "Keep $backup on another machine."
}

: "${5:?usage: upgrade.sh DIR POLICY BACKUP RECIPIENT COMMAND...}"
scrubjay init
mkdir -p -- "$1"
exec scrubjay attempt "$1" --wait -- bash -euc "$(declare -f steps); steps \"\$@\"" upgrade.sh "$@"
