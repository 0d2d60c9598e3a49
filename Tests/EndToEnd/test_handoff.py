"""Masks, the verdict and its receipt, and the shapes in which data is handed over."""

import base64
import configparser
import csv
import hashlib
import html.parser
import io
import json
import plistlib
import shutil
import sqlite3
import subprocess
import tarfile
import xml.etree.ElementTree
from collections import Counter

import tomllib

from harness.handoff import PASSWORD, TOKEN, all_bytes, tar, zipped
from harness.legacy import abandoned_database
from harness.product import CHECKOUT, SHARED, ProductCase, long, needs_shared, require

MASK, TOKEN_MASK = "REDACTED-password-1", "REDACTED-github-token-1"
KEY = "-----BEGIN RSA PRIVATE KEY-----\n%s\n-----END RSA PRIVATE KEY-----\n"
BODY = base64.encodebytes(hashlib.shake_128(b"key").digest(300)).decode().strip()


class RulesInCopies(ProductCase):
    def test_a_rule_for_tagged_caches_reaches_into_an_archive(self):
        tag = b"Signature: 8a477f597d28d172789f06886806bc55\n"
        self.write("in/top/thumbs/CACHEDIR.TAG", tag)
        self.write("in/top/thumbs/1", "private")
        self.write("in/top/other/CACHEDIR.TAG", "no signature")
        self.write("in/top/other/1", "stays")
        policy = self.write_policy({"match": "**", "if": "cachedir-tag", "sanitize": "wipe"})
        for form in ("tar", "zip"):
            archive = shutil.make_archive(self.scratch / form, form, self.scratch / "in")
            self.scrubjay("sanitize", archive, "--output", f"out.{form}", "--policy", policy)
            shutil.unpack_archive(self.scratch / f"out.{form}", self.scratch / form)
            self.assertEqual([path.read_text() for path in (self.scratch / form).rglob("1")], ["stays"])

    def test_sql_for_what_is_no_database_fails_in_a_copy_as_in_place(self):
        self.write("in/users.json", '[{"name": "ann"}]')
        policy = self.write_policy({"match": "users.json", "sanitize": "redact", "sql": ["DELETE FROM users"]})
        archive = shutil.make_archive(self.scratch / "packed", "tar", self.scratch / "in")
        for words in (["in", "--output", "out"], [archive, "--output", "out.tar"], ["in", "--yes"]):
            self.assertIn(
                b"not a SQLite database", self.scrubjay("sanitize", *words, "--policy", policy, expect=1).stderr
            )


