"""Lifting from configuration: the keychain gets what the app's own reader saw, and that sees the rest unchanged."""

import json
import os
import random
import shutil
import string
import subprocess
import unittest
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from harness.product import CHECKOUT, SHARED, long, needs_shared, require
from harness.rollback import ServiceCase, contents

PYTHON = "/usr/bin/python3"
SECRET = "Wm4tY8qzLc52"
FILES = int(os.environ.get("SCRUBJAY_TEST_FILES", "40"))

# A file, where <> is the secret; the account of its item; and what is left.
EDITS = [
    ("a.yaml", "# 設定\ndb:\n  name: é # kept\n  password: <>\n", "db/password", "# 設定\ndb:\n  name: é # kept\n"),
    ("a.yml", "db:\r\n  password: |-\r\n    <>\r\nb: 1", "db/password", 'db:\r\n  password: ""\r\nb: 1'),
    ("a.yml", "a: 1\n---\n- {password: <>}\n", "1/0/password", 'a: 1\n---\n- {password: ""}\n'),
    (
        "a.yml",
        "d: &d {x: 1}\np:\n  <<: *d\n  password: <>\n",
        "p/password",
        'd: &d {x: 1}\np:\n  <<: *d\n  password: ""\n',
    ),
    ("a.toml", "[[s]]\nn = 'ü'\n[[s]]\ntoken = '''\n<>'''\n", "s/1/token", "[[s]]\nn = 'ü'\n[[s]]\n"),
    ("a.toml", "db.password = '<>'\nb = 1\n", "db/password", 'db.password = ""\nb = 1\n'),
    ("web.config", '<a><b key="Password" value="<>"/></a>', "a/b/value", '<a><b key="Password" value=""/></a>'),
    ("a.xml", "<a><password><![CDATA[<>]]></password></a>", "a/password", "<a><password></password></a>"),
    ("a.properties", "a=1\ndb.password : \\\n  <>\n", "db.password", "a=1\n"),
    ("a.service", '[S]\nEnvironment=A=1 "TOKEN=<>"\n', "S/Environment/TOKEN", '[S]\nEnvironment=A=1 "TOKEN="\n'),
    ("redis.conf", 'port 1\nrequirepass "<>"\n', "requirepass", "port 1\n"),
    ("run.sh", "if true; then\n PASSWORD=<>\nfi\n", "PASSWORD", "if true; then\n PASSWORD=''\nfi\n"),
    ("wg.conf", "[Peer]\na = 1\n[Peer]\npassword = <>\n", "Peer/1/password", "[Peer]\na = 1\n[Peer]\n"),
]
# A file; what the app makes of the rest; and what a revert then gives.
CHANGES = [
    ("a.yml", "d:\n  u: u\n  password: <>\n", "x:\n- 1\nd:\n    u: v\n", "x:\n- 1\nd:\n    u: v\n    password: <>\n"),
    ("a.yml", "db:\n  user: u\n  password: <>\n", "", '"db": {"password": "<>"}\n'),
    ("a.toml", "[db]\npassword = '<>'\n", "[a]\n[b]\n[db]\n[c]\n", "[a]\n[b]\n[db]\npassword = '<>'\n[c]\n"),
    ("a.properties", "password=<>\n", "", "password=<>\n"),
    ("wg.conf", "[P]\na=1\npassword=<>\n[P]\na=2\n", "[P]\na=2\n[P]\na=1\n", "[P]\na=2\n[P]\na=1\npassword=<>\n"),
]


