"""The systemd recipe on a volume, under a real systemd and Debian's own kernel, through a reboot."""

import platform
import re
import shutil
import subprocess
from pathlib import Path

from harness.mounts import run
from harness.product import DOCS, ProductCase, needs_root, require

PACKAGES = "systemd-sysv,udev,linux-image-cloud-amd64,e2fsprogs,redis-server"
APP = """#!/bin/sh -e
test "$DB_PASSWORD"
if [ "$1" != --upgrade ]; then
    exec redis-server --bind 127.0.0.1 --dir /var/lib/acme/data --appendonly yes --appendfsync always
elif [ -e /etc/acme/broken ]; then
    rm -r /var/lib/acme/data/*
    false
fi
"""
DRIVER = """[Unit]
After=basic.target
[Service]
ExecStart=/root/guest.sh
StandardOutput=file:/dev/ttyS1
StandardError=inherit
[Install]
WantedBy=multi-user.target
"""


@needs_root
class Boot(ProductCase):
    def install_system(self, tree):
        release = platform.freedesktop_os_release()["VERSION_CODENAME"]
        listing = ["apt-get", "indextargets", "--format", "$(REPO_URI)", f"Release: {release}"]
        mirror = subprocess.check_output(listing, text=True).split()[0]
        run("debootstrap", "--variant=minbase", f"--include={PACKAGES}", release, tree, mirror)
        shutil.copy(self.binary, tree / "usr/bin/scrubjay")
        for library in re.findall(r"=> (/\S+)", subprocess.check_output(["ldd", self.binary], text=True)):
            place = tree / "usr/lib/x86_64-linux-gnu" / Path(library).name
            if not place.exists():
                shutil.copy(library, place)

    def install_service(self, tree):
        recipient = self.sh("age-keygen 2>/dev/null | age-keygen -y").decode()
        self.write(tree / "etc/acme/backup.env", f"BACKUP_RECIPIENT={recipient}")
        self.write(tree / "etc/acme/passcode", "correct horse\n")
        self.write(tree / "usr/bin/acme", APP).chmod(0o755)
        self.write(tree / "etc/systemd/system/driver.service", DRIVER)
        shutil.copy(DOCS / "recipes/policy.json", tree / "etc/acme")
        shutil.copy(DOCS / "recipes/upgrade.service", tree / "etc/systemd/system/acme.service")
        shutil.copy(Path(__file__).with_name("guest.sh"), tree / "root")
        run("chroot", tree, "useradd", "--system", "--home-dir", "/var/lib/acme", "acme")
        run("systemctl", f"--root={tree}", "enable", "driver.service")
        run("systemctl", f"--root={tree}", "mask", "redis-server.service")

    def test_the_unit_on_a_volume(self):
        require("debootstrap", "qemu-system-x86_64", "age-keygen")
        tree, disk = self.scratch / "tree", self.scratch / "disk"
        self.install_system(tree)
        self.install_service(tree)
        run("mkfs.ext4", "-q", "-d", tree, disk, "1500M")
        (kernel,), (initrd,) = tree.glob("boot/vmlinuz-*"), tree.glob("boot/initrd.img-*")
        machine = [
            "qemu-system-x86_64",
            "-accel",
            "tcg",
            "-cpu",
            "max",
            "-m",
            "1024",
            "-nic",
            "none",
            "-display",
            "none",
        ]
        machine += ["-serial", "file:console", "-serial", "file:results", "-drive", "file=disk,format=raw,if=virtio"]
        machine += ["-kernel", kernel, "-initrd", initrd, "-append", "root=/dev/vda rw console=ttyS0"]
        subprocess.run(machine, cwd=self.scratch, check=True, timeout=1500)
        said, console = ((self.scratch / name).read_text(errors="replace") for name in ("results", "console"))
        expected = [
            "after a restart: planted-1",
            "the broken release does not start",
            "after the mended release: planted-1",
            "after the reboot: planted-1,planted-2",
            "mounted: ext4",
            "stopped: .scrubjay-volume",
            "no person is needed",
        ]
        self.assertEqual(re.findall(r"RESULT (.*)", said), expected, said[-6000:])
        self.assertNotRegex(console, "Failed unmounting|EXT4-fs error|I/O error")
        self.assertEqual(subprocess.run(["grep", "-qaE", "planted-[12]", disk]).returncode, 1)
        run("e2fsck", "-fn", disk)
