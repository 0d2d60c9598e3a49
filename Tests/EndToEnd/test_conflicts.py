"""Data that exists in two forms: nothing changes without a winner, and the loser is kept."""

import json
import os
import plistlib
import shutil
import sqlite3
from contextlib import closing

from harness.product import files_holding
from harness.rollback import ASIDE, ServiceCase, contents

OLD, NEW, BOB = "Old7Gq93kfLw2zPq", "New4Hd81mxTr6yVb", "Bob9Zs27cnWk5uJe"


class Twins(ServiceCase):
    def setUp(self):
        super().setUp()
        self.write_policy({"match": ["f", "g"], "migrate": "protect"})
        self.write("c/f", OLD)
        self.write("c/g", "other")
        self.migrate()
        self.write("c/f", NEW)

    def test_without_a_winner_both_stay_and_the_plan_says_so(self):
        before = contents(self.root)
        for run in (self.migrate, self.revert):
            self.assertEqual(self.codes(run("--dry-run", expect=1)), {"conflict"})
            self.assertEqual(run("--all-or-nothing", expect=2)["error"]["code"], "would-fail")
        self.assertEqual(contents(self.root), before)
        problems = self.report("check", "c", expect=1)["problems"]
        self.assertEqual([problem["path"] for problem in problems], ["f"])

    def test_after_a_revert_the_loser_is_plain(self):
        shutil.copytree(self.root, self.scratch / "saved")
        for side, winner, loser in (("protected", OLD, NEW), ("plain", NEW, OLD)):
            report = self.revert("--on-conflict", side)
            self.assertEqual(contents(self.root), {"f": winner.encode(), "g": b"other", f"{ASIDE}/1/f": loser.encode()})
            self.assertIn(f"{ASIDE}/1/f", report["steps"][0]["to"])
            self.scrubjay("revert", "c", "--check")
            shutil.rmtree(self.root)
            shutil.copytree(self.scratch / "saved", self.root)

    def test_after_a_migrate_the_loser_is_encrypted_and_none_replaces_another(self):
        self.migrate("--on-conflict", "protected")
        self.write("c/f", BOB)
        self.migrate("--on-conflict", "plain")
        self.assertEqual(files_holding([OLD, NEW, BOB], self.root), [])
        found = [self.cat(path).decode() for path in ("f", f"{ASIDE}/1/f", f"{ASIDE}/2/f")]
        self.assertEqual(found, [BOB, NEW, OLD])
        self.migrate("--check")

    def test_a_directory_in_the_files_place_is_set_aside_too(self):
        (self.root / "f").unlink()
        self.write("c/f/inner", NEW)
        self.revert("--on-conflict", "protected")
        self.assertEqual(contents(self.root), {"f": OLD.encode(), "g": b"other", f"{ASIDE}/1/f/inner": NEW.encode()})

    def test_a_damaged_file_cannot_win(self):
        damaged = self.root / "f.age"
        damaged.write_bytes(damaged.read_bytes()[:-1])
        self.assertEqual(self.codes(self.revert("--on-conflict", "protected", expect=1)), {"damaged"})
        self.assertEqual((self.root / "f").read_text(), NEW)

    def test_a_loser_that_is_open_stays_and_so_does_the_winner(self):
        with (self.root / "f").open():
            self.assertEqual(self.codes(self.revert("--on-conflict", "protected", expect=1)), {"busy"})
        self.assertEqual(set(contents(self.root)), {"f", "f.age", "g"})

    def test_the_other_commands_know_the_place(self):
        self.revert("--on-conflict", "protected")
        self.assertEqual(self.report("status")["setAside"], [{"path": str(self.root / ASIDE)}])
        self.assertEqual(self.report("check", "c")["setAside"], [{"path": f"{ASIDE}/1/f"}])
        self.assertIn("scrubjay-aside", [finding["rule"] for finding in self.report("scan", "c", expect=3)["findings"]])
        self.write_policy({"match": "**/f", "purge": "wipe"})
        self.scrubjay("purge", "c", "--policy", "policy.json", "--yes")
        self.scrubjay("logout", "c", "--yes")
        self.assertEqual(contents(self.root), {"g": b"other", f"{ASIDE}/1/f": NEW.encode()})
        self.write_policy({"match": "f", "logout": "wipe"}, {"match": "g", "sanitize": "keep", "reset": "keep"})
        for command in (["sanitize"], ["reset", "--policy", "policy.json"], ["logout", "--policy", "policy.json"]):
            self.write(f"c/{ASIDE}/1/f", NEW)
            self.scrubjay(*command, "c", "--yes")
            self.assertEqual((contents(self.root), self.report("status")["setAside"]), ({"g": b"other"}, []))