class Cases(ServiceCase):
    def lift(self, name, text, expect=0, **options):
        """Returns the report, the items' values by account, and what is left of the file."""
        for path in (self.root, self.home):
            shutil.rmtree(path)
        self.scrubjay("init", "--no-passcode")
        file = self.write(f"c/{name}", text)
        self.write_policy({"match": name, "migrate": "lift", **options})
        report = self.migrate(expect=expect)
        items = {key.removeprefix(f"{name}:"): value.decode() for key, value in self.items().items()}
        return report, items, file.read_bytes().decode()

    def assert_reverts_to(self, name, text):
        self.revert()
        self.assertEqual(((self.root / name).read_bytes().decode(), self.items()), (text, {}))

    def test_each_format_is_edited_in_place_and_comes_back(self):
        for name, text, account, left in EDITS:
            with self.subTest(text):
                text = text.replace("<>", SECRET)
                report, *result = self.lift(name, text)
                self.assertEqual((result, report["warnings"]), ([{account: SECRET}, left], []))
                self.assertEqual(self.migrate("--check")["warnings"], [])
                self.assert_reverts_to(name, text)

    def test_an_xml_element_is_followed_when_it_gains_or_loses_namesakes(self):
        def servers(*names, filled=""):
            rows = (f"<s><id>{name}</id><password>{SECRET if name == filled else ''}</password></s>" for name in names)
            return f"<all>{''.join(rows)}</all>"

        for before, after, is_found in [("a", "ba", True), ("ba", "a", True), ("a", "b", False), ("ab", "b", False)]:
            with self.subTest(before=before, after=after):
                self.lift("a.xml", servers(*before, filled="a"))
                file = self.write("c/a.xml", servers(*after))
                self.revert(expect=0 if is_found else 1)
                self.assertEqual(file.read_text(), servers(*after, filled="a"))

    def test_a_line_of_words_stays_with_its_block(self):
        def bridges(names, **passwords):
            """`#` is a comment, and a password of None leaves no line."""
            lines = ["listener 1883"]
            for name in names:
                password = passwords.get(name)
                block = [f"connection {name}", f"address {name}.invalid", "remote_username bridge", "# its login"]
                lines += (
                    ["# a", "# b"]
                    if name == "#"
                    else block + ([f"remote_password {password}"] if password else []) + ["topic t"]
                )
            return "\n".join(lines) + "\n"

        blank, other = '""', SECRET[::-1]
        for before, after, expected in [
            (bridges("a", a=SECRET), bridges("ba"), bridges("ba", a=SECRET)),
            (bridges("a", a=SECRET), bridges("##a"), bridges("##a", a=SECRET)),
            (bridges("ba", a=SECRET), bridges("b"), None),
            (bridges("ba", a=SECRET), bridges("bca#"), bridges("bca#", a=SECRET)),
            (bridges("a", a=SECRET), bridges("ab", b=other), None),
            (bridges("a", a=SECRET), bridges("ba", b=other), None),
            (bridges("a", a=SECRET), bridges("ba", a=blank, b=other), bridges("ba", a=SECRET, b=other)),
            (bridges("cab", a=SECRET, b=other), bridges("cba", a=blank, b=blank), bridges("cba", a=SECRET, b=other)),
            (f"port 1\nbind a\nrequirepass {SECRET}", "x 1\nport 2\ny 1", f"x 1\nport 2\nrequirepass {SECRET}\ny 1"),
        ]:
            with self.subTest(before=before, after=after):
                items = self.lift("a.conf", before)[1]
                self.assertEqual(len(items), before.count("pass"))
                file = self.write("c/a.conf", after)
                self.revert(expect=0 if expected else 1)
                self.assertEqual((file.read_text(), len(self.items())), (expected or after, 0 if expected else 1))

    @long
    def test_random_files_of_words_come_back_byte_for_byte(self):
        dice = random.Random("words")
        lines = ["", "# c", "port 1", "host a", "host b", "user a", "  requirepass <>", "masterauth <>", "password <>"]
        for _ in range(FILES):
            chosen = [*dice.choices(lines, k=dice.randrange(12)), "password <>"]
            dice.shuffle(chosen)
            end = dice.choice(["\n", "\r\n"])
            text = end.join(line.replace("<>", f"{SECRET}{number}") for number, line in enumerate(chosen))
            text += dice.choice(["", end])
            with self.subTest(text):
                self.assertNotIn(SECRET, self.lift("a.conf", text, format="words")[2])
                self.assert_reverts_to("a.conf", text)

    def test_a_changed_value_returns_as_its_reader_needs_it_or_is_refused(self):
        for name, text, value, expected, code in [
            ("a.service", '[S]\nEnvironment="TOKEN=<>"\n', 'a "5%$', 'a \\"5%%$', 0),
            ("a.service", '[S]\nEnvironment=A=1 "TOKEN=<>"\n', "a b", "a b", 0),
            ("a.service", "[S]\nEnvironment=TOKEN=<>\n", "a $b", '"a $b"', 0),
            (".env", "TOKEN=<>\n", "a b", "'a b'", 0),
            (".env", "TOKEN=<>\n", "it's$x", '"it\'s$x"', 1),
            ("a.ini", "[s]\ntoken = <>\n", "a #b", "'a #b'", 1),
            ("a.conf", "port 1\nremote_password <>\n", "a#b=", "a#b=", 0),
            ("a.conf", "port 1\nremote_password <>\n", "a b", '"a b"', 1),
        ]:
            with self.subTest(text=text, value=value):
                (account,) = self.lift(name, text.replace("<>", SECRET))[1]
                item = ["--app", "acme", "--service", name, "--account", account]
                self.scrubjay("keychain", "set", *item, stdin=value.encode())
                given = self.scrubjay("run", "c", "--file", f"F={name}", "--", "cat", "{F}", expect=125 * code)
                self.assertEqual(given.stdout.decode(), "" if code else text.replace("<>", expected))
                self.revert(expect=code)
                self.assertEqual(len(self.revert("--on-conflict", "protected")["warnings"]), code)
                self.assertEqual((self.root / name).read_text(), text.replace("<>", expected))

    def test_what_is_not_understood_is_refused_by_name(self):
        for name, text, cause, options in [
            ("app.log", "time=1 a=b\ntime=2 token=<>\n", "log", {}),
            (".netrc", "machine a\n  password <>\n", "netrc", {"format": "words"}),
            ("events", "time=1 a=b\ntime=2 token=<>\n", "repeat", {}),
            ("a.service", "[Service]\nExecStart=/bin/app --password=<>\n", "command line", {}),
            ("a.yaml", "password: &p <>\nother: *p\n", "anchor", {}),
            ("a.yaml", "password: <>\n  b: [", "line 2", {}),
            ("a.xml", '<!DOCTYPE a [<!ENTITY p "<>">]><a><password>&p;</password></a>', "entities", {}),
            ("a.env", "PASSWORD=<>$SALT\n", "variable", {"format": "shell", "keys": "PASSWORD"}),
            (".env", "KEY=-----BEGIN KEY-----\n<>\n-----END KEY-----\n", "first line", {"keys": "KEY"}),
        ]:
            with self.subTest(text):
                text = text.replace("<>", SECRET)
                report, *result = self.lift(name, text, expect=1, **options)
                self.assertEqual(result, [{}, text])
                self.assertIn(cause, report["steps"][-1]["error"]["message"])
                self.assertNotIn(SECRET, json.dumps(report))

    def test_the_plan_warns(self):
        for name, text, warning, options in [
            (".env", "PASSWORD=<>\nURL=x:${PASSWORD}@y\n", "refers to", {}),
            (".env", "PASSWORD=<>$x\n", "a shell would read another", {}),
            ("a.ini", '[a]\npassword = "<>"\n', "configparser would read another", {}),
            ("a.ini", "[a]\npassword = <>%%\n", "interpolates", {}),
            ("a.yml", "base: &b\n  user: u\n  password: <>\nother: *b\n", "refers to", {}),
            (".env", "PORT=80\n", "nothing in .env", {}),
            (".env", "PASSWORD=<>\nAPI_TOKEN=<>\n", "keeps what may be a secret", {"keys": "PASSWORD"}),
        ]:
            with self.subTest(text):
                self.assertIn(warning, " ".join(self.lift(name, text.replace("<>", SECRET), **options)[0]["warnings"]))

    def test_a_secret_goes_back_into_a_file_that_has_changed_or_gone(self):
        for name, text, changed, expected in CHANGES:
            with self.subTest(changed):
                self.lift(name, text.replace("<>", SECRET))
                self.write(f"c/{name}", changed)
                self.assert_reverts_to(name, expected.replace("<>", SECRET))

    @needs_shared
    def test_the_shared_cases(self):
        for case in json.loads((SHARED / "config-cases.json").read_text()):
            with self.subTest(case["name"]):
                options = {"format": case["format"]} if "format" in case else {}
                report, items, left = self.lift(case["file"], case["text"], expect=None, **options)
                if self.codes(report):
                    self.assertEqual((case.get("mayRefuse"), items, left), (True, {}, case["text"]), report)
                    continue
                self.assertEqual(sorted(items.values()), sorted(case["items"] or items.values()))
                self.assertEqual(sorted(items), sorted(case.get("accounts", items)))
                self.assertEqual([part for part in case["stays"] if part not in left], [])
                self.assertEqual([value for value in items.values() if value in left], [])
                self.assertTrue(report["warnings"] or not case.get("warns"))
                if "reader" in case:
                    subprocess.run([case["reader"], "-n"], input=left.encode(), check=True)
                self.assert_reverts_to(case["file"], case["text"])


