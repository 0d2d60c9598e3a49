"""A secret that is taken out of one place is taken out of all, or the verdict names the copy."""

import base64
import binascii
import email.charset
import email.header
import email.policy
import gzip
import hashlib
import html
import itertools
import json
import marshal
import pickle
import plistlib
import quopri
import re
import shlex
import shutil
import sqlite3
import subprocess
import zipfile
import zlib
from contextlib import closing
from urllib.parse import quote

from harness.handoff import PASSWORD, all_bytes, zipped
from harness.product import CHECKOUT, ProductCase, require, snapshot
from harness.servers import MariaDB, PostgreSQL

ENV = f"DB_PASSWORD={PASSWORD}\n"
MASK = "REDACTED-password-1"


class Following(ProductCase):
    def setUp(self):
        super().setUp()
        self.write("c/.env", ENV)

    def remaining(self, *flags):
        """The files in which a copy is named."""
        shutil.rmtree(self.scratch / "o", ignore_errors=True)
        report = self.report("sanitize", "c", "--output", "o", "--mask", *flags, expect=3)
        return {one["path"] for one in report["findings"] if one["rule"] == "known-value"}

    def test_a_copy_that_a_program_has_shortened_or_wrapped(self):
        token = "c7Hq2Lx9Vb4NkT8mZr3Wd6Wz1Yp5Gs0JfAe4Ru7Ki2Oy9Xn5Bv8Mj3Lc6Qt1Ph0Sg7Da4Fw9E"
        self.write("c/.env", f"DB_PASSWORD=Tr7kQm92xLp4Zw8Bn\nAPI_TOKEN={token}\n")
        self.write("c/php.log", "#0 i.php(3): open('app', 'Tr7kQm92xLp4Zw8...')\n")
        self.write("c/pprint.log", "(b'and then Tr7kQm9'\n b'2xLp4Zw8Bn follows')\n")
        self.write("c/test.log", f"E assert '{token[:12]}...{token[-13:]}' == 'x'\n")
        self.write("c/box.txt", f"│ 1 │ {token[:60]} │\n│   │ {token[60:]} │\n")
        lines = [{"log": f"got {token[:36]}", "stream": "stdout"}, {"log": f"{token[36:]}\n", "stream": "stdout"}]
        self.write("c/docker.log", "".join(json.dumps(line) + "\n" for line in lines))
        self.scrubjay("sanitize", "c", "--output", "o", "--mask")
        left = all_bytes(self.scratch / "o")
        for piece in ("Tr7kQm92", "2xLp4Zw8", token[:8], token[30:38], token[44:52]):
            self.assertNotIn(piece.encode(), left)
        self.assertEqual(len(list(map(json.loads, (self.scratch / "o/docker.log").read_text().splitlines()))), 2)

    def test_a_copy_as_a_list_of_numbers(self):
        value = PASSWORD.encode()
        packed = gzip.compress(b"hello " * 9 + value)
        files = {
            "go.log": f"body: [{' '.join(map(str, value))}]",
            "go.txt": f"[]byte{{{', '.join(map(hex, value))}}}",
            "net.log": value.hex("-").upper(),
            "openssl.txt": value.hex(":"),
            "list.yaml": "x:\n" + "".join(f"  - {byte}\n" for byte in value),
            "typed.json": json.dumps(dict(enumerate(b"to " + value))),
            "buffer.json": json.dumps({"type": "Buffer", "data": list(packed)}),
            "indented.json": json.dumps({"data": list(packed)}, indent=2),
            "java.log": str([byte - 256 * (byte > 127) for byte in packed]),
            "zlib.json": json.dumps(list(zlib.compress(b"hello " * 9 + value, 1)), indent="\t"),
            "body.txt": "body=" + ",".join(map(str, packed)),
            "object.json": json.dumps(dict(enumerate(packed))),
        }
        for name, text in files.items():
            self.write(f"c/{name}", text + "\n")
        self.write("c/table.json", json.dumps([120, 156, *hashlib.shake_128(b"table").digest(900)]))
        self.write("c/pixels.json", json.dumps([0, 31, 139, 8, *hashlib.shake_128(b"pixels").digest(400_000)]))
        self.assertEqual(self.remaining(), set(files))

    def test_a_copy_under_doubled_percent_signs_or_three_backslashes(self):
        value = "Vq7m@Ké92/Lp"
        self.write("c/.env", f"DB_PASSWORD='{value}'\n")
        self.write("c/a.ini", f"[a]\nx = {quote(value, safe='').replace('%', '%%')}\n")
        self.write("c/a.log", json.dumps({"log": repr(json.dumps({"m": value}).encode())}) + "\n")
        self.scrubjay("sanitize", "c", "--output", "o", "--mask", "--wipe-findings")
        self.assertNotIn(b"Vq7m", all_bytes(self.scratch / "o"))

    def test_a_compressed_copy_in_a_dump_of_mariadb(self):
        server = MariaDB(self)
        server.sql("CREATE TABLE t (v longblob)")
        for lead in (b"hello " * 9, json.dumps([number**3 for number in range(3000)]).encode()):
            plain = lead + PASSWORD.encode()
            for value in (f"compress(0x{plain.hex()})", f"0x{gzip.compress(plain).hex()}"):
                server.sql(f"DELETE FROM t; INSERT INTO t VALUES ({value})")
                self.write("c/dump.sql", server.dump())
                self.assertEqual(self.remaining(), {"dump.sql"})

    def test_a_compressed_body_in_chunks_is_not_clean(self):
        body = gzip.compress(b"hello " * 9 + PASSWORD.encode())
        chunks = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (body[:10], body[10:], b""))
        self.write("c/a.http", b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks)
        self.assertIn(b"chunks", self.scrubjay("sanitize", "c", "--output", "o", "--mask", expect=1).stderr)

    def test_a_second_tar_after_the_first_is_not_lost(self):
        self.write("b", f"try {PASSWORD}")
        self.sh("echo one > a; echo harmless > d; tar cf 1.tar a; tar cf 2.tar b d; cat 1.tar 2.tar > c/all.tar")
        self.assertIn(b"--ignore-zeros", self.scrubjay("sanitize", "c", "--output", "o", "--mask", expect=1).stderr)
        self.assertIn(b"harmless", self.sh("tar -xiOf o/all.tar"))

    def test_a_key_as_a_uuid_in_an_index_of_words_and_as_a_hash_of_redis(self):
        key = "7f3c9a1be4d2408c95aa61e0b7d3f842"
        digest = hashlib.sha256(PASSWORD.encode()).hexdigest()
        self.write("c/.env", f"API_KEY={key}\n")
        self.write("c/a.log", "client 7f3c9a1b-e4d2-408c-95aa-61e0b7d3f842\n")
        self.write("c/redis.conf", f"user default on #{digest} ~* &* +@all\n")
        script = f"CREATE VIRTUAL TABLE f USING fts5(x); INSERT INTO f VALUES ('call {key}'), ('ok')"
        self.sh(f'sqlite3 c/a.db "{script}; DELETE FROM f WHERE rowid = 1"')
        self.scrubjay("sanitize", "c", "--output", "o", "--mask")
        self.assertNotRegex(all_bytes(self.scratch / "o"), f"61e0b7d3f842|{digest}".encode())
        self.assertRegex((self.scratch / "o/redis.conf").read_text(), "on #[0-9a-f]{64} ~")
        self.assertEqual(self.sh("sqlite3 o/a.db \"SELECT x FROM f('ok')\""), b"ok\n")

    def test_a_changed_package_is_named_for_its_lock_file(self):
        self.write("package/index.js", f"console.log('{PASSWORD}')")
        self.sh("tar czf c/p-1.0.0.tgz package")
        self.assertRegex(self.scrubjay("sanitize", "c", "--output", "o", "--mask").stderr, b"p-1.0.0.tgz.*lock file")

    def test_a_copy_that_only_its_formats_reader_puts_together(self):
        start, end = PASSWORD[:5], PASSWORD[5:]
        self.write("c/a.xml", f"<a><b>{start}<![CDATA[{end}]]></b></a>\n")
        self.write("c/a.yaml", f'note: "{start}\\\n  {end}"\n')
        self.write("c/a.toml", f'note = """{start}\\\n  {end}"""\n')
        self.write("c/a.properties", f"note={start}\\\n  {end}\n")
        named = {one["path"] for one in self.report("sanitize", "c", "--output", "o", "--wipe-findings")["steps"]}
        self.assertEqual(named, {".env", "a.xml", "a.yaml", "a.toml", "a.properties"})

    def test_an_escaped_copy_in_the_wide_data_of_a_property_list(self):
        self.write("c/.env", "DB_PASSWORD='Kq7zt4!mWx'\n")
        self.write("c/a.plist", plistlib.dumps({"a": "https://h/?x=Kq7zt4%21mWx".encode("utf-16")}))
        self.scrubjay("sanitize", "c", "--output", "o", "--wipe-findings")
        self.assertFalse((self.scratch / "o/a.plist").exists())

    def test_neither_the_place_of_the_source_nor_that_of_the_copy_excuses_a_file(self):
        self.write("app/a.py", 'password = "sunshine"\n')
        self.write("node_modules/mine/db.json", '{"password": "Winter2018y"}')
        self.scrubjay("sanitize", "node_modules/mine", "--mask", "--output", "o", expect=3)
        self.scrubjay("sanitize", "app", "--mask", "--output", "node_modules/app", expect=3)

    def test_a_mask_keeps_a_stored_length_however_the_copy_is_escaped(self):
        value = "Zq8vN2k/Lx7Rt4Wm9Bp3Y"
        self.write("c/.env", f"DB_PASSWORD={value}\n")

        def serialized(text):
            return f's:{len(text)}:"{text}";'

        document = json.dumps({"n": value}).replace("/", "\\/")
        raw = {
            "cache": "1767225600" + serialized(value),
            "json": serialized(document),
            "url": serialized("?x=" + quote(value, safe="")),
            "a.aof": f"*1\r\n${len(document)}\r\n{document}\r\n",
            "export": f"blob\nmark :1\ndata {len(value) + 1}\n{value}\n",
            "netstring": f"{len(value)}:{value},",
        }
        for name, text in raw.items():
            self.write(f"c/{name}", text)
        self.write("c/a.json", json.dumps([serialized(document)]))
        self.write("c/a.xml", f"<a>{serialized(value).replace('/', '&#47;')}</a>")
        self.write("c/b.json", json.dumps([serialized(value)]).replace("/", "\\/"))
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        self.assertNotIn(b"Lx7Rt4", all_bytes(self.scratch / "o"))
        for name, text in raw.items():
            self.assertEqual((self.scratch / "o" / name).stat().st_size, len(text), name)
        texts = [json.loads((self.scratch / "o" / name).read_text())[0] for name in ("a.json", "b.json")]
        for text in [*texts, html.unescape((self.scratch / "o/a.xml").read_text()[3:-4])]:
            self.assertEqual(text, serialized(text.partition('"')[2][:-2]))
        self.write("c/svn", f"SVN-fs-dump-format-version: 2\n\n{value}\n")
        self.assertEqual(self.remaining(), {"svn"})

    def test_a_password_with_accents_or_blanks_is_followed_out_of_base64(self):
        for value in ("Schlüssel-9xQ7kw2Z", "Blue Tiger 4 Lamp!"):
            self.write("c/a.log", b"Authorization: Basic " + base64.b64encode(f"deploy:{value}".encode()))
            self.write("c/b.log", f"tried {value} again\n")
            self.sh("rm -rf o")
            self.scrubjay("sanitize", "c", "--mask", "--output", "o")
            self.assertRegex((self.scratch / "o/b.log").read_text(), r"^tried REDACTED\S+ again\n")

    def test_a_copy_in_older_encodings_and_across_seams(self):
        self.write("c/.env", "A_PASSWORD=Schlüssel€9xQ7kw2Z\nB_PASSWORD='violet tractor mango lantern'\n")
        spans = "".join(f'<span class="n">{word}</span>' for word in re.split("( )", "violet tractor mango lantern"))
        copies = {
            "a.xml": b"<a>Schl\xfcssel&#8364;9xQ7kw2Z</a>",
            "yaml.log": r'note: "Schl\xFCssel\u20AC9xQ7kw2Z"',
            "perl.log": r'"Schl\x{fc}ssel\x{20ac}9xQ7kw2Z"',
            "a.rtf": r"{\rtf1 Schl\'fcssel\'809xQ7kw2Z\par}",
            "a.html": f"<pre>{spans}</pre>",
            "pprint.log": "('after using violet tractor mango '\n 'lantern as given')",
        }
        for name, text in copies.items():
            self.write(f"c/{name}", text)
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        self.assertNotRegex(all_bytes(self.scratch / "o"), b"9xQ7|mango|lantern")
        self.assertRegex((self.scratch / "o/a.html").read_text(), r'^<pre>(<span class="n">[\w-]*</span>){7}</pre>$')
        self.assertRegex((self.scratch / "o/pprint.log").read_text(), r"using RED[\w-]+'\n ' as given")
        self.write("c/mail", base64.b64encode("use Schlüssel€9xQ7kw2Z ok".encode("cp1252")))
        self.scrubjay("sanitize", "c", "--output", "p", "--wipe-findings")
        self.assertFalse((self.scratch / "p/mail").exists())

    def test_a_mask_keeps_the_bits_of_a_byte_that_goes_on_after_a_soft_break(self):
        self.write("c/.env", "DB_PASSWORD=RvPuPtkIlOVRr2bn7q\n")
        inner = base64.encodebytes("RvPuPtkIlOVRr2bn7q job373 nobody Monday62".encode("utf-16"))
        self.write("c/copy", quopri.encodestring(base64.b64encode(inner)))
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        left = base64.b64decode(base64.b64decode(quopri.decodestring((self.scratch / "o/copy").read_bytes())))
        self.assertRegex(left.decode("utf-16"), r"^REDACTED\S+ job373 nobody Monday62$")

    def test_a_token_is_not_taken_for_the_base64_of_wide_text(self):
        self.write("c/a.log", "login password=V2Z3ZIGFCTR6ZGZXRC4ATLWF\n")
        steps = self.report("sanitize", "c", "--mask", "--output", "o")["steps"]
        self.assertEqual([one["rule"] for one in steps[-1]["findings"]], ["password", "known-value"])

    def test_a_copy_in_any_programs_hex_dump(self):
        data = f"GET / HTTP/1.1\r\nHost: a\r\nX-Note: {PASSWORD} and so on, and so forth\r\n".encode()
        forms = {
            "tcpdump": lambda offset, row, text: f"\t0x{offset:04x}:  {row.hex(' ', -2):39}  {text}",
            "curl": lambda offset, row, text: f"{offset:04x}: {row.hex(' '):47} {text}",
            "openssl": lambda offset, row, text: f"{offset:04x} - {row[:8].hex(' ')}-{row[8:].hex(' '):23}   {text}",
            "netty": lambda offset, row, text: f"10:00:00 DEBUG |{offset:08x}| {row.hex(' '):47} |{text}|",
            "od": lambda offset, row, text: f" {row.hex(' '):47}  >{text}<",
        }
        rows = [(offset, data[offset : offset + 16]) for offset in range(0, len(data), 16)]
        for name, form in forms.items():
            lines = [form(offset, row, re.sub("[\r\n]", ".", row.decode())) for offset, row in rows]
            self.write(f"c/{name}", "\n".join(["start", *lines, "end"]))
        self.write("data", data)
        self.sh("xxd -g0 data > c/joined; xxd -c15 data > c/odd; od -tx1 -w4 data > c/narrow")
        self.assertEqual(self.remaining(), {*forms, "joined", "odd", "narrow"})

    def test_a_sign_inside_a_password_does_not_end_it(self):
        self.write("c/a.env", "A=postgres://app:Vk7m@Q2/x7Rt9L@db.host:5432/app\nB=mysql://app:Vk7m/Q3@x7Rt8L@db/app\n")
        self.write("c/b.log", "login password=Rb5tx7&3xQ9 user=x\n")
        self.write("c/a.sh", "export DB_PASSWORD='Vk7m'\"'\"'x7Rt9Lp'\necho done\n")
        self.write("c/a.yaml", "data:\n  app.yml: |\n    password: Tr0ub&dor<3xQ9zK\n")
        self.write("c/a.json", json.dumps(['Server=db;Password="Zq8vN2kL""x7Rt4 Wm9";Encrypt=True']))
        self.write("c/b.yaml", "dsn: app:aB3x9Lp2Qw:Kq7Zwm2@tcp(db:3306)/app\n")
        self.write("c/a.log", f"2024-01-02T10:30:00Z,ann,root:{PASSWORD}@tcp(db)/app\n")
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        self.assertNotRegex(all_bytes(self.scratch / "o"), b"3xQ9|x7Rt|aB3x")
        self.assertIn("10:30:00Z,ann,root:RED", (self.scratch / "o/a.log").read_text())

    def test_the_escapes_beside_a_key_stay_as_they_are(self):
        key = "wJalrXUt+FEMI/K7MDzNG/bPxRfiCYq8Zr3LmT0="
        self.write("c/.env", f"DB_PASSWORD={key}\n")
        self.write("c/cookie.txt", rf'd="{{\"a\": 1\054 \"note\": \"{key}\"}}"')
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        self.assertIn(r"{\"a\": 1\054 \"note\": \"UkVE", (self.scratch / "o/cookie.txt").read_text())

    def test_a_common_value_in_base64_is_counted(self):
        self.write(
            "c/a.yaml", b"apiVersion: v1\nkind: Secret\ndata:\n  password: " + base64.b64encode(b"Kestrelvomzug")
        )
        self.assertIn(b"for that: 1", self.scrubjay("sanitize", "c", "--mask", "--output", "o").stdout)

    def test_what_only_resembles_a_secret_stays(self):
        self.write("c/.env", "API_TOKEN=9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d\nAUTH=Zq8xV3kP7wLm2Nc9:h4Tq9Lx2\n")
        self.write("c/b.env", "API_KEY=sk_live_abcdefghijklmnopqrstuvwxyz7Kq2\n")
        text = "order 9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6e of Zq8xV3kP7wLm2Nc9, in abcdefghijklmnopqrstuvwxyz\n"
        self.write("c/notes.txt", text)
        self.scrubjay("sanitize", "c", "--output", "o", "--mask")
        self.assertEqual((self.scratch / "o/notes.txt").read_text(), text)

    def keys(self):
        require("openssl")
        kinds = {"rsa": "RSA", "curve": "EC -pkeyopt ec_paramgen_curve:P-384"}
        return {name: self.sh(f"openssl genpkey -quiet -algorithm {kind}").decode() for name, kind in kinds.items()}

    def keys_of_openssh(self):
        require("ssh-keygen")
        kinds = ("rsa", "ecdsa", "ed25519")
        return {
            f"ssh-{kind}": self.sh(f"ssh-keygen -q -N '' -t {kind} -f id_{kind}; cat id_{kind}").decode()
            for kind in kinds
        }

    def test_a_key_with_a_line_out_of_step_is_masked_whole_or_remains(self):
        for kind, key in (self.keys() | self.keys_of_openssh()).items():
            lines = key.splitlines()
            logs = {
                "glued": [*lines[:3], lines[3] + lines[4], *lines[5:]],
                "no-end": [*lines[:2], *["GET / 200 in 3 ms"] * 40, *lines[2:-1]],
                "cut": [*lines[:3], lines[3][:50], *lines[4:-1]],
                "cut-with-dots": [f"{line} ..." for line in lines[:-2]],
                "twice": [line for line in lines for _ in "12"],
                "stray": [*lines[:2], "aB" * (len(lines[1]) // 2), *lines[2:]],
            }
            for name, log in logs.items():
                with self.subTest(kind=kind, name=name):
                    self.write(f"{kind}-{name}/a.log", "".join(f"[x] INFO {line} \n" for line in log))
                    words = ("sanitize", f"{kind}-{name}", "--mask", "--output", f"{kind}-{name}.out")
                    if self.scrubjay(*words, expect=None if "cut" in name else 0).returncode == 0:
                        left = (self.scratch / f"{kind}-{name}.out/a.log").read_text()
                        self.assertEqual([line for line in lines[1:-1] if len(line) > 12 and line[:12] in left], [])

    def test_a_key_that_gives_no_size_loses_its_lines_and_the_log_no_other(self):
        require("openssl")
        locked = self.sh("openssl genrsa -traditional -aes128 -passout pass:abcd 2>/dev/null").decode().splitlines()
        packets = base64.b64encode(b"\x95\x03\x98\x04" + hashlib.shake_128(b"a").digest(700)).decode()
        marks = [f"-----{word} PGP PRIVATE KEY BLOCK-----" for word in ("BEGIN", "END")]
        armored = [marks[0], "", *re.findall(".{1,64}", packets), "=x7Qk", marks[1]]
        other = "GET /api/v1/customerAccounts/12345/paymentMethods 200"
        for name, lines in {"locked": locked, "pgp": armored}.items():
            with self.subTest(name):
                log = [f"[x] INFO {line}\n" for line in [*lines[:2], other, *lines[2:8], other, *lines[8:]]]
                self.write(f"{name}.log", "".join(log))
                self.scrubjay("sanitize", f"{name}.log", "--mask", "--output", f"{name}.out")
                left = (self.scratch / f"{name}.out").read_text()
                self.assertEqual([line for line in lines if re.fullmatch(r"[\w+/=]{12,}", line) and line in left], [])
                self.assertEqual(left.count(f"[x] INFO {other}\n"), 2)
                self.write(f"{name}.cut", "".join(log[:-1]))
                self.scrubjay("sanitize", f"{name}.cut", "--mask", "--output", f"{name}.left", expect=3)

    def test_a_line_of_a_key_with_another_exponent_is_followed(self):
        require("openssl")
        key = self.sh("openssl genpkey -quiet -algorithm RSA -pkeyopt rsa_keygen_pubexp:3").decode()
        self.write("c/a.key", key)
        self.write("c/a.log", f"bad line: {key.splitlines()[-4]} in file\n")
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        self.assertRegex((self.scratch / "o/a.log").read_text(), r"^bad line: REDACTED\S+ in file")

    def test_what_is_public_of_a_key_stays(self):
        self.keys_of_openssh()
        self.sh("""
            mv id_* c; cd c
            openssl genrsa -traditional -out a.key 3072 2>/dev/null; openssl pkey -in a.key -pubout -out a.pub
            openssl rsa -in a.key -RSAPublicKey_out -out b.pub 2>/dev/null
            openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-521 -out b.key
            for name in a ab abc; do
                openssl req -new -key b.key -subj /CN=$name -out $name.csr.pub
                openssl req -x509 -key a.key -subj /CN=$name -out $name.crt.pub
            done
            printf 'users:\\n- user:\\n    client-key-data: %s\\n' $(base64 -w0 a.key) > config.yaml
        """)
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        self.sh("cd c; for name in *.pub; do cmp $name ../o/$name; done")
        value = (self.scratch / "o/config.yaml").read_text().split()[-1]
        self.assertIn(b"REDACTED-", base64.b64decode(value, validate=True))

    def test_a_key_loses_each_line_whatever_stands_between_them(self):
        layouts = {
            "app.log": lambda lines: "".join(f"ERROR:root:{line}\n" for line in lines),
            "node.log": lambda lines: " +\n".join(f"  '{line}\\n'" for line in lines),
            "a.ipynb": lambda lines: json.dumps({"text": [line + "\n" for line in lines]}, indent=1),
            "a.json": lambda lines: json.dumps({"private_key": lines}).replace("/", "\\/"),
            "a.yaml": lambda lines: "out:\n" + "".join(f'  - "{line}"\n' for line in lines),
            "a.csv": lambda lines: "n,text\n" + "".join(f"{n},{line}\n" for n, line in enumerate(lines)),
            "a.html": lambda lines: "".join(f"<div>{line}</div>" for line in lines),
            "add.patch": lambda lines: "".join(f"+{line}\n" for line in lines),
            "remove.patch": lambda lines: "".join(f"-{line}\n" for line in lines),
        }
        for (kind, key), (name, layout) in itertools.product(
            (self.keys() | self.keys_of_openssh()).items(), layouts.items()
        ):
            with self.subTest(kind=kind, name=name):
                lines = key.splitlines()
                self.write(f"{kind}/{name}", layout(lines))
                self.scrubjay("sanitize", f"{kind}/{name}", "--output", f"{kind}-{name}", "--mask")
                left = (self.scratch / f"{kind}-{name}").read_text()
                self.assertEqual(
                    [line for line in lines[1:-1] if len(line) > 8 and line[-12:] in left.replace("\\/", "/")], []
                )
                self.assertEqual(left.count("\n"), layout(lines).count("\n"))

    def test_the_lines_of_a_key_in_rows_of_a_database_and_its_certificate(self):
        for kind, key in self.keys().items():
            with self.subTest(kind), closing(sqlite3.connect(self.scratch / f"c/{kind}.db")) as database:
                with database:
                    database.execute("CREATE TABLE log (line)")
                    database.executemany("INSERT INTO log VALUES (?)", [[line] for line in key.splitlines()])
                self.scrubjay("sanitize", f"c/{kind}.db", "--output", f"{kind}.db", "--mask", expect=3)
                self.write(f"{kind}/server.key", key)
                self.write(f"{kind}/tail.log", "".join(f"> {line}\n" for line in key.splitlines()[2:]))
                for length in range(3):
                    self.sh(f"cd {kind}; openssl req -x509 -key server.key -subj /CN=a{'b' * length} -out {length}.crt")
                self.scrubjay("sanitize", kind, "--output", f"{kind}.out", "--mask")
                secret = key.splitlines()[-4 if kind == "rsa" else 2]
                self.assertNotIn(secret.encode(), all_bytes(self.scratch / f"{kind}.out"))
                self.sh(f"for n in 0 1 2; do cmp {kind}/$n.crt {kind}.out/$n.crt; done")

    def test_copies_get_the_same_mask_and_no_output_has_the_value(self):
        self.write("c/notes.txt", f"Ask Ann, or try {PASSWORD}.\n")
        self.write("c/a.json", json.dumps({"blob": base64.b64encode(f"see {PASSWORD} there".encode()).decode()}))
        self.write("c/audit.log", f"type=PROCTITLE proctitle={f'job {PASSWORD} -v'.encode().hex().upper()}\n")
        self.write("c/environ", f"A=1\0OTHER={PASSWORD}\0B=2\0")
        self.write("c/a.ipynb", json.dumps({"cells": [{"outputs": [{"text": [f"{PASSWORD}\n"]}]}]}))
        with closing(sqlite3.connect(self.scratch / "c/a.db")) as database, database:
            database.execute("CREATE TABLE notes (body, file)")
            database.execute("INSERT INTO notes VALUES (?, ?)", [PASSWORD, zipped({"a.txt": PASSWORD * 3})])
        result = self.scrubjay("sanitize", "c", "--output", "o", "--mask", "--receipt", "r.json", "--report", "r.html")
        out = self.scratch / "o"
        written = result.stdout + (self.scratch / "r.json").read_bytes() + (self.scratch / "r.html").read_bytes()
        self.assertNotIn(PASSWORD.encode(), all_bytes(out) + written)
        self.assertEqual((out / "notes.txt").read_text(), f"Ask Ann, or try {MASK}.\n")
        self.assertEqual(
            base64.b64decode(json.loads((out / "a.json").read_text())["blob"]), f"see {MASK} there".encode()
        )
        self.assertEqual(bytes.fromhex((out / "audit.log").read_text().split("=")[-1]), f"job {MASK} -v".encode())
        self.assertEqual((out / "environ").read_text(), f"A=1\0OTHER={MASK}\0B=2\0")
        with closing(sqlite3.connect(out / "a.db")) as database:
            ((body, file),) = database.execute("SELECT * FROM notes")
        self.assertEqual((body, zipfile.ZipFile(self.write("cell.zip", file)).read("a.txt")), (MASK, MASK.encode() * 3))

    def test_a_common_value_is_counted_and_not_followed(self):
        self.write("c/db.env", "ADMIN_PASSWORD=postgres\n")
        self.write("c/README", "Install postgres first.\n")
        verdict = self.report("sanitize", "c", "--yes", "--mask")["verdict"]
        self.assertEqual(verdict["secrets"], {"followed": 1, "notFollowed": 1})
        self.assertEqual((self.scratch / "c/README").read_text(), "Install postgres first.\n")

    def test_compiled_python_goes_with_its_source(self):
        self.write("c/settings.py", f'DB_PASSWORD = "{PASSWORD}"\n')
        self.write("c/other.py", "A = 1\n")
        self.sh("python3 -m compileall -q c")
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        self.assertEqual([path.name.split(".")[0] for path in (self.scratch / "c/__pycache__").iterdir()], ["other"])

    def test_a_copy_that_stays_in_place_is_still_named_by_the_next_run(self):
        self.write("c/state.bin", b"\1\0\0\x0e" + PASSWORD.encode() + b"\0\2")
        for _ in range(2):
            report = self.report("sanitize", "c", "--yes", "--mask", expect=3)
            self.assertEqual([one["path"] for one in report["findings"] if one["severity"] == "high"], ["state.bin"])
        self.scrubjay("sanitize", "c", "--yes", "--mask", "--wipe-findings")
        self.assertEqual(list(snapshot(self.scratch / "c")), [".env"])

    def test_a_second_run_spares_the_archive_that_the_first_has_spared(self):
        archive = self.write("c/a.zip", zipped({"state.bin": b"\1\0\0\x0e" + PASSWORD.encode(), "letter": "Dear Jo"}))
        for _ in range(2):
            self.scrubjay("sanitize", "c", "--yes", "--mask", "--wipe-findings", expect=3)
            self.assertTrue(archive.exists())
        self.scrubjay("sanitize", "c", "--mask", "--wipe-findings", "--output", "o")
        self.assertEqual(list(snapshot(self.scratch / "o")), [".env"])

    def test_the_lines_after_an_encoded_copy_stay_as_they_are(self):
        run = base64.b64encode(f"the job has sent {PASSWORD}".ljust(51).encode()).decode()
        other = base64.b64encode(b"and this line is another record, of the very same size"[:51]).decode()
        rests = ["12:00:03 done\n", "Thanks\n", "INFO ok\n", "a b\n", "my_key=1\n", "name: value\n", f"{other}\n"]
        for number, rest in enumerate(rests):
            self.write(f"c/{number}.log", f"{run}\n{rest}")
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        for number, rest in enumerate(rests):
            first, after = (self.scratch / f"c/{number}.log").read_text().split("\n", 1)
            self.assertEqual((base64.b64decode(first)[:25], after), (b"the job has sent REDACTED", rest))

    def test_each_secret_of_a_pair_or_a_list_is_followed(self):
        tokens = ["NqVwYS81VP7Hb1DX8pPd5khxE3pyIgKp", "Ty4mW8kQ2zLp9XvB6nRc3HdJ7sFa1GeU"]
        self.write("c/.env", f"BASIC_AUTH=deploy:{PASSWORD}\nAPI_TOKENS={','.join(tokens)}\n")
        notes = self.write("c/notes", f"try {PASSWORD} or {tokens[1]}\nas deploy:{PASSWORD}\n")
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        self.assertRegex(notes.read_text(), r"^try REDACTED\S+ or REDACTED\S+\nas REDACTED\S+\n$")

    def test_a_finding_for_one_part_of_a_value_hides_no_other(self):
        key, token, rest = "AKIAZ7Q3XK5MLP2WR4TD", "glpat-x8Kq2LmZ9vTb4NcR7wYd", "Vq8mZt3LxR7wKp2NbY5d"
        values = [f"{key}:{rest}", f"{key}/{rest}", f"{token},{rest}", f"{rest}|{token}", f"{token} {rest}"]
        forms = {
            "a.json": '{"secret": "%s"}',
            ".env": 'SECRET="%s"',
            "a.log": 'at 1 secret="%s"',
            "a.py": 'secret = "%s"',
        }
        for value, (name, form) in itertools.product(values, forms.items()):
            with self.subTest(value=value, name=name):
                self.sh("rm -rf c o")
                self.write(f"c/{name}", form % value + "\n")
                self.write("c/notes", f"saw {rest}\n")
                self.scrubjay("sanitize", "c", "--mask", "--output", "o")
                self.assertNotIn(rest.encode(), all_bytes(self.scratch / "o"))

    def test_a_copy_as_a_list_of_characters_or_wrapped_at_a_blank(self):
        self.write("c/b/.env", "PASSWORD='purple tractor window seven'\n")
        self.write("c/A.java", f"class A {{ char[] x = {{{str(list(PASSWORD))[1:-1]}}}; }}\n")
        self.write("c/a.log", f"got [{', '.join(PASSWORD)}]\n")
        self.write("c/a.json", json.dumps(list(PASSWORD)))
        self.write("c/a.md", "the phrase is purple tractor\nwindow seven\n")
        self.assertEqual(self.remaining(), {"A.java", "a.log", "a.json", "a.md"})

    def test_a_mask_takes_the_value_and_leaves_its_quotes_and_its_tag(self):
        value = "Hn3dYs8Fc5JuE6ga"
        forms = {
            "web.config": '<add connectionString="Server=db;Password=&quot;%s&quot;;Encrypt=true"/>',
            "a.xml": "<b>{&quot;password&quot;:&quot;%s&quot;,&quot;port&quot;:1}</b>",
            "a.sh": 'docker run -e "DB_PASSWORD=%s" img\n',
        }
        for name, form in forms.items():
            self.write(f"c/{name}", form % (f"{value[:8]} {value[8:]}" if name == "a.sh" else value))
        self.write("c/a.yml", "password: !!binary VnE3bVp4MkxwOVJ0SzR3Yg==\n")
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        for name, form in forms.items():
            text = html.unescape((self.scratch / "o" / name).read_text())
            self.assertEqual(re.sub(r"REDACTED[a-z-]+\d", "%s", text), html.unescape(form))
        self.assertRegex((self.scratch / "o/a.yml").read_text(), r"^password: !!binary UkVEQUNURUQt\S+\n$")

    def test_the_secret_inside_a_value_and_a_short_phrase_are_followed(self):
        key, session = "NqVwYS81VP7Hb1DX8pPd5khxE3pyIgKp", "Ty4mW8kQ2zLp9XvB6nRc3HdJ7sFa1GeU"
        self.write(
            "c/.env", f"API_KEYS=acme:{key},beta:{key[::-1]}\nA_PASSWORD=BlueTigerLamp\nB_PASSWORD=river_stone_maple\n"
        )
        self.write("c/a.properties", f"spring.security.user.password={{noop}}{PASSWORD}\n")
        self.write("c/curl.log", f"Set-Cookie: connect.sid=s%3A{session}.{session[::-1]}%2Bx7; HttpOnly\n")
        self.write("c/notes", f"{key} {key[::-1]} {session} {PASSWORD} BlueTigerLamp river_stone_maple ")
        self.report("sanitize", "c", "--output", "o", "--mask")
        self.assertRegex((self.scratch / "o/notes").read_text(), r"^(REDACTED-[\w-]+ ){6}$")

    def test_a_password_without_quotes_runs_to_its_formats_delimiter(self):
        forms = {
            "json": '{"D": "Server=x;User Id=a;Password=%s;Encrypt=True"}',
            "config": '<add name="D" connectionString="Server=x;Pwd=%s;User Id=a" />',
            "yml": "environment:\n  - MYSQL_PASSWORD=%s\n",
            "Dockerfile": "FROM x\nENV DB_PASSWORD=%s\n",
            "libpq.log": "failed: host=x password=%s dbname=y\n",
            "jdbc.log": "jdbc:postgresql://h/d?user=a&password=%s&ssl=true\n",
        }
        names = {}
        for number, (sign, (suffix, form)) in enumerate(itertools.product("&,)}<>", forms.items())):
            value = f"k{number}Z{sign}5KWLm2Z9dw{number}T" if number % 2 else f"Qw7rT{number}pLx2{sign}rUj8WU{number}a"
            names[f"{number}.{suffix}"] = form
            self.write(f"c/{number}.{suffix}", form % (html.escape(value) if suffix == "config" else value))
        self.report("sanitize", "c", "--output", "o", "--mask")
        for name, form in names.items():
            with self.subTest(name):
                self.assertEqual(re.sub(r"REDACTED-[a-z-]+\d+", "%s", (self.scratch / "o" / name).read_text()), form)

    def test_what_follows_a_password_without_quotes_stays(self):
        ends = [
            ";export X",
            "&&make",
            "<br>",
            "</a>",
            "),",
            ",200,GET",
            ",USER=ann",
            "&amp;user=a",
            "&quot;,",
            ";isAdmin=1",
        ]
        text = "".join(f"at /x?a=b&password=%s{end}\n" for end in ends) + "".join(
            f"DB_PASSWORD=%s{end}\n" for end in ends[:5]
        )
        self.write("c/a.log", "a log\n" + text.replace("%s", PASSWORD))
        self.report("sanitize", "c", "--output", "o", "--mask")
        self.assertEqual(re.sub(r"REDACTED-[a-z-]+\d+", "%s", (self.scratch / "o/a.log").read_text()), "a log\n" + text)

    def test_brackets_tags_cells_and_commands_after_a_password_stay_and_its_copies_go(self):
        forms = [
            ("log", "x Db[user=bob, password=%s]\n"),
            ("log", "x [--user=bob, --password=%s]\n"),
            ("log", "x connect(user=bob,password=%s);\n"),
            ("log", "x User{password=%s};\n"),
            ("log", "x call(password=%s).then(go);\n"),
            ("log", "x Config(password=%s),Other,thing;x=1\n"),
            ("log", "x (USER=a PASSWORD=%s)(HOST=db1)\n"),
            ("log", "DEBUG {'password': b'%s'}\n"),
            ("csv", "id,note,age,name\n1,user=bob password=%s,42,alice\n"),
            ("sh", "#!/bin/sh\nexport DB_PASSWORD=%s;python3 app\n"),
            ("sh", "#!/bin/sh\nDB_PASSWORD=%s ./app\n"),
            ("sh", "set -e\necho DB_PASSWORD=%s>out.txt\n"),
            ("html", "<p>set DB_PASSWORD=%s<h2>next</h2>\n"),
            ("html", "<p>set DB_PASSWORD=%s<BR>next\n"),
            ("xml", "<a>set DB_PASSWORD=%s<lineBreak/>next</a>\n"),
            ("conf", 'password => "%s",\n'),
            ("log", "x Cfg(password=Some(%s))\n"),
            ("tf", 'locals {\n  password = sensitive("%s")\n}\n'),
            ("yml", "data:\n  c.yaml: |\n    password: >-\n      %s\n    user: a\n"),
            ("yml.j2", "password: |\n  %s\nuser: {{ a }}\n"),
            ("tfvars", "db_password = <<EOT\n%s\nEOT\n"),
            ("yml", "password: \"{{ '%s' | password_hash('sha512') }}\"\n"),
            ("cron", "* * * * * root curl -fsu monitor:%s https://ci.lan/health\n"),
            ("out", 'write(3, "AUTH %s\\r\\n", 40) = 40\n'),
            ("log", "ran tool --password:%s --quiet\n"),
            ("log", "x password=Optional[%s] ok\n"),
            ("sh", "DB_PASSWORD=%s Run2Migrations_v3\nexit\n"),
            ("sh", "docker run -e DB_PASSWORD=%s\\\n  MyImage2024\n"),
            ("md", "- NAS login: admin / %s\n"),
            ("md", "Tom changed the root password on both hosts (now `%s`). Lena knows.\n"),
            ("log", "[10:02] <mia> what's the pw for the jump box?\n[10:03] <raj> %s\n"),
            ("Makefile", "DB_PASSWORD ?= %s\n"),
            ("yml", "password: \"{{ vault_pw | default('%s') }}\"\n"),
        ]
        for (suffix, form), value in itertools.product(forms, ["Xk9fLq2vT", "Xk7mQ2vLp9zRw4Tb"]):
            with self.subTest(form, value=value):
                self.sh("rm -rf c o")
                self.write(f"c/a.{suffix}", form % value)
                self.write("c/notes", f"it is {value} now")
                self.report("sanitize", "c", "--output", "o", "--mask")
                for name, text in ((f"a.{suffix}", form), ("notes", "it is %s now")):
                    masked = (self.scratch / "o" / name).read_text()
                    self.assertEqual(re.sub(r"REDACTED-[a-z-]+\d+", "%s", masked), text)

    def test_the_password_inside_a_wider_value_is_followed(self):
        value = "9f86d081884C7d659a2feaa0c55Ad015"
        files = {
            ".env": f"NEO4J_AUTH=neo4j/{value}\n",
            "a.log": f"DEBUG Config(user=a, password=Optional[{value}])\n",
            "a.tfstate": json.dumps({"c": {"value": f"server=h;user=a;pw={value}", "sensitive": True}}),
            "b.log": f"> Authorization: Basic {base64.b64encode(f'{value}:X'.encode()).decode()}\n",
            ".git-credentials": f"https://{value}:x-oauth-basic@github.com\n",
            "config": f"url = https://{value}@github.com/a/b\n",
            "b.env": f"DB_PASSWORD={value}; export DB_PASSWORD\n",
        }
        for name, text in files.items():
            with self.subTest(name):
                self.sh("rm -rf c o")
                self.write(f"c/{name}", text)
                self.write("c/notes", f"it is {value} now")
                self.report("sanitize", "c", "--output", "o", "--mask")
                self.assertNotIn(value, "".join(path.read_text() for path in (self.scratch / "o").iterdir()))

    def test_a_copy_in_named_entities_in_windows_1252_or_as_packed_wide_text_is_found(self):
        value = "Grün€7vLp9!zRwß4"
        wide = "q2PPLFs0cxk2mVmrJeanOrFs7q".encode("utf-16")
        packed = b"\x36\xb0" + wide[:45] + b"\x05\x22\x0c" + wide[50:]
        copies = [b"Gr&uuml;n&euro;7vLp9!zRw&szlig;4", f"x {value} y".encode("cp1252")]
        for copy in [*copies, plistlib.dumps({"body": packed}, fmt=plistlib.FMT_BINARY)]:
            with self.subTest(copy):
                self.sh("rm -rf c o")
                self.write("c/.env", f"A_PASSWORD='{value}'\nB_PASSWORD={wide.decode('utf-16')}\n")
                self.write("c/copy", copy)
                self.report("sanitize", "c", "--output", "o", "--mask", "--wipe-findings")
                self.assertNotIn(copy, [path.read_bytes() for path in (self.scratch / "o").iterdir()])

    def test_all_of_a_long_value_is_masked(self):
        forms = {
            "a.log": "x y token=%s end\n",
            "b.log": 'x y {"token": "%s"} end\n',
            "c.log": "Authorization: Bearer %s\n",
            "d.json": '{"api_token": "%s"}',
            ".env": "API_TOKEN=%s\n",
            "Dockerfile": "FROM x\nENV API_TOKEN %s\n",
        }
        for size, (name, form) in itertools.product([300, 9000, 90_000], forms.items()):
            with self.subTest(name, size=size):
                self.sh("rm -rf c o")
                self.write(f"c/{name}", form % base64.b64encode(hashlib.shake_128(b"a").digest(size)).decode())
                self.report("sanitize", "c", "--output", "o", "--mask")
                self.assertRegex((self.scratch / "o" / name).read_text(), re.escape(form) % r"[\w=-]{9,40}" + "$")

    def test_no_piece_of_a_value_stays(self):
        forms = [
            ("a.log", "Authorization: Bearer %s\n", ["%2B"]),
            ("compose.yml", "environment:\n  - DB_PASSWORD=%s\n  - A=b\n", [" ", "'", "&x=", " two words "]),
            ("a.json", '{"Env": ["DB_PASSWORD=%s", "A=b"]}', [" ", "'"]),
            ("a.json", '{"c": "Server=a;Password=%s;X=b"}', [" "]),
            ("a.yml", "data:\n  c.properties: |\n    password=%s\n    a=b\n", [" "]),
            ("a.csv", 'a,b\n1,"line one\nlogin password=%s ok"\n', [","]),
            ("a.log", "x Config(user=bob, password=%s,\n host=a)\n", [")"]),
            ("a.sh", "set -e\nexport DB_PASSWORD=%s\n", ["\\&"]),
            ("a.sql", 'COPY k (j) FROM stdin;\n{"password": "%s"}\n\\.\n', ['\\\\"']),
            ("a.sh", 'echo "A=b\nDB_PASSWORD=%s\n" > .env\n', "&;"),
            ("a.sh", "set -e\nexport DB_PASSWORD=%s\n", "&|"),
            (".netrc", 'machine h login u password "%s"\n', [" "]),
            ("a.sh", "cat >.env <<'E'\nDB_PASSWORD=%s\nE\n", ["&", ";", "|", "<", "'", '"', "&Rt4&"]),
            ("a.sh", "DB_PASSWORD='%s'\necho a\n", ["'\"'\"'", "'\\''"]),
            ("a.sh", 'API_TOKEN="%s"\necho a\n', ["\\\n"]),
            ("a.yml", 'password: "%s"\nuser: a\n', ["\\\n  "]),
            ("a.txt", 'It had:\npassword: "%s"\nuser: a\n', ["\\\n  "]),
            ("a.yml.bak", "password: >-\n  %s\nuser: a\n", ["\n  "]),
            ("Dockerfile", 'FROM x\nENV API_TOKEN="%s"\n', ["\\\n"]),
            ("a.ps1", '$password = "%s"\nexit\n', ['" +\n "']),
            ("a.bas", 'Sub A()\n cs = "UID=a;" & _\n "PWD=" & "%s"\nEnd Sub\n', [""]),
            ("a.php", "<?php define('DB_PASSWORD', '%s');\n", ["' . '"]),
            ("a.py", 'h = {"Authorization": "Bearer %s"}\n', ['"\n  "']),
        ]
        head, tail = "Xk7mQ2vLp9zRw4Tb", "Hq3nV8sJm5xCt6Yd"
        for name, form, glue in ((name, form, glue) for name, form, glues in forms for glue in glues):
            with self.subTest(form, glue=glue):
                self.sh("rm -rf c o")
                self.write(f"c/{name}", form % (head + glue + tail))
                self.report("sanitize", "c", "--output", "o", "--mask")
                masked = re.sub(r"REDACTED-[a-z-]+\d+", "%s", (self.scratch / "o" / name).read_text())
                # In code, the further literals are emptied.
                self.assertIn(masked, [form, form.replace("%s", "%s" + glue)])

    def test_a_bearer_token_keeps_its_prefix_and_its_neighbours(self):
        token = "VcWXJWAdhg0xrWtigiWq8EwqAXkWcjFm25i1XDPc"
        form = "a|Bearer %s|200|ann\nBearer %s ok\nBearer %s ok\n"
        self.write("c/a.log", form % (token, f"00D5g000004Hx9zEAC!{token[::-1]}", f"12|{token.swapcase()}"))
        self.report("sanitize", "c", "--output", "o", "--mask")
        self.assertEqual(re.sub(r"REDACTED-[a-z-]+\d+", "%s", (self.scratch / "o/a.log").read_text()), form)

    def test_a_value_that_repeats_itself_is_masked(self):
        self.write("c/a.log", "password=a&" * 900)
        self.report("sanitize", "c", "--output", "o", "--mask")
        self.assertNotIn("a&", (self.scratch / "o/a.log").read_text())

    def test_a_password_that_looks_a_little_like_something_else_is_found(self):
        self.write("c/.env", "DB_PASSWORD=Summer2024.py\n")
        self.write("c/a.log", "connecting to postgres://app:PUAEXxxbeg0Xow77q@db/shop\n")
        self.write("c/b.log", "a log\nx password=my_s3cret_pass ok\nx password=s3cr3t.pass\nx Password=Xk9&mq;\n")
        self.write("c/b.env", "RESET_PASSWORD_SECRET=my-reset-secret-2024\nDB_PASSWORD=$uper_secret1\n")
        self.write("c/a.txt", "I reset her password to Ember_willow9 today.\n\n\ncreds are ann:Harb0r_violet9\n")
        self.write("c/a.md", "Welcome.\n\n**Password:** rocket willow copper mango\n")
        self.write("c/a.yml", "password: |\n  Xk9mQ2vLp7Rt\n")
        self.write("c/b.yml", "{{ if .a }}\npassword: |\n  Xk9mQ2vLp7Rt\n")
        self.write("c/a.json", '{"exports": {"DB_PASSWORD": "correcthorse"}}')
        self.assertEqual(len(self.report("scan", "c", expect=3)["findings"]), 13)

    def test_wiping_is_not_advised_for_a_links_target(self):
        self.write("c/.env", f"DB_PASSWORD={PASSWORD}\n")
        (self.scratch / "c/link").symlink_to(f"/run/{PASSWORD}")
        result = self.scrubjay("sanitize", "c", "--output", "o", "--mask", expect=3)
        self.assertNotIn("--wipe-findings", str(result))
        self.write("p.json", '{"version": 1, "rules": [{"match": "link", "sanitize": "wipe"}]}')
        self.report("sanitize", "c", "--output", "o2", "--mask", "--policy", "p.json")

    def test_names_types_and_references_under_a_passwords_key_stay(self):
        files = {
            "schema.graphql": "type User {\n  password: String!\n}\n",
            "t.yaml": "DB:\n  MasterUserPassword: !Ref DBPassword\n  password: !secret wifi_2024x\n",
            "package.json": '{"scripts": {"reset-password": "prisma db seed"}, "bin": {"reset-password": "bin/r"}}',
            ".eslintrc.json": '{"rules": {"sonarjs/no-hardcoded-passwords": "warn"}}',
            "Cargo.toml": '[features]\npassword = ["argon2"]\n',
            "main.tf": 'a "b" {\n  password = random_password.db1.result\n  secret = aws_iam_access_key.s3.secret\n}\n',
            "a.ipynb": json.dumps({"source": ["neo4j_password = getpass()\n", "connect(password=neo4j_password)"]}),
            "a.html": "<script>send({password:pass1.value})</script>",
            "a.patch": "@@ -1 +1 @@\n-connect()\n+connect(password=cfg.db_pass2)\n",
            "db.yaml": "spec:\n  passwordSecret: my-db-secret-01\n",
            "s.yaml": "kind: Secret\ndata:\n  password: {{ .Values.pw | b64enc | quote }}\n",
            "ci.yml": "script: |\n  login({password: process.env.S3_PASSWORD})\npassword:\n  from_secret: s3_key_v2\n",
            "a.pkr.hcl": "ssh_password = var.ec2_password\n",
            "a.pp": "class { 'a': password => $db1_password }\n",
            "b.yaml": "api_token: os.environ/S3_TOKEN\nsecret: op://prod/db1/password\n",
            "a.service": "[Service]\nLoadCredential=dbpass:/etc/app/dbpass\n",
            "messages_de.properties": "reset.password=Passwort zurücksetzen\n",
            "ja.yml": "ja:\n  password: パスワード\n",
            "a.css": ".a{--token:#a1b2c3d4;--x:1}",
            "a.txt": 'String u = "jdbc:x?password=" + dbPass2Value + "&a=b";\n',
            "Login.vue": '<template><L :password="state.pw1" /></template>\n',
            "staticfiles.json": '{"paths": {"js/password_field.js": "js/password_field.017ea86b6ae4.js"}}',
        }
        files["sharedStrings.xml"] = (
            '<sst xmlns="http://schemas.openxmlformats.org/a"><si><t>Password changed</t></si></sst>'
        )
        for name, text in files.items():
            self.write(f"d/{name}", text)
        self.assertEqual(self.report("scan", "d")["findings"], [])

    def test_a_forms_part_an_undo_file_and_what_php_has_serialized_in_a_dump(self):
        token = "VcWXJWAdhg0xrWtigiWq8EwqAXkWcjFm25i1XDPc"
        part = f'--b\r\nContent-Disposition: form-data; name="password"\r\n\r\n{token}\r\n--b--\r\n'
        self.write("c/a.har", json.dumps({"postData": {"text": part}}))
        self.write("c/dump.sql", rf"""INSERT INTO `o` VALUES (1,'p','a:1:{{s:1:\"k\";s:40:\"{token}\";}}','yes');""")
        self.report("sanitize", "c", "--output", "o", "--mask")
        self.assertRegex((self.scratch / "o/dump.sql").read_text(), r's:40:\\"REDACTED[\w-]{32}\\";')
        self.write("d/undo", b"Vim\x9fUnDo\0\0\0$DB_PASSWORD=TzRAaeHsSUHEih1rCholRDKi5\x81\xe7\xaa")
        self.report("scan", "d", expect=3)

    def test_a_name_and_a_password_in_a_file_of_users(self):
        users = self.write("c/users", "ann:Plum-Otter-7741x\nbob:Fig-Heron-9923q\n")
        self.write("c/log", f"Authorization: Basic {base64.b64encode(b'ann:Plum-Otter-7741x').decode()}\n")
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        self.assertRegex(users.read_text(), r"^ann:REDACTED\S+\nbob:REDACTED\S+\n$")

    def test_a_copy_that_the_words_of_a_mails_header_cut_in_two(self):
        texts = [f"Schlüssel {'f' * count} {PASSWORD} für dich" for count in range(20, 60, 3)]
        for number, text in enumerate(texts):
            charset = email.charset.Charset(["utf-8", "iso-8859-15", "windows-1252"][number % 3])
            charset.header_encoding = [email.charset.QP, email.charset.BASE64][number % 2]
            self.write(f"c/{number}.eml", f"Subject: {email.header.Header(text, charset).encode()}\nTo: jo\n\nHi\n")
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        for number, text in enumerate(texts):
            mail = email.message_from_bytes(
                (self.scratch / f"c/{number}.eml").read_bytes(), policy=email.policy.default
            )
            self.assertEqual((mail["Subject"], mail["To"]), (text.replace(PASSWORD, MASK), "jo"))

    def test_a_secret_on_a_folded_line_of_a_calendar(self):
        for secret in (PASSWORD, "ghp_R8x2LmQ7vT4nB9cK1wZ5yH3jD6fS0aP2eU7i"):
            for cut, blank in ((2, " "), (6, "\t"), (10, " ")):
                note = f"DESCRIPTION:we use {secret[:cut]}\r\n{blank}{secret[cut:]} here\r\n"
                self.write(f"c/{len(secret)}-{cut}.ics", f"BEGIN:VCALENDAR\r\n{note}END:VCALENDAR\r\n")
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        for path in (self.scratch / "c").glob("*.ics"):
            self.assertRegex(path.read_bytes(), rb"DESCRIPTION:we use REDACTED\S+ here\r\nEND")

    def test_a_copy_that_a_compiler_has_cut_into_pieces(self):
        require("clang")
        self.write("m.c", f'int puts(const char *); int main(void) {{ char key[] = "{PASSWORD}"; return puts(key); }}')
        self.sh("clang -O2 -o c/m m.c")
        self.assertEqual(self.remaining(), {"m"})

    def test_a_member_that_is_left_out_is_named(self):
        self.write("c/a.zip", zipped({"cache.pickle": pickle.dumps(PASSWORD), "letter": "Dear Jo"}))
        result = self.scrubjay("sanitize", "c", "--mask", "--wipe-findings", "--output", "o")
        self.assertIn(b"a.zip for its findings: cache.pickle", result.stdout + result.stderr)

    def test_a_token_in_the_last_line_of_base64_that_other_text_follows(self):
        for count in range(30, 36):
            lines = base64.encodebytes(f"{'a ' * 20}"[:count].encode() + b" ghp_R8x2LmQ7vT4nB9cK1wZ5yH3jD6fS0aP2eU7i\n")
            self.write(f"d/{count}.log", lines.rstrip() + b" status=200\n")
        found = {one["path"] for one in self.report("scan", "d", expect=3)["findings"]}
        self.assertEqual(len(found), 6)

    def test_settings_that_only_look_like_quoted_printable_are_masked(self):
        key = base64.b64encode(bytes(range(100, 156))).decode()
        settings = self.write("c/a.env", f"SECRET_KEY_BASE={key}\nUMASK=022\n")
        log = self.write("c/a.log", f"trace=0A41f span=0A77 time=03 password={PASSWORD}\n")
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        self.assertRegex(settings.read_text(), rf"^SECRET_KEY_BASE=(?!{key[:9]})\S+\nUMASK=022\n$")
        self.assertEqual(log.read_text(), f"trace=0A41f span=0A77 time=03 password={MASK}\n")

    def test_a_mask_for_wide_text_is_wide(self):
        path = self.write("c/a.plist", plistlib.dumps({"body": PASSWORD.encode("utf-16")}))
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        self.assertEqual(plistlib.loads(path.read_bytes())["body"].decode("utf-16"), MASK)

    def test_compiled_python_of_another_tree_stays(self):
        self.write("c/old.zip", zipped({"app/config.py": f'A = "{PASSWORD}"\n'}))
        only_copy = self.write("c/app/config.pyc", "compiled")
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        self.assertTrue(only_copy.exists())

    def test_a_later_edit_does_not_lose_the_mark(self):
        self.write("c/a.json", json.dumps({"note": PASSWORD, "other": PASSWORD[::-1], "x": 1}))
        self.scrubjay(
            "sanitize", "c", "--yes", "--policy", self.write_policy({"match": ".env", "sanitize": "wipe"}), expect=3
        )
        self.write("c/b.yml", f"password: {PASSWORD[::-1]}\n")
        self.scrubjay("sanitize", "c", "--yes", "--mask", expect=3)
        policy = self.write_policy({"match": "a.json", "sanitize": "redact", "keys": ["x"]})
        self.scrubjay("sanitize", "c", "--yes", "--policy", policy, expect=1)

    def test_a_copy_in_wide_text_or_a_header_goes(self):
        self.write("c/wide.json", json.dumps({"a": PASSWORD}).replace("q", "\\u0071").encode("utf-16"))
        with open(self.scratch / "c/a.gz", "wb") as file, gzip.GzipFile(PASSWORD, "w", fileobj=file) as packed:
            packed.write(b"hello")
        self.write("c/a.torrent", f"d4:note14:{PASSWORD}e")
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        self.assertEqual(json.loads((self.scratch / "c/wide.json").read_bytes()), {"a": MASK})
        self.assertEqual(gzip.decompress(packed := (self.scratch / "c/a.gz").read_bytes()), b"hello")
        self.assertNotIn(PASSWORD.encode(), packed)
        self.assertRegex((self.scratch / "c/a.torrent").read_text(), "^d4:note14:REDACTED.{6}e$")

    def test_the_mark_and_the_receipt_as_they_were_first_written(self):
        self.sh(f"tar --xattrs -xf {CHECKOUT}/Tests/Fixtures/following-1.tar.gz")
        findings = self.report("scan", "marked", expect=3)["findings"]
        self.assertIn(("state.bin", "known-value"), [(one["path"], one["rule"]) for one in findings])
        self.scrubjay("verify", "clean", "--receipt", "receipt.json", "--key", "key.pub")

    def test_an_encoded_copy_whose_start_or_end_is_hard_to_tell(self):
        note = f"and at noon {PASSWORD} was read".encode()
        uuencoded = (
            b"begin 644 a\n" + binascii.b2a_uu(zlib.compress(PASSWORD.encode() * 2), backtick=True) + b"`\nend\n"
        )
        copies = {
            f"pickle-{count}": pickle.dumps(base64.encodebytes(binascii.hexlify(note + b"." * count)))
            for count in range(8)
        }
        copies["marshal"] = base64.urlsafe_b64encode(marshal.dumps(zipped({"a": PASSWORD * 3})))
        copies["quoted"] = b"\0" * 9 + json.dumps({"body": uuencoded.decode()}).encode() + b"\0"
        copies["string"] = b"\0" * 9 + json.dumps(base64.a85encode(b"\x1f\x00" + note * 4).decode()).encode() + b"\0"
        copies["padded"] = base64.b64encode(b"\x14L" + base64.b64encode(PASSWORD.encode()))
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("PRAGMA page_size = 512")
            lines = base64.encodebytes(zlib.compress(str(list(range(500))).encode() + note))
            database.execute("CREATE TABLE notes AS SELECT ? AS body", [lines.hex()])
            copies["database"] = pickle.dumps(database.serialize())
        copies["mail"] = binascii.b2a_qp(uuencoded, istext=False)
        for name, data in copies.items():
            self.write(f"c/{name}", data)
        self.report("sanitize", "c", "--wipe-findings", "--output", "o")
        self.assertEqual(list((self.scratch / "o").iterdir()), [])

    def test_a_mask_changes_no_length_in_escaped_or_wide_binary_data(self):
        def block(literal):
            """Snappy's, of up to 60 bytes."""
            return bytes([len(literal), 4 * len(literal) - 4]) + literal

        note = f"{PASSWORD} was read at noon by nobody".encode()
        copies = {
            "wide": block(PASSWORD.encode("utf-16")),
            "log": b"started\ngot " + binascii.b2a_qp(block(note)) + b"\ndone\n",
            "twice": quote(quote(b"\x82SNAPPY" + bytes(8) + block(note))).encode(),
            "mixed": quote(binascii.b2a_qp(block(note[:41]))).encode(),
        }
        for name, data in copies.items():
            self.write(f"c/{name}", data)
        self.report("sanitize", "c", "--mask", "--wipe-findings", "--output", "o")
        for file in (self.scratch / "o").glob("[!.]*"):
            self.assertNotIn(PASSWORD.encode(), file.read_bytes().replace(b"\0", b""))
            self.assertEqual(file.stat().st_size, len(copies[file.name]), file.name)

    def test_a_copy_across_the_soft_break_of_a_line_with_a_logs_prefix(self):
        digits = base64.b32encode(f"the job wrote {PASSWORD} into its report at noon".encode().hex().encode())
        self.write("c/a.log", b"12:00:01 started\n12:00:02 got " + binascii.b2a_qp(digits) + b"\n12:00:03 done\n")
        self.report("sanitize", "c", "--wipe-findings", "--output", "o")
        self.assertFalse((self.scratch / "o/a.log").exists())

    def test_a_snappy_block_that_looks_like_a_setting_is_opened(self):
        self.write("c/.env", "DB_PASSWORD=CKjXCpkoMU9Z1U7q\n")
        start = "3448783d3943733d46363d43453d3841702e3d4338010b7046373d"
        self.write("c/copy", bytes.fromhex(start + "30443d42353d3843323d3043352f3d30343d30302d673d303541"))
        self.report("sanitize", "c", "--wipe-findings", "--output", "o")
        self.assertFalse((self.scratch / "o/copy").exists())

    def test_a_key_that_an_armor_spells_by_chance_is_not_masked(self):
        require("xxd")
        dump = subprocess.check_output("xxd", input=json.dumps({"id": 7, "body": "the job ran " * 20}).encode())
        for shift in range(4):
            self.write(f"c/{shift}", base64.a85encode(b" " * shift + dump))
        self.report("sanitize", "c", "--mask", "--output", "o")
        for file in (self.scratch / "c").glob("[0-9]"):
            self.assertEqual((self.scratch / "o" / file.name).read_bytes(), file.read_bytes())

    def test_a_password_beside_an_armor_is_masked(self):
        run, other = base64.a85encode(b"the job ran at noon " * 15).decode(), "Xk9mQ2vLp7Rt4z"
        self.write("c/a.txt", f"{run}\npassword={other}\n")
        self.write("c/a.log", f"GET /x?body={run}&password={other[::-1]}&a=1\nINFO n=12 password={other[:8]}\n")
        self.write("c/b.txt", f"begin 644 a\n{binascii.b2a_uu(b'a' * 45).decode()}PASSWORD={'X7Q2MK9' * 8}\n")
        self.write("c/link", "https://example.com/A?Id=Q7xB92KfLm3ZpW")
        self.report("sanitize", "c", "--mask", "--output", "o")
        for name, count in {"a.txt": 1, "a.log": 2, "b.txt": 1}.items():
            self.assertEqual((self.scratch / "o" / name).read_text().count("=REDACTED-password-"), count, name)

    def test_a_long_symbol_is_not_opaque(self):
        part = "St4pairIKS5_10ConfigTypeESaIS9_ENSt8__detail10_Select1stESt8equal_toIS5_ESt4hashIS5_ENSB_18_Mod_range"
        self.write("c/symbols", f" _ZNKSt10_HashtableINSt7__cxx1112basic_stringIc{part * 3}@APTPKG_6.0 1.9\n" * 9)
        self.report("sanitize", "c", "--mask", "--output", "o")

    def test_a_stream_that_ends_in_its_header(self):
        for mark in (b"\x82SNAPPY\0" + bytes([0, 0, 0, 1]) * 2, b"\xff\x06\0\0sNaPpY", b"mozLz40\0\x20\0\0\0"):
            for count in range(8, len(mark) + 1):
                self.write(f"c/{mark[:1].hex()}-{count}", mark[:count])
        self.assertIn(self.scrubjay("scan", "--strict", "c", expect=None).returncode, (1, 3))

    def test_a_key_is_followed_in_any_digits(self):
        key, other = hashlib.md5(b"a").digest(), hashlib.sha256(b"a").digest()
        self.write("c/.env", f"SIGNING_SECRET={key.hex()}\nJWT_SECRET={base64.b64encode(other).decode()}\n")
        copies = [key.hex().upper(), key.hex(), base64.b64encode(key).decode(), other.hex()]
        copies += [base64.urlsafe_b64encode(other).decode().rstrip("="), base64.b64encode(other).decode()]
        self.write("c/a.log", "".join(f"saw {copy} there\n" for copy in copies) + f"GET /v1/{key.hex()}/x\n")
        with closing(sqlite3.connect(self.scratch / "c/a.db")) as database, database:
            database.execute("CREATE TABLE notes AS SELECT ? AS body", [key])
        self.report("sanitize", "c", "--output", "o", "--mask")
        lines = (self.scratch / "o/a.log").read_text().splitlines()
        for line in lines[:-1]:
            self.assertRegex(line, r"^saw (REDACTED-|UkVEQUNURUQt)\S+ there$")
        self.assertRegex(lines[-1], r"^GET /v1/REDACTED-\S+/x$")
        self.assertNotIn(key, all_bytes(self.scratch / "o"))

    def test_the_bytes_of_a_made_up_key_and_a_joined_name_are_not_followed(self):
        keys = [bytes(range(16)), bytes.fromhex("0123456789abcdeffedcba9876543210"), b"Xk9mQ2vLp7Rt4zAa"]
        lines = [f"{name}_SECRET={key.hex()}\n" for name, key in zip("ABC", keys, strict=True)]
        self.write("c/.env", "".join(lines) + "DB_PASSWORD=shop_local_devel\n")
        self.write("c/table", bytes(range(64)) + keys[1])
        self.write("c/a.py", "import shop_local_devel\n")
        self.report("sanitize", "c", "--output", "o", "--mask")
        self.assertRegex((self.scratch / "o/.env").read_text(), r"^(\w+=REDACTED-[\w-]+\n){4}$")

    def test_a_phrase_groups_of_letters_and_misread_accents_are_followed(self):
        self.write(
            "c/.env", "A_PASSWORD='kazo wirt hebu plod'\nB_PASSWORD=MapleTundraOrbit\nC_PASSWORD=Grün-Wald77kx9\n"
        )
        self.write("c/db.env", "ADMIN_PASSWORD=postgres\n")
        self.write("c/a.log", "kazo wirt hebu plod\nkazowirthebuplod\nMapleTundraOrbit\nGrÃ¼n-Wald77kx9\n")
        result = self.scrubjay("sanitize", "c", "--output", "o", "--mask")
        self.assertRegex((self.scratch / "o/a.log").read_text(), r"^(REDACTED-[\w-]+\n){4}$")
        self.assertIn(b"for that: 1, such as in db.env.", result.stdout)

    def test_a_binary_patch_a_dump_of_characters_and_a_header_that_is_partly_encoded(self):
        require("git")
        self.write("c/mail.env", "MAIL_PASSWORD='Grün-Wald 77 kx9!'\n")
        self.write("c/q.eml", "Subject: Zugang =?utf-8?q?Gr=C3=BCn-Wald?= 77 kx9!\n\nhi\n")
        self.write("c/b.eml", "Subject: Zugang =?utf-8?b?R3LDvG4tV2FsZA==?= 77 kx9!\n\nhi\n")
        self.write("short", f"\0\1 {PASSWORD} \0")
        self.write("long", "\0" + "".join(f"line {number} of many\n" for number in range(300)) + PASSWORD)
        self.write("harmless", "\0" + "".join(f"line {number} of many\n" for number in range(300)))
        for name in ("short", "long", "harmless"):
            self.sh(f"git diff --no-index --binary /dev/null {name} > c/{name}.patch || true")
        self.write("c/other.env", "X_PASSWORD=ПарольСекрет77кх\n")
        self.sh("od -c short > c/od.txt; echo ПарольСекрет77кх | od -c > c/octal.txt")
        self.assertEqual(self.remaining(), {"q.eml", "b.eml", "short.patch", "long.patch", "od.txt", "octal.txt"})

    def test_a_password_is_followed_as_its_program_reads_it(self):
        answer = base64.b64encode("Zq8mT4xLp9wAdministratorPassword".encode("utf-16-le")).decode()
        sources = [
            ("a.sql", "CREATE USER a IDENTIFIED BY 'Kq7vZr8m\\'9tLwXe4b';", "Kq7vZr8m'9tLwXe4b"),
            ("wp-config.php", "<?php define('DB_PASSWORD', 'Kq7vZr8m\\'9t\"LwXe4b');", "Kq7vZr8m'9t\"LwXe4b"),
            ("wp-config.php", "<?php define('DB_PASSWORD', 'Kq7vZr8m 9tLwXe4b');", "Kq7vZr8m 9tLwXe4b"),
            (".env", "DSN=app:Zq8mT4x/Lp9w@tcp(db:3306)/x", "Zq8mT4x/Lp9w"),
            ("a.log", "POST /login u=ann&password=Tr7%21horse+Lp9w&n=1", "Tr7!horse Lp9w"),
            ("a.sh", "export DB_PASSWORD='Kq7vZr8m'\\''9tLwXe4b'", "Kq7vZr8m'9tLwXe4b"),
            ("a.sh", "export DB_PASSWORD=" + shlex.quote("Kq7vZr8m'9tLwXe4b"), "Kq7vZr8m'9tLwXe4b"),
            ("a.json", '{"db": "Driver={x};UID=a;PWD={Zq8mT4xLp9w};"}', "Zq8mT4xLp9w"),
            ("alembic.ini", "[a]\nsqlalchemy.url = postgresql://u:Zq8%%40mT4xLp9w@db/x", "Zq8@mT4xLp9w"),
            ("a.ps1", 'ConvertTo-SecureString "Zq8`$mT4xLp9w" -AsPlainText -Force', "Zq8$mT4xLp9w"),
            ("a.sh", "mysql -e " + shlex.quote("CREATE USER a IDENTIFIED BY 'Oa6pN4cYq';"), "Oa6pN4cYq"),
            ("a.sh", "psql -c 'ALTER USER a PASSWORD '\\''Ui6jI4wSk'\\'';'", "Ui6jI4wSk"),
            ("a.py", "c.execute('CREATE USER a IDENTIFIED BY \\'Fg9sR7fBt\\' ')", "Fg9sR7fBt"),
            ("a.ps1", 'ConvertTo-SecureString "Wp2f""J7hSa" -AsPlainText -Force', 'Wp2f"J7hSa'),
            ("a.log", "env DB_PASSWORD=Zq8mT4xA&Lp9w started", "Zq8mT4xA&Lp9w"),
            ("a.ini", "c=Driver={SQL};UID=a;PWD={Zx4x}}W2kGy};Database=x", "Zx4x}W2kGy"),
            ("a.php", "<?php define('DB_PASSWORD', 'Tz5wq8Lm\\',8bKc2Lr'); echo 'x';", "Tz5wq8Lm',8bKc2Lr"),
            ("a.bat", "set DB_PASSWORD=Zq8^&mT4xLp9w", "Zq8&mT4xLp9w"),
            ("unattend.xml", f"<AdministratorPassword><Value>{answer}</Value></AdministratorPassword>", "Zq8mT4xLp9w"),
        ]
        for index, (name, text, password) in enumerate(sources):
            with self.subTest(text):
                self.write(f"c{index}/{name}", text + "\n")
                self.write(f"c{index}/out.log", f"saw {password} ok\nssh h {shlex.quote(shlex.quote(password))}\n")
                self.report("sanitize", f"c{index}", "--output", f"o{index}", "--mask")
                self.assertRegex((self.scratch / f"o{index}/out.log").read_text(), r"^saw REDACTED-[\w-]+ ok\n")
                self.assertNotIn(password[-4:].encode(), all_bytes(self.scratch / f"o{index}"))
        self.assertIn("PWD={REDACTED-password-1};", (self.scratch / "o7/a.json").read_text())

    def test_a_mask_ends_with_a_string_whose_last_sign_escapes_nothing(self):
        lines = {
            "a.sh": "psql -c \"ALTER USER a PASSWORD '@'\" && echo 'done'\n",
            "a.sql": "CREATE USER a IDENTIFIED BY '@'||'x';\n",
        }
        for name, line in lines.items():
            self.write(f"c/{name}", line.replace("@", "Hd4kP8sYw\\"))
        self.report("sanitize", "c", "--output", "o", "--mask")
        for name, line in lines.items():
            pattern = re.escape(line).replace("@", r"REDACTED-[\w-]+\\?")
            self.assertRegex((self.scratch / "o" / name).read_text(), f"^{pattern}$")

    def test_a_copy_in_an_export_of_the_registry(self):
        digits = PASSWORD.encode("utf-16-le").hex(",")
        text = f'Windows Registry Editor Version 5.00\r\n\r\n[A]\r\n"y"=hex(2):{digits[:30]}\\\r\n  {digits[30:]}\r\n'
        self.write("c/a.reg", text.encode("utf-16"))
        self.assertEqual(self.remaining(), {"a.reg"})

    def test_a_pull_secret_is_clean_once_it_is_masked(self):
        for index, user in enumerate(["u", "us", "use"]):
            auth = base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()
            data = base64.b64encode(json.dumps({"auths": {"r": {"auth": auth}}}).encode()).decode()
            self.write(f"c/{index}.yaml", f"apiVersion: v1\ndata:\n  .dockerconfigjson: {data}\nkind: Secret\n")
        self.report("sanitize", "c", "--output", "o", "--mask")
        self.scrubjay("scan", "o")

    def test_the_default_of_a_variable_keeps_its_sign(self):
        self.write("c/a.env", "DB_PASSWORD=${DB_PW:-Kx7pQ2mVz9Ln}\n")
        self.write("c/compose.yml", "environment:\n  - DB_PASSWORD=${DB_PW:-Kx7pQ2mVz9Ln}\n")
        self.report("sanitize", "c", "--output", "o", "--mask")
        for name in ("a.env", "compose.yml"):
            self.assertRegex((self.scratch / "o" / name).read_text(), r"DB_PASSWORD=\$\{DB_PW:-REDACTED-[\w-]+\}\n$")

    def test_a_uuencoded_archive_is_opened(self):
        data = zipped({"a.txt": PASSWORD * 3})
        lines = b"".join(binascii.b2a_uu(data[at : at + 45], backtick=True) for at in range(0, len(data), 45))
        self.write("c/mail.txt", b"Here it is.\nbegin 644 a.zip\n" + lines + b"`\nend\n")
        self.assertEqual(self.remaining(), {"mail.txt"})

    def test_leveldb_and_rocksdb_tables_are_read(self):
        require("ldb")
        value = f"{PASSWORD[:9]} {PASSWORD[5:]} {PASSWORD} " + "and so on " * 50
        for codec in ("snappy", "zstd", "lz4", "zlib"):
            self.sh(f"ldb --db=c/{codec} --create_if_missing --compression_type={codec} put key '{value}'")
            self.sh(f"ldb --db=c/{codec} --compression_type={codec} compact")
        self.write(
            "make.py",
            f"import plyvel\ndb = plyvel.DB('c/level', create_if_missing=True)\n"
            f"db.put(b'k', b'{value}')\ndb.compact_range()",
        )
        self.sh("/usr/bin/python3 make.py")
        tables = [path for kind in ("sst", "ldb") for path in (self.scratch / "c").rglob(f"*.{kind}")]
        self.assertEqual(len(tables), 5)
        self.assertEqual(self.remaining(), {str(path.relative_to(self.scratch / "c")) for path in tables})

    def test_redis_takes_its_masked_log_and_its_snapshot_is_named(self):
        require("redis-server")
        value = f"{PASSWORD[:9]} {PASSWORD[5:]} {PASSWORD} " + "and so on " * 50
        serve = "redis-server --port 0 --unixsocket $PWD/s --appendonly yes --dir %s & "
        serve += "until redis-cli -s s ping; do sleep .05; done"
        self.sh(f"{serve % 'c'}; redis-cli -s s set note '{value}'; redis-cli -s s shutdown save; wait")
        self.assertNotIn(PASSWORD.encode(), (self.scratch / "c/dump.rdb").read_bytes())
        self.assertEqual(self.remaining(), {"dump.rdb"})
        self.sh(f"{serve % 'o'}; redis-cli -s s get note >got; redis-cli -s s shutdown nosave; wait")
        self.assertRegex((self.scratch / "got").read_text(), r"REDACTED\S+ and so on")

    def test_postgresqls_compressed_values_and_its_dumps(self):
        server = PostgreSQL(self)
        value = f"{PASSWORD[:9]} {PASSWORD[5:]} {PASSWORD} " + "and so on " * 500
        server.sql("CREATE TABLE a (body text); CREATE TABLE b (body text COMPRESSION lz4);")
        server.sql(f"INSERT INTO a VALUES ('{value}'); INSERT INTO b SELECT body || '.' FROM a; CHECKPOINT;")
        for table in "ab":
            path = server.sql(f"SELECT pg_relation_filepath('{table}')").strip()
            self.assertNotIn(
                PASSWORD.encode(), self.write(f"c/{table}", (server.data / path).read_bytes()).read_bytes()
            )
        self.write("c/custom.dump", server.dump("-Fc"))
        self.assertEqual(self.remaining(), {"a", "b", "custom.dump"})

    def test_a_class_in_a_jar_is_read(self):
        require("javac")
        source = f'class A {{ static final String API_SECRET = "{PASSWORD[::-1]}"; String b = "{PASSWORD}"; }}'
        self.write("A.java", source)
        self.sh("javac A.java")
        self.write("c/a.jar", zipped({"A.class": (self.scratch / "A.class").read_bytes()}))
        findings = self.report("scan", "c/a.jar", expect=3)["findings"]
        self.assertEqual([(one["member"], one["rule"]) for one in findings], [("A.class", "credential")])
        self.assertEqual(self.remaining(), {"a.jar"})
        self.scrubjay("sanitize", "c", "--output", "wiped", "--mask", "--wipe-findings")

    def test_the_copy_gets_its_name_after_its_verdict(self):
        under = ["strace", "-f", "-o", "trace", "-e", "trace=rename,renameat,renameat2,linkat"]
        self.scrubjay("sanitize", "c", "--output", "o", "--mask", "--receipt", "r.json", under=under)
        names = [line.split('"')[3] for line in (self.scratch / "trace").read_text().splitlines() if '"' in line]
        self.assertEqual(names[-2:], ["r.json", "o"])

    def test_other_spellings_of_a_value_are_not_left_in_silence(self):
        self.write("c/.env", 'DB_PASSWORD="Kq\'zt47MWrpx562"\n')
        self.write("c/run.sh", "login 'Kq'\\''zt47MWrpx562'\n")
        self.write("c/bytes.json", json.dumps({"data": list(b"Kq'zt47MWrpx562")}))
        self.assertEqual(self.remaining(), {"bytes.json"})
        self.assertNotIn("zt47", (self.scratch / "o/run.sh").read_text())

    def test_an_inner_archive_loses_only_the_member_with_a_copy(self):
        self.write(
            "c/a.zip", zipped({"b.zip": zipped({"bad.bin": b"\0\1" + PASSWORD.encode() + b"\xff\0", "ok": "a"})})
        )
        self.scrubjay("sanitize", "c", "--output", "o", "--wipe-findings")
        inner = self.write("b.zip", zipfile.ZipFile(self.scratch / "o/a.zip").read("b.zip"))
        self.assertEqual(zipfile.ZipFile(inner).namelist(), ["ok"])


class AfterTheFirstRun(ProductCase):
    def setUp(self):
        super().setUp()
        self.write("c/.env", f"DB_PASSWORD={PASSWORD}\n")
        self.database = self.enterContext(closing(sqlite3.connect(self.scratch / "c/n.db", isolation_level=None)))
        self.database.execute("CREATE TABLE t (a)")

    def test_an_apps_own_writes_do_not_clear_the_mark(self):
        self.database.execute("INSERT INTO t VALUES (?)", [pickle.dumps(PASSWORD)])
        self.database.close()
        self.write("c/state.bin", pickle.dumps(PASSWORD))
        self.report("sanitize", "c", "--mask", "--yes", expect=3)
        self.sh("sqlite3 c/n.db 'INSERT INTO t VALUES (1)'; echo more >> c/state.bin")
        findings = self.report("sanitize", "c", "--mask", "--yes", expect=3)["findings"]
        self.assertEqual({each["path"] for each in findings if each["rule"] == "known-value"}, {"n.db", "state.bin"})

    def test_a_quote_with_an_accent_after_it_stays_text(self):
        self.database.execute('CREATE TABLE "u""\u0301" (a)')
        self.database.execute('INSERT INTO "u""\u0301" VALUES (?)', [f"it'\u0301s {PASSWORD}"])
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        with closing(sqlite3.connect(self.scratch / "o/n.db")) as copy:
            self.assertEqual(copy.execute('SELECT a FROM "u""\u0301"').fetchall(), [(f"it'\u0301s {MASK}",)])

    def test_what_php_has_serialized_in_a_cell_keeps_its_length(self):
        text = f's:{len(PASSWORD) + 4}:"see {PASSWORD}";'
        self.database.executemany("INSERT INTO t VALUES (?)", [[text], [f"a:1:{{i:0;{text}}}"]])
        self.database.close()
        self.report("sanitize", "c", "--mask", "--output", "o")
        lengths = self.sh("sqlite3 o/n.db 'SELECT length(a) FROM t'").split()
        self.assertEqual(list(map(int, lengths)), [len(text), len(text) + 10])

    def test_a_redaction_ends_what_an_earlier_logout_has_named(self):
        self.database.execute("INSERT INTO t VALUES (?)", [PASSWORD])
        self.database.close()
        self.scrubjay("init", "--no-passcode")
        wipe = {"match": ".env", "logout": "wipe"}
        self.report("logout", "c", "--yes", "--policy", self.write_policy(wipe), expect=3)
        redact = {"match": "n.db", "logout": "redact", "sql": ["DELETE FROM t"]}
        self.report("logout", "c", "--yes", "--policy", self.write_policy(wipe, redact))

    def test_a_snappy_block_in_hexadecimal_is_no_digest_although_it_has_that_size(self):
        self.database.close()
        packed = zlib.compress(PASSWORD.encode()).ljust(46, b"\xa7")
        self.write("c/copy", (bytes([46, 4 * 45]) + packed).hex())
        self.report("sanitize", "c", "--wipe-findings", "--output", "o")
        self.assertFalse((self.scratch / "o/copy").exists())

    def test_a_snappy_stream_in_base64_is_no_digest_although_it_has_that_size(self):
        self.database.close()
        self.write("c/.env", "DB_PASSWORD=yUHNaQkLRGmgU2QEdeKNimo7q\n")
        self.write("c/copy", "glNOQVBQWQAAAAABAAAAAQAAACwqpHicq5izmufrB2-eM984i8778ptylfh6fv12-sxZc30WhvzrHMsBEi8PZw==")
        self.report("sanitize", "c", "--wipe-findings", "--output", "o")
        self.assertFalse((self.scratch / "o/copy").exists())
