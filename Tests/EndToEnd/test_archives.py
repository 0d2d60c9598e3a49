"""Scanning and rewriting archives, as other programs write and read them."""

import base64
import gzip
import io
import json
import os
import random
import sqlite3
import subprocess
import tarfile
import zipfile
import zlib

from harness.handoff import PASSWORD, TOKEN, all_bytes, tar, zipped
from harness.product import BINARY, ProductCase, long, require

ENV = f"PORT=80\nDB_PASSWORD={PASSWORD}\n"


class Archives(ProductCase):
    def found(self, *words, expect=3):
        findings = self.report("scan", *words, expect=expect)["findings"]
        return {(one["path"], one.get("member"), one["rule"]) for one in findings if one["severity"] == "high"}

    def test_each_form_is_scanned_masked_and_read_back_by_its_own_program(self):
        for program in ("zip", "unzip", "cpio", "zstd", "xz", "bzip2", "ar"):
            require(program)
        self.write("t/app.env", ENV)
        self.write("t/other", "odd\n\n")
        forms = {f"tar{flag}": (f"tar {flag} -cf $1 *", "tar -xOf $1") for flag in ("", "-z", "-j", "-J", "--zstd")}
        forms |= {form: (f"ls | cpio -oH {form} >$1", "cpio -i --to-stdout <$1") for form in ("newc", "crc", "odc")}
        forms["ar"] = ("ar rc $1 *", "ar p $1")
        forms["a.zip"] = ("zip $1 *", "unzip -p $1")
        forms["piped.zip"] = ("zip - * | cat >$1", "unzip -p $1")
        forms["stored.zip"] = ("zip -0 $1 *", "unzip -p $1")
        for name, (pack, unpack) in forms.items():
            with self.subTest(name):
                self.sh(f"cd t; set -- ../{name}; {pack}")
                self.assertEqual(self.found(name), {(name, "app.env", "password")})
                self.scrubjay("sanitize", name, "--output", f"clean-{name}", "--mask")
                text = self.sh(f"set -- clean-{name}; {unpack}").decode()
                self.assertEqual(text, "PORT=80\nDB_PASSWORD=REDACTED-password-1\nodd\n\n")

    def test_a_debian_package(self):
        require("dpkg-deb")
        self.write("p/DEBIAN/control", "Package: a\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n")
        self.write("p/etc/app.env", ENV)
        self.sh("chmod -R 755 p; dpkg-deb -Zxz --build p a.deb")
        self.assertEqual(self.found("a.deb"), {("a.deb", "data.tar.xz!etc/app.env", "password")})
        self.scrubjay("sanitize", "a.deb", "--output", "b.deb", "--mask")
        self.assertIn(b"=REDACTED-", self.sh("dpkg-deb --fsys-tarfile b.deb"))

    def test_nesting_standard_input_and_accepting_a_member(self):
        big = random.Random(1).randbytes(9 << 20)
        jar = zipped({"a.env": ENV, "big": big}, zipfile.ZIP_STORED)
        data = tar({"lib/a.jar": jar, "../../b.env": ENV}, "w:gz")
        self.write("a.tgz", data)
        members = {"lib/a.jar!a.env", "b.env"}
        piped = subprocess.run([BINARY, "scan", "-", "--json"], input=data, capture_output=True, cwd=self.scratch)
        self.assertEqual(
            {one["member"] for one in json.loads(piped.stdout)["findings"] if one["severity"] == "high"}, members
        )
        self.write("p.json", '{"version": 1, "accept": [{"match": "b.env"}]}')
        self.assertEqual(self.found("a.tgz", "--policy", "p.json"), {("a.tgz", "lib/a.jar!a.env", "password")})
        self.scrubjay(
            "sanitize", "a.tgz", "--output", "b.tgz", "--mask", "--fail-on", "high", "--allow-unexamined", "big"
        )
        self.assertNotIn(PASSWORD.encode(), all_bytes(self.scratch / "b.tgz"))
        with tarfile.open(self.scratch / "b.tgz") as archive:
            self.assertEqual(zipfile.ZipFile(archive.extractfile("lib/a.jar")).read("big"), big)

    def test_what_lies_outside_the_members_is_searched_and_left_out(self):
        commented = io.BytesIO(zipped({"a": "a"}))
        with zipfile.ZipFile(commented, "a") as archive:
            archive.comment = TOKEN.encode()
        files = {
            "after.tar": tar({"a": "a"}) + TOKEN.encode(),
            "after.tgz": tar({"a": "a"}, "w:gz") + TOKEN.encode(),
            "comment.zip": commented.getvalue(),
            "attribute.tar": tar({"a": {"pax_headers": {"SCHILY.xattr.user.a": TOKEN}}}),
        }
        for name, data in files.items():
            with self.subTest(name):
                self.write(name, data)
                self.assertEqual({rule for _, _, rule in self.found(name)}, {"github-token"})
                self.scrubjay("sanitize", name, "--output", f"clean-{name}", "--mask")
                self.assertNotIn(TOKEN.encode(), all_bytes(self.scratch / f"clean-{name}"))

    def test_nothing_but_values_is_lost_in_place(self):
        thesis = b"the only copy of a thesis"
        files = {
            "joined.tar": tar({"a.env": ENV}) + tar({"b.env": ENV, "thesis": thesis}),
            "trailing.tgz": tar({"a.env": ENV}, "w:gz") + thesis,
            "trailing.gz": gzip.compress(ENV.encode()) + thesis,
            "trailing.zip": zipped({"a.env": ENV}) + thesis,
            "binary.zip": zipped({"a": f"\0{TOKEN}\0", "thesis": thesis}, zipfile.ZIP_STORED),
        }
        for name, data in files.items():
            self.write(f"c/{name}", data)
        installer = self.write("d/a.run", b"#!/bin/sh\n" * 60 + tar({"a": TOKEN})).read_bytes()
        self.scrubjay("sanitize", "c", "--yes", "--mask", "--wipe-findings", expect=3)
        self.assertEqual([name for name in files if thesis not in (self.scratch / "c" / name).read_bytes()], [])
        self.scrubjay("sanitize", "d", "--yes", "--mask", expect=3)
        self.assertEqual((self.scratch / "d/a.run").read_bytes(), installer)

    def test_a_zip_behind_a_program_is_opened(self):
        self.write("a.pyz", b"#!/bin/sh\n" + zipped({"a.env": ENV}) + b"\n")
        self.assertEqual(self.found("a.pyz"), {("a.pyz", "a.env", "password")})

    def test_a_name_that_is_a_secret_is_not_shown(self):
        self.write("a.tar", tar({f"keys/{TOKEN}": "a"}))
        self.assertEqual(self.found("a.tar"), {("a.tar", "keys/***", "github-token")})

    @long
    def test_what_cannot_be_examined_decides_the_exit_code(self):
        require("zip")
        self.write("a.env", ENV)
        self.sh("zip -P open encrypted.zip a.env")
        deep = b"a"
        for _ in range(10):
            deep = zipped({"a": deep})
        zeros = gzip.compress(bytes(1 << 26)) * 8
        files = {
            "encrypted.zip": (self.scratch / "encrypted.zip").read_bytes(),
            "cut.tgz": tar({"a": random.Random(1).randbytes(9000).hex()}, "w:gz")[:-4000],
            "cut.tar": tar({"a": "a" * 99, "b": "b"})[:1024],
            "cut.zip": zipped({"a": "a" * 99})[:-30],
            "deep.zip": deep,
            "bomb.tgz": gzip.compress(tar({"a": {"size": 0}})[:512]) + zeros,
            "a.7z": b"7z\xbc\xaf\x27\x1c" + bytes(40),
        }
        for name, data in files.items():
            with self.subTest(name):
                self.write(f"{name}.d/{name}", data)
                self.scrubjay("scan", f"{name}.d", "--fail-on", "high")
                self.scrubjay("scan", f"{name}.d", "--strict", expect=1)
                self.assertFalse(self.report("sanitize", f"{name}.d", "--yes", expect=1)["verdict"]["clean"])
                self.scrubjay("sanitize", f"{name}.d", "--yes", "--allow-unexamined", name)

    def test_an_archive_inside_a_value_and_a_compressed_log(self):
        require("zstd")
        self.write("c/a.json", json.dumps({"upload": base64.b64encode(gzip.compress(zipped({"a": TOKEN}))).decode()}))
        self.write("c/a.log", f"got {TOKEN}\n")
        self.sh("zstd -q --rm c/a.log")
        self.assertEqual(self.found("c"), {(name, None, "github-token") for name in ("a.json", "a.log.zst")})
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        upload = base64.b64decode(json.loads((self.scratch / "c/a.json").read_text())["upload"])
        self.assertEqual(zipfile.ZipFile(io.BytesIO(gzip.decompress(upload))).read("a"), b"REDACTED-github-token-1")
        self.assertEqual(self.sh("zstd -dc c/a.log.zst"), b"got REDACTED-github-token-1\n")

    def test_gits_history_with_its_deltas_is_found_and_never_wiped(self):
        require("git")
        filler = "".join(f"setting{number}: {number * 7919}\n" for number in range(300))
        git = "git -C r -c user.name=a -c user.email=a@b"
        self.sh("git init -q r")
        for text in (f"{filler}password: {PASSWORD}\n", filler + "more: 1\n" * 9):
            self.write("r/deploy/a.yml", text)
            self.sh(f"{git} add .; {git} commit -qm a")
        blob = self.sh("git -C r rev-parse HEAD~:deploy/a.yml").decode().strip()
        self.assertEqual({rule for _, _, rule in self.found("r")}, {"password"})
        for offsets in ("true", "false"):
            self.sh(f"git -C r -c repack.useDeltaBaseOffset={offsets} repack -adfq")
            self.assertIn(b"chain length = 1", self.sh("git verify-pack -s r/.git/objects/pack/*.idx"))
            self.assertEqual({member for _, member, _ in self.found("r")}, {f"{blob}/deploy/a.yml"})
        self.scrubjay("sanitize", "r", "--yes", "--mask", "--wipe-findings", expect=3)
        self.sh("git -C r fsck --strict")

    def test_the_streams_and_the_text_of_a_pdf(self):
        def pdf(*streams):
            packed = [zlib.compress(stream.encode()) for stream in streams]
            objects = [b"1 0 obj <</Filter /FlateDecode>>\nstream\n%s\nendstream endobj\n" % one for one in packed]
            return b"%PDF-1.4\n" + b"".join(objects) + b"%%EOF\n"

        codes = "".join(f"{ord(letter) - 29:04x}" for letter in TOKEN)
        self.write("c/kerned.pdf", pdf(f"BT [({TOKEN[:9]}) -20 ({TOKEN[9:]})] TJ ET"))
        self.write("c/coded.pdf", pdf(f"BT <{codes}> Tj ET", "1 beginbfrange <0003> <0061> <0020> endbfrange"))
        self.assertEqual(self.found("c"), {(name, None, "github-token") for name in ("kerned.pdf", "coded.pdf")})

    def test_a_database_in_an_archive_is_masked_with_its_log(self):
        os.mkdir(self.scratch / "d")
        database = sqlite3.connect(self.scratch / "d/chat.db")
        self.addCleanup(database.close)
        database.executescript(
            f"PRAGMA journal_mode = WAL; CREATE TABLE m (body); INSERT INTO m VALUES ('use {TOKEN} now'), ('hello')"
        )
        self.sh("tar -cf a.tar d")
        self.scrubjay("sanitize", "a.tar", "--output", "b.tar", "--mask")
        self.assertNotIn(TOKEN.encode(), all_bytes(self.scratch / "b.tar"))
        self.sh("mkdir b; tar -xf b.tar -C b")
        self.assertEqual(os.listdir(self.scratch / "b/d"), ["chat.db"])
        copy = sqlite3.connect(self.scratch / "b/d/chat.db")
        self.addCleanup(copy.close)
        self.assertEqual(copy.execute("SELECT * FROM m").fetchall(), [("use REDACTED-github-token-1 now",), ("hello",)])
