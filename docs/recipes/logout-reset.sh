#!/bin/bash
# Signs the user out, or erases all that the app has stored. Neither needs the passcode.
#
#   logout-reset.sh logout|reset DIR [OPTION...]
set -euo pipefail
command=$1 directory=$2
shift 2
[[ $command == logout || $command == reset ]] || {
    echo "usage: $0 logout|reset DIR [OPTION...]" >&2
    exit 2
}

scrubjay "$command" "$directory" --yes --wait "$@"

# Exit 3 if the app, still running, has written more meanwhile.
scrubjay "$command" "$directory" --check "$@"
