#!/bin/bash
# Protects a small service in a temporary directory, and runs it unmodified. `make demo` runs this.
set -euo pipefail

docs=$(realpath "$(dirname "$0")")
scratch=$(mktemp -d)
clean_up() {
    cd /
    if mountpoint -q "$scratch/shop"; then umount "$scratch/shop"; fi
    if [[ -e $scratch/shop/.scrubjay-volume ]]; then chattr -i "$scratch/shop"; fi
    rm -rf --one-file-system "$scratch"
}
trap clean_up EXIT
cd "$scratch"
unset SCRUBJAY_DEVICE_KEY_FILE SCRUBJAY_DEVICE_KEY_COMMAND
export SCRUBJAY_HOME=$scratch/keys SCRUBJAY_PASSCODE_FILE=$scratch/passcode
echo 'correct horse battery staple' >passcode

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

is_possible() { scrubjay migrate shop --app shop --transparent --dry-run "$@" >/dev/null 2>&1; }

cp "$docs/shop.py" .
python3 shop.py shop setup
python3 shop.py shop order ann tea
token=$(sed -n 's/^PAYMENT_TOKEN=//p' shop/.env)

echo "shop.py knows nothing of scrubjay. It has left its data in the directory shop."
show scrubjay scan shop || (($? == 3))
show scrubjay init

volume=()
is_possible || volume=(--volume 64M)
if is_possible "${volume[@]}"; then
    show scrubjay migrate shop --app shop --transparent "${volume[@]}" --yes
    show scrubjay run shop -- python3 shop.py shop order bob jam
    show scrubjay run shop -- python3 shop.py shop list
    show scrubjay lock shop
    show ls -A shop
    result="The shop ran on an encrypted directory."
else
    echo '{"version": 1, "app": "shop", "rules": [
  {"match": ".env", "migrate": "lift"},
  {"match": ["exports/**", "logs/**"], "migrate": "protect"}]}' >policy.json
    show cat policy.json
    show scrubjay migrate shop --policy policy.json --yes
    show cat shop/.env
    show scrubjay cat shop exports/customers.csv
    show scrubjay run shop --env-from .env -- python3 shop.py shop list
    result="The shop ran with its token from the keychain. Its database is still plain: to encrypt that under an unmodified program
takes ext4 with encryption, or a volume, which this demo makes when root runs it."
fi

if grep -rlsF "$token" . | grep .; then exit 1; fi
printf '\n%s\nThe token is in no file on the disk. Go on with docs/README.md.\n' "$result"
