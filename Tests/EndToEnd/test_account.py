"""Every byte is understood, searched, vouched for, media or opaque."""

import base64
import gzip
import hashlib
import json
import os
import shutil
import struct
import sys
import zipfile
from pathlib import Path

from harness.handoff import PASSWORD, TOKEN, all_bytes, tar, zipped
from harness.product import ProductCase, needs_root, require

NOISE = hashlib.shake_128(b"noise").digest(50_000)
SETTINGS = f"password = {PASSWORD}\n"


class Kinds(ProductCase):
    def test_each_output_gives_the_bytes_of_each_kind_and_what_to_do(self):
        files = {
            "a.json": '{"a": 1}',
            "a.txt": "some words\n",
            "a.png": b"\x89PNG\r\n\x1a\n" + NOISE[8:9000],
            "a.dat": NOISE,
        }
        for name, content in files.items():
            self.write(f"c/{name}", content)
        coverage = {"understood": 8, "searched": 11, "vouched": 0, "media": 9000, "opaque": 50_000}
        flags = ["--output", "o", "--receipt", "r.json", "--report", "r.html"]
        for report in (self.report("scan", "--strict", "c", expect=1), self.report("sanitize", "c", *flags, expect=1)):
            self.assertEqual(report["verdict"]["coverage"], coverage)
            self.assertEqual([one["path"] for one in report["verdict"]["opaque"]], ["a.dat"])
        self.assertEqual(json.loads((self.scratch / "r.json").read_text())["verdict"]["coverage"], coverage)
        self.assertRegex((self.scratch / "r.html").read_text(), r"(?s)a\.dat.*--allow-unexamined")
        self.scrubjay("scan", "c")
        self.scrubjay("scan", "--strict", "c", "--allow-unexamined", "a.dat")

    def test_what_real_programs_encrypt_or_pack_is_opaque(self):
        require("openssl", "age")
        self.write("plain", "".join(f"line {number * number}\n" for number in range(500)))
        self.sh("mkdir c; openssl enc -aes-256-cbc -pbkdf2 -k x -in plain -out c/raw; base64 c/raw > c/armored")
        self.sh("age -r $(age-keygen | age-keygen -y) -a -o c/age plain; tar -czf c/inside.tgz -C c raw")
        opaque = self.report("scan", "--strict", "c", expect=1)["verdict"]["opaque"]
        self.assertEqual({one["path"] for one in opaque}, {"raw", "armored", "age", "inside.tgz"})

    def test_noise_inside_base85_is_opaque_where_text_shows_the_alphabet(self):
        noise = hashlib.shake_128(b"a").hexdigest(300).encode()
        self.write("c/a", base64.a85encode(b"\xf1\x02\x9a\x88\x03\xe4\x01\xb7" * 6 + noise + b"\x01\xf3"))
        self.scrubjay("scan", "--strict", "c", expect=1)

    def test_a_dump_that_is_cut_short_after_a_whole_one_is_not_clean(self):
        start = "--\n-- PostgreSQL database dump\n--\n-- Dumped by pg_dump version 15.4\n"
        start += "COPY public.a (id) FROM stdin;\n1\n\\.\n"
        whole = start + "--\n-- PostgreSQL database dump complete\n--\n"
        for text, status in ((whole * 2, 0), (whole + start, 1)):
            self.write("c/a.sql", text)
            self.scrubjay("scan", "--strict", "c", expect=status)

    def test_a_public_key_whose_last_line_spells_a_word_is_not_opaque(self):
        bits = b"\0" + hashlib.shake_128(b"a").digest(274) + base64.b64decode("mksr")
        parts = bytes.fromhex("3003060100") + b"\x03\x82" + struct.pack(">H", len(bits)) + bits
        digits = base64.b64encode(b"\x30\x82" + struct.pack(">H", len(parts)) + parts).decode()
        lines = [digits[start : start + 64] for start in range(0, len(digits), 64)]
        self.assertEqual(lines[-1], "mksr")
        self.write("c/a.pub", "\n".join(["-----BEGIN PUBLIC KEY-----", *lines, "-----END PUBLIC KEY-----\n"]))
        self.scrubjay("scan", "--strict", "c")

    def test_programs_and_libraries_are_not(self):
        (self.scratch / "c").mkdir()
        for path in [sys.executable, shutil.which("bash"), *Path("/usr/lib").glob("*/libsqlite3.so.0")]:
            shutil.copy(path, self.scratch / "c")
        self.assertEqual(self.report("scan", "--strict", "c", "--fail-on", "high")["verdict"]["coverage"]["opaque"], 0)

    def test_patterns_primes_marks_public_keys_and_fonts_are_not_and_a_short_ciphertext_is(self):
        noise = hashlib.shake_128(b"a").digest(256)
        patterns = (
            '_ESCAPE_RE = re.compile(r"%[a-fA-F0-9]{2}")\n_HOST_ESCAPE_RE = re.compile(r"%[a-fA-F0-9]{2}|%")\n'
            '_NAME_RE = re.compile(r"^(?:[a-zA-Z][a-zA-Z0-9+-]*:|/)")\n'
            '_BAD_HOST_CHAR_RE = re.compile(r"[\\x00-\\x20]")\n'
        )
        for offset in range(64):
            self.write(f"c/url{offset}.py", "#" * offset + "\n" + patterns)
        self.write("c/kex.py", f"P = 0x{'F' * 16}{noise[16:].hex().upper()}{'F' * 16}\n")
        self.write(
            "c/types.xml",
            r'<match value="\xed\xab\xee\xdb" offset="0"/>' + "\n" + r'<match value="\xfd\x37\x7a\x58\x5a\x00"/>',
        )
        self.write("c/zone", ". IN DNSKEY 257 3 8 " + base64.b64encode(bytes([3, 1, 0, 1]) + noise).decode())
        self.write("c/a.ttf", b"\0\1\0\0\0\x0b\0\x80\0\3\0\x30OS/2" + bytes(40) + b"\7\6'4111111111111111'\7")
        self.report("scan", "c", "--strict")
        self.sh("mkdir d; echo DB_PASSWORD=Xk7mQ2vLp9zRw4Tb | openssl enc -a -aes-256-cbc -pbkdf2 -k a > d/a")
        self.report("scan", "d", "--strict", expect=1)

    def test_a_zip_whose_directory_lies_is_not_clean(self):
        data = bytearray(zipped({"a.txt": f"{TOKEN}\n" * 9}))
        struct.pack_into("<H", data, data.rindex(b"PK\1\2") + 10, zipfile.ZIP_STORED)
        self.write("a.zip", data)
        self.assertIn(self.scrubjay("sanitize", "a.zip", "--output", "b.zip", "--mask", expect=None).returncode, (1, 3))

    def test_every_kind_of_git_repository_is_read(self):
        require("git")
        for form in ("sha1", "sha256"):
            self.write(f"{form}/.pgpass", f"db:5432:*:app:{PASSWORD}\n")
            git = f"git -C {form} -c user.name=a -c user.email=a"
            self.sh(f"{git} init -q --object-format={form}; {git} add .; {git} commit -qm a; {git} rm -q .pgpass")
            for step in (":", f"{git} gc -q"):
                self.sh(step)
                findings = self.report("scan", form, "--fail-on", "high", expect=3)["findings"]
                self.assertEqual([one["member"][-7:] for one in findings if one["severity"] == "high"], [".pgpass"])

    def test_a_password_column_of_a_workbook_is_masked(self):
        shared = "".join(f"<si><t>{text}</t></si>" for text in ("user", "password", "ann", PASSWORD))
        rows = "".join(
            f'<row><c r="A{row}" t="s"><v>{2 * row - 2}</v></c><c r="C{row}" t="s"><v>{2 * row - 1}</v></c></row>'
            for row in (1, 2)
        )
        parts = {
            "xl/sharedStrings.xml": f"<sst>{shared}</sst>",
            "xl/worksheets/sheet1.xml": f"<worksheet>{rows}</worksheet>",
        }
        self.write("a.xlsx", zipped(parts))
        self.scrubjay("scan", "a.xlsx", expect=3)
        self.scrubjay("sanitize", "a.xlsx", "--output", "b.xlsx", "--mask")
        self.assertNotIn(PASSWORD.encode(), all_bytes(self.scratch / "b.xlsx"))
        sheet = zipfile.ZipFile(self.scratch / "b.xlsx").read("xl/worksheets/sheet1.xml").decode()
        self.assertIn('<c r="C2" t="inlineStr"><is><t>REDACTED-password-1</t></is></c>', sheet)

    def test_a_terraform_plan_names_its_values(self):
        state = b"\x82\xa4name\xa2db\xa8password" + bytes([0xA0 + len(PASSWORD)]) + PASSWORD.encode()
        self.write("plan", zipped({"tfplan": b"\x08\x03\x1a" + bytes([len(state)]) + state + b"\0"}))
        self.assertEqual([one["rule"] for one in self.report("scan", "plan", expect=3)["findings"]], ["password"])


