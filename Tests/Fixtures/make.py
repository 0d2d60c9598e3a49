"""Has the command write one of each stored format, and packs them: make.py ARCHIVE.

Run it under `unshare -Uru`, which lets it give the receipt a neutral host and user.
"""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.legacy import APP, legacy_container
from harness.product import BINARY

SCRIPT = f"""
echo fixture > passcode
scrubjay init
mv c handoff; cp -a handoff c
printf '# comment\\nexport TOKEN="t0ken"\\n' > c/.env
printf '{{"db": {{"password": 42}}}}' > c/config.json
echo '{{"version": 1, "rules": [{{"match": [".env", "config.json"], "migrate": "lift",
    "keys": ["TOKEN", "db/password"]}}]}}' > policy.json
scrubjay migrate c --yes --policy policy.json
for class in complete complete-unless-open until-first-unlock none; do
    printf $class | scrubjay put c Documents/$class --class $class
done
printf bound | scrubjay keychain set --app {APP} --service s --account a --accessible when-passcode-set-this-device-only
printf shared | scrubjay keychain set --group team --server example.com --port 443 --protocol https --account a
age-keygen -o identity
scrubjay backup backup.age --recipient $(age-keygen -y identity)
scrubjay init --home restored --no-passcode
scrubjay restore backup.age --identity identity --home restored
scrubjay sanitize handoff --yes --wipe-findings --receipt receipt.json
"""


def main(archive: Path) -> None:
    socket.sethostname("fixture")
    with tempfile.TemporaryDirectory(prefix="fixture-") as scratch:
        legacy_container(Path(scratch, "c"))
        keys = {"SCRUBJAY_HOME": "home", "SCRUBJAY_PASSCODE_FILE": "passcode"}
        environment = {"PATH": f"{BINARY.parent}:{os.environ['PATH']}", **keys}
        subprocess.run(["bash", "-ec", SCRIPT], check=True, cwd=scratch, env=environment)
        subprocess.run(["tar", "-C", scratch, "-czf", archive, "."], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
