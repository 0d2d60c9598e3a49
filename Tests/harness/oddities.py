"""Makes the command meet the answers of other systems."""

import subprocess

from harness.product import CHECKOUT, ProductCase, require


def pretend(case: ProductCase, oddities: str) -> None:
    """From now on the case's commands run with these oddities of Tests/EndToEnd/oddities.c."""
    require("clang")
    library = case.scratch / "oddities.so"
    subprocess.run(["clang", "-shared", "-fPIC", "-o", library, CHECKOUT / "Tests/EndToEnd/oddities.c"], check=True)
    case.environment |= {"LD_PRELOAD": str(library), "ODDITY": oddities}
