"""`from`: what an earlier release encrypted its own way comes back equal, under the app's keys."""

import random

from harness.old_schemes import openssl, rncryptor, sqlcipher
from harness.product import files_holding
from harness.rollback import ASIDE, ServiceCase, contents

PASSWORD = "pässword 1"
TEXT = "Jd83kQp1Zx7Lm4Vb9Nw2Rt6Hy5Cs0Fa"
SIZES = (0, 1, 15, 16, 17, 65536, 300_001)
TABLE = f"CREATE TABLE notes (body); INSERT INTO notes VALUES ('{TEXT}'), (zeroblob(9000)); PRAGMA user_version = 7"


def plaintext(size):
    return (TEXT.encode() + random.Random(size).randbytes(size))[:size]


class OldSchemeCase(ServiceCase):
    def set_password(self, password=PASSWORD):
        item = ["--app", "acme", "--service", "legacy", "--account", "password"]
        self.scrubjay("keychain", "set", *item, stdin=password.encode())

    @staticmethod
    def rule(match, **scheme):
        return {"match": match, "migrate": "protect", "from": {"key": "legacy:password", **scheme}}


class Files(OldSchemeCase):
    def test_rncryptor(self):
        for size in SIZES:
            self.write(f"c/{size}", rncryptor(plaintext(size), PASSWORD))
        self.write_policy(self.rule("*", format="rncryptor"))
        self.set_password()
        self.migrate()
        self.assertEqual(set(contents(self.root)), {f"{size}.age" for size in SIZES})
        self.assertEqual([self.cat(str(size)) for size in SIZES], [plaintext(size) for size in SIZES])
        self.assertEqual(files_holding([TEXT], self.scratch), [])
        self.assertFalse(self.migrate()["summary"]["changed"])

    def test_openssl_and_its_original_is_set_aside(self):
        kinds = {
            "a": ({"kdf": "pbkdf2"}, ["-pbkdf2"]),
            "b": ({"kdf": "pbkdf2", "iterations": 1234}, ["-iter", "1234", "-base64"]),
            "c": ({"kdf": "sha256"}, ["-base64", "-A"]),
            "d": ({"kdf": "md5"}, ["-md", "md5"]),
        }
        expected = {f"{kind}/{size}": plaintext(size) for kind in kinds for size in SIZES}
        for name, content in expected.items():
            self.write(f"c/{name}", openssl(content, PASSWORD, *kinds[name[0]][1]))
        originals = contents(self.root)
        self.write_policy(*(self.rule(kind, format="openssl", **scheme) for kind, (scheme, _) in kinds.items()))
        self.set_password()
        self.migrate()
        self.assertEqual({name: self.cat(name) for name in expected}, expected)
        aside = [name.removesuffix(".age") for name in contents(self.root) if name.startswith(ASIDE)]
        self.assertEqual(sorted(map(self.cat, aside)), sorted(originals.values()))
        self.assertFalse(self.migrate()["summary"]["changed"])

    def test_what_an_earlier_migration_only_wrapped_is_decrypted_too(self):
        self.write("c/vault", rncryptor(TEXT.encode(), PASSWORD))
        self.write_policy({"match": "vault", "migrate": "protect"})
        self.migrate()
        self.write_policy(self.rule("vault", format="rncryptor"))
        self.set_password()
        self.migrate()
        self.assertEqual(self.cat("vault"), TEXT.encode())

    def test_a_password_that_fails_on_most_files_is_not_trusted_for_the_rest(self):
        for name in "abc":
            self.write(
                f"c/{name}", openssl(TEXT.encode(), PASSWORD if name == "a" else "other", "-S", "00", "-md", "md5")
            )
        files = {name: b"Salted__" + bytes(8) + content for name, content in contents(self.root).items()}
        for name, content in files.items():
            self.write(f"c/{name}", content)
        self.write_policy(self.rule("*", format="openssl", kdf="md5"))
        self.set_password()
        self.assertIn("only by chance", str(self.migrate(expect=1)))
        self.assertEqual({name: contents(self.root)[name] for name in files}, files)

    def test_a_wrapped_file_is_not_taken_for_done_while_locked(self):
        self.write("c/vault", rncryptor(TEXT.encode(), PASSWORD))
        self.write_policy({"match": "vault", "migrate": "protect"})
        self.migrate()
        self.set_password()
        self.scrubjay("passcode", "--new-passcode-file", self.write("passcode"))
        self.write_policy(self.rule("vault", format="rncryptor"))
        self.migrate(expect=4)

    def test_a_wrong_password_or_damage_keeps_the_original(self):
        whole = rncryptor(plaintext(5000), PASSWORD)
        flipped = {f"at{at}": whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (0, 1, 5, 20, 99, 5050)}
        files = {
            **flipped,
            "cut": whole[:-16],
            "short": whole[:20],
            "plain": b"text",
            "other": rncryptor(b"x", "wrong"),
        }
        for name, content in files.items():
            self.write(f"c/{name}", content)
        self.write("c/whole", whole)
        self.write_policy(self.rule("*", format="rncryptor"))
        self.migrate(expect=1)
        self.assertEqual(contents(self.root), {**files, "whole": whole})
        self.set_password()
        report = self.migrate(expect=1)
        self.assertEqual({step["path"] for step in report["steps"] if "error" in step}, set(files))
        self.assertEqual({name: contents(self.root)[name] for name in files}, files)
        self.assertEqual(self.cat("whole"), plaintext(5000))


