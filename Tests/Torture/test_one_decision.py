"""However a tree is handed over, the same policy gives the same files and the same verdict."""

import gzip
import json
import os
import subprocess
import tempfile
import unittest
from contextlib import nullcontext
from pathlib import Path

from handoffs import as_tar, as_zip, describe, make_policy, plant_tree
from share import EVERYTHING, generator, sweep

from harness.handoff import write_image
from harness.product import BINARY, require

TREES = int(os.environ.get("SCRUBJAY_TORTURE_TREES", 1000 if EVERYTHING else 40))


def sanitize(scratch, target, *words):
    environment = {"PATH": os.environ["PATH"], "HOME": str(scratch), "SCRUBJAY_HOME": str(scratch / "home")}
    command = [BINARY, "sanitize", target, "--policy", "policy.json", "--json", *words]
    done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, timeout=300)
    report = json.loads(done.stdout)
    assert "findings" in report, f"{target}: {done.stderr}"
    counted = {finding["rule"] for finding in report["findings"] if finding["severity"] != "low"}
    failed = {step["path"] for step in report["steps"] if step["status"] == "failed"}
    return {"exit": done.returncode, "findings": sorted(counted), "fails": bool(failed)}


def unpack(scratch, name, *command):
    (scratch / name).mkdir()
    # unzip takes an archive without members for a mistake.
    assert subprocess.run(command, cwd=scratch / name, capture_output=True).returncode == 0 or not any(
        (scratch / name).iterdir()
    )
    return scratch / name


def only_layer(image):
    def blob(descriptor):
        return image / "blobs/sha256" / descriptor["digest"].removeprefix("sha256:")

    manifest = json.loads(blob(json.loads((image / "index.json").read_text())["manifests"][0]).read_text())
    return blob(manifest["layers"][0])


def compare(_, seed):
    dice = generator(f"handoff {seed}")
    flags = dice.choice([[], ["--mask"], ["--mask"], ["--wipe-findings"], ["--mask", "--wipe-findings"]])
    with tempfile.TemporaryDirectory(prefix="scrubjay-test-") as name:
        scratch = Path(name)
        tree = scratch / "tree"
        # The manual names this one difference: in place, no archive is wiped for the sake of a member.
        plant_tree(tree, dice, archives="--wipe-findings" not in flags)
        policy = make_policy(dice)
        (scratch / "policy.json").write_text(json.dumps(policy))
        packed = as_tar(tree, dice)
        (scratch / "in.tar").write_bytes(dice.choice([packed, gzip.compress(packed, 1)]))
        (scratch / "in.zip").write_bytes(as_zip(tree))
        write_image(scratch / "in.image", {"amd64": [packed]})
        verdicts = {
            "directory": sanitize(scratch, "tree", "--output", "out", *flags),
            **{
                form: sanitize(scratch, f"in.{form}", "--output", f"out.{form}", *flags)
                for form in ["tar", "zip", "image"]
            },
        }
        expected = sanitize(scratch, "tree", "--yes", *flags)
        results = {
            "directory": scratch / "out",
            "tar": unpack(scratch, "tar", "tar", "-xf", "../out.tar"),
            "zip": unpack(scratch, "zip", "unzip", "-q", "../out.zip"),
            "image": unpack(scratch, "image", "tar", "-xf", only_layer(scratch / "out.image")),
        }
        files = describe(tree)
        for form, result in results.items():
            found = describe(result)
            differing = {
                path: (str(files.get(path))[:200], str(found.get(path))[:200])
                for path in sorted(files.keys() | found.keys())
                if files.get(path) != found.get(path)
            }
            context = f"in place and as {form}, with {flags} and {policy}"
            assert not differing, f"{context}: {differing}"
            assert verdicts[form] == expected, f"{context}: {expected}, {verdicts[form]}"


class OneDecision(unittest.TestCase):
    def test_every_form_of_a_tree_gets_the_same_files_and_verdict(self):
        require("tar", "unzip")
        sweep("trees handed over in five forms", nullcontext, lambda _: range(TREES), compare)
