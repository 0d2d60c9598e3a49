#!/bin/bash
# Signs the user out, or erases all that the app has stored.
#
#   logout-reset.sh logout|reset DIR [OPTION...]
#
# Exit 3 means that a session is left. Exit 4 means that the steps are done, but checking protected data needs the passcode.
set -euo pipefail
command=$1 directory=$2
shift 2
[[ $command == logout || $command == reset ]] || {
    echo "usage: $0 logout|reset DIR [OPTION...]" >&2
    exit 2
}

scrubjay "$command" "$directory" --yes --wait "$@"

# The app, if it is still running, may have written more meanwhile.
status=0
scrubjay "$command" "$directory" --check --wait "$@" >/dev/null || status=$?
((status != 3)) || echo "$directory has been written to since. Stop the app, and run this again." >&2
exit "$status"
