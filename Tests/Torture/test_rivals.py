"""Other processes use the container while the command runs."""

import os
import plistlib
import shutil
import sqlite3
import subprocess
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from contents import Reader
from injection import Fault
from judge import Judge, judging
from scenarios import change, item
from share import EVERYTHING, share, sweep, tally
from world import WorldCase, require

from harness.legacy import APP, DATABASE, PREFERENCES
from harness.product import files_holding, leftovers, snapshot

NOTES = "Documents/notes.txt"
NEWS = "what the rival wrote"


class Locks(WorldCase):
    def held_migration(self):
        """Holds a run as it starts a copy, when it has the container's lock and not the home's."""
        self.world.plant()
        self.world.save()
        calls = self.world.change("migrate", fault=Fault()).calls
        self.world.go_back()
        copying = next(call for call in calls if call.name == "openat" and "/Documents/" in call.path)
        return self.world.paused(copying.number, *change(self.world, "migrate"))

    def test_a_second_run_is_told_busy_and_changes_nothing(self):
        with self.held_migration() as first:
            for command in ("migrate", "revert", "purge", "logout", "reset", "sanitize", "upgrade", "first-run"):
                second = self.world.change(command, expect=None)
                self.assertIn(second.code, (1, 2))
                self.assertEqual(second.report["error"]["code"], "busy")
                self.assertIn(b"--wait", second.errors)
        self.assertEqual(first.code, 0)

    def test_a_run_that_waits_finds_the_work_done(self):
        with self.held_migration() as first:
            second = self.world.start(*change(self.world, "migrate", "--wait"))
            with self.assertRaises(subprocess.TimeoutExpired):
                second.process.wait(0.3)
        self.assertEqual(first.code, 0)
        self.assertFalse(self.world.finish(second).report["summary"]["changed"])

    def test_runs_that_start_together_do_the_work_once(self):
        with judging("migrate") as judge:
            judge.world.go_back()
            runs = [judge.world.start(*judge.job.words, "--wait") for _ in range(6)]
            self.assertEqual(sum(judge.world.finish(run).report["summary"]["changed"] for run in runs), 1)
            judge.require_finished()

    def test_eight_processes_on_the_keychain_lose_no_write(self):
        self.world.run("init", "--no-passcode")
        rounds, wanted = 25 if EVERYTHING else 3, {}

        def hammer(worker):
            for number in range(rounds):
                app, value = f"app{worker % 3}", f"{worker} {number} ".encode() * 99
                self.world.run("keychain", "set", *item(app, f"{worker}-{number}"), stdin=value)
                wanted[f"item:{app} {worker}-{number} me"] = value
                self.world.run("keychain", "set", *item(APP, "shared"), stdin=value)
                shared = self.world.run("keychain", "get", *item(APP, "shared")).output
                self.assertRegex(shared, rb"^(\d+ \d+ )\1{98}$")

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(hammer, range(8)))
        found = {name: entry.content for name, entry in Reader(self.world).read().items() if name.startswith("item:")}
        self.assertIn(found.pop(f"item:{APP} shared me"), wanted.values())
        self.assertEqual(found, wanted)
        self.assertEqual(leftovers(self.world.home), [])
        tally("concurrent keychain writes", 16 * rounds)

    def test_a_put_spares_the_draft_of_another_put(self):
        self.world.plant()
        self.world.change("migrate")
        words = ["put", self.container, NOTES]
        calls = self.world.run(*words, stdin=b"zeroth", fault=Fault()).calls
        for call in calls:
            if call.path.startswith(str(self.container)):
                with self.subTest(str(call)):
                    with self.world.paused(call.number, *words, stdin=b"first") as first:
                        self.world.run(*words, stdin=b"second")
                    self.assertEqual(first.code, 0, first)
                    self.assertIn(self.world.run("cat", self.container, NOTES).output, (b"first", b"second"))
                    self.assertEqual(leftovers(self.container), [])


class OpenFiles(WorldCase):
    def test_an_open_file_is_named_and_left_as_it_is(self):
        legacy = self.world.plant()
        for mode in ("rb", "ab"):
            with open(self.container / NOTES, mode):
                self.assertEqual(self.world.change("migrate", expect=1).failures, {NOTES: "busy"})
            self.assertEqual(files_holding(legacy.secrets, self.container), [self.container / NOTES])
            self.assertEqual((self.container / NOTES).read_bytes(), legacy.documents[NOTES])
        self.world.change("migrate")
        self.assertEqual(Reader(self.world).read()[f"{NOTES}.age"].content, legacy.documents[NOTES])

    def test_an_idle_connection_keeps_its_database_and_its_later_commits(self):
        self.world.plant()
        folder = (self.container / DATABASE).parent
        with closing(sqlite3.connect(self.container / DATABASE, isolation_level=None)) as database:
            database.execute("SELECT * FROM notes").fetchall()
            # By their status alone: closing a file here would drop the connection's locks.
            before = {path.name: (path.stat().st_ino, path.stat().st_ctime_ns) for path in folder.iterdir()}
            self.assertEqual(self.world.change("migrate", expect=1).failures[DATABASE], "busy")
            after = {path.name: (path.stat().st_ino, path.stat().st_ctime_ns) for path in folder.iterdir()}
            self.assertEqual(after, before)
            database.execute("INSERT INTO notes VALUES (3, ?)", [NEWS])
        self.world.change("migrate")
        self.assertIn(NEWS.encode(), Reader(self.world).read()[DATABASE].content)


