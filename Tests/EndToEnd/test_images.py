"""Container images, as skopeo and umoci take them."""

import io
import json
import os
import subprocess
import tarfile
from pathlib import Path

from harness.handoff import PASSWORD, TOKEN, all_bytes, tar, write_image
from harness.product import IS_ROOT, SHARED, ProductCase, needs_shared, require

ROOTFS = os.environ.get("SCRUBJAY_TEST_ROOTFS")


class Images(ProductCase):
    def tool(self, *words):
        require(words[0])
        result = subprocess.run(words, cwd=self.scratch, capture_output=True)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def merged(self, image):
        """The tree that a container would see: for each path its mode, links and content."""
        self.tool("umoci", "unpack", *([] if IS_ROOT else ["--rootless"]), "--image", f"{image}:latest", f"{image}.run")
        root = self.scratch / f"{image}.run/rootfs"
        return {
            str(path.relative_to(root)): (
                (status := path.lstat()).st_mode,
                status.st_uid,
                status.st_nlink,
                os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
            )
            for path in root.rglob("*")
        }

    def layers(self, image):
        return json.loads(self.tool("skopeo", "inspect", f"oci:{image}:latest"))["Layers"]

    @needs_shared
    def test_the_shared_image_in_each_form(self):
        secrets = json.loads(subprocess.check_output([SHARED / "tools/make-image", self.scratch / "i"]))["secrets"]
        subprocess.check_output([SHARED / "tools/make-image", self.scratch / "none", "--clean"])
        before = self.merged("i/oci")
        for form, transport in {"oci": "oci", "oci.tar": "oci-archive", "docker.tar": "docker-archive"}.items():
            with self.subTest(form):
                self.scrubjay("scan", f"none/{form}", "--fail-on", "medium", "--strict")
                result = self.scrubjay("scan", f"i/{form}", "--json", expect=3).stdout
                high = [one for one in json.loads(result)["findings"] if one["severity"] == "high"]
                planted = [one for one in secrets if form != "docker.tar" or not one.get("ociOnly")]
                self.assertEqual(len(high), len(planted))
                for secret in planted:
                    self.assertNotIn(secret["value"].encode(), result)
                    if secret["where"] == "layer":
                        member = "!".join([secret["path"], *filter(None, [secret.get("member")])])
                        place = (member, secret["layer"], secret["state"] != "visible")
                        self.assertIn(place, [(one.get("member"), one.get("layer"), one["hidden"]) for one in high])
                self.scrubjay("sanitize", f"i/{form}", "--output", form, "--mask")
                left = all_bytes(self.scratch / form)
                self.assertEqual([one["id"] for one in secrets if one["value"].encode() in left], [])
                self.tool("skopeo", "--insecure-policy", "copy", f"{transport}:{form}", f"oci:{form}.copy:latest")
                after = self.merged(f"{form}.copy")
                self.assertEqual(
                    {path: one[:3] for path, one in after.items()}, {path: one[:3] for path, one in before.items()}
                )
                masked = {one["path"] for one in secrets if one.get("state") == "visible" and "xattr" not in one}
                self.assertEqual({path for path in before if before[path] != after[path]}, masked)
        self.scrubjay("sanitize", "i/oci", "--output", "unmasked", expect=3)
        self.assertEqual(self.merged("unmasked"), before)
        left = all_bytes(self.scratch / "unmasked")
        seen = {one["id"] for one in secrets if one.get("state") == "visible"} | {"env-token", "env-password", "cmd"}
        self.assertEqual({one["id"] for one in secrets if one["value"].encode() in left}, seen)

    def test_nothing_comes_back_and_nothing_reachable_goes(self):
        link = {"type": tarfile.LNKTYPE, "linkname": "linked"}
        layers = [
            tar({"a/old": "old", "wiped": "old"}),
            tar({"a": TOKEN, "wiped": f"\0{TOKEN}\0", "linked": TOKEN, "other-name": link}),
            tar({"a": {"type": tarfile.DIRTYPE, "mode": 0o755}, ".wh.linked": ""}),
        ]
        write_image(self.scratch / "i", {"amd64": layers})
        self.scrubjay("sanitize", "i", "--output", "o", "--mask", "--wipe-findings")
        contents = {path: one[3] for path, one in self.merged("o").items()}
        self.assertEqual(contents, {"a": False, "other-name": b"REDACTED-github-token-1"})
        self.assertEqual(self.layers("o")[::2], self.layers("i")[::2])

    def test_a_file_that_one_platform_still_sees_is_not_hidden(self):
        base = tar({"a.env": f"PASSWORD={PASSWORD}\n"})
        platforms = {"amd64": [base, tar({".wh.a.env": ""})], "arm64": [base]}
        write_image(self.scratch / "i", platforms, step=f"RUN |1 TOKEN={TOKEN} make")
        findings = [one for one in self.report("scan", "i", expect=3)["findings"] if "layer" in one]
        step = "RUN |1 TOKEN=REDACTED-github-token-1 make"
        self.assertEqual([(one["hidden"], one["createdBy"]) for one in findings], [(False, step)])
        self.scrubjay("sanitize", "i", "--output", "o", "--mask")
        self.tool("skopeo", "--insecure-policy", "copy", "--all", "oci:o:latest", "oci:copy:latest")
        self.assertNotIn(TOKEN.encode(), all_bytes(self.scratch / "o"))

    def test_an_image_stays_whole_in_place(self):
        write_image(self.scratch / "c/i", {"amd64": [tar({"a": TOKEN})]})
        before = all_bytes(self.scratch / "c")
        self.scrubjay("sanitize", "c", "--yes", "--mask", "--wipe-findings", expect=3)
        self.assertEqual(all_bytes(self.scratch / "c"), before)

    def test_a_debian_base_keeps_its_digest_and_runs(self):
        if not (ROOTFS and IS_ROOT):
            self.skipTest("needs root, and a debootstrap tree in SCRUBJAY_TEST_ROOTFS")
        base = io.BytesIO()
        with tarfile.open(fileobj=base, mode="w") as archive:
            skipped = ("./var/cache/apt/", "./var/lib/apt/lists/", "./dev/", "./usr/share/locale/")
            archive.add(Path(ROOTFS), ".", filter=lambda info: None if info.name.startswith(skipped) else info)
        app = tar({"usr/share/acme/settings.json": json.dumps({"db_password": PASSWORD})})
        write_image(self.scratch / "i", {"amd64": [base.getvalue(), app]})
        self.assertTrue(self.report("sanitize", "i", "--output", "o", "--mask")["verdict"]["clean"])
        self.assertEqual(self.layers("o")[0], self.layers("i")[0])
        self.tool("umoci", "unpack", "--image", "o:latest", "run")
        text = self.tool("chroot", "run/rootfs", "cat", "/usr/share/acme/settings.json")
        self.assertEqual(json.loads(text), {"db_password": "REDACTED-password-1"})
