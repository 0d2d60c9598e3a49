"""Shapes in which a secret could pass for clean, or a clean copy could be a broken one."""

import base64
import gzip
import hashlib
import json
import lzma
import os
import sqlite3
import tarfile
import zlib
from contextlib import closing

from harness.handoff import PASSWORD, TOKEN, all_bytes, tar, write_image
from harness.product import ProductCase, require

RANDOM = "lVVzKl0iJpCqzSJYbGETnf7q"
PGPASS = f"h:5432:db:bob:{RANDOM}\n"


class Case(ProductCase):
    def rules(self, path):
        return {finding["rule"] for finding in self.report("scan", path, "--fail-on", "high", expect=3)["findings"]}

    def copy(self, source, *flags, **options):
        self.scrubjay("sanitize", source, "--output", f"{source}.out", "--mask", *flags, **options)
        return self.scratch / f"{source}.out"

    def repository(self, files):
        require("git")
        for name, content in files.items():
            self.write(f"r/{name}", content)
        self.sh("cd r; git init -q; git add .; git -c user.name=a -c user.email=a commit -qm 1; git rm -qr .")


class Finding(Case):
    def test_a_pdf_stream_in_each_spelling(self):
        packed = zlib.compress(f"BT ({TOKEN}) Tj ET".encode())
        for lead, entries, word in [
            (b"", b"/Length 1234", b"stream"),
            (b"", b"/Length 12 0 R", b"stream"),
            (b"\n", b"", b"stream"),
            (b"", b"", b"stream "),
            (b"", b"/Name /object1", b"stream"),
            (b"", b"", b"% a comment\nstream"),
        ]:
            start = lead + b"%PDF-1.4\n1 0 obj <</Filter /FlateDecode " + entries + b">>\n" + word
            self.write("a.pdf", start + b"\n" + packed + b"\nendstream endobj\n%%EOF\n")
            self.scrubjay("scan", "--strict", "a.pdf", expect=1 if b"%" in word else 3)

    def test_values_that_end_later_than_they_seem_to(self):
        for text, secret in [
            ('Cookie: g={"i":0}; zz=%s\n', RANDOM),
            ('Set-Cookie: zz="%s"; HttpOnly\n', RANDOM),
            ("url postgres://bob:%s@db/x?to=a@b\n", "Xk29fj@Qm77zzPw41"),
            ("url postgres://bob:%s@db/x\n", "X@k29fjQm77zzPw41"),
            ("RUN echo root:%s | chpasswd\n", RANDOM),
        ]:
            name = f"{hashlib.sha256(text.encode()).hexdigest()[:6]}.log"
            self.write(name, text % secret)
            before, after = text.split("%s")
            masked = self.copy(name).read_text().removeprefix(before).removesuffix(after)
            self.assertRegex(masked, r"\AREDACTED-[a-z-]+-1\Z")

    def test_a_key_in_dockers_log(self):
        body = base64.b64encode(hashlib.shake_128(b"key").digest(480)).decode()
        lines = [
            "-----BEGIN PRIVATE KEY-----",
            *(body[at : at + 64] for at in range(0, 640, 64)),
            "-----END PRIVATE KEY-----",
        ]
        self.write("c-json.log", "".join(json.dumps({"log": f"{line}\n", "stream": "stdout"}) + "\n" for line in lines))
        records = [json.loads(line)["log"] for line in self.copy("c-json.log").read_text().splitlines()]
        self.assertEqual([line for line in lines[1:-1] if line in "".join(records)], [])

    def test_all_of_one_line_of_xml(self):
        self.write("m.xml", f'<a><password>{PASSWORD}</password><add key="ApiToken" value="{RANDOM}"/></a>')
        self.assertNotRegex(self.copy("m.xml").read_text(), f"{PASSWORD}|{RANDOM}")

    def test_a_compressed_file_is_read_as_its_name_suggests(self):
        self.write("users.csv.gz", gzip.compress(f"name,password\nann,{RANDOM}\n".encode()))
        self.assertEqual(
            gzip.decompress(self.copy("users.csv.gz").read_bytes()), b"name,password\nann,REDACTED-password-1\n"
        )

    def test_a_self_extracting_script(self):
        self.write("i.run", b"#!/bin/sh\nexit\n" + lzma.compress(tar({"a.conf": f"{TOKEN}\n" + "x" * 999})))
        self.assertEqual(self.rules("i.run"), {"github-token"})

    def test_loose_objects_of_git(self):
        yaml = f"env:\n- name: DB_PASSWORD\n  value: {RANDOM}\n"
        self.repository({".pgpass": PGPASS, "a.yaml": yaml, "a.csv": f"name,password\nann,{RANDOM}\n"})
        found = [one for one in self.report("scan", "r", expect=3)["findings"] if one["severity"] == "high"]
        self.assertEqual(len({one["path"] for one in found}), 3)
        self.assertEqual({"git's history" in one["fix"] for one in found}, {True})

    def test_a_bundle_is_whole_and_a_pack_with_a_wrong_count_is_not(self):
        self.repository({"a": "harmless"})
        self.sh("git -C r bundle create ../b.bundle --all; git -C r gc -q; cp r/.git/objects/pack/*.pack p.pack")
        self.scrubjay("scan", "--strict", "b.bundle", "p.pack")
        pack = (self.scratch / "p.pack").read_bytes()
        self.scrubjay("scan", "--strict", self.write("short.pack", pack[:11] + b"\1" + pack[12:]), expect=1)

    def test_a_hard_link_whose_name_tells_more(self):
        self.write("a.tar", tar({"a": PGPASS, ".pgpass": {"type": tarfile.LNKTYPE, "linkname": "a"}}))
        self.copy("a.tar", expect=1)

    def test_a_tar_without_its_last_padding_but_not_one_cut_short(self):
        whole = tar({"a.env": f"TOKEN={TOKEN}\n"}, form=tarfile.USTAR_FORMAT).rstrip(b"\0")
        for name, pack in (("a.tar", bytes), ("a.tgz", gzip.compress)):
            self.write(name, pack(whole))
            self.assertIn(b"TOKEN=REDACTED-github-token-1\n", all_bytes(self.copy(name)))
            self.scrubjay("scan", "--strict", self.write(name, pack(whole[:-30])), expect=1)

    def test_a_contentless_index_is_not_left_with_the_value(self):
        with closing(sqlite3.connect(self.scratch / "f.db")) as database:
            database.executescript(
                f"CREATE TABLE s (k, v); INSERT INTO s VALUES ('access_token', '{RANDOM}');"
                "CREATE VIRTUAL TABLE f USING fts5(v, content=''); INSERT INTO f (rowid, v) SELECT rowid, v FROM s"
            )
        self.copy("f.db", expect=1).unlink()
        policy = self.write_policy({"match": "f.db", "sanitize": "redact", "sql": "DROP TABLE f"})
        self.assertNotIn(RANDOM.lower().encode(), self.copy("f.db", "--policy", policy).read_bytes().lower())


