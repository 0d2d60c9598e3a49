"""Ordinary use loses nothing, leaks nothing, and does not exit 0 with the job undone."""

import json
import os
import shutil
import sys
import tarfile

from harness.product import ProductCase
from harness.rollback import ServiceCase, contents

PASSWORD = "x7Gq93kfLw2zPq"
TOKEN = "ghp" + "_" + "Qm7Zr2Xc9Vb4Nk1Lp6Ws3Ed8Rf5Tg0Yh2Uj7"
TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"
ITEM = ["--app", "acme", "--service", "s", "--account", "a"]


class Storing(ServiceCase):
    def test_empty_input_replaces_something_only_if_asked(self):
        for store, read in (
            (["put", "c", "f", "--app", "acme"], ["cat", "c", "f"]),
            (["keychain", "set", *ITEM], ["keychain", "get", *ITEM]),
        ):
            self.scrubjay(*store)
            self.scrubjay(*store, stdin=b"good")
            self.assertIn(b"--allow-empty", self.scrubjay(*store, expect=2).stderr)
            self.assertEqual(self.scrubjay(*read).stdout, b"good")
            self.scrubjay(*store, "--allow-empty")
            self.assertEqual(self.scrubjay(*read).stdout, b"")

    def test_a_file_keeps_its_class(self):
        for flags, expected in ((["--class", "none"], "none"), ([], "none"), (["--class", "complete"], "complete")):
            self.assertEqual(self.report("put", "c", "f", "--app", "acme", *flags, stdin=b"1")["class"], expected)

    def test_the_log_of_another_programs_encrypted_database_goes_with_it(self):
        self.write("c/app.db", os.urandom(4096))
        self.write("c/app.db-wal", bytes.fromhex("377f0682002de21800001000") + os.urandom(20 + 24 + 4096))
        before = contents(self.root)
        self.write_policy({"match": "*.db", "migrate": "protect"}, {"match": "*-wal", "purge": "wipe"})
        self.scrubjay("purge", "c", "--policy", "policy.json", "--yes")
        self.migrate()
        self.assertEqual(sorted(contents(self.root)), ["app.db-wal.age", "app.db.age"])
        self.revert()
        self.assertEqual(contents(self.root), before)

    def test_a_restored_home_knows_that_a_rotation_is_due(self):
        self.scrubjay("put", "c", "f", "--app", "acme", stdin=b"1")
        self.scrubjay("key", "rotate", "--device", "--yes")
        self.scrubjay("backup", "b.age", "--recipient", self.recipient())
        self.environment["SCRUBJAY_HOME"] = "new"
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("restore", "b.age", "--identity", "identity")
        self.assertTrue(self.report("status")["appDetails"][0]["needsRotation"])
        self.scrubjay("key", "rotate", "c", "--yes")
        self.assertEqual((self.report("status")["appDetails"][0]["needsRotation"], self.cat("f")), (False, b"1"))

    def test_another_apps_container_does_not_hold_up_a_rotation(self):
        (self.root / "in").mkdir()
        self.scrubjay("put", "c/in", "f", "--app", "other", stdin=b"theirs")
        self.scrubjay("put", "c", "f", "--app", "acme", stdin=b"mine")
        self.scrubjay("key", "rotate", "c", "--yes")
        self.assertEqual((self.cat("f"), self.cat("f", root="c/in")), (b"mine", b"theirs"))

    def test_a_protected_file_inside_another_home_keeps_the_old_keys(self):
        self.scrubjay("init", "--no-passcode", "--home", "c/inner")
        self.scrubjay("put", "c", "inner/f", "--app", "acme", stdin=b"1")
        self.scrubjay("key", "rotate", "c", "--yes", expect=1)
        self.assertEqual(self.cat("inner/f"), b"1")


