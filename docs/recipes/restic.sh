#!/bin/bash
# Backs a container and its keys up with restic, and brings both back on a new host. No plaintext reaches either disk.
#
#   restic.sh backup DIR KEYS RECIPIENT
#   restic.sh restore DIR KEYS IDENTITY [FLAG...]
#
# KEYS is where the backup of the keys is written, such as /var/lib/acme-backup/keys.age. Give the same DIR and KEYS
# to both. RECIPIENT and IDENTITY are from age-keygen; keep the identity, and restic's password, away from the host.
# The flags are for 'scrubjay migrate', if the new host needs "--transparent --volume 20G" or "--enable-encryption".
#
# SCRUBJAY_HOME, SCRUBJAY_PASSCODE_FILE, RESTIC_REPOSITORY and RESTIC_PASSWORD_FILE must be set, to absolute paths.
# Stop the app for a backup. A restore needs jq, and DIR must be empty; after an interruption, run it again.
set -euo pipefail
: "${4:?usage: restic.sh backup DIR KEYS RECIPIENT, or restic.sh restore DIR KEYS IDENTITY [FLAG...]}"
way=$1 directory=$(realpath -m -- "$2") keys=$(realpath -m -- "$3") key=$4
shift 4

# First comes what was protected file by file. Transparent directories are protected while they are empty, and then filled.
fill() {
    local directory=$1 name=/${1##*/} inner patterns=()
    shift
    if [[ -n $(find "$directory" -name '.scrubjay-aside' -prune -o -name '.scrubjay-attempt-*' -prune -o ! -type d -print -quit) ]]; then
        echo "$directory is not empty, so nothing was restored." >&2
        return 1
    fi
    local restore=(restic restore latest --path "$directory" --target "${directory%/*}/" --verify) status
    status=$(scrubjay status --json)
    while IFS= read -r inner; do
        mkdir -p -- "$inner"
        patterns+=("$name${inner#"$directory"}")
    done < <(jq -r --arg top "$directory/" '.directories[].path | select(. + "/" | startswith($top))' <<<"$status")
    "${restore[@]}" --exclude '/*' --exclude "!$name" "${patterns[@]/#/--exclude=}"
    restic dump latest --path "$directory" "$name/.scrubjay-install" >"$directory/.scrubjay-install"
    scrubjay migrate "$directory" --yes "$@"
    ((${#patterns[@]} == 0)) || scrubjay run "$directory" -- "${restore[@]}" "${patterns[@]/#/--include=}"
    scrubjay check "$directory"
}

case $way in
backup)
    scrubjay backup "$keys" --recipient "$key" --replace
    cd "${directory%/*}/"
    # restic sees nothing in a closed directory, so it runs with the directory open.
    scrubjay run "$directory" -- restic backup "./${directory##*/}" "$keys"
    ;;
restore)
    scrubjay init
    mkdir -p -- "$directory" "${keys%/*}/"
    saved=$(mktemp)
    trap 'rm -- "$saved"' EXIT
    restic dump latest --path "$directory" "$keys" >"$saved"
    scrubjay restore "$saved" --identity "$key"
    scrubjay attempt "$directory" -- bash -euo pipefail -c "$(declare -f fill); fill \"\$@\"" restic.sh "$directory" "$@"
    ;;
*)
    echo "The first word must be backup or restore." >&2
    exit 2
    ;;
esac
