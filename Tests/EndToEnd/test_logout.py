"""`logout` and `reset` take the session and nothing else, and exit 0 only if none of it is left."""

import base64
import gzip
import json
import os
import plistlib
import shutil
import sqlite3
from contextlib import closing

from harness.rollback import ServiceCase

PASSWORD = "x7Gq93kfLw2zPq"
TOKEN = "Jd83kQp1Zx7Lm4Vb9Nw2Rt6Hy5Cs0Fa"
KEY = "5d1e8a07c94b36f2e0a7b5c8d3f61942a8e7c05b3d9f2614b7a0c5e83d1f9627"
PREFERENCES = "Library/Preferences/acme.plist"


class LogoutCase(ServiceCase):
    def logout(self, *flags, expect=0, command="logout"):
        report = self.report(command, "c", "--yes", *flags, expect=expect)
        self.assertNotIn(TOKEN, json.dumps(report))
        return report

    def left(self, **options):
        return sorted({finding["path"] for finding in self.logout(expect=3, **options)["findings"]})

    def log_in(self):
        item = ["--app", "acme", "--service", "api", "--account", "me"]
        self.scrubjay("keychain", "set", *item, stdin=TOKEN.encode())


class WhatGoes(LogoutCase):
    def ios(self, preferences):
        metadata = plistlib.dumps({"MCMMetadataIdentifier": "acme"})
        self.write("c/.com.apple.mobile_container_manager.metadata.plist", metadata)
        return self.write(self.root / PREFERENCES, plistlib.dumps(preferences))

    def test_a_lifted_secret_follows_its_file(self):
        for name in ("stays", "wiped", "redacted", "partly"):
            self.write(f"c/{name}.env", f"DB_PASSWORD={PASSWORD}{len(name)}{name}\nSMTP_PASSWORD={name}{PASSWORD}\n")
        self.write_policy(
            {"match": "*.env", "migrate": "lift"},
            {"match": "wiped.env", "logout": "wipe"},
            {"match": "redacted.env", "logout": "redact"},
            {"match": "partly.env", "logout": "redact", "keys": "SMTP_PASSWORD"},
        )
        self.migrate()
        self.log_in()
        self.assertIn("api 'me'", self.logout("--dry-run")["steps"][0]["keys"])
        self.logout()
        kept = {"stays.env:DB_PASSWORD", "stays.env:SMTP_PASSWORD", "partly.env:DB_PASSWORD"}
        self.assertEqual(set(self.items()), kept)
        self.logout("--check")
        self.scrubjay("check", "c")
        self.logout(command="reset")
        self.assertEqual(self.items(), {})

    def test_the_key_of_data_stays_until_reset_whether_or_not_it_was_lifted(self):
        keys = {"databaseEncryptionKey": KEY, "dbPassword": PASSWORD, "vault": {"passphrase": PASSWORD + "2"}}
        for migrates in (False, True):
            with self.subTest(migrates=migrates):
                file = self.ios({"accessToken": TOKEN, "password": PASSWORD + "3", **keys})
                if migrates:
                    self.scrubjay("migrate", "c", "--yes")
                notes = " ".join(step["reason"] for step in self.logout()["steps"] if step["action"] == "keep")
                self.assertRegex(notes, "databaseEncryptionKey.*dbPassword.*vault/passphrase")
                self.revert()
                self.assertEqual(plistlib.loads(file.read_bytes()), keys)
        self.logout(command="reset")
        self.assertFalse(file.exists())

    def test_a_key_of_unknown_purpose_stays_until_the_policy_decides(self):
        self.ios({"secretKey": KEY})
        self.scrubjay("migrate", "c", "--yes")
        self.assertEqual((self.left(), len(self.items())), ([PREFERENCES], 1))
        self.logout("--policy", self.write_policy(keepItems=[{"account": "secretKey"}]))
        self.logout("--policy", self.write_policy({"match": PREFERENCES, "logout": "redact", "keys": "secretKey"}))
        self.assertEqual(self.items(), {})


