#!/bin/bash
# A release upgrade that undoes its migration if the new release fails. Stop the app first.
# What that release has written to the data stays. If the health check can change data, take a snapshot before.
#
#   upgrade.sh DIR POLICY BACKUP RECIPIENT HEALTH-CHECK...
#
# SCRUBJAY_HOME and SCRUBJAY_PASSCODE_FILE name the keys. The health check is any command that succeeds if the new
# release can read its data. After an interruption, run the same line again.
#
# It exits 0 if the upgrade holds, 1 if the migration was undone, and with another code if it needs attention.
set -euo pipefail
directory=$1 policy=$2 backup=$3 recipient=$4
shift 4

scrubjay init
# A second instance of the app gets an id, keys and items of its own. A copy of the first shares them.
first_run=(scrubjay first-run "$directory" --policy "$policy" --own-id --wait)
found=$("${first_run[@]}" --dry-run --json)
if [[ $found == *'"action": "clear-items"'* ]]; then
    echo "$directory is empty, and the app has secrets. Put its data back; if it is gone, 'scrubjay first-run' destroys them." >&2
    exit 2
fi
"${first_run[@]}" --yes

# The plans of this upgrade wait beside the backup until it has ended, one way or the other.
plans=$backup.plans-$({ realpath -m -- "$directory" && cat -- "$policy"; } | sha256sum | cut -c1-16)
mkdir -p -- "$plans"
migrate=(scrubjay migrate "$directory" --policy "$policy" --all-or-nothing --wait)

# The dry run serves if the real one is killed, and its report for a file that has come since.
recorded() {
    local status=0
    "${migrate[@]}" "$@" --json >"$plans/new" || status=$?
    if ((status < 2 || status == 4)); then
        mv -- "$plans/new" "$plans/$(date +%s%N).json" && sync -f -- "$plans" || return
    fi
    return "$status"
}

roll_back() {
    local plan only=()
    for plan in "$plans"/*.json; do
        [[ -e $plan ]] && only+=(--only "$plan")
    done
    # What the failed release wrote in the place of the data goes to DIR/.scrubjay-aside.
    ((${#only[@]} == 0)) || scrubjay revert "$directory" "${only[@]}" --on-conflict protected --yes --wait
}

if recorded --dry-run && recorded --yes &&
    scrubjay backup "$backup" --recipient "$recipient" --replace &&
    "$@" && scrubjay check "$directory" --wait; then
    rm -r -- "$plans"
    echo "Upgraded. Keep $backup on another machine."
else
    echo "The upgrade failed; undoing the migration. What the new release has changed in the data stays changed." >&2
    roll_back || {
        echo "The migration is not undone yet. Mend what is named above, then run the same line again." >&2
        exit 2
    }
    rm -r -- "$plans"
    exit 1
fi