class Sidecars(ServiceCase):
    def setUp(self):
        super().setUp()
        with closing(sqlite3.connect(self.root / "app.db", isolation_level=None)) as database:
            database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1)")
            self.wal = (self.root / "app.db-wal").read_bytes()
            database.execute("INSERT INTO t VALUES (2)")

    def rows(self):
        with closing(sqlite3.connect(self.root / "app.db")) as database:
            return database.execute("SELECT x FROM t").fetchall()

    def assert_named_and_set_aside(self):
        self.migrate()
        self.write("c/app.db-wal", self.wal)
        before = contents(self.root)
        for report in (self.migrate("--check", expect=1), self.revert(expect=1)):
            self.assertEqual(self.codes(report), {"conflict"})
            self.assertIn("app.db-wal", report["steps"][0]["error"]["message"])
        self.revert("--on-conflict", "plain", expect=1)
        self.assertEqual(
            [problem["path"] for problem in self.report("check", "c", expect=1)["problems"]], ["app.db-wal"]
        )
        self.assertEqual(contents(self.root), before)
        refusal = self.scrubjay("sql", "c", "app.db", stdin=b"SELECT 1", expect=None)
        self.revert("--on-conflict", "protected")
        self.assertEqual((self.rows(), (self.root / ASIDE / "1/app.db-wal").read_bytes()), ([(1,), (2,)], self.wal))
        return refusal

    def test_a_plain_wal_beside_a_live_database_is_a_conflict(self):
        self.write_policy({"match": "app.db", "migrate": "protect"})
        refusal = self.assert_named_and_set_aside()
        self.assertEqual((refusal.returncode, b"app.db-wal" in refusal.stderr), (2, True))

    def test_so_is_one_beside_a_database_that_is_protected_as_files(self):
        self.write_policy({"match": "app.db", "migrate": "protect", "rebuild": False})
        self.assert_named_and_set_aside()