class Links(ServiceCase):
    def test_data_behind_a_link_is_not_called_protected_or_gone(self):
        self.write("disk/uploads/1")
        self.write("c/elsewhere/1")
        for target in (self.scratch / "disk/uploads", "elsewhere"):
            for match in ("uploads", "uploads/**"):
                with self.subTest(target=target, match=match):
                    (self.root / "uploads").symlink_to(target)
                    self.write_policy({"match": match, "migrate": "protect", "logout": "wipe"})
                    for command in ("migrate", "logout", "reset"):
                        result = self.scrubjay(command, "c", "--policy", "policy.json", "--yes", expect=1)
                        self.assertIn(f'{{"match": "uploads", "{command}": "keep"}}'.encode(), result.stderr)
                    self.write_policy({"match": "uploads", "migrate": "keep"}, {"match": match, "migrate": "protect"})
                    self.migrate()
                    (self.root / "uploads").unlink()

    def test_a_link_among_what_is_wiped_does_not_hide_its_data_unless_it_is_a_cache(self):
        self.write("disk/session")
        for name in ("sessions", "cache"):
            (self.root / name).mkdir()
            (self.root / name / "current").symlink_to(self.scratch / "disk")
        self.write_policy(
            {"match": "sessions/**", "logout": "wipe"}, {"match": "cache/**", "logout": "wipe", "purge": "wipe"}
        )
        self.migrate()
        for command in ("logout", "reset"):
            steps = self.report(command, "c", "--yes", expect=1)["steps"]
            self.assertEqual([step["path"] for step in steps if "error" in step], ["sessions/current"])

    def test_protected_data_behind_a_link_keeps_its_keys(self):
        self.scrubjay("put", "c", "uploads/a", "--app", "acme", stdin=b"mine")
        for name in ("uploads/a.age", "uploads"):
            with self.subTest(name):
                moved = (self.root / name).rename(self.scratch / os.path.basename(name))
                (self.root / name).symlink_to(moved)
                self.scrubjay("key", "rotate", "c", "--yes", expect=1)
                self.revert(expect=1)
                (self.root / name).unlink()
                moved.rename(self.root / name)
                self.scrubjay("key", "rotate", "c", "--yes")
                self.assertEqual(self.cat("uploads/a"), b"mine")

    def test_the_keys_stay_for_data_that_is_two_links_away_or_not_there_now(self):
        self.write("c/data/a", "mine")
        self.write_policy({"match": "data/**", "migrate": "protect"}, {"match": "data", "reset": "keep"})
        self.migrate()
        (self.root / "data").rename(self.scratch / "one")
        (self.root / "data").symlink_to(self.scratch / "one")
        (self.scratch / "one/a.age").rename(self.scratch / "a.age")
        (self.scratch / "one/a.age").symlink_to("../a.age")
        self.scrubjay("key", "rotate", "c", "--yes", expect=1)
        self.scrubjay("reset", "c", "--yes", expect=1)
        shutil.rmtree(self.scratch / "one")
        self.scrubjay("key", "rotate", "c", "--yes", expect=1)
        (self.root / "data").unlink()
        (self.scratch / "a.age").rename(self.root / "a.age")
        self.assertEqual(self.cat("a"), b"mine")

    def test_a_link_to_a_program_the_system_or_protected_data_needs_no_rule(self):
        self.write("c/releases/3/file")
        targets = [sys.executable, "/usr/share", "/dev/null", "/etc/passwd", "nowhere", "releases/3", "."]
        for number, target in enumerate(targets):
            (self.root / f"link{number}").symlink_to(target)
        self.write_policy({"match": "**", "migrate": "protect"})
        self.migrate()

    def test_a_hard_link_that_would_keep_the_plaintext_fails_its_step(self):
        os.link(self.write("c/f"), self.scratch / "outside")
        self.write_policy({"match": "f", "migrate": "protect"})
        for _ in range(2):
            self.assertEqual(self.codes(self.migrate(expect=1)), {"hard-link"})
        self.migrate("--hard-links", "unlink")
        self.assertEqual(self.cat("f"), b"data")


