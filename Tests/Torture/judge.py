"""Holds a scenario's world to the promises, between its state before the command and after an undisturbed run."""

import dataclasses
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from contents import Contents, Reader, differences
from injection import Call, Fault, unanswered_syncs
from ordering import Audit
from scenarios import NEED_EXT4, SCENARIOS
from volumes import volume
from world import Run, World, require

from harness.product import files_holding, leftovers


class Judge:
    def __init__(self, world: World, scenario: str) -> None:
        self.world, self.scenario, self.reader = world, scenario, Reader(world)
        self.job = SCENARIOS[scenario](world)
        world.save()
        self.before = self.read()
        self.old_keys = self._keys()
        self.calls = self.run(Fault(), expect=0).calls
        self.after = self.read()
        self.exposed = self._exposed()
        # The undisturbed run is the standard for the others, so it is checked against what was planted.
        for name, part in self.job.holds.items():
            entry = self.after.get(name)
            is_right = entry is None if part is None else entry and entry.content is not None and part in entry.content
            require(is_right, f"after an undisturbed run, {name} is {entry}")
        require(self.after != self.before or self.job.renews, "the command had nothing to do")
        require(not (scenario.startswith(("migrate", "reset", "sanitize")) and self.exposed), f"{self.exposed} leak")
        self.require_finished()
        self.audit(self.calls).require_durable()
        self.kept = self.reader.readable(self.before) & self.reader.readable(self.after)

    def read(self) -> Contents:
        contents = self.reader.read()
        # Masks are numbered in the order in which a run meets them.
        for name, entry in contents.items():
            if entry.content:
                contents[name] = dataclasses.replace(
                    entry, content=re.sub(rb"(REDACTED-[a-z-]+)\d", rb"\1N", entry.content)
                )
        for name in contents.keys() & self.job.new:
            contents[name] = dataclasses.replace(contents[name], metadata=contents[name].metadata[:-1])
        return contents

    def run(self, fault: Fault | None = None, expect: int | None = None) -> Run:
        return self.world.run(*self.job.words, stdin=self.job.stdin, fault=fault, expect=expect)

    def audit(self, calls: list[Call]) -> Audit:
        return Audit(self.world.home, self.job.words[0]).follow(calls)

    def require_whole(self) -> None:
        """What must hold at every instant: each real name has its old or its new content, and nothing is lost."""
        now = self.read()
        for name, entry in now.items():
            old, new = self.before.get(name), self.after.get(name)
            # A file on its way out may have outlived its keys or its sidecars, but not its bytes.
            is_doomed = old and not new and entry.stored and entry.stored == old.stored
            is_passing = entry.form == "sidecar" or (entry.form, entry.content) == ("record", b"pending")
            is_passing = is_passing or (entry.form == "plain" and name in self.job.checkpointed)
            is_early_sidecar = new and new.form == "sidecar" and entry.stored == new.stored
            is_emptied = entry.form == "directory" and not new
            require(
                entry in (old, new) or is_doomed or is_passing or is_early_sidecar or is_emptied,
                f"{name!r} is {entry}: neither {old} nor {new}",
            )
        names = [
            {name.removesuffix(".age") for name in each if each[name].form != "sidecar"} for each in self._with(now)
        ]
        require(names[0] & names[1] <= names[2], f"lost: {names[0] & names[1] - names[2]}")
        require(self.kept <= self.reader.readable(now), f"secrets are lost: {self.kept - self.reader.readable(now)}")

    def require_finished(self) -> None:
        wrong = differences(self.read(), self.after)
        require(not wrong, "; ".join(wrong))
        remains = [str(path.relative_to(self.world.scratch)) for path in leftovers(self.world.data, self.world.keys)]
        require(not remains, f"left over: {remains}")
        require(self._exposed() <= self.exposed, f"plaintext remains in {self._exposed() - self.exposed}")
        require(not self._keys() & self.old_keys, f"old keys are left: {self._keys() & self.old_keys}")
        if self.job.receipt:
            self.world.run("check", self.world.container, "--receipt", self.job.receipt)

    def require_honest(self, run: Run) -> None:
        """A run that says it is done must be done, and one that fails must say why."""
        if run.code == 0:
            believed = [str(call) for call in unanswered_syncs(run.calls)]
            require(not believed, f"exit 0 after the failed sync {believed}")
            with stage("after exit 0"):
                self.require_finished()
        elif run.code > 0:
            require(run.errors.strip(), f"no message: {run}")
            require(run.code in (1, 2), f"a failed call passes for something else: {run}")
            if "--json" in run.words:
                require(run.report["schema"] == 1, f"no report: {run}")
            if run.code == 2:
                require(not differences(self.read(), self.before), f"something changed, but {run}")

    def recover(self) -> Run:
        """One more run of the same command finishes the job."""
        run = self.run(Fault())
        # A target that is gone is reported to `wipe`'s caller, who may have mistyped it.
        is_gone = self.scenario == "wipe" and run.code == 1 and set(run.failures.values()) == {"missing"}
        require(run.code == 0 or is_gone, f"the next run failed: {run}")
        with stage("after the next run"):
            self.require_finished()
        return run

    def _with(self, now: Contents) -> tuple[Contents, ...]:
        return self.before, self.after, now

    def _keys(self) -> set[bytes]:
        """The lines of the home's files that a rotation must leave none of."""
        pattern, line = {
            "app": ("apps/*/*.key", rb"id .*"),
            "device": ("**/*", rb"(?:seed|key-.) .*|[0-9a-f]{64}$"),
        }.get(self.job.renews, ("device", rb"(?!)"))
        files = [path for path in self.world.home.glob(pattern) if path.is_file()]
        return {found for path in files for found in re.findall(rb"(?m)^(?:%s)" % line, path.read_bytes())}

    def _exposed(self) -> set[str]:
        holding = files_holding(self.world.secrets, self.world.data, self.world.keys)
        return {str(path.relative_to(self.world.scratch)) for path in holding}


@contextmanager
def stage(name: object) -> Iterator[None]:
    """Says in a failure how far the trial had got."""
    try:
        yield
    except AssertionError as failure:
        raise AssertionError(f"{name}: {failure}") from failure


@contextmanager
def judging(scenario: str) -> Iterator[Judge]:
    with World() as world, ExitStack() as stack:
        if scenario in NEED_EXT4:
            stack.enter_context(volume(world.data))
        yield Judge(world, scenario)