class Writer:
    """Writes random files, in the many ways in which each format can spell a value."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def value(self, without=""):
        alphabet = string.ascii_letters * 2 + string.digits + string.punctuation + "   é設😀\t\n"
        allowed = [character for character in alphabet if character not in without]
        return "V" + "".join(self.random.choices(allowed, k=self.random.randint(3, 20))) + "v"

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def file(self, name):
        lines = []
        for section in ("s0", "s1"):
            headers = {"ini": f"[{section}]", "toml": f"[{section}]", "yaml": f"{section}:", "xml": f"<{section}>"}
            lines += [headers[name]] if name in headers else []
            for key in self.random.sample(range(10), self.random.randint(1, 4)):
                lines.append(getattr(self, name)(f"K{section}{key}"))
                lines += self.pick([], [], [""], [] if name == "xml" else ["# note"])
            lines += [f"</{section}>"] * (name == "xml")
        text = "\n".join(["<r>", *lines, "</r>"] if name == "xml" else lines) + self.pick("\n", "\n", "")
        return text.replace("\n", "\r\n") if name != "shell" and self.random.random() < 0.2 else text

    def dotenv(self, key):
        def quoted(quote):
            return quote + self.value("{").replace("\\", "\\\\").replace(quote, "\\" + quote) + quote

        value = self.pick(lambda: self.value("{\n"), lambda: quoted("'"), lambda: quoted('"'), r'"a\tb\qc"')
        return self.pick("", "export ", "  ") + key + self.pick("=", " = ") + value + self.pick("", "", " # note")

    def shell(self, key):
        parts = (
            lambda: "'" + self.value("'") + "'",
            lambda: '"' + "".join("\\" + c if c in '"\\$`' else c for c in self.value()) + '"',
            lambda: "".join(c if c.isalnum() else "\\" + c for c in self.value()),
        )
        value = "".join(self.pick(*parts) for _ in range(self.random.randint(1, 3)))
        return self.pick("", "export ", "\t") + f"{key}={value}" + self.pick("", "", ";", " # note", "; true")

    def ini(self, key):
        more = self.pick("", "", lambda: "\n  " + self.value("\n"), lambda: "\n\n\t" + self.value("\n"))
        return key + self.pick(" = ", "=", ":", ": ") + self.value("\n") + more

    def toml(self, key):
        value = self.pick(
            lambda: json.dumps(self.value(), ensure_ascii=False),
            lambda: "'" + self.value("'\n") + "'",
            lambda: "'''" + self.pick("", "\n") + self.value("'") + "'''",
            lambda: '"""' + self.value('"\\') + '\\\n   end"""',
            lambda: "{ a = 1, b = " + json.dumps(self.value(), ensure_ascii=False) + " }",
            "[1_000,\n  'two']",
        )
        return self.pick(key, f'"{key}"', f"{key}.sub") + " = " + value + self.pick("", "", " # note")

    def yaml(self, key):
        value = self.pick(
            lambda: self.value(":#\n\t"),
            lambda: json.dumps(self.value(), ensure_ascii=False),
            lambda: "'" + self.value("\n").replace("'", "''") + "' # note",
            lambda: self.pick("|", ">-", "|-", "|+") + "".join("\n    " + self.value("\n") for _ in range(2)),
            lambda: "\n  - " + self.value(":#\n\t") + "\n  - n: 1\n    m: two",
            "{a: 12, b: [x, y]}",
        )
        return f"  {key}: {value}"

    def xml(self, key):
        return self.pick(
            lambda: f"<{key}>{escape(self.value())}</{key}>",
            lambda: f"<{key} a={quoteattr(self.value())} b = 'x' />",
            lambda: f"<{key}><![CDATA[{self.value(']')}]]></{key}><!-- note -->",
        )

    def properties(self, key):
        value = self.pick(
            lambda: self.value("\\\n"),
            lambda: json.dumps(self.value())[1:-1],
            lambda: self.value("\\\n") + "\\\n    " + self.value("\\\n") + "\\\\",
        )
        return self.pick("", "  ") + key + self.pick("=", " = ", ":", " ", "\t: ") + value