class Running(ServiceCase):
    def lift(self, name, text, expect=0, **options):
        self.write(self.root / name, text)
        self.write_policy({"match": name, "migrate": "lift", **options})
        return self.migrate(expect=expect)

    def test_a_variable_that_is_set_comes_first(self):
        self.lift(".env", f"DB_PASSWORD={PASSWORD}\n")
        for value, flags, expected in (("own", [], "own"), ("", [], ""), ("own", ["--override-env"], PASSWORD)):
            self.environment["DB_PASSWORD"] = value
            result = self.scrubjay("run", "c", "--env-from", ".env", *flags, "--", "printenv", "DB_PASSWORD")
            self.assertEqual(result.stdout.decode(), expected + "\n")

    def test_the_path_of_a_file_ends_in_its_name(self):
        text = json.dumps({"password": PASSWORD})
        self.lift("etc/role.json", text)
        self.write("c/other/role.json", "other")
        files = ["--file", "A=etc/role.json", "--file", "B=other/role.json"]
        for _ in range(2):
            result = self.scrubjay("run", "c", *files, "--", "sh", "-c", 'basename "$A"; cat "$A" "$B"')
            self.assertEqual(result.stdout.decode(), f"role.json\n{text}other")

    def test_a_changed_password_reaches_the_named_reader_as_it_is(self):
        self.lift("a.ini", f"[db]\npassword = {PASSWORD}\n", format="ini")
        read = "import configparser as c, sys; p = c.RawConfigParser(); p.read(sys.argv[1]); print(p['db']['password'])"
        for value in ("a b", 'a"b', "'a'", " a", "a #b", "a ;b"):
            item = ["--app", "acme", "--service", "a.ini", "--account", "db/password"]
            self.scrubjay("keychain", "set", *item, stdin=value.encode())
            result = self.scrubjay(
                "run", "c", "--file", "F=a.ini", "--", sys.executable, "-c", read, "{F}", expect=None
            )
            self.assertIn((result.returncode, result.stdout.decode()), [(0, value + "\n"), (125, "")])

    def test_a_changed_password_that_dotenv_would_expand_is_refused(self):
        self.lift(".env", f"DB_PASSWORD={PASSWORD}\n")
        item = ["--app", "acme", "--service", ".env", "--account", "DB_PASSWORD"]
        self.scrubjay("keychain", "set", *item, stdin=b"Xy${k9}Lm2Pq")
        self.scrubjay("run", "c", "--file", "C=.env", "--", "true", expect=125)
        self.scrubjay("keychain", "set", *item, stdin=b"\n", expect=2)
        self.scrubjay("keychain", "set", *item, stdin=b"Xy$k9Lm2Pq")
        self.scrubjay("run", "c", "--file", "C=.env", "--", "true")

    def test_several_variables_on_a_line_are_refused_until_a_format_is_named(self):
        text = f"export A=1 DB_PASSWORD='{PASSWORD} y'\n"
        self.lift(".env", text, expect=1)
        self.assertEqual(((self.root / ".env").read_text(), self.items()), (text, {}))
        self.lift(".env", text, format="shell")
        self.assertEqual(self.items(), {".env:DB_PASSWORD": f"{PASSWORD} y".encode()})


class HiddenNames(ServiceCase):
    def setUp(self):
        super().setUp()
        self.secrets = [TOKEN, PASSWORD, "hunter2hunter2"]
        self.write(f"c/files/{TOKEN} copy.txt")
        self.write(f"c/files/{TOKEN}/inner")
        settings = {f"postgres://app:{PASSWORD}@db": {"password": "Wm4tY8qzLc52"}, PASSWORD: {"token": TOKEN}}
        self.write("c/a.json", json.dumps(settings | {"hunter2hunter2": {"password": "hunter2hunter2"}}))
        self.write_policy(
            {"match": "files/**", "migrate": "protect", "sanitize": "wipe", "logout": "wipe"},
            {"match": "a.json", "migrate": "lift", "sanitize": "redact"},
        )

    def hidden(self, *words, secrets=None):
        for form in ([], ["--json"]):
            result = self.scrubjay(*words, *form, expect=None)
            output = (result.stdout + result.stderr).decode()
            self.assertEqual([secret for secret in secrets or self.secrets if secret in output], [], output)
            self.assertIn("***", output)

    def test_no_command_shows_them(self):
        for command in ("migrate", "sanitize", "reset"):
            self.hidden(command, "c", "--policy", "policy.json", "--dry-run", "-v")
        self.hidden("wipe", "-r", "c", "--dry-run")
        self.hidden("ls", "c")
        self.migrate()
        self.hidden("revert", "c", "--dry-run")
        self.hidden("keychain", "list", "--app", "acme", secrets=self.secrets[:2])
        self.write(f"c/files/{TOKEN} copy.txt", "a rival")
        self.hidden("check", "c")
        self.hidden("migrate", "c", "--yes")

    def test_revert_only_still_finds_them(self):
        self.scrubjay("put", "c", f"files/{TOKEN[:-1]}x", "--app", "acme", stdin=b"earlier")
        before = contents(self.root)
        for flags in (["--dry-run"], []):
            plan = self.save_plan("plan.json", *flags)
            self.migrate()
            self.revert("--only", plan)
            self.assertEqual((contents(self.root), self.items()), (before, {}))


