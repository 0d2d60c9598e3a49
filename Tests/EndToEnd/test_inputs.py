"""Inputs that come from pipes, in other forms, or without an end."""

import hashlib
import json
import os
import subprocess
import unicodedata

from harness.product import ProductCase, require
from harness.terminal import Terminal

MEMORY_CAP = ["prlimit", f"--data={600 << 20}"]


class Pipes(ProductCase):
    def test_a_device_key_from_a_pipe_is_read_once(self):
        piped = {"stdin": b"0123456789abcdef0123"}
        self.scrubjay("init", "--no-passcode", "--device-key-file", "/dev/stdin", **piped)
        self.scrubjay("status", "--device-key-file", "/dev/stdin", **piped)
        self.write("c/other")
        self.scrubjay("put", "c", "x", "--app", "acme", "--device-key-file", "/dev/stdin", expect=2, **piped)

    def test_a_signing_key_from_a_pipe_is_read_once(self):
        require("openssl")
        self.write("c/file")
        key = subprocess.check_output(["openssl", "genpkey", "-algorithm", "ed25519"])
        self.scrubjay("sanitize", "c", "--yes", "--receipt", "r.json", "--sign-key", "/dev/stdin", stdin=key)
        self.assertEqual((self.scratch / "r.json.sig").stat().st_size, 64)


class Limits(ProductCase):
    def setUp(self):
        super().setUp()
        self.write("c/file")
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("sql", "c", "db", "--create", "--app", "acme")

    def test_endless_input_is_refused_within_a_memory_cap(self):
        for source in ("yes", "cat /dev/zero", "yes | tr -d '\\n'"):
            for words in ("sql c db", "wipe --dry-run --files-from -", "scan c --find-file -"):
                with self.subTest(source=source, words=words):
                    piped = [*MEMORY_CAP, "sh", "-c", f'{source} | "$@"', "-"]
                    self.assertIn(b"over", self.scrubjay(*words.split(), under=piped, expect=2).stderr)

    def test_a_script_longer_than_a_piece_runs_whole_and_keeps_its_line_numbers(self):
        # The end of the first piece falls inside the DELETE, after a semicolon.
        filler = b"CREATE TABLE t AS SELECT 1 AS v;\n" + (b" " * (1 << 20) + b"SELECT 1 WHERE 0;") * 127
        filler = filler.ljust((1 << 27) - len(b"DELETE FROM t -- ;"))
        script = filler + b"DELETE FROM t -- ;\nWHERE v = 2; SELECT count(*) FROM t;\nSELECT * FROM missing"
        result = self.scrubjay("sql", "c", "db", stdin=script, expect=1)
        self.assertEqual(result.stdout, b"1\n")
        self.assertIn(b"line 4: ", result.stderr)

    def test_values_that_share_their_ends_are_each_found(self):
        values = [f"{index}.person@a-long-shared-domain.example" for index in range(100, 900)]
        self.write("c/file", "".join(f"x{value}x\n" for value in values[::2]))
        findings = self.report("scan", "c", "--find-file", self.write("known", "\n".join(values)), expect=3)["findings"]
        self.assertEqual([f["line"] for f in findings if f["rule"] == "known-value"], list(range(1, 401)))


class Reports(ProductCase):
    def test_sarif_has_what_code_scanning_needs(self):
        self.write("c/settings.json", json.dumps({"{0}": {"password": "Tr0ub4dor&3xq"}}))
        self.write("c/binary", b"\0ghp_" + b"aZ3kQ9xLm2" * 3 + b"Pw7Rt5\0")
        (run,) = json.loads(self.scrubjay("scan", "c", "--format", "sarif", expect=3).stdout)["runs"]
        for rule in run["tool"]["driver"]["rules"]:
            self.assertTrue(all(rule[name]["text"] for name in ("shortDescription", "fullDescription", "help")))
        self.assertEqual([r["locations"][0]["physicalLocation"]["region"]["startLine"] for r in run["results"]], [1, 1])
        self.assertIn(" at {{0}}/password: ", run["results"][1]["message"]["text"])

    def sparse(self, size):
        os.truncate(self.write("c/image", b"start"), size)
        self.scrubjay("sanitize", "c", "--yes", "--receipt", "r.json")
        return json.loads((self.scratch / "r.json").read_text())

    def test_a_receipt_does_not_read_holes_and_is_as_the_manual_says(self):
        def fields(*parts):
            return b"".join(len(part).to_bytes(4, "big") + part for part in parts)

        receipt = self.sparse(1 << 40)
        content = hashlib.sha256(fields(b"%d" % (1 << 40), b"0", b"start".ljust(1 << 16, b"\0"))).digest()
        mode = b"file %o" % ((self.scratch / "c/image").stat().st_mode & 0o7777)
        expected = hashlib.sha256(fields(b"image", mode, content)).hexdigest()
        self.assertEqual((receipt["schema"], receipt["tree"]["sha256"]), (2, expected))
        for byte, code in ((b"\0", 0), (b"x", 1)):
            with open(self.scratch / "c/image", "r+b") as file:
                os.pwrite(file.fileno(), byte, 1 << 39)
            self.scrubjay("check", "c", "--receipt", "r.json", expect=code)


class Backups(ProductCase):
    def setUp(self):
        super().setUp()
        require("age")
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("keychain", "set", "--app", "acme", "--service", "s", "--account", "a", stdin=b"value")

    def age(self, *words, passphrase, prompts=1):
        product, self.binary = self.binary, "age"
        with Terminal(self, *words) as terminal:
            for _ in range(prompts):
                terminal.answer("assphrase", passphrase)
            self.binary = product
            self.assertEqual(terminal.finish(), 0, terminal.screen)

    def test_stock_age_takes_the_same_bytes_and_either_form_restores(self):
        forms = [unicodedata.normalize(form, "café au lait") for form in ("NFD", "NFC")]
        for made, other in (forms, forms[::-1]):
            self.scrubjay("backup", "b.age", "--replace", "--passphrase-file", self.write("made", made))
            self.age("-d", "-o", "plain", "b.age", passphrase=made)
            self.assertTrue((self.scratch / "plain").read_text().startswith("scrubjay backup 2"))
            self.scrubjay("restore", "b.age", "--passphrase-file", self.write("other", other))

    def test_an_armored_backup_restores_and_ssh_keys_are_named(self):
        require("ssh-keygen")
        script = """age-keygen -o key; ssh-keygen -q -t ed25519 -N '' -f ssh
            "$0" backup b.age --recipient "$(age-keygen -y key)"
            age -d -i key b.age | age -e -a -i key | sed 's/$/\r/' > armored
            age -d -i key b.age | age -R ssh.pub > for-ssh"""
        options = {"cwd": self.scratch, "env": self.environment, "capture_output": True}
        subprocess.run(["sh", "-ec", script, self.binary], check=True, **options)
        self.assertEqual(self.report("restore", "armored", "--identity", "key")["items"], 1)
        for words in (
            ["backup", "new", "--recipient", (self.scratch / "ssh.pub").read_text().strip()],
            ["restore", "for-ssh", "--identity", "ssh"],
            ["restore", "for-ssh", "--identity", "key"],
        ):
            self.assertRegex(self.scrubjay(*words, expect=2).stderr, b"(?i)ssh key.* not support")