@long
class RealReaders(ServiceCase):
    def read(self, name, files):
        command = [PYTHON, CHECKOUT / "Tests/harness/readers.py", name, *(self.root / file for file in files)]
        return dict(zip(files, json.loads(subprocess.check_output(command)), strict=True))

    def compare(self, name, module="sys"):
        if not Path(PYTHON).exists() or subprocess.call([PYTHON, "-c", f"import {module}"], stderr=subprocess.DEVNULL):
            raise unittest.SkipTest(f"needs the module {module} for {PYTHON}")
        writer, files = Writer(name), [str(number) for number in range(FILES)]
        for file in files:
            self.write(f"c/{file}", writer.file(name))
        original, before = contents(self.root), self.read(name, files)
        chosen = {file: writer.random.sample(sorted(values), min(len(values), 3)) for file, values in before.items()}
        self.write_policy(*({"match": file, "migrate": "lift", "format": name, "keys": chosen[file]} for file in files))
        self.migrate()
        items, after = self.items(), self.read(name, files)
        for file, keys in chosen.items():
            lifted = {key: items[f"{file}:{key}"].decode() for key in keys}
            rest = {key: value for key, value in after[file].items() if value or key not in keys}
            self.assertEqual((lifted | rest, lifted.keys() & rest.keys()), (before[file], set()), original[file])
        shutil.copytree(self.root, self.scratch / "copy")
        self.revert(root="copy")
        for file, text in contents(self.scratch / "copy").items():
            self.assertEqual(text, original[file])
        # A value that is changed in the keychain is spelled so that the reader gets just that.
        for file in files[::3]:
            before[file][chosen[file][0]] = value = writer.value("{\n" if name in ("dotenv", "ini") else "")
            item = ["--app", "acme", "--service", file, "--account", chosen[file][0]]
            self.scrubjay("keychain", "set", *item, stdin=value.encode())
        self.revert()
        self.assertEqual(self.read(name, files), before)

    def test_python_dotenv(self):
        self.compare("dotenv", "dotenv")

    def test_bash(self):
        self.compare("shell")

    def test_configparser(self):
        self.compare("ini")

    def test_tomllib(self):
        self.compare("toml", "tomllib")

    def test_pyyaml(self):
        self.compare("yaml", "yaml")

    def test_element_tree(self):
        self.compare("xml")

    def test_javas_properties(self):
        require("java")
        self.compare("properties")
