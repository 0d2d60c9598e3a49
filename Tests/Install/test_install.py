"""The main job outside the checkout: from the tarball, from the .deb, and from a package that depends on ours."""

import os
import random
import re
import shutil
import sqlite3
import subprocess
import unittest
from contextlib import closing

from harness.history import extract
from harness.legacy import legacy_container
from harness.product import CHECKOUT, ProductCase, files_holding, needs_root, require


class InstallCase(ProductCase):
    def execute(self, *command, **options):
        result = subprocess.run(command, capture_output=True, text=True, **{"cwd": self.scratch, **options})
        self.assertEqual(result.returncode, 0, (result.stdout + result.stderr)[-5000:])
        return result.stdout

    def artifact(self, pattern):
        return max(CHECKOUT.glob(f"dist/{pattern}"), key=os.path.getmtime)


class Tarball(InstallCase):
    def setUp(self):
        super().setUp()
        self.execute("tar", "-xf", self.artifact("*.tar.gz"), "--strip-components=1")
        self.binary = self.scratch / "bin/scrubjay"

    def test_the_binary_needs_no_swift(self):
        self.assertNotRegex(self.execute("ldd", self.binary), "(?i)swift|foundation|dispatch")
        self.assertIn(self.scrubjay("--version").stdout.split()[1].decode(), self.artifact("*.tar.gz").name)

    def test_the_binary_needs_no_symbol_that_rhel_9_lacks(self):
        require("readelf")
        newest = {"GLIBC": "2.34", "GLIBCXX": "3.4.29", "CXXABI": "1.3.13", "GCC": "7.0.0", "OPENSSL": "3.0.0"}
        newest["ZLIB"] = "1.2.11"
        needs = re.findall(r"Name: (\S+)", self.execute("readelf", "--version-info", "--wide", self.binary))
        self.assertIn("OPENSSL_3.0.0", needs)

        def numbers(version):
            return [int(part) for part in version.split(".")]

        def is_there(need):
            library, _, version = need.rpartition("_")
            return library in newest and numbers(version) <= numbers(newest[library])

        self.assertEqual([need for need in needs if not is_there(need)], [])

    def test_the_manual_page_renders_without_a_warning(self):
        require("man")
        result = subprocess.run(
            ["man", "--warnings", "-l", self.scratch / "share/man/man1/scrubjay.1"], capture_output=True
        )
        self.assertEqual((result.stderr, b"scrubjay migrate DIR" in result.stdout), (b"", True))

    def test_bash_completes(self):
        for words, expected in (
            ("mig", "migrate"),
            ("keychain l", "list"),
            ("wipe --ver", "--verify --verbose"),
            ("put d p --class n", "none"),
        ):
            script = f"""source share/bash-completion/completions/scrubjay
                COMP_WORDS=(scrubjay {words}); COMP_CWORD={len(words.split())}; _scrubjay; echo "${{COMPREPLY[*]}}" """
            self.assertEqual(self.execute("bash", "-c", script).strip(), expected)

    def test_fish_completes(self):
        require("fish")
        script = "source share/fish/vendor_completions.d/scrubjay.fish; complete -C 'scrubjay keychain set --acces'"
        self.assertRegex(self.execute("fish", "-N", "-c", script, env=self.environment), "^--accessible\t")

    def test_zsh_completes(self):
        require("zsh")
        script = """zmodload zsh/zpty; zpty shell zsh -f
            zpty -w shell 'fpath=(share/zsh/site-functions $fpath); autoload compinit; compinit -u -D'
            zpty -w shell 'scrubjay() { echo "<$*>" }'
            zpty -w shell $'scrubjay mig\\t--dry-\\t'; zpty -w shell exit; zpty -r shell"""
        self.assertIn("<migrate --dry-run>", self.execute("zsh", "-f", "-c", script, env=self.environment, timeout=60))


def needs_tree(variable):
    return unittest.skipUnless(variable in os.environ, f"needs ${variable}, a debootstrap tree to copy")