class Databases(OldSchemeCase):
    def rows(self, name):
        return self.scrubjay(
            "sql", "c", name, stdin=b"SELECT body FROM notes LIMIT 1; PRAGMA user_version"
        ).stdout.split()

    def test_both_versions_stay_live_with_what_their_logs_hold(self):
        unfinished = "PRAGMA cache_size = 1; BEGIN; UPDATE notes SET body = zeroblob(900000)"
        for version in (3, 4):
            sqlcipher(self.root / f"{version}/closed.db", PASSWORD, version, TABLE)
            logged = f"PRAGMA journal_mode = WAL; {TABLE}"
            sqlcipher(self.root / f"{version}/log.db", PASSWORD, version, logged, crashes=True)
            sqlcipher(self.root / f"{version}/hot.db", PASSWORD, version, f"{TABLE}; {unfinished}", crashes=True)
        self.assertLessEqual({"3/log.db-wal", "4/hot.db-journal"}, set(contents(self.root)))
        self.write_policy(*(self.rule(f"{version}/*.db", format="sqlcipher", version=version) for version in (3, 4)))
        self.set_password()
        self.migrate()
        names = [f"{version}/{name}.db" for version in (3, 4) for name in ("closed", "hot", "log")]
        self.assertEqual(list(contents(self.root)), names)
        self.assertEqual([self.rows(name) for name in names], [[TEXT.encode(), b"7"]] * 6)
        self.assertEqual(files_holding([TEXT], self.scratch), [])
        self.assertFalse(self.migrate()["summary"]["changed"])

    def test_a_first_page_that_a_checkpoint_has_torn(self):
        sqlcipher(self.root / "log.db", PASSWORD, 4, f"PRAGMA journal_mode = WAL; {TABLE}", crashes=True)
        with open(self.root / "log.db", "r+b") as file:
            file.seek(2048)
            file.write(bytes(2048))
        self.write_policy(self.rule("*.db", format="sqlcipher", version=4))
        self.set_password()
        self.migrate()
        self.assertEqual(self.rows("log.db"), [TEXT.encode(), b"7"])

    def test_a_wrong_passphrase_or_version_or_damage_keeps_the_original(self):
        sqlcipher(self.root / "wrong.db", "another", 4, TABLE)
        sqlcipher(self.root / "old.db", PASSWORD, 3, TABLE)
        sqlcipher(self.root / "damaged.db", PASSWORD, 4, TABLE)
        whole = (self.root / "damaged.db").read_bytes()
        self.write("c/damaged.db", whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:])
        self.write("c/cut.db", whole[:8192])
        self.write("c/travel-journal", "plain")
        before = contents(self.root)
        self.write_policy(self.rule("*", format="sqlcipher", version=4))
        self.set_password()
        report = self.migrate(expect=1)
        self.assertEqual({step["path"] for step in report["steps"] if "error" in step}, set(before))
        self.assertEqual(contents(self.root), before)