class Copies(Case):
    def image(self, **platforms):
        write_image(self.scratch / "i", platforms or {"amd64": [tar({"app/.env": f"TOKEN={TOKEN}"})]})

    def test_nothing_written_replaces_something_else(self):
        self.write("d/a")
        for flags in (
            ["--report", "o"],
            ["--receipt", "./o"],
            ["--receipt", "d/r"],
            ["--receipt", "r", "--report", "r"],
        ):
            self.scrubjay("sanitize", "d", "--output", "o", *flags, expect=2)
        self.assertEqual(sorted(os.listdir(self.scratch)), ["d", "temporary"])

    def test_a_file_that_would_be_left_out_gives_no_copy(self):
        self.write("a.bin", b"\0\1" + TOKEN.encode())
        self.assertFalse(self.copy("a.bin", "--wipe-findings", expect=2).exists())

    def test_each_name_of_a_file_gets_its_own_rule(self):
        for first, second in (("a.log", "b.txt"), ("c.txt", "d.log")):
            os.link(self.write(f"d/{first}", "text"), self.scratch / "d" / second)
        policy = self.write_policy({"match": "*.log", "sanitize": "truncate"})
        sizes = [path.stat().st_size for path in sorted(self.copy("d", "--policy", policy).iterdir())]
        self.assertEqual(sizes, [0, 4, 4, 0])
        self.sh("tar -C d -cf d.tar c.txt d.log")
        with tarfile.open(self.copy("d.tar", "--policy", policy)) as archive:
            self.assertEqual([archive.extractfile(member).read() for member in archive], [b"text", b""])
        require("cpio")
        self.sh("cd d; ls c.txt d.log | cpio -o -H newc > ../d.cpio")
        self.copy("d.cpio", "--policy", policy, expect=1)

    def test_a_masked_attribute_is_no_reason_to_wipe(self):
        self.write("a.tar", tar({"f": {"data": "text", "pax_headers": {"SCHILY.xattr.user.t": TOKEN}}, TOKEN: "x"}))
        with tarfile.open(self.copy("a.tar", "--wipe-findings")) as archive:
            self.assertEqual(archive.getnames(), ["f"])

    def test_other_files_in_an_image_follow_the_policy(self):
        self.image()
        self.write("i/customers.csv")
        self.write("i/notes").chmod(0o600)
        self.sh("tar -C i -cf i.tar oci-layout index.json blobs customers.csv")
        policy = self.write_policy({"match": "**/customers.csv", "sanitize": "wipe"})
        copy = self.copy("i", "--policy", policy)
        self.assertEqual(sorted(os.listdir(copy)), ["blobs", "index.json", "notes", "oci-layout"])
        self.assertEqual((copy / "notes").stat().st_mode & 0o777, 0o600)
        self.assertNotIn(b"customers", self.copy("i.tar", "--policy", policy).read_bytes())

    def test_an_images_tail_and_names(self):
        self.image(amd64=[tar({"a": "x"})])
        self.sh("tar -C i -cf i.tar oci-layout index.json blobs")
        self.write("tail.tar", (self.scratch / "i.tar").read_bytes() + lzma.compress(TOKEN.encode() * 9))
        self.scrubjay("scan", "--strict", "tail.tar", expect=3)
        self.write(f"i/{TOKEN}.txt", f"password={PASSWORD}")
        self.sh("tar -C i -rf i.tar --wildcards $(cd i; ls *.txt)")
        self.assertNotIn(TOKEN.encode(), self.scrubjay("scan", "i.tar", expect=3).stdout)

    def test_a_damaged_manifest_loses_no_blob(self):
        self.image(amd64=[tar({"a": "x"})], arm64=[tar({"b": "y"})])
        blobs = sorted((self.scratch / "i/blobs/sha256").iterdir())
        manifest = next(blob for blob in blobs if b'"layers": [' in blob.read_bytes())
        manifest.write_bytes(manifest.read_bytes()[:-1])
        self.assertEqual(len(os.listdir(self.copy("i", expect=1) / "blobs/sha256")), len(blobs))

    def test_a_docker_archive_keeps_its_links(self):
        require("skopeo")
        self.image()
        self.sh("skopeo --insecure-policy --tmpdir temporary copy oci:i docker-archive:d.tar:a:v1")
        with tarfile.open(self.copy("d.tar")) as archive:
            links = [member for member in archive if member.issym()]
            self.assertIn(b"REDACTED", archive.extractfile(*links).read())
        self.sh("skopeo --insecure-policy --tmpdir temporary copy docker-archive:d.tar.out oci:back")

    def test_verify_reads_what_the_digest_leaves_out(self):
        self.write("v/a")
        self.scrubjay("sanitize", "v", "--yes", "--report", "v/page.html", "--receipt", "v/r.json")
        self.scrubjay("verify", "v", "--receipt", "v/r.json")
        outside = self.write("r.json", (self.scratch / "v/r.json").read_bytes())
        for name in ("v/r.json.sig", "v/page.html"):
            self.scrubjay("verify", "v", "--receipt", outside)
            self.write(name, TOKEN)
            self.scrubjay("verify", "v", "--receipt", outside, expect=1)
            (self.scratch / name).unlink()
