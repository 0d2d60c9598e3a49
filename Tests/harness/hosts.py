"""The ordinary ways in which a host holds a service's directory, each on an image of its own."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness.mounts import make_image, mounted, require_mounts
from harness.product import ProductCase, Word
from harness.transparent import ENCRYPT, require_encryption

IMAGE = ".scrubjay-volume"


@dataclass(frozen=True)
class Layout:
    kind: str = "ext4"
    options: Sequence[str] = ("-b", "4096", "-m", "0")
    # "below", "overlay", "top" or "bind".
    place: str = "below"


ENCRYPTING = Layout(options=(*ENCRYPT, "-m", "0"))
DEFAULT = Layout()
XFS = Layout("xfs", ())
BTRFS = Layout("btrfs", ())
OVERLAY = Layout(place="overlay")
MOUNT_POINT = Layout(place="top")
BIND = Layout(options=ENCRYPTING.options, place="bind")


class HostCase(ProductCase):
    """Gives each test the directory `root` in that layout, on the file system `disk`."""

    layout: Layout = DEFAULT
    size: str = "128M"

    def setUp(self) -> None:
        require_encryption()
        require_mounts(self.layout.kind)
        super().setUp()
        self.scratch.chmod(0o755)
        size = self.size if self.layout.kind == "ext4" else "400M"
        self.image = make_image(self.scratch / "image", self.layout.kind, size, self.layout.options)
        self.disk = self.scratch / "disk"
        names = {"below": "disk/c", "top": "disk", "overlay": "merged/c", "bind": "bound"}
        self.root = self.scratch / names[self.layout.place]
        self.mounts = ExitStack()
        self.addCleanup(self.mounts.close)
        self.mount()
        self.root.mkdir(exist_ok=True)
        if self.layout.place == "top" and (self.root / "lost+found").exists():
            (self.root / "lost+found").rmdir()

    def mount(self) -> None:
        self.mounts.enter_context(mounted(self.disk, "-o", "loop", self.image))
        if self.layout.place == "overlay":
            for name in ("lower", "upper", "work"):
                (self.disk / name).mkdir(exist_ok=True)
            layers = f"lowerdir={self.disk}/lower,upperdir={self.disk}/upper,workdir={self.disk}/work"
            self.mounts.enter_context(mounted(self.root.parent, "-t", "overlay", "-o", layers, "overlay"))
        if self.layout.place == "bind":
            (self.disk / "c").mkdir(exist_ok=True)
            self.mounts.enter_context(mounted(self.root, "--bind", self.disk / "c"))

    def reboot(self) -> bytes:
        """Mounts all anew, but for a volume. Returns the image as it was in between."""
        self.mounts.close()
        raw = self.image.read_bytes()
        self.mount()
        return raw

    def give_volume(self, size: str = "32M", *flags: Word, expect: int = 0) -> dict:
        words = ["migrate", self.root, "--transparent", "--volume", size, "--app", "acme", "--yes", *flags]
        return self.report(*words, expect=expect)

    def inside(self, script: str, expect: int = 0) -> bytes:
        """Runs a shell script as the app, in its directory."""
        return self.scrubjay("run", self.root, "--", "sh", "-ec", f"cd {self.root}; {script}", expect=expect).stdout

    def has_volume_mounted(self) -> bool:
        return not Path(self.root, IMAGE).exists()
