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

# A path as a pattern that matches only itself.
literal() { printf '%s\n' "$1" | sed 's/[][*?\\]/\\&/g'; }

# First comes what was protected file by file. Transparent directories are protected while they are empty, and then filled.
restore() {
    local name=/${directory##*/} progress=$keys.restoring status inner patterns=()
    local restore=(restic restore latest --path "$directory" --target "${directory%/*}/" --verify)
    if [[ ! -e $progress && -n $(find "$directory" ! -type d -print -quit) ]]; then
        echo "$directory is not empty, so nothing was restored." >&2
        return 2
    fi
    touch -- "$progress"
    if [[ ! -s $progress ]]; then
        restic dump latest --path "$directory" "$keys" >"$keys.new"
        scrubjay restore "$keys.new" --identity "$key"
        rm -- "$keys.new"
        status=$(scrubjay status --json)
        while IFS= read -r inner; do
            mkdir -p -- "$inner"
            patterns+=("$(literal "$name${inner#"$directory"}")")
        done < <(jq -r --arg top "$directory/" '.directories[].path | select(. + "/" | startswith($top))' <<<"$status")
        "${restore[@]}" --exclude '/*' --exclude "!$(literal "$name")" "${patterns[@]/#/--exclude=}"
        restic dump latest --path "$directory" "$name/.scrubjay-install" >"$directory/.scrubjay-install"
        printf '%s\n' "${patterns[@]}" >"$progress"
        sync
    fi
    mapfile -t patterns < <(grep . "$progress")
    scrubjay migrate "$directory" --yes "$@" || {
        echo "Mend that, and run this script again. It passes the flags that you add to migrate." >&2
        return 2
    }
    ((${#patterns[@]} == 0)) || scrubjay run "$directory" -- "${restore[@]}" "${patterns[@]/#/--include=}"
    scrubjay check "$directory"
    rm -- "$progress"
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
    restore "$@"
    ;;
*)
    echo "The first word must be backup or restore." >&2
    exit 2
    ;;
esac
