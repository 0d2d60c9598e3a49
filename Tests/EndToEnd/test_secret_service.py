"""The app's items in gnome-keyring, on a bus of the test's own."""

import json
import subprocess
import time

from harness.product import remove_tree, require
from harness.rollback import ServiceCase

TOKEN = "Jd83kQp1Zx7Lm4Vb9Nw2Rt6Hy5Cs0Fa"
BUS = """<busconfig><type>session</type><listen>unix:path={}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""
SERVICE = ["dbus-send", "--session", "--print-reply", "--dest=org.freedesktop.secrets", "/org/freedesktop/secrets"]


class Keyring(ServiceCase):
    def setUp(self):
        require("dbus-daemon", "dbus-send", "gnome-keyring-daemon", "secret-tool")
        super().setUp()
        (self.scratch / "run").mkdir(mode=0o700)
        address = f"unix:path={self.scratch}/run/bus"
        self.environment.update(DBUS_SESSION_BUS_ADDRESS=address, XDG_RUNTIME_DIR=str(self.scratch / "run"))
        configuration = self.write("bus.conf", BUS.format(self.scratch / "run/bus"))
        self.bus = self.daemon("dbus-daemon", "--nofork", "--print-address", f"--config-file={configuration}")
        self.bus.stdout.readline()
        self.keyring = self.daemon("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
        self.keyring.stdin.write(b"password")
        self.keyring.stdin.close()
        while self.tool(*SERVICE, "org.freedesktop.DBus.Peer.Ping").returncode:
            self.assertIsNone(self.keyring.poll())
            time.sleep(0.05)
        self.write_policy({"match": "session", "logout": "wipe"}, secretService=[{"application": "acme"}])
        self.migrate()
        for application, account in (("acme", "ann"), ("acme", "bob"), ("other", "ann")):
            self.store(application, account)

    def daemon(self, *words):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = self.enterContext(subprocess.Popen(words, env=self.environment, **pipes))
        self.addCleanup(process.kill)
        return process

    def tool(self, *words, stdin=b""):
        return subprocess.run(words, input=stdin, env=self.environment, capture_output=True, timeout=60)

    def store(self, application, account):
        words = ["secret-tool", "store", "--label=Token", "application", application, "account", account]
        self.tool(*words, stdin=f"{TOKEN}{application}{account}".encode()).check_returncode()

    def left(self):
        pairs = [("acme", "ann"), ("acme", "bob"), ("other", "ann")]
        lookup = ["secret-tool", "lookup", "application"]
        return [f"{app}:{name}" for app, name in pairs if self.tool(*lookup, app, "account", name).stdout]

    def test_logout_and_reset_take_the_apps_items_alone(self):
        self.report("logout", "c", "--dry-run")
        self.assertEqual(len(self.left()), 3)
        self.report("logout", "c", "--yes", "--account", "ann")
        self.assertEqual(self.left(), ["acme:bob", "other:ann"])
        for command in ("logout", "reset"):
            self.store("acme", "ann")
            self.assertNotIn(TOKEN, json.dumps(self.report(command, "c", "--yes")))
            self.assertEqual(self.left(), ["other:ann"])

    def test_a_fresh_install_clears_them_and_the_same_one_does_not(self):
        self.report("first-run", "c", "--policy", "policy.json", "--yes")
        self.assertEqual(len(self.left()), 3)
        remove_tree(self.root)
        self.root.mkdir()
        self.report("first-run", "c", "--policy", "policy.json", "--yes")
        self.assertEqual(self.left(), ["other:ann"])

    def test_a_copy_of_an_items_value_is_named(self):
        self.write("c/log", f"sent {TOKEN}acmeann\n")
        self.assertEqual([each["path"] for each in self.report("logout", "c", "--yes", expect=3)["findings"]], ["log"])

    def test_a_keyring_that_is_locked_or_gone_is_no_success(self):
        login = "array:objpath:/org/freedesktop/secrets/collection/login"
        locking = [*SERVICE, "org.freedesktop.Secret.Service.Lock", login]
        for obstacle in (lambda: self.tool(*locking).check_returncode(), self.keyring.kill, self.bus.kill):
            obstacle()
            session = self.write("c/session")
            report = self.report("logout", "c", "--yes", expect=1)
            self.assertEqual([step["path"] for step in report["steps"] if "error" in step], ["secret-service"])
            self.assertFalse(session.exists())

    def test_the_command_links_no_desktop_library(self):
        self.assertNotRegex(self.sh(f"readelf -d {self.binary}").decode(), "secret|dbus|glib|systemd")
