"""Many small files are wiped or encrypted in waves that overlap. Each must still get every pass and every sync."""

import os
from collections import defaultdict

from injection import Fault, unanswered_syncs
from share import share
from world import WorldCase

from harness.product import files_holding, needs_root, require

FILES = 900
WIPED = ("rename", "sync", *["write", "sync"] * 3, "ftrunc")


def stories(calls, inodes):
    """Each order in which any of these files, given by their paths, is renamed, written, synced and truncated."""
    found, waiting = defaultdict(list), {}
    for call in calls:
        if call.name in ("syncfs", "fsync", "fdatasync"):
            for file in [file for file, on in waiting.items() if call.name == "syncfs" or on == call.inode]:
                found[file].append("sync")
                del waiting[file]
        elif call.name.startswith("rename") or call.is_write or call.name == "ftruncate":
            file = inodes.get(call.path, call.inode)
            found[file].append("write" if call.is_write else call.name[:6])
            if call.name != "ftruncate":
                waiting[file] = call.inode
    return {tuple(found[file]) for file in inodes.values()}


class Waves(WorldCase):
    def setUp(self):
        super().setUp()
        secret = self.world.secret()
        self.files = [self.world.write(f"{number % 3}/{number}", secret) for number in range(FILES)]
        self.world.save()

    def wipe(self, fault=None, expect=None):
        return self.world.run("wipe", "-r", "--yes", "--json", self.container, fault=fault or Fault(), expect=expect)

    def test_each_file_is_renamed_and_overwritten_three_times_with_a_sync_after_each(self):
        inodes = {str(path): (facts.st_dev, facts.st_ino) for path in self.files for facts in [path.stat()]}
        self.assertEqual(stories(self.wipe(expect=0).calls, inodes), {WIPED})

    @needs_root
    def test_a_limit_on_tasks_does_not_stall_them(self):
        self.world.hand_to_nobody()
        require("prlimit")
        self.world.run("wipe", "-r", "--yes", self.container, under=["prlimit", "--nproc=8"])
        self.assertEqual(os.listdir(self.world.data), [])

    def test_a_fault_in_any_wave_is_reported_and_the_same_command_finishes(self):
        calls = self.wipe(expect=0).calls
        syncs = [call.number for call in calls if call.name == "syncfs"]
        others = share([call.number for call in calls[:-FILES]], "waves", 4, 60)
        for fault in [Fault(kind, at) for kind in ("kill", "eio") for at in (*syncs[::3], *others)]:
            with self.subTest(fault):
                self.world.go_back()
                run = self.wipe(fault)
                if run.code == 0:
                    self.assertEqual(unanswered_syncs(run.calls), [])
                else:
                    if run.code > 0:
                        done = [step["path"] for step in run.report["steps"] if step["status"] == "done"]
                        self.assertEqual([path for path in done if os.path.lexists(path)], [])
                    # The last sync may fail when all is gone.
                    self.wipe(expect=0 if self.container.exists() else 1)
                self.assertEqual(
                    (files_holding(self.world.secrets, self.world.data), os.listdir(self.world.data)), ([], [])
                )


class WavesOfEncryption(WorldCase):
    def setUp(self):
        super().setUp()
        self.world.run("init", "--no-passcode")
        secret = self.world.secret()
        self.contents = {f"Documents/{number}": f"{number} {secret}".encode() for number in range(FILES)}
        self.files = [self.world.write(name, content) for name, content in self.contents.items()]
        self.policy = self.world.scratch / "policy.json"
        self.policy.write_text('{"version": 1, "app": "a", "rules": [{"match": "Documents", "migrate": "protect"}]}')
        self.world.save()

    def migrate(self, *flags, fault=None, expect=None):
        return self.world.change("migrate", "--policy", self.policy, *flags, fault=fault or Fault(), expect=expect)

    def assert_protected_and_whole(self):
        self.assertEqual(files_holding(self.world.secrets, self.world.data), [])
        self.world.change("revert")
        found = {f"Documents/{path.name}": path.read_bytes() for path in (self.container / "Documents").iterdir()}
        self.assertEqual(found, self.contents)

    def test_each_copy_is_durable_before_its_source_gets_every_pass(self):
        inodes = {str(path): (facts.st_dev, facts.st_ino) for path in self.files for facts in [path.stat()]}
        calls = self.migrate(expect=0).calls
        self.assertEqual(stories(calls, inodes), {WIPED})
        published = [call for call in calls if call.name.startswith("rename") and "/.scrubjay-temp-" in call.path]
        drafts = {call.path for call in published if "/Documents/" in call.path}
        written = {call.path: call.inode for call in calls if call.is_write and call.path in drafts}
        endings = {story[story.index("rename") - 1 :] for story in stories(calls, written)}
        self.assertEqual((len(written), endings), (FILES, {("sync", "rename", "sync")}))
        self.assert_protected_and_whole()

    def test_all_or_nothing_and_files_with_two_names(self):
        os.link(self.files[0], self.container / "Documents/link")
        self.contents["Documents/link"] = self.contents["Documents/0"]
        self.migrate("--all-or-nothing", expect=0)
        self.assertTrue((self.container / "Documents/link.age").samefile(self.container / "Documents/0.age"))
        self.assert_protected_and_whole()

    def test_a_second_name_that_comes_just_after_a_wave(self):
        name = sorted(self.contents)[256]
        (self.container / name).unlink()
        os.link(self.files[0], self.container / name)
        self.contents[name] = self.contents["Documents/0"]
        self.migrate(expect=0)
        self.assert_protected_and_whole()

    def test_a_fault_in_any_wave_loses_nothing(self):
        numbers = [call.number for call in self.migrate(expect=0).calls]
        for kind in ("kill", "eio", "enospc"):
            for at in share(numbers, ("waves", kind), 2, 20):
                with self.subTest(kind, at=at):
                    self.world.go_back()
                    if self.migrate(fault=Fault(kind, at)).code:
                        self.migrate(expect=0)
                    self.assert_protected_and_whole()
