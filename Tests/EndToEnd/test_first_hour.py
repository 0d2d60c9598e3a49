"""What a newcomer meets: the first refusal, a suggested policy, and retention."""

import json
import os
import re
import sqlite3
import subprocess
import time
from contextlib import closing

from harness.handoff import TOKEN
from harness.product import ProductCase, files_holding, require, snapshot
from harness.transparent import VolumeCase

PASSWORD = "Kqzt47mwrpx562"
DAY = 86400


class Service(ProductCase):
    def database(self, name):
        (self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.scratch / name)) as connection:
            connection.executescript("CREATE TABLE t (v); INSERT INTO t VALUES ('private row')")

    def files(self):
        return {name for name, facts in snapshot(self.scratch / "s").items() if facts[3]} - {".scrubjay-install"}

    def suggest(self, *words, **options):
        text = self.scrubjay("policy", "suggest", "s", "--app", "acme", *words, **options).stdout
        self.write("policy.json", text)
        return text.decode()

    def follow(self, command, **options):
        return self.scrubjay(command, "s", "--policy", "policy.json", "--yes", **options)


class Suggestion(Service):
    PROGRAM = {
        "app.py": "print(1)\n",
        "package.json": '{"name": "acme"}',
        "acme/cache/__init__.py": "",
        "acme/cache/notes.txt": "how the cache works",
        "acme/sessions/store.go": "package sessions\n",
        "node_modules/x/cache/a": "a",
        "node_modules/x/.env": f"TOKEN={TOKEN}\n",
    }
    KEPT = {
        "uploads/a.jpg": "private picture",
        "uploads/ann/cache/essay.txt": "private essay",
        "logs/app.log": "private log",
        "error.log.1": "private error",
        "data/users.json": json.dumps([{"name": "private name", "token": TOKEN}]),
        "dump.rdb": "REDIS0011 private",
        "customers.csv": "name\nprivate customer\n",
        "old.conf": f"# token = {TOKEN}\n",
    }
    GONE = {"cache/page": "private page", "var/flask_session/1": json.dumps({"token": TOKEN})}

    def test_the_policy_protects_the_data_and_leaves_the_program(self):
        for name, content in {**self.PROGRAM, **self.KEPT, **self.GONE}.items():
            self.write(f"s/{name}", content)
        self.write("s/.env", f"PORT=80\nDB_PASSWORD={PASSWORD}\n")
        self.write("s/data/config.json", json.dumps({"db": {"password": PASSWORD}}))
        self.database("s/app.db")
        self.database("s/tmp/orders.sqlite3")
        before = snapshot(self.scratch / "s", times=True)
        text = self.suggest()
        self.assertEqual(snapshot(self.scratch / "s", times=True), before)
        self.assertFalse(self.home.exists())
        self.assertNotRegex(text, f"{TOKEN}|{PASSWORD}")
        rules = self.report("policy", "suggest", "s", "--app", "acme")["policy"]["rules"]
        self.assertEqual(rules, json.loads(re.sub(r"(?m)^ *//.*", "", text))["rules"])
        self.assertEqual([rule for rule in rules if not {"purge", "reason"} <= rule.keys()], [])

        original = snapshot(self.scratch / "s")
        self.scrubjay("init", "--no-passcode")
        self.assertNotIn(b"matches nothing", self.follow("migrate").stderr)
        exposed = files_holding(["private", TOKEN, PASSWORD], self.scratch / "s")
        self.assertEqual(exposed, [self.scratch / "s/node_modules/x/.env"])
        self.assertEqual((self.scratch / "s/.env").read_text(), "PORT=80\n")
        # The session's token is in two files that stay.
        for command, code in (("purge", 0), ("logout", 3), ("revert", 0)):
            self.follow(command, expect=code)
        after = snapshot(self.scratch / "s")
        self.assertEqual(original.keys() - after.keys(), self.GONE.keys())
        for name in [*self.PROGRAM, *self.KEPT]:
            self.assertEqual(after[name], original[name], name)
        self.assertEqual(len(files_holding([PASSWORD], self.scratch / "s")), 2)

    def test_a_store_is_protected_whole_and_never_purged(self):
        for name in ("CURRENT", "MANIFEST-000001", "000003.log", "LOCK"):
            self.write(f"s/cache/index/{name}", "private")
        self.write("s/cache/page", "private")
        self.assertIn("LevelDB", self.suggest())
        self.scrubjay("init", "--no-passcode")
        for command in ("migrate", "purge", "logout"):
            self.follow(command)
        self.assertEqual(len(self.files()), 4)
        self.assertEqual(files_holding(["private"], self.scratch / "s"), [])

    def test_names_stay_text_and_match_only_themselves(self):
        names = ["*", "!a", "[ab]", "back\\slash", 'q"\n// x', "\u2028é", os.fsdecode(b"\xff"), TOKEN]
        for name in names:
            self.write(f"s/{name}/cache/page", "private")
            self.write(f"s/{name}/.env", f"DB_PASSWORD={PASSWORD}\n")
        self.write("s/b/cache/main.py", "code")
        text = self.suggest()
        self.assertNotIn(TOKEN, text)
        self.assertIn("its name is a secret", text)
        self.scrubjay("init", "--no-passcode")
        self.follow("migrate")
        exposed = files_holding(["private", PASSWORD], self.scratch / "s")
        self.assertEqual({path.relative_to(self.scratch / "s").parts[0] for path in exposed}, {TOKEN})
        self.follow("purge")
        spared = {name.split("/")[0] for name in self.files() if "/cache/" in name}
        self.assertEqual(spared, {"b", *names[-2:]})
        self.assertEqual((self.scratch / "s/b/cache/main.py").read_text(), "code")

    def test_many_alike_get_one_rule_that_destroys_nothing(self):
        self.write("s/main.go", "package main")
        for number in range(60):
            self.write(f"s/tenants/{number}/cache/page")
        rules = self.report("policy", "suggest", "s", "--app", "acme")["policy"]["rules"]
        self.assertEqual([(rule["match"], rule["purge"]) for rule in rules], [("tenants/**", "keep")])

    def test_data_that_is_named_like_a_cache_or_lies_in_one_is_never_wiped(self):
        kept = [
            *("data/therapy_sessions/ann", "sensor_temp/2025", "mail/ann/.Temp/cur/1", "talks/sessions.json"),
            *(
                "a/sessions/1.wav",
                "b/tmp/backups/x",
                "c/tmp/keys/master",
                "c/tmp/other",
                "d/cache/.env",
                "e/temp/a.csv",
            ),
            *("www/sess_handler.php", "www/sess_abc", "target/a.rs", "target/release/server", "mysql/sessions/t.ibd"),
        ]
        gone = ["c/tmp/cache/page", "f/tmp/page", "storage/framework/cache/data/ab", "g/sess_abc", "h/session.json"]
        for name in kept + gone:
            self.write(f"s/{name}", json.dumps({"token": TOKEN} if name in gone else ["a talk"]))
        self.write("s/target/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55")
        for number in range(41):
            self.database(f"s/f/tmp/tenants/{number}")
        before = self.files()
        self.assertIn("perhaps data", self.suggest())
        self.scrubjay("init", "--no-passcode")
        self.assertNotIn(b"matches nothing", self.follow("purge").stderr)
        self.follow("logout")
        self.assertEqual(before - self.files(), set(gone))

    def test_a_secret_in_the_name_of_a_store_is_not_printed(self):
        self.write(f"s/{TOKEN}.realm")
        self.write(f"s/{TOKEN}.realm.lock")
        self.assertNotIn(TOKEN, self.suggest())

    def test_the_next_users_data_is_covered_too(self):
        self.write("s/collections/ann/cal/1.ics", "private")
        self.suggest()
        self.write("s/collections/bob/work/2.ics", "private")
        self.scrubjay("init", "--no-passcode")
        self.follow("migrate")
        self.assertEqual(self.files(), {"collections/ann/cal/1.ics.age", "collections/bob/work/2.ics.age"})

    def test_what_no_rule_covers_is_named(self):
        self.write("s/settings.py", f'TOKEN = "{TOKEN}"\n')
        self.write("s/diary.txt", "dear diary")
        self.write("s/closed/file").parent.chmod(0)
        self.as_plain_user()
        text = self.suggest(expect=1)
        for note in ("settings.py has secrets in its code", "stay readable.*diary.txt", "Not examined: closed"):
            self.assertRegex(text, note)

    def test_an_ios_container_gets_its_profile(self):
        self.write("s/Documents/a")
        self.write("s/Library/Caches/b")
        self.assertIn('"extends": "ios-app"', self.suggest())

    def test_it_is_told_from_the_command_policy(self):
        self.assertIn(b"Print a policy to start from", self.scrubjay("help", "policy", "suggest").stdout)


