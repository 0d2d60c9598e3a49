#!/bin/bash
# Makes a sanitized copy of a machine's disk image, raw or qcow2. It needs root, qemu-img and util-linux.
#
#   image.sh IMAGE OUTPUT [SANITIZE-OPTION...]
#
# OUTPUT is qcow2 if its name ends in .qcow2, and otherwise raw. It appears only if every partition is clean. Give --mask or
# --wipe-findings for what the rootfs profile does not take by itself. IMAGE is only read, and its snapshots are not copied.
set -euo pipefail
image=$1 output=$2
shift 2
options=("$@") lists=()

fail() {
    echo "image.sh: $1" >&2
    exit 1
}

# Each partition has a run of its own, so options that ask for one result, or for none, cannot be passed on.
while (($#)); do
    case $1 in
    --mask | --wipe-findings | --personal-data | --verbose) shift ;;
    --policy | --domain | --allow-unexamined | --fail-on) shift 2 ;;
    --find-file | --rules)
        [[ -f ${2-} ]] || fail "$1 needs a regular file, since it is read for each partition"
        lists+=("$1" "$2")
        shift 2
        ;;
    *) fail "$1 cannot be used here; see the options in this script" ;;
    esac
done
[[ ! -e $output ]] || fail "$output exists; choose another name"
work=$(mktemp -d "$output.XXXXXX")
raw=$work/disk.raw root=$work/root device=

detach() {
    if mountpoint -q "$root"; then umount "$root"; fi
    if [[ $device ]]; then losetup --detach "$device"; fi
    device=
}
trap 'detach; scrubjay wipe --recursive --yes "$work" >/dev/null' EXIT

# Only what is cleaned gets into the new disk, so nothing comes along from the gaps between partitions.
take() { dd if="$device" of="$work/new.raw" bs=4M seek="$1" oflag=seek_bytes conv=notrunc,sparse status=none; }

clean() {
    local start=$1 size=$2 kind=$3 type
    device=$(losetup --find --show --offset "$start" --sizelimit "$size" "$raw")
    type=$(blkid --probe --match-tag TYPE --output value "$device" || true)
    case $type/${kind,,} in
    ext[234]/* | vfat/*)
        mount -o nosuid,nodev,noexec "$device" "$root"
        # The profile's paths count from the root, so they would miss what a partition for /var or /home holds.
        [[ -d $root/etc || -d $root/EFI || -d $root/grub || -d $root/grub2 ]] ||
            fail "the partition at byte $start is neither the root nor for booting; sanitize it with a policy of its own"
        # GRUB packs its own code.
        scrubjay sanitize "$root" --profile rootfs --yes --allow-unexamined '**/i386-pc/core.img' "${options[@]}"
        if [[ $type == ext* ]]; then
            # This drops the names of files that were deleted earlier. Exit 1 says that it has changed something.
            umount "$root"
            e2fsck -fpD "$device" >/dev/null || (($? == 1))
            mount -o nosuid,nodev,noexec "$device" "$root"
        fi
        scrubjay wipe-free-space "$root" --yes
        umount "$root"
        ;;
    swap/*)
        local uuid label
        uuid=$(blkid --probe --match-tag UUID --output value "$device")
        label=$(blkid --probe --match-tag LABEL --output value "$device")
        blkdiscard --force --zeroout "$device"
        mkswap --quiet --uuid "$uuid" --label "$label" "$device"
        ;;
    # The boot loader's own partition.
    /21686148-6449-6e6f-744e-656564454649) ;;
    *) fail "the partition at byte $start holds ${type:-no file system}; this recipe cleans ext2 to ext4, vfat and swap" ;;
    esac
    take "$start"
    detach
}

mkdir "$root"
qemu-img convert -O raw "$image" "$raw"
total=$(stat -c %s "$raw")
truncate -s "$total" "$work/new.raw"
mapfile -t partitions < <(partx --show --noheadings --output START,SECTORS,TYPE "$raw" 2>/dev/null)
if ((${#partitions[@]})); then
    # The partition table and the boot loader lie before the first partition, and GPT has a copy at the end.
    first=$(printf '%s\n' "${partitions[@]}" | sort -n | awk 'NR == 1 { print $1 }')
    dd if="$raw" of="$work/start" count="$first" status=none
    scrubjay scan "$work/start" "${lists[@]}"
    dd if="$work/start" of="$work/new.raw" conv=notrunc status=none
    if [[ $(blkid --probe --match-tag PTTYPE --output value "$raw") == gpt ]]; then
        dd if="$raw" of="$work/new.raw" skip=$((total / 512 - 33)) seek=$((total / 512 - 33)) conv=notrunc status=none
    fi
else
    partitions=("0 $((total / 512)) whole")
fi
for partition in "${partitions[@]}"; do
    read -r start sectors kind <<<"$partition"
    clean $((start * 512)) $((sectors * 512)) "$kind"
done

format=raw
[[ $output != *.qcow2 ]] || format=qcow2
qemu-img convert -f raw -O "$format" "$work/new.raw" "$work/output"
mv "$work/output" "$output"
