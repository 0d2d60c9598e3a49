"""The main job outside the checkout: from the tarball, from the .deb, and from a package that depends on ours."""

import os
import re
import shutil
import subprocess
import unittest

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


class Elsewhere(InstallCase):
    @needs_root
    @unittest.skipUnless(
        "SCRUBJAY_TEST_ROOTFS" in os.environ, "needs $SCRUBJAY_TEST_ROOTFS, a debootstrap tree to copy"
    )
    def test_the_deb_in_a_bare_tree(self):
        root = self.scratch / "root"
        self.execute("cp", "-a", os.environ["SCRUBJAY_TEST_ROOTFS"], root)
        shutil.copy(self.artifact("*.deb"), root / "scrubjay.deb")
        # Its libraries are fetched from out here, so that the tree needs no network.
        needs = [
            need.split()[0] for need in self.execute("dpkg-deb", "-f", root / "scrubjay.deb", "Depends").split(",")
        ]
        absent = [need for need in needs if f"Package: {need}\n" not in (root / "var/lib/dpkg/status").read_text()]
        if absent:
            self.execute("apt-get", "download", *absent, cwd=root)
        self.execute("chroot", root, "dpkg", "-i", *(path.name for path in root.glob("*.deb")))
        legacy = legacy_container(root / "srv/c")
        script = """set -e; echo hunter2 > pass; export SCRUBJAY_HOME=/srv/keys SCRUBJAY_PASSCODE_FILE=/pass
            scrubjay init; scrubjay migrate srv/c --yes; scrubjay check srv/c; scrubjay cat srv/c Documents/notes.txt"""
        self.assertIn(legacy.secrets[0], self.execute("chroot", root, "sh", "-c", script))
        self.assertEqual(files_holding(legacy.secrets, root / "srv"), [])
        self.assertTrue((root / "usr/share/man/man1/scrubjay.1.gz").exists())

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
        self.write("notes/Package.swift", f"{manifest}package.targets.append({target})\n")
        self.write(
            "notes/Sources/readme/main.swift",
            re.search("```swift\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.S)[1],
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
        self.assertEqual(self.execute(package / ".build/debug/notes", env=self.environment).split(), expected.split())
        self.scrubjay("init", "--no-passcode")
        (self.scratch / "data").mkdir()
        for _ in range(2):
            self.execute(package / ".build/debug/readme", env=self.environment)
        self.assertEqual(self.scrubjay("cat", "data", "launches").stdout, b"2")
