"""Debian's Redis, PostgreSQL and Django, unmodified, through a migration, a kill and a rollback."""

import json
import os
import signal
import socket
import subprocess
import time
import unittest
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from harness import hosts
from harness.product import NOBODY, long, require
from harness.transparent import VolumeCase, policy_of

NAME = "plantedname"
SERVICE_USER = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []}
SITE = """
import os, pathlib, sys
import django
from django.conf import settings
from django.core import signing
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import execute_from_command_line
from django.db import connection
from django.http import JsonResponse
from django.urls import path

root = pathlib.Path(sys.argv[1])
env = dict(line.split("=", 1) for line in (root / ".env").read_text().split())
# The last connection to close deletes the log, and what an app deleted before the migration is beyond its reach.
database = {"ENGINE": "django.db.backends.sqlite3", "NAME": root / "plantedname.db", "CONN_MAX_AGE": None}
settings.configure(
    SECRET_KEY=env["SECRET_KEY"], ALLOWED_HOSTS=["127.0.0.1"], ROOT_URLCONF=__name__, MEDIA_ROOT=root / "uploads",
    DATABASES={"default": database},
)


def notes(request):
    cursor = connection.cursor()
    cursor.execute("PRAGMA journal_mode = WAL")
    cursor.execute("CREATE TABLE IF NOT EXISTS notes (text, signed, file)")
    if text := request.body.decode():
        name = default_storage.save("plantedname.txt", ContentFile(text))
        cursor.execute("INSERT INTO notes VALUES (%s, %s, %s)", [text, signing.dumps(text), name])
    rows = cursor.execute("SELECT * FROM notes").fetchall()
    copies = [{text, signing.loads(signed), default_storage.open(name).read().decode()} for text, signed, name in rows]
    sound = [text for versions in copies for text in versions]
    return JsonResponse(sound, safe=False)


urlpatterns = [path("", notes)]
execute_from_command_line(["site", "runserver", "--noreload", "--nothreading", f"127.0.0.1:{sys.argv[2]}"])
"""


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@long
class Service:
    """A subclass says how its service is set up, started, written to and read."""

    size = "256M"
    stop = signal.SIGTERM

    def choose_port(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = str(probe.getsockname()[1])

    def serve(self, prefix, ending):
        """Finds all that was written so far, and writes more."""
        with self.running([*prefix, *self.command()], ending):
            self.assertEqual(self.read(), self.values)
            self.values.append(f"planted-content-{len(self.values)}")
            self.add(self.values[-1])
            self.assertEqual(self.read(), self.values)

    @contextmanager
    def running(self, command, ending):
        settings = {"cwd": self.scratch, "env": self.environment, "start_new_session": True, **self.user}
        with (
            (self.scratch / "log").open("w") as log,
            subprocess.Popen(command, stdout=log, stderr=log, **settings) as server,
        ):
            try:
                for _ in range(600):
                    self.assertIsNone(server.poll(), (self.scratch / "log").read_text())
                    try:
                        self.read()
                        break
                    except (OSError, subprocess.CalledProcessError):
                        time.sleep(0.1)
                yield
            finally:
                children = Path(f"/proc/{server.pid}/task/{server.pid}/children")
                doomed = children.read_text().split() if ending == signal.SIGKILL and children.exists() else []
                server.send_signal(ending)
                for child in doomed:
                    subprocess.run(["kill", "-KILL", child], capture_output=True)


class Life(Service):
    def test_as_root(self):
        self.live(plain_user=False)

    def test_as_the_services_own_user(self):
        self.live(plain_user=True)

    def live(self, plain_user):
        self.choose_port()
        self.root.mkdir()
        self.scratch.chmod(0o755)
        self.prepare()
        if plain_user:
            self.as_plain_user()
        self.environment["SCRUBJAY_PASSCODE_FILE"] = str(self.write("code", "correct horse"))
        self.scrubjay("init")
        self.values = []
        through = [self.binary, "run", self.root, "--"]
        self.serve([], self.stop)
        self.scrubjay("migrate", self.root, "--transparent", "--app", "acme", "--yes")
        self.serve(through, signal.SIGKILL)
        self.serve(through, self.stop)
        self.scrubjay("lock", self.root)
        self.assertEqual(self.reboot().find(b"planted-content"), -1)
        self.scrubjay("wipe-free-space", self.volume, "--yes", user=None, group=None)
        self.assertEqual(self.reboot().find(NAME.encode()), -1)
        self.scrubjay("revert", self.root, "--yes")
        self.assertIsNone(policy_of(self.root))
        self.serve([], self.stop)


class Redis(Life, VolumeCase):
    def prepare(self):
        require("redis-server", "redis-cli")

    def command(self):
        storage = ["--dir", self.root, "--appendonly", "yes", "--appendfsync", "always", "--appendfilename", NAME]
        return ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", "", *storage]

    def add(self, value):
        output("redis-cli", "-e", "-p", self.port, "rpush", "notes", value)

    def read(self):
        return output("redis-cli", "-e", "-p", self.port, "lrange", "notes", "0", "-1").split()


class Postgres(Service):
    stop = signal.SIGINT

    def prepare(self):
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
        if not self.programs:
            raise unittest.SkipTest("needs postgresql")
        os.chown(self.root, NOBODY.pw_uid, NOBODY.pw_gid)
        initdb = [
            self.programs / "initdb",
            "-D",
            self.root,
            "-U",
            "acme",
            "-A",
            "trust",
            "--no-sync",
            "--wal-segsize=1",
        ]
        subprocess.run(initdb, check=True, capture_output=True, cwd="/", **SERVICE_USER)
        os.chown(self.write(self.root / NAME), NOBODY.pw_uid, NOBODY.pw_gid)

    def command(self):
        # It refuses to run as root.
        drop = (
            [] if self.user else ["setpriv", f"--reuid={NOBODY.pw_uid}", f"--regid={NOBODY.pw_gid}", "--clear-groups"]
        )
        return [*drop, self.programs / "postgres", "-D", self.root, "-h", "127.0.0.1", "-p", self.port, "-k", ""]

    def sql(self, text):
        return output(
            self.programs / "psql", "-XAtq", "-h", "127.0.0.1", "-p", self.port, "-U", "acme", "postgres", "-c", text
        )

    def add(self, value):
        self.sql(f"INSERT INTO notes VALUES ('{value}')")

    def read(self):
        return self.sql("CREATE TABLE IF NOT EXISTS notes (body text); SELECT * FROM notes ORDER BY 1").split()


class PostgreSQL(Postgres, Life, VolumeCase):
    pass


class OnAnyHost(Postgres):
    flags = ("--transparent", "--volume", "96M")

    def test_postgresql_lives_protected_and_comes_back_plain(self):
        container = self.root
        self.root = self.data_directory()
        self.choose_port()
        self.prepare()
        self.scrubjay("init", "--no-passcode")
        self.values = []
        through = [self.binary, "run", container, "--"]
        self.serve([], self.stop)
        self.scrubjay("migrate", container, *self.flags, "--app", "acme", "--yes")
        self.serve(through, signal.SIGKILL)
        self.serve(through, self.stop)
        self.scrubjay("lock", container)
        self.root = container
        raw = self.reboot()
        self.root = self.data_directory()
        # What btrfs had before the migration is beyond an overwrite, and the report says so.
        rows = self.values[1:] if self.layout.kind == "btrfs" else self.values
        self.assertEqual([row for row in rows if row.encode() in raw], [])
        self.serve(through, self.stop)
        self.scrubjay("revert", container, "--yes")
        self.assertEqual((policy_of(self.root), list(self.disk.rglob(hosts.IMAGE))), (None, []))
        self.serve([], self.stop)

    def data_directory(self):
        return self.root


class OnExt4ThatEncrypts(OnAnyHost, hosts.HostCase):
    layout, flags = hosts.ENCRYPTING, ("--transparent",)


class InADirectoryOfARule(OnAnyHost, hosts.HostCase):
    layout, flags = hosts.ENCRYPTING, ("--policy", "policy.json")

    def data_directory(self):
        self.write_policy({"match": "/pg", "migrate": "protect", "transparent": True})
        (self.root / "pg").mkdir(exist_ok=True)
        return self.root / "pg"


class OnDefaultExt4(OnAnyHost, hosts.HostCase):
    pass


class OnDefaultExt4WithEncryptionTurnedOn(OnAnyHost, hosts.HostCase):
    flags = ("--transparent", "--enable-encryption")


class OnXFS(OnAnyHost, hosts.HostCase):
    layout = hosts.XFS


class OnBtrfs(OnAnyHost, hosts.HostCase):
    layout = hosts.BTRFS


class OnAnOverlay(OnAnyHost, hosts.HostCase):
    layout = hosts.OVERLAY


class OnAMountPoint(OnAnyHost, hosts.HostCase):
    layout = hosts.MOUNT_POINT


class OnABindMount(OnAnyHost, hosts.HostCase):
    layout = hosts.BIND


class Django(Life, VolumeCase):
    def prepare(self):
        if subprocess.run(["/usr/bin/python3", "-c", "import django"], capture_output=True).returncode:
            raise unittest.SkipTest("needs python3-django")
        self.write(self.root / ".env", "SECRET_KEY=planted-content-of-the-key\n")
        self.write("manage.py", SITE)

    def command(self):
        return ["/usr/bin/python3", "manage.py", self.root, self.port]

    def add(self, value):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.port}/", value and value.encode()) as response:
            return json.load(response)

    def read(self):
        return self.add(None)