@needs_root
class Deb(InstallCase):
    def copy_tree(self, variable):
        self.root = self.scratch / "root"
        self.execute("cp", "-a", os.environ[variable], self.root)
        shutil.copy(self.artifact("*.deb"), self.root / "scrubjay.deb")

    def inside(self, *command, **options):
        keys = {"SCRUBJAY_HOME": "/srv/keys", "SCRUBJAY_PASSCODE_FILE": "/pass"}
        environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", **keys}
        return self.execute("chroot", self.root, *command, env=environment, **options)

    def install_and_do_the_main_job(self):
        self.inside("dpkg", "-i", *(path.name for path in self.root.glob("*.deb")))
        self.assertTrue((self.root / "usr/share/man/man1/scrubjay.1.gz").exists())
        self.write("root/pass", "hunter2\n")
        legacy = legacy_container(self.root / "srv/c")
        database = legacy.root / "Documents/rows.db"
        sizes = (1, 100, 3900, 4000, 4016, 4096, 4097, 8192, 20_000, 300_000)
        rows = [(size, random.Random(size).randbytes(size)) for size in sizes]
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("CREATE TABLE t (size INTEGER PRIMARY KEY, body BLOB)")
            connection.executemany("INSERT INTO t VALUES (?, ?)", rows)

        def sql(statement):
            return self.inside("scrubjay", "sql", "srv/c", "Documents/rows.db", input=statement).split()

        self.inside("sh", "-ec", "scrubjay init; scrubjay migrate srv/c --yes; scrubjay check srv/c")
        self.assertIn(legacy.secrets[0], self.inside("scrubjay", "cat", "srv/c", "Documents/notes.txt"))
        self.assertEqual(files_holding([*legacy.secrets, "body BLOB"], self.root / "srv"), [])
        packaged = self.inside("dpkg-query", "-W", "-f", "${source:Upstream-Version}", "libsqlite3-0")
        self.assertEqual(sql("SELECT sqlite_version()"), [packaged])
        self.assertTrue(sql("SELECT hex(body) FROM t ORDER BY size") == [body.hex().upper() for _, body in rows])

        self.inside("scrubjay", "revert", "srv/c", "--yes")
        self.assertEqual({name: (legacy.root / name).read_bytes() for name in legacy.documents}, legacy.documents)
        with closing(sqlite3.connect(database)) as connection:
            self.assertTrue(connection.execute("SELECT * FROM t ORDER BY size").fetchall() == rows)

    @needs_tree("SCRUBJAY_TEST_ROOTFS")
    def test_in_a_bare_tree_of_this_system(self):
        self.copy_tree("SCRUBJAY_TEST_ROOTFS")
        # Its libraries are fetched from out here, so that the tree needs no network.
        depends = self.execute("dpkg-deb", "-f", self.root / "scrubjay.deb", "Depends")
        needs = [need.split()[0] for need in depends.split(",")]
        installed = (self.root / "var/lib/dpkg/status").read_text()
        if absent := [need for need in needs if f"Package: {need}\n" not in installed]:
            self.execute("apt-get", "download", *absent, cwd=self.root)
        self.install_and_do_the_main_job()

    @needs_tree("SCRUBJAY_TEST_DEBIAN_13")
    def test_on_debian_13s_own_libraries(self):
        # Nothing is fetched: dpkg must find the dependencies in the tree, where libssl3t64 provides libssl3.
        self.copy_tree("SCRUBJAY_TEST_DEBIAN_13")
        self.assertIn('VERSION_ID="13"', self.inside("cat", "/etc/os-release"))
        self.install_and_do_the_main_job()


class Elsewhere(InstallCase):
    def test_the_example_and_the_readmes_snippet_depend_on_a_git_url(self):
        repository, package = self.scratch / "scrubjay", self.scratch / "notes"
        shutil.copytree(CHECKOUT, repository, ignore=shutil.ignore_patterns(".*", "dist"))
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "release"], ["tag", "1.0.0"]):
            self.execute(*git, *words)
        shutil.copytree(repository / "docs/example", package)
        manifest = (package / "Package.swift").read_text()
        manifest = manifest.replace('name: "scrubjay", path: "../.."', f'url: "file://{repository}", from: "1.0.0"')
        target = '.executableTarget(name: "readme", dependencies: [.product(name: "ScrubJay", package: "scrubjay")])'
        targets = [target.replace("readme", name) for name in ("readme", "guide", "released-readme", "released-notes")]
        self.write("notes/Package.swift", f"{manifest}package.targets += [{', '.join(targets)}]\n")
        self.write(
            "notes/Sources/readme/main.swift",
            re.search("```swift\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.S)[1],
        )
        snippets = re.findall("```swift\n(.*?)```", (CHECKOUT / "docs/guides/swift.md").read_text(), re.S)[1:]
        start = """import Foundation; import ScrubJay
            let (passcode, directory) = (try Passcode("1234"), "guide")
            let device = try Device.temporary(passcode: passcode)\n"""
        self.write("notes/Sources/guide/main.swift", start + "".join(snippets))
        released = extract(CHECKOUT, os.environ["SCRUBJAY_TEST_SINCE"], self.scratch / "released")
        shutil.copytree(released / "docs/example/Sources/notes", package / "Sources/released-notes")
        self.write(
            "notes/Sources/released-readme/main.swift",
            re.search("```swift\n(.*?)```", (released / "README.md").read_text(), re.S)[1],
        )
        self.execute("swift", "build", "--package-path", package, "--cache-path", self.scratch / "cache")
        expected = """first run: adopted
            protect note.txt done
            note: Buy milk
            state: locked
            mail: complete-unless-open
            rows: 1
            upgraded: [mail.age]
            items after logout: 0"""
        today = """on disk: ["letter.age"]
            found: ["Buy milk"]
            notes while locked: 2
            draft: locked
            draft: Dear Bob
            user: ann
            after logout: nobody 2
            after reset: 0"""
        for name, lines in (("notes", today), ("released-notes", expected)):
            output = self.execute(package / ".build/debug" / name, env=self.environment)
            self.assertEqual(output.split(), lines.split())
        (self.scratch / "guide").mkdir()
        output = self.execute(package / ".build/debug/guide", env=self.environment)
        self.assertEqual(output, 'ann\n["Buy milk"] 2\nBUY MILK\nCALL HOME\n1\nlocked\n0 true\n')
        self.scrubjay("init", "--no-passcode")
        (self.scratch / "data").mkdir()
        for name in ("released-readme", "readme"):
            self.execute(package / ".build/debug" / name, env=self.environment)
        self.assertEqual(self.scrubjay("cat", "data", "launches").stdout, b"2")
