"""The room that a plan states is enough, there and back; and holes, links and flags come back."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager

from harness.mounts import make_image, mounted, require_mounts, run
from harness.product import long
from harness.rollback import ServiceCase, contents
from harness.transparent import fill, picture

MB = 1 << 20


def sparse(root):
    for number in range(3):
        with (root / f"sparse{number}").open("wb") as file:
            file.seek(5 * MB)
            file.write(os.urandom(20_000))
            file.truncate(12 * MB)


def linked(root):
    for number in range(4):
        (root / f"a{number}").write_bytes(os.urandom(3 * MB))
        for name in range(7):
            os.link(root / f"a{number}", root / f"z{name}-{number}")


def linked_outside(root):
    for number in range(4):
        (root / str(number)).write_bytes(os.urandom(3 * MB))
        os.link(root / str(number), root.parent / f"kept{number}")


def reflinked(root):
    (root.parent / "original").write_bytes(os.urandom(6 * MB))
    for number in range(4):
        run("cp", "--reflink=always", root.parent / "original", root / str(number))


def small(root):
    for number in range(600):
        (root / str(number)).write_bytes(os.urandom(4096))


def rows(root):
    with closing(sqlite3.connect(root / "rows.db")) as database, database:
        database.execute("CREATE TABLE wide (x)")
        database.execute("CREATE TABLE keyed (x PRIMARY KEY) WITHOUT ROWID")
        database.executemany("INSERT INTO wide VALUES (randomblob(?))", [(2020,)] * 2000)
        database.executemany("INSERT INTO keyed VALUES (randomblob(?))", [(990,)] * 2000)


def store(root):
    for name in ("CURRENT", "MANIFEST-000001", *(f"00000{number}.ldb" for number in range(6))):
        (root / name).write_bytes(os.urandom(2 * MB))


@long
class Space(ServiceCase):
    def setUp(self):
        super().setUp()
        self.write_policy({"match": "**", "migrate": "protect"})

    @contextmanager
    def volume(self, kind, plant):
        require_mounts(kind)
        shutil.rmtree(self.home)
        self.scrubjay("init", "--no-passcode")
        image = make_image(
            self.scratch / "image", kind, options=("-b", "4096", "-m", "0") if kind == "ext4" else ("-f",)
        )
        with mounted(self.scratch / "v", "-o", "loop", image) as point:
            (point / "c").mkdir()
            plant(point / "c")
            run("sync", "-f", point)
            yield point
        image.unlink()

    def assert_enough(self, kind, *plants):
        for plant in plants:
            with self.subTest(kind=kind, files=plant.__name__), self.volume(kind, plant) as point:
                before = contents(point / "c")
                needed = self.migrate("--dry-run", "--hard-links", "unlink", root="v/c")["summary"]["spaceNeeded"]
                fill(point, leave=needed + 4096 * 8)
                self.migrate("--all-or-nothing", "--hard-links", "unlink", root="v/c")
                self.revert(root="v/c")
                if plant is not rows:
                    self.assertEqual(contents(point / "c"), before)

    def test_on_ext4(self):
        self.assert_enough("ext4", sparse, linked, linked_outside, small, rows, store)

    def test_on_xfs(self):
        self.assert_enough("xfs", sparse, reflinked, small)

    def test_on_btrfs(self):
        self.assert_enough("btrfs", sparse, reflinked, store)

    def test_with_too_little_nothing_is_done_that_could_not_be_undone(self):
        def mixed(root):
            (root / "large").write_bytes(os.urandom(10 * MB))
            sparse(root)

        for plant, room in ((mixed, 26 * MB), (store, 12 * MB)):
            with self.volume("ext4", plant) as point:
                before = contents(point / "c")
                fill(point, leave=room)
                self.assertIn("free space", self.migrate("--all-or-nothing", root="v/c", expect=2)["error"]["message"])
                self.assertEqual(self.codes(self.migrate(root="v/c", expect=1)), {"no-space"})
                self.revert(root="v/c")
                self.assertEqual(contents(point / "c"), before)

    def test_holes_and_links_come_back_and_written_zeros_stay_written(self):
        sparse(self.root)
        (self.root / "sub").mkdir()
        self.write("c/zeros", bytes(MB))
        with closing(sqlite3.connect(self.scratch / "app.db")) as database:
            database.execute("CREATE TABLE t (x)")
        self.write("c/.env", "DB_PASSWORD=x7Gq93kfLw2zPq\n")
        for name in ("sparse0", "zeros", ".env"):
            os.link(self.root / name, self.root / "sub" / name)
        self.write_policy({"match": "**/.env", "migrate": "lift"}, {"match": "**", "migrate": "protect"})
        before = picture(self.root)
        for name in ("one.db", "two.db"):
            os.link(self.scratch / "app.db", self.root / name)
        (self.scratch / "app.db").unlink()
        self.migrate()
        self.assertTrue((self.root / "zeros.age").samefile(self.root / "sub/zeros.age"))
        self.revert()
        self.assertTrue((self.root / "one.db").samefile(self.root / "two.db"))
        after = picture(self.root)
        self.assertEqual(
            {name: after[name] for name in before if name != "sub"},
            {name: before[name] for name in before if name != "sub"},
        )

    def test_flags_come_back(self):
        for kind, flags in (("ext4", "AdS"), ("btrfs", "AC")):

            def plant(root, flags=flags):
                (root / "f").touch()
                run("chattr", f"+{flags}", root / "f")
                (root / "f").write_bytes(b"data" * 5000)

            with self.volume(kind, plant) as point:
                before = subprocess.check_output(["lsattr", point / "c/f"], text=True)
                self.assertLessEqual(set(flags), set(before.split()[0]))
                self.migrate(root="v/c")
                self.revert(root="v/c")
                self.assertEqual(subprocess.check_output(["lsattr", point / "c/f"], text=True), before)