class Programs(ProductCase):
    ROOT = ("etc/passwd", "var/lib/cloud/seed/nocloud/meta-data")
    ENVIRONMENT = ("pyvenv.cfg", "bin/gunicorn", "lib/shop/__init__.py")

    def test_a_tagged_environment_is_no_cache(self):
        for name in (".venv", "cache", "cache/envs/a"):
            self.write(f"d/{name}/CACHEDIR.TAG", TAG)
        kept = [self.write(f"d/{top}/{name}") for top in (".venv", "cache/envs/a") for name in self.ENVIRONMENT]
        kept += [self.write("d/cache/conda/conda-meta/history"), self.write("d/cache/conda/bin/python")]
        cached = self.write("d/cache/thumbnail")
        for root in ("d", "d/.venv"):
            self.scrubjay("purge", root, "--yes")
        self.assertEqual(([path for path in kept if not path.exists()], cached.exists()), ([], False))

    def test_rootfs_spares_what_the_image_needs_in_every_form(self):
        kept = {*self.ROOT, *(f"root/.cache/pypoetry/virtualenvs/shop/{name}" for name in self.ENVIRONMENT)}
        for name in (*kept, "root/.cache/pip/1", "var/lib/cloud/data/instance-id"):
            self.write(f"d/{name}", "x")
        with tarfile.open(self.scratch / "d.tar", "w") as archive:
            archive.add(self.scratch / "d", ".")
        self.scrubjay("sanitize", "d.tar", "--output", "e.tar", "--profile", "rootfs")
        with tarfile.open(self.scratch / "e.tar") as archive:
            self.assertEqual({member.name.removeprefix("./") for member in archive if member.isfile()}, kept)
        self.scrubjay("sanitize", "d", "--output", "e", "--profile", "rootfs")
        self.scrubjay("sanitize", "d", "--yes", "--profile", "rootfs")
        self.assertEqual([set(contents(self.scratch / name)) for name in "de"], [kept] * 2)


class Suggestions(ServiceCase):
    def test_servers_data_and_signing_keys_are_covered_and_the_rest_is_named(self):
        names = ["mysql/ibdata1", "mysql/shop/orders.frm", "mysql/shop/orders.ibd", "mysql/ib_logfile0"]
        names += ["etcd/member/snap/db", "etcd/member/wal/0-0.wal", "example.org.signing.key"]
        for name in [*names, *(f"odd/{number}.xyz" for number in range(20)), "zebra.xyz"]:
            self.write(self.root / name)
        text = self.scrubjay("policy", "suggest", "c", "--app", "acme").stdout
        self.assertRegex(text.decode(), r"(?s)No rule.*odd/ \(20.*zebra.xyz")
        self.write("policy.json", text)
        self.migrate()
        self.assertEqual([name for name in names if (self.root / name).exists()], [])

    def test_a_suggested_policy_leaves_the_check_for_sessions_on(self):
        self.write("c/settings.json", json.dumps({"accessToken": TOKEN}))
        self.write("c/data/state.json", json.dumps({"accessToken": TOKEN}))
        self.write("policy.json", self.scrubjay("policy", "suggest", "c", "--app", "acme").stdout)
        self.migrate()
        self.assertEqual(len(self.report("logout", "c", "--yes", expect=3)["findings"]), 2)
