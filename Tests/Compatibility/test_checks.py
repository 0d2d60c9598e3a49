"""The checks against the last release can fail. Each is run on a small repository of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

from harness.product import ProductCase, require

HERE = Path(__file__).resolve().parent

MANIFEST = """// swift-tools-version: 6.0
import PackageDescription
let package = Package(name: "p", targets: [
    .target(name: "Top", dependencies: ["Base", "Other"]), .target(name: "Base"), .target(name: "Other")])
"""
TOP = """@_exported import Base
@_exported import Other
public struct Box: Marked {
    public func removed() {}
    public func hidden() {}
    public func retyped(_ value: Int) {}
    public func relabelled(from value: Int) {}
    public func throwing() {}
    public func defaulted(a: [Int] = [1, 2], b: Int = 1) {}
    public func moved(to place: Inner, count: Int) {}
    public var settable: Int = 0
    public let constant: Int = 0
    public struct Inner {}
}
public struct Equal: Equatable {}
public struct Helped: Helper {}
package protocol Helper {}
public protocol Marked {}
public protocol Named { var name: String { get } }
extension Int: Named { public var name: String { "" } }
"""
BASE = "public enum Color { case red }\npublic struct Demoted {}\n"

TESTS = """import os, unittest
from harness import VALUE
class T(unittest.TestCase):
    def test_kept(self): self.assertEqual((VALUE, os.environ["SCRUBJAY_BINARY"]), ("released", "new"))
    def test_broken(self):
        with self.subTest(): self.fail()
"""


class CheckCase(ProductCase):
    def release(self, files):
        require("git")
        for name, text in files.items():
            self.write(f"p/{name}", text)
        git = ["git", "-C", self.scratch / "p", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "release"]):
            subprocess.run([*git, *words], check=True, env=self.environment)

    def check(self, script, *words, expect):
        settings = {"cwd": self.scratch / "p", "env": os.environ | {"SCRUBJAY_BINARY": "new"}, "text": True}
        result = subprocess.run([sys.executable, HERE / script, *words], capture_output=True, **settings)
        self.assertEqual(result.returncode, expect, result.stdout + result.stderr)
        return result.stdout + result.stderr


class API(CheckCase):
    FILES = {"Sources/Top/a.swift": TOP, "Sources/Base/a.swift": BASE, "Sources/Other/a.swift": "public let other = 1"}

    def setUp(self):
        super().setUp()
        require("swift")
        self.release({"Package.swift": MANIFEST, **self.FILES})

    def edit(self, *changes):
        files = self.FILES
        for old, new in changes:
            self.assertEqual("".join(files.values()).count(old), 1, old)
            files = {name: text.replace(old, new) for name, text in files.items()}
        for name, text in files.items():
            self.write(f"p/{name}", text)

    def test_each_kind_of_break_is_named(self):
        changes = {
            "Box.removed()": ("public func removed() {}", ""),
            "Box.hidden()": ("public func hidden", "package func hidden"),
            "Box.retyped(_:)": ("_ value: Int", "_ value: Int?"),
            "Box.relabelled(from:)": ("from value", "of value"),
            "Box.throwing()": ("throwing()", "throwing() throws"),
            "Box.defaulted(a:b:)": ("b: Int = 1", "b: Int"),
            "Box.settable": ("public var settable", "public private(set) var settable"),
            "Demoted": ("public struct Demoted", "package struct Demoted"),
            "Equal": ("Equal: Equatable", "Equal"),
            "s:Si": ("Int: Named", "Int"),
            "Color.green": ("case red", "case red, green"),
            "Named.extra()": ("{ get } }", "{ get }; func extra() }"),
            "other": ("@_exported import Other", "import Other"),
        }
        self.edit(*changes.values())
        output = self.check("api.py", "HEAD", "Top", expect=1)
        named = re.findall(r"(?m)^(?:gone or changed|new case or requirement): (\S+): ", output)
        self.assertEqual(set(named), set(changes), output)

    def test_additions_and_moves_pass(self):
        self.edit(
            ("public func moved(to place: Inner, count: Int) {}", "public func added() {}"),
            ("public struct Inner {}", ""),
            ("Box: Marked", "Box"),
            ("let constant", "var constant"),
            ("Helped: Helper", "Helped: Equatable"),
            ("public struct Demoted {}", "public enum New { case one }"),
            ("{ get } }", "{ get }; func extra() }\nextension Named { public func extra() {} }"),
        )
        moved = """public struct Demoted {}
            extension Box: Marked {
                public struct Inner {}
                public func moved(to renamed: Box.Inner, count: Int = 1) {}
            }"""
        self.write("p/Sources/Top/b.swift", moved)
        self.assertIn("; 0 broken", self.check("api.py", "HEAD", "Top", expect=0))


class ReleasedTests(CheckCase):
    def test_only_a_listed_test_may_fail_and_it_must(self):
        self.release({"Tests/EndToEnd/test_a.py": TESTS, "Tests/harness/__init__.py": "VALUE = 'released'"})
        self.write("p/Tests/harness/__init__.py", "VALUE = 'today'")
        broken = "wrong test_a.T.test_broken\n    Why.\n"
        for listed, expect, said in (
            ("", 1, "failures=1"),
            (broken, 0, "expected failures=1"),
            ("unrelated test_a.T.test_broken\n    Why.\n", 0, "Not run: test_a.T.test_broken. Why."),
            (broken + "wrong test_a.T.test_kept\n    Why.\n", 1, "test_kept passes"),
            (broken + "wrong test_a.T.test_absent\n    Why.\n", 1, "does not have: test_a.T.test_absent"),
            ("wrong test_a.T.test_broken\n", 1, "a reason"),
        ):
            self.assertIn(said, self.check("released.py", "HEAD", self.write("list", listed), expect=expect))
