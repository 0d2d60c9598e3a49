#!/bin/sh
# Makes an ext4 volume that can encrypt, in a file, for a host whose own file system cannot. Run it as root.
#
#     make-volume.sh /var/lib/acme.img 20G /srv/acme
#
# Keep the app's data in a directory below the mount point, such as /srv/acme/data.
set -eu
image=${1:?usage: make-volume.sh IMAGE SIZE MOUNT}
size=${2:?give a size, such as 20G}
point=${3:?give a mount point}

if [ -e "$point" ] && [ -n "$(ls -A -- "$point" || echo unreadable)" ]; then
    echo "$point is not empty, and the volume would hide what is in it. Name a new directory, and copy the data there." >&2
    exit 2
fi

# This fails if the image exists.
(umask 077 && set -C && : >"$image")
# Otherwise btrfs would keep the old content of each block that is overwritten.
if [ "$(stat -f -c %T "$image")" = btrfs ]; then chattr +C "$image"; fi
fallocate -l "$size" "$image"
mkfs.ext4 -q -b 4096 -O encrypt -E nodiscard "$image"
mkdir -p "$point"
mount -o loop "$image" "$point"
echo "To mount it at each boot, add this line to /etc/fstab:"
echo "$(realpath "$image") $(realpath "$point") ext4 loop 0 2"