class Obstacle(VolumeCase):
    def test_a_secret_in_its_name_is_not_printed(self):
        os.link(self.write("v/outside"), self.write("v/c/a").with_name(TOKEN))
        text = self.scrubjay("policy", "suggest", "v/c", "--app", "acme").stdout.decode()
        self.assertIn("v/c/*** has a hard link", text)
        self.assertNotIn(TOKEN, text)


class FirstRefusal(Service):
    def test_one_message_has_commands_that_work(self):
        for name in ("shop", "it's a\nshop"):
            with self.subTest(name):
                self.environment["SCRUBJAY_HOME"] = str(self.scratch / f"home-{len(name)}")
                upload = self.write(f"{name}/uploads/a", "private")
                errors = self.scrubjay("migrate", name, "--yes", expect=2).stderr.decode()
                self.assertRegex(errors, r"\Aerror: migrate needs a home .*an app id .*rules .*\nhint: type these\n")
                path = f"{self.binary.parent}:{os.environ['PATH']}"
                script = ["bash", "-ec", errors.split("\n", 2)[2]]
                subprocess.run(
                    script, cwd=self.scratch, env={**self.environment, "PATH": path}, check=True, capture_output=True
                )
                self.assertEqual(os.listdir(upload.parent), ["a.age"])

    def test_it_names_only_what_is_lacking_and_overwrites_no_policy(self):
        self.write("s/uploads/a")
        self.write("acme-policy.json", "{}")
        self.scrubjay("init", "--no-passcode")
        error = self.report("migrate", "s", "--app", "acme", expect=2)["error"]
        self.assertRegex(error["message"], "^migrate needs rules")
        self.assertEqual(error["hint"], "scrubjay --json migrate s --app acme --policy acme-policy.json")


