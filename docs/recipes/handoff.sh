#!/bin/bash
# Sanitizes a directory for handoff, with a signed receipt, then checks both as the recipient would.
#
#   handoff.sh DIR RECEIPT KEY [SANITIZE-OPTION...]
#
# Make KEY with `openssl genpkey -algorithm ed25519 -out KEY`. Exit 3 means that findings remain: remove them, accept
# them in a policy, or add --wipe-findings.
set -euo pipefail
directory=$1 receipt=$2 key=$3
shift 3

scrubjay sanitize "$directory" --yes --receipt "$receipt" --sign-key "$key" "$@"

# The recipient should get the public key from you by another way than the data.
openssl pkeyutl -verify -rawin -in "$receipt" -sigfile "$receipt.sig" -pubin -inkey <(openssl pkey -in "$key" -pubout)
scrubjay check "$directory" --receipt "$receipt"
