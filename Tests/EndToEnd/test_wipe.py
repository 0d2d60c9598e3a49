"""`wipe` on any tree, with the flags that people know."""

import os
import re
import socket
import subprocess

from harness.legacy import empty_container
from harness.product import ProductCase, snapshot
from harness.terminal import Terminal


class WipeCase(ProductCase):
    def strace(self, calls):
        # Once the command has made itself undumpable, a tracer that is not root cannot read its buffers.
        return ["strace", "-f", "-y", "-x", "-o", "trace", "-e", f"trace=prctl,{calls}", "-e", "inject=prctl:retval=0"]

    def wipe(self, *words, **options):
        return self.report("wipe", "--yes", *words, **options)["steps"]

    def errors(self, *words):
        return {step["path"]: step["error"]["code"] for step in self.wipe(*words, expect=1) if "error" in step}


class Passes(WipeCase):
    def trace(self, *flags, size=300_000):
        """The calls on the file: each pass as its first byte and length, and each sync, read and truncation."""
        self.write("file", b"s" * size)
        calls = "pwrite64,write,pread64,fsync,fdatasync,syncfs,ftruncate,openat,fadvise64"
        self.scrubjay("wipe", "--yes", "file", *flags, under=self.strace(calls))
        text = (self.scratch / "trace").read_text()
        self.assertNotIn("O_TRUNC", text)
        events = []
        for call, rest in re.findall(r"(\w+)\(\d+<[^>]*/(?:file|\.scrubjay-dead-\w+)>(.*)", text):
            if call != "pwrite64":
                name = {"fdatasync": "fsync"}.get(call, call)
                events += [] if events[-1:] == [name] else [name]
                continue
            data, offset, count = re.match(r', "(.*)"\.*, \d+, (\d+)\) = (\d+)', rest).groups()
            pattern = {"U" * 32: "55", r"\xaa" * 32: "aa", r"\x00" * 32: "00"}.get(data, "random")
            if int(offset) == 0:
                events.append([pattern, 0])
            self.assertEqual(events[-1], [pattern, int(offset)])
            events[-1][1] += int(count)
        return events

    def test_three_full_passes_each_synced_and_no_truncation_before_the_last(self):
        block = os.statvfs(self.scratch).f_frsize
        whole = -(-3_000_000 // block) * block
        expected = [["55", whole], "fsync", ["aa", whole], "fsync", ["random", whole], "fsync", "ftruncate"]
        self.assertEqual(self.trace(size=3_000_000), expected)

    def test_passes_and_zero(self):
        for flags, patterns in ((["-n1"], ["random"]), (["-n", "4", "-z"], ["55", "aa", "55", "random", "00"])):
            self.assertEqual([event[0] for event in self.trace(*flags) if isinstance(event, list)], patterns)
        self.scrubjay("wipe", "--yes", "-n", "0", self.write("file"), expect=2)

    def test_verify_drops_the_cache_before_it_reads(self):
        self.assertEqual(self.trace("--verify")[-4:], ["fsync", "fadvise64", "pread64", "ftruncate"])

    def test_keep_leaves_name_and_size(self):
        file = self.write("tree/file", b"s" * 5000)
        os.link(file, self.scratch / "tree/twin")
        self.wipe("-r", "--keep", "-z", "tree")
        self.assertEqual((file.read_bytes(), sorted(os.listdir(file.parent))), (bytes(5000), ["file", "twin"]))

    def test_case_7_only_the_data_of_a_sparse_file_is_written(self):
        with open(self.scratch / "sparse", "wb") as file:
            file.seek(1 << 39)
            file.write(b"s" * 4096)
            file.truncate(1 << 40)
        self.wipe("--keep", "sparse")
        with open(self.scratch / "sparse", "rb") as file:
            file.seek(1 << 39)
            self.assertNotIn(b"ssssssss", file.read(4096))
            self.assertLess(os.fstat(file.fileno()).st_blocks, 10_000)


class Trees(WipeCase):
    def test_case_1_a_link_goes_and_its_target_stays(self):
        self.write("outside/file")
        before = snapshot(self.scratch / "outside", times=True)
        empty_container(self.scratch / "c")
        for name in ("c/Library/Caches/link", "link", "slashed"):
            (self.scratch / name).symlink_to(self.scratch / "outside")
        self.scrubjay("purge", "c", "--yes")
        self.wipe("-r", "link", "slashed/")
        self.assertEqual([path for path in self.scratch.rglob("*") if path.is_symlink()], [])
        self.assertEqual(snapshot(self.scratch / "outside", times=True), before)

    def test_case_2_hard_links(self):
        outside = self.write("outside", "shared")
        os.link(self.write("tree/one", b"s" * 100), self.scratch / "tree/two")
        os.link(outside, self.scratch / "tree/inside")
        steps = {step["path"]: step for step in self.wipe("-r", "tree", expect=1)}
        self.assertEqual(steps["tree/inside"]["error"]["code"], "hard-link")
        self.assertEqual(steps["tree/one"]["assurance"], steps["tree/two"]["assurance"])
        self.assertNotEqual(steps["tree/two"].get("cause"), "hard-link")
        self.assertEqual(os.listdir(self.scratch / "tree"), ["inside"])
        self.scrubjay("wipe", "--yes", "--strict", "--hard-links", "unlink", "tree/inside", expect=2)
        self.assertEqual(self.wipe("--hard-links", "unlink", "tree/inside")[0]["cause"], "hard-link")
        self.assertEqual(outside.read_text(), "shared")
        os.link(outside, self.scratch / "again")
        self.wipe("--hard-links", "overwrite", "again")
        self.assertEqual(outside.read_bytes(), b"")

    def test_other_commands_unlink_a_shared_name_and_say_so(self):
        os.link(self.write("outside", "shared"), empty_container(self.scratch / "c") / "tmp/inside")
        result = self.scrubjay("purge", "c", "--yes")
        self.assertIn(b"not-assured (hard-link)", result.stderr)
        self.assertEqual(((self.scratch / "outside").read_text(), os.listdir(self.scratch / "c/tmp")), ("shared", []))

    def test_case_3_force_gains_permission_on_own_files(self):
        file = self.write("tree/file", "content")
        self.write("tree/shut/deeper/file")
        self.as_plain_user()
        for path, mode in (("tree/file", 0o400), ("tree/shut/deeper", 0), ("tree/shut", 0), ("tree", 0o500)):
            (self.scratch / path).chmod(mode)
        self.assertEqual(self.errors("-r", "tree"), {"tree/file": "permission", "tree/shut": "permission"})
        self.assertEqual(file.read_text(), "content")
        self.wipe("-rf", "tree")
        self.assertFalse(file.parent.exists())

    def test_case_4_a_parent_that_cannot_be_written(self):
        files = [self.write("parent/file", "content"), self.write("parent/tree/file", "content")]
        self.as_plain_user()
        (self.scratch / "parent").chmod(0o500)
        for flags in ("-r", "-rf"):
            self.assertEqual(set(self.errors(flags, "parent/file", "parent/tree").values()), {"permission"})
        self.assertEqual([file.read_text() for file in files], ["content"] * 2)

    def test_case_5_names_are_bytes(self):
        names = [b"\xff\xfe", b"\xff\xfd", b"new\nline", b"\x1b[31mred", "\u00e9".encode(), "e\u0301".encode(), b"-rf"]
        for name in names:
            self.write(os.fsdecode(b"tree/" + name))
        shown = self.scrubjay("wipe", "-r", "tree", "--dry-run").stdout.decode()
        self.assertNotIn("\x1b", shown)
        self.assertIn(r"new\x0aline", shown)
        steps = self.wipe("-r", "tree")
        self.assertEqual(len({step["path"] for step in steps if step["action"] == "wipe"}), len(names))
        self.assertIn("dHJlZS///g==", [step.get("pathBase64") for step in steps])
        self.assertFalse((self.scratch / "tree").exists())

    def test_special_files_are_removed_unopened(self):
        self.write("tree/file")
        os.mkfifo(self.scratch / "tree/pipe")
        with socket.socket(socket.AF_UNIX) as server:
            server.bind(str(self.scratch / "tree/socket"))
        self.scrubjay("wipe", "-r", "--yes", "tree", under=self.strace("open,openat"))
        self.assertEqual(set(re.findall('"(file|pipe|socket)"', (self.scratch / "trace").read_text())), {"file"})
        self.assertFalse((self.scratch / "tree").exists())

    def test_no_limit_on_depth_or_breadth_with_few_descriptors(self):
        directory = os.open(self.write("tree/file").parent, os.O_RDONLY)
        for _ in range(1500):
            os.mkdir("level", dir_fd=directory)
            with open(os.open("file", os.O_CREAT | os.O_WRONLY, dir_fd=directory), "wb") as file:
                file.write(b"s")
            parent, directory = directory, os.open("level", os.O_RDONLY, dir_fd=directory)
            os.close(parent)
        os.close(directory)
        self.scrubjay("wipe", "-r", "--yes", "tree", under=["prlimit", "--nofile=64:64"])
        self.assertFalse((self.scratch / "tree").exists())

    def test_a_swap_between_plan_and_overwrite_is_noticed(self):
        self.write("tree/a", "planned")
        self.write("tree/b")
        with Terminal(self, "wipe", "-r", "tree") as terminal:
            terminal.wait_for("Go ahead?")
            self.write("other", "precious").rename(self.scratch / "tree/a")
            terminal.type("y\n")
            self.assertEqual(terminal.finish(), 1)
            self.assertIn("tree/a changed", terminal.screen)
        self.assertEqual({path.name: path.read_text() for path in (self.scratch / "tree").iterdir()}, {"a": "precious"})

    def test_lists_of_targets(self):
        for name in ("tree/a", "tree/sub/b", "new\nline", "-dash", "x", "y"):
            self.write(name)
        found = subprocess.run(
            ["find", "tree", "new\nline", "tree", "-depth", "-print0"], cwd=self.scratch, capture_output=True
        )
        self.wipe("-r", "-0", "--files-from", "-", stdin=found.stdout)
        self.wipe("--files-from", self.write("list", "\ufeffx\r\n\r\ny"), "--", "-dash", "list")
        self.assertEqual(os.listdir(self.scratch), ["temporary"])

    def test_what_is_missing_or_a_directory_fails_and_the_rest_goes_on(self):
        self.write("tree/file")
        self.assertEqual(
            self.errors("-f", "typo", "tree", self.write("file").name), {"typo": "missing", "tree": "unsupported"}
        )
        self.assertEqual(sorted(os.listdir(self.scratch)), ["temporary", "tree"])

    def test_a_line_ending_that_may_be_part_of_a_name_is_refused(self):
        files = [self.write("a"), self.write("a\r")]
        self.scrubjay("wipe", "--yes", "--files-from", "-", stdin=b"a\r\n", expect=2)
        self.assertTrue(all(file.exists() for file in files))

    def test_a_reviewed_plan_cannot_cover_an_unlisted_directory(self):
        self.write("tree/shut/file")
        self.as_plain_user()
        (self.scratch / "tree/shut").chmod(0)
        plan = self.report("wipe", "-rf", "tree", "--dry-run")["planId"]
        self.scrubjay("wipe", "-rf", "tree", "--yes", "--expect-plan", plan, expect=2)


class Guards(WipeCase):
    def refused(self, *words):
        return self.report(*words, "--dry-run", expect=2)["error"]["code"]

    def test_dangerous_targets(self):
        self.write("user/file")
        self.scrubjay("init", "--no-passcode", "--home", "keys")
        targets = ["/", "//", "/usr", "/etc/", "/usr/../usr/bin", "/dev/null", "/proc/uptime", ".", "..", "temporary/."]
        for target in [*targets, "user", self.scratch, "keys", "keys/device.key"]:
            self.assertEqual(self.refused("wipe", "-r", target), "dangerous-target", target)
        self.assertEqual(self.refused("sanitize", "/", "--profile", "rootfs"), "dangerous-target")
        self.assertEqual(self.refused("wipe", "user/file", ""), "usage")

    def test_a_home_inside_a_tree_stays_unless_the_guard_is_lifted(self):
        self.scrubjay("init", "--no-passcode", "--home", "tree/keys")
        self.assertEqual(self.errors("-r", "tree"), {"tree/keys": "dangerous-target"})
        self.scrubjay("status", "--home", "tree/keys")
        self.wipe("-r", "--allow-dangerous", "tree")
        self.assertFalse((self.scratch / "tree").exists())


class Progress(WipeCase):
    def test_a_terminal_sees_progress_and_ctrl_c_stops_safely(self):
        self.write("tree/big", os.urandom(1 << 20) * 200)
        with Terminal(self, "wipe", "-r", "--yes", "-n", "100", "tree") as terminal:
            self.assertRegex(terminal.wait_for(" left"), r"wipe: .* of 209 MB, .*B/s, \d+ \w+ left")
            terminal.type("\x03")
            self.assertEqual(terminal.finish(), 1)
            self.assertRegex(terminal.screen, r"(?s)Still to do:.*tree/big.*repeat the command")
        self.assertFalse((self.scratch / "tree/big").exists())
        self.assertNotIn(b"left", self.scrubjay("wipe", "-r", "--yes", "-n", "12", "tree").stderr)
        self.assertFalse((self.scratch / "tree").exists())