class WhatStays(LogoutCase):
    def test_a_session_is_found_in_every_kind_of_store(self):
        self.write("c/plain.json", json.dumps({"refreshToken": TOKEN}))
        self.write("c/protected.txt", f"Cookie: sessionid={TOKEN}\n")
        self.write("c/lifted.env", f"ACCESS_TOKEN={TOKEN}\n")
        self.write("c/settings.ini", f"[db]\npassword = {PASSWORD}\n[web]\njwt_secret = {KEY}\n")
        with closing(sqlite3.connect(self.root / "protected.db")) as database:
            database.executescript(f"CREATE TABLE t (access_token); INSERT INTO t VALUES ('{TOKEN}')")
        rules = [{"match": "protected.*", "migrate": "protect"}, {"match": "*.env", "migrate": "lift"}]
        self.write_policy(*rules)
        self.migrate()
        self.assertEqual(self.left(), ["lifted.env", "plain.json", "protected.db", "protected.txt.age"])
        decided = [{"match": "protected.*", "logout": "keep"}, {"match": "*.env", "logout": "redact"}]
        self.logout("--policy", self.write_policy(*rules, *decided, accept=[{"match": "plain.json"}]))

    def test_a_copy_of_what_went_is_named_until_it_is_gone(self):
        self.write_policy({"match": "session", "logout": "wipe"}, {"match": "*.txt", "migrate": "protect"})
        for origin in (self.log_in, lambda: self.write("c/session", TOKEN + "\n")):
            with self.subTest(origin=origin):
                self.write("c/notes.txt", f"we saw {TOKEN} today")
                self.write("c/state", base64.b64encode(f"seen {TOKEN} here".encode()))
                self.migrate()
                origin()
                for _ in range(2):
                    self.assertEqual(self.left(), ["notes.txt.age", "state"])
                self.scrubjay("put", "c", "notes.txt", stdin=b"nothing")
                (self.root / "state").unlink()
                self.logout()
                (self.root / "notes.txt.age").unlink()

    def test_a_copy_is_still_named_after_its_file_has_changed(self):
        self.write("c/log", f"we saw {TOKEN} today")
        self.write_policy({"match": "log", "migrate": "protect"})
        self.migrate()
        self.log_in()
        self.assertEqual(self.left(), ["log.age"])
        self.assertEqual(
            [path for path in self.home.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()], []
        )
        self.revert()
        self.write("c/log", f"earlier\nwe saw {TOKEN} today\nlater")
        self.assertEqual(self.left(), ["log"])
        self.scrubjay("logout", "c", "--check", expect=3)
        self.write("c/log", "later")
        self.logout()
        self.write("c/log", json.dumps({"storage": {"key": TOKEN}}))
        self.log_in()
        self.assertEqual(self.left(), ["log"])
        self.scrubjay("key", "rotate", "--device", "--yes")
        for text in ("one", "two"):
            self.write("c/log", f"{TOKEN} {text}")
            self.assertEqual(self.left(), ["log"])
        self.write("c/log", "")
        self.logout()
        self.scrubjay("logout", "c", "--check")

    def test_sessions_are_followed_from_a_large_file_a_cookie_jar_and_a_files_name(self):
        jar = f"#HttpOnly_.a.example\tTRUE\t/\tTRUE\t1999999999\tsessionid\t{TOKEN}\n"
        self.write_policy({"match": "sessions/**", "logout": "wipe"})
        self.migrate()
        for name, text in (
            ("big", "x\n" * 9_000_000 + f"access_token={TOKEN}\n"),
            ("jar", jar),
            (f"sess_{TOKEN}", "a"),
        ):
            with self.subTest(name[:4]):
                self.write(f"c/sessions/{name}", text)
                self.write("c/log", f"GET /{TOKEN}")
                self.logout("--dry-run")
                self.assertEqual(self.left(), ["log"])
                self.write("c/log", "")
                self.logout()
        self.write("c/cookies.txt", jar)
        self.assertEqual(self.left(), ["cookies.txt"])

    def test_a_copy_of_a_sessions_file_in_which_no_rule_sees_a_secret(self):
        self.write_policy({"match": "state", "logout": "wipe"})
        self.migrate()
        word = "2pTo8v34O3PMSm1lINurF7AQPyoGFLBD"
        for name in ("state", "state.bak"):
            self.write(f"c/{name}", f"[['alice', '{word}']]\n")
        self.write("c/notes", f"only its id: {word}\n")
        self.assertEqual(self.left(), ["state.bak"])

    def test_a_signed_token_is_a_session(self):
        self.write_policy({"match": "state", "logout": "wipe"})
        self.migrate()
        signature = "2pTo8v34O3PMSm1lINurF7AQPyoGFLBDdNnqrEJndQI"
        self.write("c/devpi", json.dumps([["alice", f'["alice", [], true].azcx2w.{signature}']]))
        self.write("c/django", f"saw .eJxVjMsOwiAQRf-FtSHlUSgu3fsNZGAGqRpISrsy:1sAbCd:{signature}\n")
        self.write("c/flask", f"saw eyJ1c2VyX2lkIjo0Mn0.ZxY12A.{signature[:27]}\n")
        self.assertEqual(self.left(), ["devpi", "django", "flask"])

    def test_a_protected_document_is_redacted_and_stays_protected(self):
        self.write("c/c.json", json.dumps({"accessToken": TOKEN, "databaseKey": KEY, "theme": 1}))
        self.write_policy({"match": "c.json", "migrate": "protect", "logout": "redact"})
        self.migrate()
        self.scrubjay("passcode", "--new-passcode-file", self.write("pass", "p"))
        self.logout(expect=4)
        self.logout("--passcode-file", "pass")
        left = self.scrubjay("cat", "c", "c.json", "--passcode-file", "pass").stdout
        self.assertEqual(json.loads(left), {"databaseKey": KEY, "theme": 1})
        self.assertFalse((self.root / "c.json").exists())

    def test_what_may_open_data_is_not_taken_for_a_login(self):
        names = ["sessionDatabaseKey", "dbAccessKey", "backupEncryptionToken", "databasePassword", "authDbSecret"]
        kept = {name: f"{KEY}{number}" for number, name in enumerate(names)}
        self.write("c/c.json", json.dumps(kept | {"accessToken": TOKEN}))
        self.write_policy({"match": "c.json", "logout": "redact"})
        self.migrate()
        self.assertEqual(self.left(), ["c.json"])
        self.assertEqual(json.loads((self.root / "c.json").read_text()), kept)

    def test_a_key_inside_a_value_or_beside_its_databases_file_stays(self):
        state = json.dumps({"accessToken": TOKEN, "databaseEncryptionKey": KEY})
        for settings in ({"persist:root": state}, {"database": {"path": "notes.db", "password": KEY}}):
            for action in ("keep", "lift"):
                with self.subTest(action):
                    self.write("c/c.json", json.dumps(settings))
                    self.write_policy({"match": "c.json", "migrate": action, "logout": "redact"})
                    self.migrate()
                    self.assertEqual(self.left(), ["c.json"])
                    self.revert()
                    self.assertEqual(json.loads((self.root / "c.json").read_text()), settings)

    def test_who_the_user_is_is_not_followed(self):
        values = {"userId": "7c9e6679-7425-40de-944b-e07fc1f90ae7", "name": "ann.lee1984@example.com"}
        self.write("c/notes", " ".join(values.values()))
        self.write_policy()
        self.migrate()
        for account, value in values.items():
            self.scrubjay(
                "keychain", "set", "--app", "acme", "--service", "s", "--account", account, stdin=value.encode()
            )
        self.logout()

    def test_what_may_hide_a_session_is_not_passed_over(self):
        self.write("c/state.json.gz", gzip.compress(os.urandom(5000))[:-2000])
        self.write_policy()
        self.migrate()
        self.assertEqual([each["path"] for each in self.logout(expect=1)["unreadable"]], ["state.json.gz"])
        self.logout("--policy", self.write_policy({"match": "*.gz", "logout": "keep"}))

    def test_reset_looks_for_copies_in_what_logout_keeps_and_says_when_it_cannot(self):
        self.write_policy({"match": ".env", "migrate": "lift"}, {"match": "log", "logout": "keep"})
        self.write("c/log", f"GET /{TOKEN}")
        self.write("c/.env", f"ACCESS_TOKEN={TOKEN}\n")
        self.migrate()
        self.assertEqual(self.left(command="reset"), ["log"])
        self.write("c/.env", f"ACCESS_TOKEN={TOKEN[::-1]}\n")
        self.write("c/log", f"GET /{TOKEN[::-1]}")
        self.migrate()
        self.scrubjay("passcode", "--new-passcode-file", self.write("pass", "p"))
        self.logout(command="reset", expect=4)

    def test_a_file_that_reset_keeps_keeps_its_lifted_secrets(self):
        self.write("c/l.json", json.dumps({"licenseToken": KEY}))
        self.write_policy({"match": "l.json", "migrate": "lift", "reset": "keep"})
        self.migrate()
        self.log_in()
        self.logout(command="reset", expect=1)
        self.assertEqual(self.items(), {"l.json:licenseToken": KEY.encode()})

    def test_a_restored_container_is_adopted_even_if_there_is_nothing_to_do(self):
        self.write_policy()
        self.migrate()
        shutil.copytree(self.root, self.scratch / "saved")
        shutil.rmtree(self.root)
        (self.scratch / "saved").rename(self.root)
        self.logout("--shared-keys")
        self.logout()

    def test_a_value_that_occurs_by_chance_is_not_followed(self):
        self.write("c/notes", "production postgres")
        self.scrubjay("first-run", "c", "--app", "acme", "--yes")
        self.scrubjay("keychain", "set", "--app", "acme", "--service", "s", "--account", "a", stdin=b"production")
        self.logout()

    def test_while_locked_the_steps_are_done_and_the_check_is_not(self):
        self.write("c/session")
        self.write("c/notes")
        self.write_policy({"match": "session", "logout": "wipe"}, {"match": "*", "migrate": "protect"})
        self.migrate()
        self.scrubjay("passcode", "--new-passcode-file", self.write("pass", "p"))
        self.logout(expect=4)
        self.assertFalse((self.root / "session.age").exists())
        self.logout("--passcode-file", self.write("wrong", "q"), expect=4)
        self.logout("--passcode-file", "pass")
        self.logout(command="reset")

    def test_what_cannot_be_read_is_not_called_logged_out(self):
        self.write("c/notes", "x" * 100)
        self.write_policy({"match": "notes", "migrate": "protect"})
        self.migrate()
        os.truncate(self.root / "notes.age", (self.root / "notes.age").stat().st_size - 1)
        self.assertEqual([each["path"] for each in self.logout(expect=1)["unreadable"]], ["notes.age"])

    def test_reset_finds_a_session_that_no_rule_names(self):
        self.write("c/state.json", json.dumps({"accessToken": TOKEN}))
        self.write_policy()
        self.migrate()
        self.assertEqual(self.left(command="reset"), ["state.json"])

    def test_reset_keeps_the_keys_of_a_file_that_it_could_not_wipe(self):
        self.scrubjay("put", "c", "notes", "--app", "acme", stdin=b"mine")
        with (self.root / "notes.age").open("rb"):
            self.logout(command="reset", expect=1)
        self.assertEqual(self.cat("notes"), b"mine")
        self.logout(command="reset")
        self.scrubjay("key", "export", "--app", "acme", expect=5)