class Secrets(ServiceCase):
    def setUp(self):
        super().setUp()
        self.write_policy({"match": [".env", "*.json", "*.conf", "*.plist"], "migrate": "lift"})

    def lift_env_and_write_another(self):
        self.write("c/.env", f"PORT=80\nDB_PASSWORD={OLD}\n")
        self.migrate()
        self.write("c/.env", f"PORT=81\nDB_PASSWORD={NEW}\n")

    def test_a_new_password_in_a_lifted_file_can_win(self):
        self.lift_env_and_write_another()
        self.assertIn("--on-conflict", self.migrate("--dry-run", expect=1)["steps"][0]["error"]["hint"])
        self.migrate("--on-conflict", "plain")
        self.assertEqual((self.items(), files_holding([OLD, NEW], self.root)), ({".env:DB_PASSWORD": NEW.encode()}, []))
        self.assertEqual(json.loads(self.cat(f"{ASIDE}/1/.env.secrets.json")), [{"key": "DB_PASSWORD", "value": OLD}])

    def test_or_lose(self):
        self.lift_env_and_write_another()
        self.migrate("--on-conflict", "protected")
        self.assertEqual((self.items(), files_holding([OLD, NEW], self.root)), ({".env:DB_PASSWORD": OLD.encode()}, []))
        self.assertIn(NEW.encode(), self.cat(f"{ASIDE}/1/.env"))

    def test_on_the_way_back_too(self):
        for number, (side, winner, loser) in enumerate((("protected", OLD, NEW), ("plain", NEW, OLD))):
            self.lift_env_and_write_another()
            self.revert("--all-or-nothing", expect=2)
            self.revert("--on-conflict", side)
            self.assertEqual(((self.root / ".env").read_text(), self.items()), (f"PORT=81\nDB_PASSWORD={winner}\n", {}))
            self.assertEqual(len(files_holding([loser], self.root / ASIDE)), 1, number)

    def test_a_file_that_was_ruined_gives_way_to_its_secrets(self):
        self.write("c/a.json", json.dumps({"password": OLD}))
        self.migrate()
        self.write("c/a.json", '{"cut sh')
        self.revert(expect=1)
        self.revert("--on-conflict", "protected")
        self.assertEqual(json.loads((self.root / "a.json").read_text()), {"password": OLD})
        self.assertEqual((self.root / ASIDE / "1/a.json").read_text(), '{"cut sh')

    def lift_accounts(self):
        accounts = [{"user": "alice", "seen": "never", "password": OLD}, {"user": "bob", "password": BOB}]
        self.write("c/a.json", json.dumps({"accounts": accounts}))
        self.migrate()
        return json.loads((self.root / "a.json").read_text())["accounts"]

    def passwords(self):
        accounts = json.loads((self.root / "a.json").read_text())["accounts"]
        return {account["user"]: account.get("password") for account in accounts}

    def test_each_password_goes_to_its_own_account_wherever_that_has_moved(self):
        carol = {"user": "carol", "password": NEW}
        for edit, more in (
            (lambda alice, bob: [bob, alice], {}),
            (lambda alice, bob: [{"user": "carol"}, alice, bob], {"carol": None}),
            (lambda alice, bob: [carol, bob, alice | {"seen": "today", "port": 1}], {"carol": NEW}),
        ):
            self.write("c/a.json", json.dumps({"accounts": edit(*self.lift_accounts())}))
            self.assertIn(OLD.encode(), self.scrubjay("cat", "c", "a.json", "--with-secrets").stdout)
            self.revert()
            self.assertEqual(self.passwords(), {"alice": OLD, "bob": BOB} | more)

    def test_the_password_of_an_account_that_is_gone_goes_to_nobody(self):
        _, bob = self.lift_accounts()
        self.write("c/a.json", json.dumps({"accounts": [bob, {"user": "carol", "seen": "never"}]}))
        self.assertEqual(self.codes(self.revert(expect=1)), {"conflict"})
        self.assertEqual((len(self.items()), self.passwords()), (2, {"bob": None, "carol": None}))
        self.revert("--on-conflict", "protected")
        self.assertEqual(self.passwords(), {"bob": BOB, "carol": None})
        kept = json.loads((self.root / ASIDE / "1/a.json.secrets.json").read_text())
        self.assertEqual(kept, [{"key": "accounts/0/password", "value": OLD, "belongsTo": ["user=alice"]}])

    def test_an_element_is_known_by_what_is_its_own(self):
        def address(name, number):
            return {"id": number, "host": "imap", "address": f"{name}@example.com"}

        for before, after, expected in (
            ([{"mail": ["a"]}, {"mail": ["b"]}], [{"mail": ["b"]}, {"mail": ["a"]}], [BOB, OLD]),
            ([address("a", 0), address("b", 1)], [address("b", 0), address("a", 1)], [BOB, OLD]),
            ([{"box": "a", "synced": 1}], [{"box": "a", "synced": 2}], [OLD]),
            ([address("a", 0)], [address("b", 0)], [None]),
        ):
            filled = [element | {"password": secret} for element, secret in zip(before, (OLD, BOB), strict=False)]
            self.write("c/a.json", json.dumps(filled))
            self.migrate()
            file = self.write("c/a.json", json.dumps(after))
            self.scrubjay("check", "c", expect=0 if all(expected) else 1)
            self.revert("--on-conflict", "protected")
            self.assertEqual([element.get("password") for element in json.loads(file.read_text())], expected)

    def test_a_new_account_does_not_take_over_the_item_of_its_position(self):
        accounts = self.lift_accounts()
        self.write("c/a.json", json.dumps({"accounts": [{"user": "carol", "password": OLD}, *accounts]}))
        self.assertIn("revert", self.migrate("--on-conflict", "plain", expect=1)["steps"][0]["error"]["hint"])
        self.revert()
        self.assertEqual(self.passwords(), {"carol": OLD, "alice": OLD, "bob": BOB})

    def test_every_value_of_a_repeated_key_is_set_aside(self):
        self.write("c/.env", f"DB_PASSWORD={OLD}\nDB_PASSWORD={BOB}\n")
        self.migrate()
        self.write("c/.env", f"DB_PASSWORD={NEW}\n")
        self.revert("--on-conflict", "plain")
        kept = json.loads((self.root / ASIDE / "1/.env.secrets.json").read_text())
        self.assertEqual([entry["value"] for entry in kept], [OLD, BOB])
        self.write_policy({"match": ".env", "logout": "redact"})
        self.scrubjay("logout", "c", "--policy", "policy.json", "--yes")
        self.assertEqual(files_holding([OLD, NEW, BOB], self.root), [])

    def test_accounts_that_cannot_be_told_apart_are_a_conflict_once_their_number_changes(self):
        self.write("c/a.json", json.dumps({"accounts": [{"password": OLD}, {"password": BOB}]}))
        self.migrate()
        self.write("c/a.json", json.dumps({"accounts": [{}]}))
        self.revert(expect=1)
        self.assertEqual(len(self.items()), 2)

    def test_sections_of_one_name_and_property_lists_too(self):
        peers = [f"[Peer]\nEndpoint = {name}\nPassword = {secret}\n" for name, secret in (("a", OLD), ("b", BOB))]
        accounts = [{"id": 1, "password": OLD}, {"id": 2, "password": BOB}]
        self.write("c/wg.conf", "".join(peers))
        self.write("c/p.plist", plistlib.dumps({"accounts": accounts}, fmt=plistlib.FMT_BINARY))
        self.migrate()
        self.write("c/wg.conf", "[Peer]\nEndpoint = b\n[Peer]\nEndpoint = a\n")
        self.write("c/p.plist", plistlib.dumps({"accounts": [{"id": 2}, {"id": 1}]}, fmt=plistlib.FMT_BINARY))
        self.revert()
        self.assertEqual((self.root / "wg.conf").read_text(), "".join(peers[::-1]))
        self.assertEqual(plistlib.loads((self.root / "p.plist").read_bytes()), {"accounts": accounts[::-1]})

    def test_a_secret_that_a_restored_snapshot_lacks_is_named(self):
        token = "ghp_" + "a1B2c3D4e5F6" * 3
        self.write("c/.env", f"DB_PASSWORD={OLD}\n")
        self.write("c/a.json", json.dumps({token: {"password": NEW}}))
        self.migrate()
        shutil.copytree(self.root, self.scratch / "snapshot")
        self.revert()
        self.scrubjay("check", "c")
        shutil.rmtree(self.root)
        os.rename(self.scratch / "snapshot", self.root)
        self.assertEqual(self.codes(self.revert(expect=1)), {"not-found"})
        problems = self.report("check", "c", expect=1)["problems"]
        self.assertEqual([problem["path"] for problem in problems], [".env", "a.json"])
        self.assertIn("DB_PASSWORD", problems[0]["error"]["message"])
        self.assertNotIn(token.encode().hex(), (self.root / ".scrubjay-install").read_text())
        self.write("c/.env", f"DB_PASSWORD={OLD}\n")
        self.assertEqual(len(self.report("check", "c", expect=1)["problems"]), 1)
        self.scrubjay("logout", "c", "--yes", "--shared-keys", expect=3)
        self.scrubjay("check", "c", expect=1)
        self.scrubjay("reset", "c", "--yes", "--shared-keys", expect=3)
        self.scrubjay("check", "c")
