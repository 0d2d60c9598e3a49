"""The fault library sees all that the command does to the disk, and its failed syncs lose what real ones do."""

import os
import re
import shutil
import subprocess
import sys
import unittest
from collections import Counter
from contextlib import ExitStack

from injection import Fault, read_trace, spoil, unanswered_syncs
from judge import judging
from scenarios import SCENARIOS
from share import tally
from volumes import volume
from world import World, WorldCase

from harness.legacy import APP, PREFERENCES
from harness.mounts import can_mount

# A system call that is not listed here counts as a change, so a new one cannot go unseen.
HARMLESS = set(
    """access arch_prctl brk clock_gettime clock_nanosleep clone clone3 close dup3 epoll_create1 epoll_ctl epoll_pwait
    epoll_wait eventfd2 execve exit exit_group faccessat faccessat2 fadvise64 fcntl fgetxattr flistxattr flock fstat
    fstatfs futex getcwd getdents64 getegid geteuid getgid getpid getrandom gettid getuid keyctl lseek madvise mlock
    mprotect mremap munlock munmap name_to_handle_at newfstatat prctl pread64 prlimit64 read readlink readlinkat
    restart_syscall rseq rt_sigaction rt_sigprocmask rt_sigreturn sched_getaffinity sched_yield set_robust_list
    set_tid_address sigaltstack statfs statx sysinfo timerfd_create timerfd_settime uname
    connect getgroups setpriority socket""".split()
)
TRACE_DESCRIPTOR = "900"


def changes_in(log: str) -> Counter[str]:
    """Counts the calls in strace's log that may change the disk."""
    not_files = {"1", "2", TRACE_DESCRIPTOR, *re.findall(r"eventfd2.* = (\d+)$", log, re.MULTILINE)}
    changes: Counter[str] = Counter()
    for name, arguments in re.findall(r"^\d+ +(\w+)\((.*)$", log, re.MULTILINE):
        is_harmless = {
            "write": arguments.partition(",")[0] in not_files,
            "writev": arguments.partition(",")[0] in not_files,
            "openat": not re.search("O_CREAT|O_TRUNC|O_TMPFILE", arguments),
            "mmap": not ("PROT_WRITE" in arguments and "MAP_SHARED" in arguments),
            "ioctl": re.search("TCGETS|FS_IOC_GETFLAGS|FS_IOC_FIEMAP|FS_IOC_GET_ENCRYPTION", arguments),
        }
        if not is_harmless.get(name, name in HARMLESS):
            changes[name] += 1
    return changes


class Coverage(unittest.TestCase):
    @unittest.skipUnless(shutil.which("strace"), "needs strace")
    def test_the_library_sees_every_system_call_that_changes_the_disk(self):
        seen = set()
        for name, prepare in SCENARIOS.items():
            with self.subTest(name), World() as world, ExitStack() as stack:
                if can_mount("ext4"):
                    stack.enter_context(volume(world.data))
                job, log = prepare(world), world.scratch / "strace.log"
                run = world.run(*job.words, stdin=job.stdin, fault=Fault(), under=["strace", "-f", "-s0", "-o", log])
                self.assertEqual(Counter(call.name for call in run.calls), changes_in(log.read_text()))
                seen.update(call.name for call in run.calls)
                tally("calls matched against strace", len(run.calls))
        self.assertLessEqual({"pwrite64", "fsync", "renameat2", "unlinkat", "mkdirat", "ftruncate"}, seen)
        self.assertTrue("syncfs" in seen or not can_mount("ext4"))


class Sensitivity(WorldCase):
    def careless_program(self, script):
        """Runs Python with its second call failed, and returns the calls and what its file then holds."""
        path, trace = self.world.write("file", "old-old"), self.world.scratch / "trace"
        trace.write_bytes(b"")
        program = f"import os; f = os.open({str(path)!r}, os.O_RDWR); os.write(f, b'new-new!')\n{script}"
        environment = {**os.environ, **Fault("eio", 2).environment(trace)}
        subprocess.run([sys.executable, "-IB", "-c", program], env=environment, check=True)
        spoil(read_trace(trace), [path])
        return read_trace(trace), path.read_bytes()

    def test_a_sync_that_is_retried_and_believed_loses_the_data(self):
        calls, content = self.careless_program("try: os.fsync(f)\nexcept OSError: os.fsync(f)")
        self.assertEqual(content, b"old-old\0")
        self.assertEqual([call.number for call in unanswered_syncs(calls)], [2])

    def test_what_is_written_again_after_a_failed_sync_is_kept(self):
        again = "os.lseek(f, 0, 0); os.write(f, b'new'); os.fsync(f)"
        self.assertEqual(self.careless_program(f"try: os.fsync(f)\nexcept OSError: {again}")[1], b"new-old\0")

    def test_the_judge_notices_each_kind_of_harm(self):
        with judging("migrate") as judge:
            world, token = judge.world, ["--service", PREFERENCES, "--account", "auth/token"]
            for complaint, harm in [
                ("neither", lambda: os.truncate(world.container / "Documents/photo.jpg.age", 65536)),
                ("neither", lambda: world.write("Documents/notes.txt", b"\x55" * 59)),
                ("neither", (world.home / "apps/com.acme.notes/files.key").unlink),
                ("lost", (world.container / "Documents/photo.jpg.age").unlink),
                ("neither", (world.home / "keychain.db").unlink),
                ("secrets are lost", lambda: world.run("keychain", "delete", "--app", APP, *token)),
                ("left over", lambda: world.write(".scrubjay-dead-0123456789abcdef", "")),
                ("plaintext", lambda: (world.keys / "log").write_text(world.secrets[0])),
            ]:
                world.go_back()
                judge.run(expect=0)
                harm()
                with self.assertRaisesRegex(AssertionError, complaint):
                    judge.require_whole()
                    judge.require_finished()

    def test_the_audit_misses_no_sync_of_a_file_that_is_protected(self):
        with judging("migrate") as judge:
            syncs = [call for call in judge.calls if call.is_sync and "/Library/Logs" in call.path]
            self.assertGreaterEqual(len(syncs), 7)
            for sync in syncs:
                with self.subTest(str(sync)), self.assertRaisesRegex(AssertionError, "comes before the sync"):
                    judge.audit([call for call in judge.calls if call != sync]).require_durable()