class Packages(ProductCase):
    def check(self, name, trusted):
        """The package's own file is left alone until it is changed."""
        path = self.scratch / "c" / name
        (self.scratch / "c/etc").mkdir(exist_ok=True)
        self.assertEqual(self.report("sanitize", "c", "--yes", "--mask")["trustedPackages"], [trusted])
        self.assertEqual(path.read_text(), SETTINGS)
        self.sh("tar -C c -cf c.tar .")
        self.assertEqual(self.report("sanitize", "c.tar", "--output", "o.tar", "--mask")["steps"], [])
        path.write_text(SETTINGS + "\n")
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        self.assertNotIn(PASSWORD, path.read_text())

    def test_dpkg(self):
        self.write("c/usr/share/a/a.ini", SETTINGS)
        self.write(
            "c/var/lib/dpkg/info/a:amd64.md5sums", f"{hashlib.md5(SETTINGS.encode()).hexdigest()}  usr/share/a/a.ini\n"
        )
        self.check("usr/share/a/a.ini", "dpkg:a")

    def test_apk(self):
        self.write("c/usr/share/a/a.ini", SETTINGS)
        digest = base64.b64encode(hashlib.sha1(SETTINGS.encode()).digest()).decode()
        self.write("c/usr/lib/apk/db/installed", f"P:a\nV:1-r0\nF:usr/share/a\nR:a.ini\nZ:Q1{digest}\n\n")
        self.check("usr/share/a/a.ini", "apk:a")

    def test_pacman(self):
        self.write("c/usr/share/a/a.ini", SETTINGS)
        line = f"#mtree\n./usr/share/a/a.ini size=26 sha256digest={hashlib.sha256(SETTINGS.encode()).hexdigest()}\n"
        self.write("c/var/lib/pacman/local/a-1-1/mtree", gzip.compress(line.encode()))
        self.check("usr/share/a/a.ini", "pacman:a-1-1")

    def test_rpm(self):
        require("rpmbuild", "rpm")
        self.write("c/usr/share/a/a.ini", SETTINGS)
        head = "Name: a\nVersion: 1\nRelease: 1\nSummary: a\nLicense: none\nBuildArch: noarch\n%description\na\n"
        self.write("a.spec", f"{head}%install\ncp -r {self.scratch}/c/usr %{{buildroot}}\n%files\n/usr/share/a/a.ini\n")
        self.sh('rpmbuild --quiet --define "_topdir $PWD/build" --define "_tmppath $TMPDIR" -bb a.spec')
        self.sh("rpm --dbpath $PWD/c/var/lib/rpm --justdb --nodeps -i build/RPMS/noarch/*.rpm")
        self.check("usr/share/a/a.ini", "rpm:a")

    def test_conda(self):
        self.write("c/share/a.ini", SETTINGS)
        paths = [{"_path": "share/a.ini", "sha256": hashlib.sha256(SETTINGS.encode()).hexdigest()}]
        self.write("c/conda-meta/a-1-0.json", json.dumps({"paths_data": {"paths": paths}}))
        self.check("share/a.ini", "conda:a-1-0")

    def test_the_users_own_code_cannot_hide_in_a_package(self):
        digest = base64.urlsafe_b64encode(hashlib.sha256(SETTINGS.encode()).digest()).decode().rstrip("=")
        files = {"a/a.ini": SETTINGS, "a-1.dist-info/RECORD": f"a/a.ini,sha256={digest},26\n"}
        self.write("wheel/a.whl", zipped(files))
        paths = json.dumps({"paths": [{"sha256": hashlib.sha256(SETTINGS.encode()).hexdigest()}]})
        self.write("conda/a.tar.bz2", tar({"info/paths.json": paths, "lib/a.ini": SETTINGS}, "w:bz2"))
        for case, more in {"dotenv": {"a/.env": SETTINGS}, "direct": {"a-1.dist-info/direct_url.json": "{}"}}.items():
            for name, text in (files | more).items():
                self.write(f"{case}/site-packages/{name}", text)
        for case in ("wheel", "conda", "dotenv", "direct"):
            with self.subTest(case):
                self.scrubjay("scan", case, "--fail-on", "high", expect=3)

    def test_a_token_and_a_followed_value_count_in_a_package(self):
        for name, text in {"token": f"{TOKEN}\n", "copy": f"{PASSWORD}\n"}.items():
            sums = f"{hashlib.md5(text.encode()).hexdigest()}  usr/share/a\n"
            self.write(
                f"{name}.tar", tar({"usr/share/a": text, "var/lib/dpkg/info/a.md5sums": sums, "a.ini": SETTINGS})
            )
            steps = self.report("sanitize", f"{name}.tar", "--output", f"{name}.out", "--mask")["steps"]
            self.assertEqual(len(steps), 2)

    @needs_root
    def test_debians_minbase_is_clean_as_it_is(self):
        if "SCRUBJAY_TEST_ROOTFS" not in os.environ:
            self.skipTest("needs $SCRUBJAY_TEST_ROOTFS, a debootstrap tree to copy")
        self.sh(
            f"tar -C {os.environ['SCRUBJAY_TEST_ROOTFS']} -cf base.tar --exclude=./var/cache --exclude=./var/lib/apt ."
        )
        report = self.report("sanitize", "base.tar", "--output", "out.tar", "--mask")
        self.assertEqual([step["path"] for step in report["steps"] if step["action"] == "mask"], [])
        self.assertIn("dpkg:bash", report["trustedPackages"])