class Masks(ProductCase):
    def masked(self, name, content, *flags):
        """In place, which must give what a copy does."""
        shutil.rmtree(self.scratch / "c", ignore_errors=True)
        shutil.rmtree(self.scratch / "o", ignore_errors=True)
        self.write(f"c/{name}", content)
        self.scrubjay("sanitize", "c", "--output", "o", "--mask", *flags)
        self.scrubjay("sanitize", "c", "--yes", "--mask", *flags)
        self.assertEqual(self.report("sanitize", "c", "--yes", "--mask", *flags)["steps"], [])
        result = (self.scratch / "c" / name).read_bytes()
        self.assertEqual((self.scratch / "o" / name).read_bytes(), result)
        return result

    def test_only_the_value_goes(self):
        for name, text, value, mask in [
            ("a.log", "GET /a?user=ann&password=%s&page=2 200\n", PASSWORD, MASK),
            ("a.env", "URL=postgres://otter47:%s@db/otter47\r\n", "otter47", "REDACTED-url-credentials-1"),
            ("a.json", '{"url": "pg:\\/\\/otter47:%s@db"}', "otter47", "REDACTED-url-credentials-1"),
            ("a.yml", "db:\n  password: %s # note\n", "Kqzt47&mwrpx562", MASK),
            ("alias.yml", "x: &one %s\ndb:\n  password: *one\n", PASSWORD, MASK),
            ("c.log", "Cookie: theme=dark; xyz=%s; a=1\n", "Zk3P2vXw9LmT4bNc8RdY1sH", "REDACTED-token-1"),
            ("c.har", '{"name":"Set-Cookie","value":"z=%s; Path=/"}', "Zk3P2vXw9LmT4bNc8RdY1sH", "REDACTED-token-1"),
            ("a.txt", "stripe %s.\n", "sk_" + "live_q7ZkP2vXw9LmT4bNc8RdY1sH", "REDACTED-stripe-key-1"),
            ("id_rsa", KEY, BODY, "REDACTED-private-key-1"),
            (".pgpass", "db:5432:postgres:postgres:%s\n", "postgres", MASK),
            ("etc/passwd", "app:%s:1:1::/app:/bin/sh\n", "ab01FAX.bQRSU", "REDACTED-password-hash-1"),
            ("etc/fstab", "//nas/a /mnt cifs user=b,password=%s,uid=1 0 0\n", PASSWORD, MASK),
            ("a.sh", "export DB_PASSWORD=%s; echo ok\n", PASSWORD, MASK),
            ("a.jsonl", '{"n":1}\n{"args":["--password","%s"]}\n', PASSWORD, MASK),
            ("big.log", "a line of the log\n" * 500_000 + "token=%s\n", TOKEN, TOKEN_MASK),
        ]:
            with self.subTest(name):
                self.assertEqual(self.masked(name, text % value)[-400:], (text % mask).encode()[-400:])
        wide = self.masked("wide.txt", f"got {TOKEN}\n".encode("utf-16"))
        self.assertEqual(wide.decode("utf-16"), f"got {TOKEN_MASK}\n")

    def test_each_format_stays_valid(self):
        tricky = 'Kq"zt<47&mw\\rpx562'
        har = {
            "url": f"https://a.test/?access_token={TOKEN}&page=2",
            "headers": [{"name": "Authorization", "value": f"Bearer {TOKEN}"}, {"name": "Accept", "value": "*/*"}],
            "text": json.dumps({"user": "ann", "password": tricky, "key": KEY % BODY}),
            "pin": 4711,
        }
        result = json.loads(self.masked("a.har", json.dumps(har, indent=1)))
        self.assertEqual(result["url"], f"https://a.test/?access_token={TOKEN_MASK}&page=2")
        self.assertEqual([one["value"] for one in result["headers"]], [f"Bearer {TOKEN_MASK}", "*/*"])
        self.assertEqual(
            json.loads(result["text"]), {"user": "ann", "password": MASK, "key": KEY % "REDACTED-private-key-1"}
        )
        self.assertEqual(result["pin"], 0)
        lines = [{"n": 1, "password": tricky}, {"n": 2, "card": 4111111111111111}]
        result = self.masked("a.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
        expected = [{"n": 1, "password": MASK}, {"n": 2, "card": 999000002}]
        self.assertEqual([json.loads(line) for line in result.splitlines()], expected)
        for form in (plistlib.FMT_BINARY, plistlib.FMT_XML):
            inner = plistlib.dumps({"note": f"use {TOKEN}", "n": 1}, fmt=plistlib.FMT_BINARY)
            result = plistlib.loads(self.masked("a.plist", plistlib.dumps({"password": tricky, "a": inner}, fmt=form)))
            self.assertEqual(
                (result["password"], plistlib.loads(result["a"])), (MASK, {"note": f"use {TOKEN_MASK}", "n": 1})
            )
        self.assertEqual(
            tomllib.loads(self.masked("a.toml", f"password = {json.dumps(tricky)}\n").decode()), {"password": MASK}
        )
        self.assertEqual(
            tomllib.loads(self.masked("a.toml", "password = 83920174652\n").decode()), {"password": 999000001}
        )
        root = xml.etree.ElementTree.fromstring(self.masked("a.xml", '<a password="Kq&lt;47&amp;mwrpx562" b="1"/>'))
        self.assertEqual(root.attrib, {"password": MASK, "b": "1"})
        parser = configparser.ConfigParser()
        parser.read_string(self.masked("a.ini", f"[db]\npassword = {PASSWORD}\nport = 1\n").decode())
        self.assertEqual(dict(parser["db"]), {"password": MASK, "port": "1"})
        table = self.masked("a.csv", 'name,password\nann,"Kq""zt,47mwrpx"\n')
        self.assertEqual(list(csv.reader(io.StringIO(table.decode())))[1], ["ann", MASK])

    @long
    def test_gzip_and_zip_read_what_was_compressed_in_many_blocks(self):
        require("gzip", "unzip")
        line, masked = f"token={TOKEN}\n".encode(), f"token={TOKEN_MASK}\n".encode()
        # Each block of 256 KiB repeats noise from the one before it.
        noise = hashlib.shake_128(b"noise").digest(20_000) * 1000
        for size in (1 << 18, (1 << 18) + 1, 17 << 20):
            with self.subTest(size):
                members = {"a.log": line, "noise": noise[:size]}
                self.write(f"{size}/a.tar.gz", tar(members, "w:gz"))
                rest = (b"and so on\n" * size)[: size - len(masked)]
                self.write(f"{size}/a.zip", zipped({"a.log": line + rest}))
                self.scrubjay("sanitize", str(size), "--mask", "--yes", "--allow-unexamined", "noise")
                plain = subprocess.check_output(["gzip", "-dc", self.scratch / f"{size}/a.tar.gz"])
                with tarfile.open(fileobj=io.BytesIO(plain)) as archive:
                    self.assertTrue([archive.extractfile(one).read() for one in archive] == [masked, members["noise"]])
                self.assertLess((self.scratch / f"{size}/a.tar.gz").stat().st_size, 25_000 + size // 50)
                self.assertTrue(
                    subprocess.check_output(["unzip", "-p", self.scratch / f"{size}/a.zip"]) == masked + rest
                )

    def test_json_under_a_tables_name_stays_json(self):
        text = json.dumps({"password": PASSWORD, "auth": {"token": "a b", "n": [1, -2, 2**63]}}, indent=1)
        self.assertEqual(self.masked("a.csv", text), text.replace(PASSWORD, MASK).encode())

    def test_the_same_value_gets_the_same_mask(self):
        self.write("c/a.log", f"password={PASSWORD}\npassword=Other47mwrpx\n")
        self.write("c/b.json", json.dumps({"secret": PASSWORD}))
        self.write("p.json", '{"version": 1, "rules": [{"match": "**", "sanitize": "mask"}]}')
        self.scrubjay("sanitize", "c", "--yes", "--policy", "p.json")
        self.assertEqual((self.scratch / "c/a.log").read_text(), f"password={MASK}\npassword=REDACTED-password-2\n")
        self.assertEqual(json.loads((self.scratch / "c/b.json").read_text()), {"secret": MASK})

    def test_the_cells_of_a_database(self):
        (self.scratch / "c").mkdir()
        with sqlite3.connect(self.scratch / "c/chat.db") as database:
            database.executescript(f"""
                CREATE TABLE m (id INTEGER PRIMARY KEY, body); CREATE INDEX i ON m (body);
                INSERT INTO m VALUES (7, 'it''s {TOKEN}, ok'), (9, 'hello');
                CREATE TABLE k (name PRIMARY KEY, value) WITHOUT ROWID; INSERT INTO k VALUES ('password', '{PASSWORD}');
                CREATE VIRTUAL TABLE f USING fts5(body); INSERT INTO f SELECT body FROM m""")
        database.close()
        self.scrubjay("sanitize", "c", "--output", "o", "--mask")
        self.scrubjay("sanitize", "c", "--yes", "--mask", "--wipe-findings")
        for tree in "co":
            self.assertNotIn(TOKEN[4:].lower().encode(), all_bytes(self.scratch / tree).lower())
            database = sqlite3.connect(self.scratch / tree / "chat.db")
            self.addCleanup(database.close)
            self.assertEqual(
                database.execute("SELECT * FROM m").fetchall(), [(7, f"it's {TOKEN_MASK}, ok"), (9, "hello")]
            )
            self.assertEqual(database.execute("SELECT value FROM k").fetchall(), [(MASK,)])
            self.assertEqual(database.execute("SELECT body FROM f('hello')").fetchall(), [("hello",)])

    def test_a_mask_changes_nothing_else_in_a_database(self):
        (self.scratch / "c").mkdir()
        blob, secret = b"\0\1" + TOKEN.encode() + bytes(99), "9ca1aOInp7yoBTsfXfda9ATI"
        database = sqlite3.connect(self.scratch / "c/a.db", isolation_level=None)
        database.executescript(f"""
            CREATE TABLE u (token TEXT PRIMARY KEY); INSERT INTO u VALUES ('{secret}');
            CREATE TABLE e (u REFERENCES u (token) ON UPDATE CASCADE); INSERT INTO e VALUES ('{secret}');
            CREATE TABLE kept (a); INSERT INTO kept VALUES (x'{blob.hex()}');
            CREATE TRIGGER t AFTER UPDATE ON u BEGIN DELETE FROM kept; INSERT INTO kept VALUES (old.token); END;
            CREATE TABLE r (_rowid_, b); INSERT INTO r VALUES (2, '{TOKEN}'), (1, 'precious')""")
        database.close()
        self.scrubjay("sanitize", "c", "--yes", "--mask", expect=3)
        database = sqlite3.connect(self.scratch / "c/a.db")
        self.addCleanup(database.close)
        rows = [database.execute(f"SELECT * FROM {table}").fetchall() for table in ("u", "e", "kept", "r")]
        mask = [("REDACTED-token-1",)]
        self.assertEqual(rows, [mask, mask, [(blob,)], [(2, TOKEN_MASK), (1, "precious")]])
        self.assertEqual(database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall(), [("t",)])

    def test_a_database_whose_tokenizer_is_unknown_gets_a_hint_that_works(self):
        abandoned_database(
            self.scratch / "c/a.db",
            """CREATE VIRTUAL TABLE f USING fts4(a, tokenize=porter); PRAGMA writable_schema = ON;
               UPDATE sqlite_master SET sql = replace(sql, 'porter', 'ab_cf_tokenizer')""",
        )
        for more in (["--yes"], ["--output", "o"]):
            self.assertIn(b'keep it with "rebuild": false', self.scrubjay("sanitize", "c", *more, expect=1).stderr)
        policy = self.write_policy({"match": "a.db", "sanitize": "keep", "rebuild": False})
        self.scrubjay("sanitize", "c", "--yes", "--policy", policy)

    def test_personal_data_counts_when_asked_for(self):
        person = {"email": "ann.lee@corp.org", "phone": "+44 20 7946 0958", "latitude": 51.50735, "ip": "81.2.69.142"}
        person |= {"deviceId": "6F9619FF-8B86-D011", "street": "10 Mill Lane"}
        text = json.dumps({**person, "version": "1.2.3.4"})
        self.assertEqual(self.masked("a.json", text).decode(), text)
        result = json.loads(self.masked("a.json", text, "--personal-data"))
        self.assertEqual(result.pop("latitude"), 0.01)
        self.assertEqual(result.pop("ip"), "240.1.1.1")
        masked = {key for key, value in result.items() if value.startswith("REDACTED-")}
        self.assertEqual(masked, person.keys() - {"latitude", "ip"})

    def test_a_copy_is_refused_where_it_would_change_anything(self):
        self.write("c/a.env", f"PASSWORD={PASSWORD}\n")
        self.write("taken", "mine")
        for output in ("taken", "c/inside", "c", "missing/o"):
            self.scrubjay("sanitize", "c", "--output", output, "--mask", expect=2)
        steps = self.report("sanitize", "c", "--output", "o", "--mask", "--dry-run")["steps"]
        self.assertEqual([(step["action"], step["status"]) for step in steps], [("mask", "planned")])
        self.assertFalse((self.scratch / "o").exists())
        self.assertEqual(all_bytes(self.scratch / "c"), f"PASSWORD={PASSWORD}\n".encode())
        self.assertEqual((self.scratch / "taken").read_text(), "mine")


class Verdicts(ProductCase):
    def test_a_secret_that_formatting_splits_is_not_clean(self):
        parts = ("use ", TOKEN[:9], TOKEN[9:25], TOKEN[25:])
        runs = "".join(f'<w:r><w:t xml:space="preserve">{part}</w:t></w:r>' for part in parts)
        space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        text = f'<w:document xmlns:w="{space}"><w:p><w:r><w:t>a</w:t></w:r></w:p><w:p>{runs}</w:p></w:document>'
        self.write("c/a.docx", zipped({"word/document.xml": text}))
        (finding,) = self.report("sanitize", "c", "--yes", "--mask", expect=3)["findings"]
        self.assertEqual((finding["member"], finding["rule"]), ("word/document.xml", "github-token"))
        self.assertIn("cannot be masked", finding["fix"])
        self.scrubjay("sanitize", "c/a.docx", "--output", "b.docx", "--wipe-findings")

    def test_verify_wants_the_file_a_true_verdict_and_the_key(self):
        require("openssl")
        for name in ("key", "other"):
            script = f"openssl genpkey -algorithm ed25519 -out {name}; openssl pkey -in {name} -pubout -out {name}.pub"
            subprocess.run(["bash", "-ec", script], cwd=self.scratch, check=True)
        self.write("a.tar", tar({"a.env": f"PASSWORD={PASSWORD}\n"}))
        self.scrubjay(
            "sanitize", "a.tar", "--output", "b.tar", "--mask", "--receipt", "r", "--sign-key", "key", "--report", "p"
        )
        receipt = json.loads((self.scratch / "r").read_text())
        self.assertEqual(receipt["file"]["sha256"], hashlib.sha256((self.scratch / "b.tar").read_bytes()).hexdigest())
        self.scrubjay("verify", "b.tar", "--receipt", "r", "--key", "key.pub")
        self.scrubjay("verify", "b.tar", "--receipt", "r", "--key", "other.pub", expect=1)
        self.scrubjay("verify", "a.tar", "--receipt", "r", "--key", "key.pub", expect=1)
        self.write("p", "edited")
        self.scrubjay("verify", "b.tar", "--receipt", "r", expect=1)

    def test_a_receipt_that_is_edited_to_clean_does_not_pass(self):
        self.write("c/a", f"got {TOKEN}\n")
        self.scrubjay("sanitize", "c", "--yes", "--receipt", "r", expect=3)
        receipt = json.loads((self.scratch / "r").read_text())
        for edit in ({}, {"clean": True}, {"clean": True, "findings": [], "verdict": {"clean": True}}):
            self.write("r", json.dumps(receipt | edit))
            self.scrubjay("check", "c", "--receipt", "r")
            self.assertEqual(self.report("verify", "c", "--receipt", "r", expect=1)["clean"], False)
        self.write("p.json", '{"version": 1, "accept": [{"match": "a"}]}')
        text = self.scrubjay("sanitize", "c", "--yes", "--receipt", "r", "--policy", "p.json", "-v").stdout.decode()
        self.assertIn("accepted: c/a  high  github-token", text)
        self.assertIn(b"unsigned receipt", self.scrubjay("verify", "c", "--receipt", "r", expect=1).stdout)
        subprocess.run(["openssl", "genpkey", "-algorithm", "ed25519", "-out", self.scratch / "k"], check=True)
        self.write("k.pub", subprocess.check_output(["openssl", "pkey", "-in", self.scratch / "k", "-pubout"]))
        self.scrubjay("sanitize", "c", "--yes", "--receipt", "r", "--policy", "p.json", "--sign-key", "k")
        self.scrubjay("verify", "c", "--receipt", "r", expect=1)
        self.scrubjay("verify", "c", "--receipt", "r", "--key", "k.pub")

    def test_the_receipt_of_a_file_as_this_format_was_first_written(self):
        subprocess.run(["tar", "-xf", CHECKOUT / "Tests/Fixtures/handoff-3.tar.gz", "-C", self.scratch], check=True)
        self.scrubjay("verify", "clean.txt", "--receipt", "receipt.json", "--key", "key.pub")

    def test_neither_receipt_nor_page_shows_a_secret_or_obeys_a_name(self):
        name = '<img src=x onerror="alert(1)">&amp;'
        self.write(f"c/{name}", f"got {TOKEN}\n")
        self.write("c/a.json", json.dumps({TOKEN: {"password": PASSWORD}}))
        self.write("p.json", '{"version": 1, "rules": [{"match": "a.json", "sanitize": "redact"}]}')
        self.scrubjay("sanitize", "c", "--yes", "--policy", "p.json", "--receipt", "r", "--report", "page", expect=3)
        page, tags, texts = (self.scratch / "page").read_text(), set(), []
        self.assertNotIn(TOKEN, page + (self.scratch / "r").read_text())
        parser = html.parser.HTMLParser()
        parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
        parser.feed(page)
        self.assertIn(name, texts)
        self.assertFalse(tags & {"img", "script", "link", "a"})


class Shapes(ProductCase):
    def test_a_root_file_system(self):
        packaged = json.dumps({"password": PASSWORD[::-1]})
        kept = {
            "etc/passwd": "pg:x:9:9::/var/lib/postgresql:/bin/sh\n",
            "etc/fstab": f"//nas/a /mnt cifs password={PASSWORD} 0 0\n",
            "var/lib/dpkg/info/a.md5sums": f"{hashlib.md5(packaged.encode()).hexdigest()}  usr/share/a/a.json\n",
            "usr/share/a/a.json": packaged,
            "usr/share/a/own.json": json.dumps({"password": PASSWORD}),
        }
        wiped = [
            "var/lib/postgresql/.pgpass",
            "var/lib/postgresql/.ssh/id",
            "var/lib/NetworkManager/secret_key",
            "etc/a~",
        ]
        wiped += ["var/lib/tailscale/tailscaled.state", "etc/netplan/50-cloud-init.yaml", "var/spool/cron/crontabs/pg"]
        for name, text in (kept | dict.fromkeys(wiped, "a")).items():
            self.write(f"c/{name}", text)
        report = self.report("sanitize", "c", "--yes", "--profile", "rootfs", "--wipe-findings", expect=3)
        self.assertEqual({one["path"] for one in report["findings"]}, {"etc/fstab", "usr/share/a/own.json"})
        left = {str(path.relative_to(self.scratch / "c")) for path in (self.scratch / "c").rglob("*") if path.is_file()}
        self.assertEqual(left, kept.keys())

    def test_ios_containers_wherever_they_lie(self):
        device = "private/var/mobile/Containers"
        for root, tops in {
            "a.xcappdata": ["AppData/"],
            "imazing": ["Container/"],
            "group.com.acme": [""],
            "device": [f"{device}/Data/Application/A1/", f"{device}/Shared/AppGroup/B2/"],
        }.items():
            with self.subTest(root):
                gone = ["Library/Caches/a", "SystemData/com.apple.SafariViewService/Library/Cookies/a"]
                for top in tops:
                    for name in [*gone, "Library/Data/tmp/a"]:
                        self.write(f"{root}/{top}{name}", "a")
                    self.write(
                        f"{root}/{top}Library/Preferences/a.plist", plistlib.dumps({"password": PASSWORD, "n": 1})
                    )
                self.scrubjay("sanitize", root, "--output", f"{root}.copy")
                self.scrubjay("sanitize", root, "--yes")
                for tree in (self.scratch / root, self.scratch / f"{root}.copy"):
                    left = {str(path.relative_to(tree)) for path in tree.rglob("*") if path.is_file()}
                    stay = ("Library/Data/tmp/a", "Library/Preferences/a.plist")
                    self.assertEqual(left, {top + name for top in tops for name in stay})
                    self.assertNotIn(PASSWORD.encode(), all_bytes(tree))

    def test_a_cookie_that_no_script_may_read(self):
        cookies = [{"name": name, "value": "q7ZkP2vXw9LmT4bNc8RdY1sH", "httpOnly": name == "a"} for name in "ab"]
        self.write("c/a.har", json.dumps({"jar": cookies}))
        self.assertEqual([one["location"] for one in self.report("scan", "c", expect=3)["findings"]], ["jar/0/value"])

    @needs_shared
    def test_a_finder_backup(self):
        shutil.copytree(SHARED / "samples/mvt/ios_backup", self.scratch / "b", copy_function=shutil.copyfile)
        files = self.report("ls", "b")["files"]
        database = sqlite3.connect(f"file:{self.scratch}/b/Manifest.db?immutable=1", uri=True)
        self.addCleanup(database.close)
        names = {1: "complete", 2: "complete-unless-open", 3: "until-first-unlock", 4: "none"}
        expected = Counter(
            (f"{domain}/{path}", names.get(plistlib.loads(blob)["$objects"][1]["ProtectionClass"], "unknown"))
            for domain, path, blob in database.execute("SELECT domain, relativePath, file FROM Files WHERE flags = 1")
        )
        self.assertEqual(Counter((one["path"], one["class"]) for one in files), expected)
        own = next(one for one in files if one["domain"].startswith("AppDomain-"))
        app = own["domain"].removeprefix("AppDomain-")
        self.assertTrue(all(app in one["domain"] for one in self.report("ls", "b", "--app", app)["files"]))
        self.write(f"b/{own['file']}", f"got {TOKEN}\n")
        findings = self.report("scan", "b", "--app", app, expect=3)["findings"]
        self.assertIn((own["file"], own["path"]), [(one["path"], one["member"]) for one in findings])
        before = all_bytes(self.scratch / "b")
        self.scrubjay("sanitize", "b", "--yes", "--wipe-findings", "--mask", expect=None)
        self.assertEqual(all_bytes(self.scratch / "b"), before)

    def test_an_encrypted_backup_is_named(self):
        self.write("b/Manifest.db", hashlib.shake_128(b"a").digest(4096))
        self.write("b/Manifest.plist", plistlib.dumps({"IsEncrypted": True}))
        for command in ("ls", "scan"):
            self.assertIn(b"encrypted iOS backup", self.scrubjay(command, "b", expect=1).stderr)
