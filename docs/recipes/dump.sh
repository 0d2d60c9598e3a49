#!/bin/bash
# Makes a masked plain dump from one of pg_dump's custom, tar or directory format.
#
#   dump.sh DUMP POLICY OUTPUT [SANITIZE-OPTION...]
#
# POLICY has a rule such as {"match": "dump.sql", "sanitize": "mask", "columns": ["users.email"]}. The unmasked text waits in
# $TMPDIR, which needs room for it, and is wiped. Load OUTPUT with psql.
set -euo pipefail
dump=$1 policy=$2 output=$3
shift 3

plain=$(mktemp -d)
trap 'scrubjay wipe --recursive --yes "$plain" >/dev/null' EXIT
pg_restore --file "$plain/dump.sql" "$dump"
scrubjay sanitize "$plain/dump.sql" --policy "$policy" --mask --output "$output" "$@"