class Retention(Service):
    def aged(self, name, days):
        path = self.scratch / "s" / name
        if not path.exists():
            self.write(path)
        os.utime(path, (time.time() - days * DAY,) * 2)

    def test_only_old_files_match_and_the_rest_go_to_the_next_rule(self):
        for name, days in {"logs/old": 31, "logs/a/old": 400, "logs/new": 29, "logs/future": -9, "other": 99}.items():
            self.aged(name, days)
        self.write_policy(
            {"match": "logs", "purge": "wipe", "olderThan": "30d"}, {"match": "logs", "migrate": "protect"}
        )
        self.scrubjay("init", "--no-passcode")
        self.follow("migrate")
        self.follow("purge")
        self.assertEqual(self.files(), {"logs/new.age", "logs/future.age", "other"})
        self.assertEqual(self.follow("purge").stderr, b"")

    def test_a_keep_rule_with_an_age_shields_only_old_files(self):
        self.aged("old", 8)
        self.aged("a/new", 6)
        self.write_policy({"match": "**", "purge": "keep", "olderThan": "1w"}, {"match": "**", "purge": "wipe"})
        self.follow("purge")
        self.assertEqual(self.files(), {"old"})

    def test_a_database_or_store_is_as_old_as_its_newest_file(self):
        for name, days in (("live", 1), ("dead", 40)):
            self.database(f"s/{name}/a.db")
            self.write(f"s/{name}/a.db-wal", b"")
            for file in ("a.db", "level/CURRENT", "level/MANIFEST-1", "level/LOG", "level/5.ldb"):
                self.aged(f"{name}/{file}", 50)
            self.aged(f"{name}/a.db-wal", days)
            self.aged(f"{name}/level/6.log", days)
        live = {name for name in self.files() if name.startswith("live/")}
        self.write_policy({"match": "**", "purge": "wipe", "sanitize": "wipe", "olderThan": "720h"})
        self.scrubjay("sanitize", "s", "--output", "copy", "--policy", "policy.json")
        self.assertEqual([len(os.listdir(self.scratch / f"copy/{name}/level")) for name in ("live", "dead")], [5, 0])
        self.assertEqual(self.follow("purge").stderr, b"")
        self.assertEqual(self.files(), live)

    def test_a_sanitized_copy_leaves_old_files_out(self):
        self.aged("old", 2)
        self.aged("new", 0)
        self.write_policy({"match": "*", "sanitize": "wipe", "olderThan": "90min"})
        self.scrubjay("sanitize", "s", "--output", "copy", "--policy", "policy.json")
        self.assertEqual(os.listdir(self.scratch / "copy"), ["new"])

    def test_a_doubtful_age_is_refused(self):
        for age in (30, "30", "1m", "0d", "-1d", "+1d", "1.5d", "d", "30 d", "٣d", f"{10**20}w", None):
            self.write_policy({"match": "a", "purge": "wipe", "olderThan": age})
            self.assertIn(b'"30d"', self.scrubjay("policy", "--policy", "policy.json", expect=2).stderr, age)


class Work(Service):
    def calls(self, names, *words, **options):
        require("strace")
        self.scrubjay(*words, under=["strace", "-fy", "-o", "trace", "-e", f"trace={names}"], **options)
        return (self.scratch / "trace").read_text().splitlines()

    def test_put_does_not_list_its_directory(self):
        for number in range(3000):
            self.write(f"s/d/{number}")
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("put", "s", "first", "--app", "acme")
        # One read tells that a directory on the way is not a new one.
        for name, reads in (("d/new", 1), ("d/new", 1), ("top", 0)):
            listings = self.calls("getdents64", "put", "s", name, stdin=b"x")
            self.assertEqual(sum(f"<{self.scratch}/s" in call for call in listings), reads, name)

    def test_lifting_opens_the_keychain_as_often_for_many_keys_as_for_few(self):
        counts = []
        for count in (2, 200):
            self.write(f"s{count}/.env", "".join(f"K{key}_PASSWORD={PASSWORD}\n" for key in range(count)))
            self.environment["SCRUBJAY_HOME"] = str(self.scratch / f"home{count}")
            self.scrubjay("init", "--no-passcode")
            policy = self.write_policy({"match": ".env", "migrate": "lift"})
            opens = self.calls("openat", "migrate", f"s{count}", "--policy", policy, "--yes")
            counts.append(sum('"keychain.db"' in call for call in opens))
        self.assertGreater(counts[0], 0)
        self.assertEqual(counts[0], counts[1])
