#!/bin/bash
# Makes a masked plain dump from one of pg_dump's custom, tar or directory format.
#
#   dump.sh DUMP POLICY OUTPUT [SANITIZE-OPTION...]
#
# POLICY has a rule such as {"match": "dump.sql", "sanitize": "mask", "columns": ["users.email"]}. The unmasked text waits in
# $TMPDIR, which needs room for it, and is wiped. OUTPUT stays only if it is clean. Load it with psql.
set -euo pipefail
dump=$1 policy=$2 output=$3
shift 3

if [[ -e $output ]]; then
    echo "dump.sh: $output exists; choose another name" >&2
    exit 2
fi
plain=$(mktemp -d)
trap 'scrubjay wipe --recursive --yes "$plain" >/dev/null' EXIT
pg_restore --file "$plain/dump.sql" "$dump"
scrubjay sanitize "$plain/dump.sql" --policy "$policy" --mask --output "$output" "$@" || {
    status=$?
    [[ ! -e $output ]] || scrubjay wipe --yes "$output" >/dev/null
    exit "$status"
}
