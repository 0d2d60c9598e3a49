#!/bin/bash
# A release upgrade that rolls back. Stop the app first.
#
#   upgrade.sh DIR POLICY BACKUP RECIPIENT HEALTH-CHECK...
#
# SCRUBJAY_HOME and SCRUBJAY_PASSCODE_FILE name the keys. The health check is any command that succeeds if the new
# release can read its data. After an interruption, run the same line again.
set -euo pipefail
directory=$1 policy=$2 backup=$3 recipient=$4
shift 4

scrubjay init
scrubjay first-run "$directory" --policy "$policy" --yes

if scrubjay migrate "$directory" --policy "$policy" --yes --wait &&
    scrubjay backup "$backup" --recipient "$recipient" --replace &&
    scrubjay check "$directory" && "$@"; then
    echo "Upgraded. Keep $backup on another machine."
else
    echo "The upgrade failed; giving the old release its data back." >&2
    scrubjay revert "$directory" --yes --wait
    exit 1
fi
