"""Takes a release's files from git."""

import subprocess
import sys
from pathlib import Path


def extract(repository: Path, revision: str, target: Path) -> Path:
    archive = subprocess.run(["git", "-C", repository, "archive", revision], stdout=subprocess.PIPE)
    if archive.returncode != 0:
        sys.exit(f"This needs a clone that has {revision}. In a shallow one, run: git fetch --unshallow")
    target.mkdir()
    subprocess.run(["tar", "--no-same-owner", "-xC", target], input=archive.stdout, check=True)
    return target