class ReviewedPlans(WorldCase):
    def test_any_change_after_the_review_stops_the_run(self):
        self.world.plant()
        notes = self.container / NOTES

        def edit_in_secret():
            facts = notes.stat()
            notes.write_bytes(b"x" * facts.st_size)
            os.utime(notes, ns=(facts.st_atime_ns, facts.st_mtime_ns))

        for name, meddle in {
            "added": lambda: self.world.write("Documents/new", "data"),
            "added to a cache": lambda: self.world.write("tmp/new", "data"),
            "edited, with size and time kept": edit_in_secret,
            "replaced": lambda: (self.container / "tmp/new").replace(notes),
            "renamed": lambda: notes.rename(notes.with_name("other")),
            "removed": notes.with_name("other").unlink,
        }.items():
            with self.subTest(name):
                plan = self.world.change("migrate", "--dry-run").report["planId"]
                meddle()
                before = snapshot(self.world.scratch, times=True)
                run = self.world.change("migrate", "--expect-plan", plan, expect=2)
                self.assertEqual(run.report["error"]["code"], "plan-changed")
                self.assertEqual(snapshot(self.world.scratch, times=True), before)
        plan = self.world.change("migrate", "--dry-run").report["planId"]
        self.assertTrue(self.world.change("migrate", "--expect-plan", plan).report["summary"]["changed"])


def append(world):
    with open(os.open(world.container / NOTES, os.O_WRONLY | os.O_APPEND), "w") as stream:
        stream.write(NEWS)


def save_notes(world):
    (world.data / "new").write_text(NEWS)
    (world.data / "new").replace(world.container / NOTES)


def save_preferences(world):
    (world.data / "new").write_bytes(plistlib.dumps({"theme": NEWS}))
    (world.data / "new").replace(world.container / PREFERENCES)


def insert(world):
    with closing(sqlite3.connect(f"file:{world.container / DATABASE}?mode=rw", uri=True, timeout=60)) as database:
        database.execute("INSERT INTO notes VALUES (3, ?)", [NEWS])
        database.commit()


class MidRun(unittest.TestCase):
    """The command is held before one of its calls while the rival acts."""

    def at_each_point(self, scenario, name, attempt, quick=5):
        def choose(judge):
            # A rival cannot tell apart the calls that concern only the home, nor the hints.
            calls = [call for call in judge.calls if "/container" in call.path and call.name != "sync_file_range"]
            return share(calls, name, quick, 100)

        sweep("rivals in mid-run", lambda: judging(scenario), choose, attempt)

    def keeps_what_is_written(self, write, path):
        def attempt(judge: Judge, call):
            world, outcome = judge.world, []
            world.go_back()

            def rival():
                try:
                    outcome.append(write(world) is None)
                except (FileNotFoundError, sqlite3.DatabaseError):
                    outcome.append(False)

            thread = threading.Thread(target=rival)
            with world.paused(call.number, *judge.job.words) as run:
                thread.start()
                # If the file is leased, the rival's open waits until the command lets go of it.
                thread.join(0.05)
            thread.join()
            require(run.code == 0 or path in run.failures, f"{path} is not named: {run}")
            require(all(name.startswith(path) for name in run.failures), f"others suffered: {run}")
            if outcome == [False]:
                return judge.recover()
            for _ in range(2):
                now = judge.read()
                text = b"".join(now[name].content or b"" for name in (path, f"{path}.age") if name in now)
                require(NEWS.encode() in text, f"the rival's write is lost; {run}")
                if write in (append, insert):
                    require(judge.kept <= judge.reader.readable(now), f"the earlier content is lost; {run}")
                run = judge.run()
                require(run.failures in ({}, {path: "conflict"}), f"the next run failed: {run}")
            require(not leftovers(world.container), "something is left over")

        self.at_each_point("migrate", write.__name__, attempt)

    def test_an_append_is_never_lost(self):
        self.keeps_what_is_written(append, NOTES)

    def test_a_file_that_is_saved_anew_is_never_lost(self):
        self.keeps_what_is_written(save_notes, NOTES)

    def test_preferences_that_are_saved_anew_are_never_lost(self):
        self.keeps_what_is_written(save_preferences, PREFERENCES)

    def test_a_commit_is_never_lost(self):
        self.keeps_what_is_written(insert, DATABASE)

    def test_a_directory_swapped_for_a_link_leads_nowhere_outside(self):
        def attempt(judge: Judge, call):
            world, outside = judge.world, judge.world.data / "outside"
            world.go_back()
            shutil.copytree(world.container, outside, symlinks=True)
            before = snapshot(outside, times=True)
            with world.paused(call.number, *judge.job.words):
                for name in ("Documents", "Library/Caches", "Library/Logs", "Library"):
                    if (world.container / name).exists():
                        (world.container / name).rename(world.container / f"{name}.moved")
                        (world.container / name).symlink_to(outside / name)
            require(snapshot(outside, times=True) == before, "something outside was changed")

        for scenario in ("migrate", "revert", "reset", "wipe"):
            with self.subTest(scenario):
                self.at_each_point(scenario, scenario, attempt, quick=3)
