"""api.py REVISION MODULE: fails if the package in the working directory breaks code written against that revision.

The API is what `import MODULE` shows, re-exported modules included. It is read from the compiler's symbol graphs into
statements that name no file or module of the package, so that code may move. Each released statement must still hold.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from history import extract

Node = dict[str, Any]


@dataclass
class API:
    statements: set[str] = field(default_factory=set)
    types: set[str] = field(default_factory=set)
    # What a client must cover in full, as (type, statement): an enum's cases and a protocol's requirements.
    duties: set[tuple[str, str]] = field(default_factory=set)


def symbol_graphs(package: Path, module: str, work: Path) -> list[Node]:
    """Compiles the declarations alone, which takes seconds where a build takes minutes."""
    graphs = work / "graphs"
    graphs.mkdir(parents=True)
    describe = ["swift", "package", "--package-path", package, "--scratch-path", work, "describe", "--type", "json"]
    description = json.loads(subprocess.check_output(describe))
    targets = {target["name"]: target for target in description["targets"]}
    needs: dict[str, list[str]] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        needs[name] = targets[name].get("target_dependencies", [])
        pending += needs[name]

    flags = ["-emit-module", "-wmo", "-parse-as-library", "-suppress-warnings", "-package-name", description["name"]]
    flags += ["-swift-version", "6", "-Xfrontend", "-experimental-skip-all-function-bodies", "-I", work]
    for name in TopologicalSorter(needs).static_order():
        target, directory = targets[name], package / targets[name]["path"]
        if target["module_type"] == "SwiftTarget":
            output = ["-emit-symbol-graph", "-emit-symbol-graph-dir", graphs] if name == module else []
            sources = [directory / source for source in target["sources"]]
            subprocess.run(["swiftc", "-module-name", name, *flags, *output, *sources], cwd=work, check=True)
        else:
            module_map = next(directory.rglob("module.modulemap"), work / f"{name}.modulemap")
            if not module_map.exists():
                module_map.write_text(f'module {name} {{ umbrella "{directory}/include" export * }}')
            flags += ["-Xcc", f"-fmodule-map-file={module_map}"]
    return [json.loads(path.read_text()) for path in graphs.iterdir()]


def conditions(constraints: list[Node]) -> str:
    return "".join(sorted(f" where {each['lhs']} {each['kind']} {each['rhs']}" for each in constraints))


def without_defaults(declaration: str) -> tuple[str, list[str]]:
    """Splits a declaration into the rest and its default arguments, each with its place."""
    rest, defaults, depth, depth_of_default = "", [], 0, None
    for token in re.findall(r'"(?:\\.|[^"\\])*"| = |.', declaration):
        if depth == depth_of_default and token in ",)":
            depth_of_default = None
        elif depth_of_default is None and token == " = " and depth > 0:
            depth_of_default = depth
            defaults.append(f"argument {rest.count(',') + 1} has the default")
        depth += (token in "([{") - (token in ")]}")
        if depth_of_default is None:
            rest += token
        else:
            defaults[-1] += token
    return rest, defaults


def statements(symbol: Node, names: dict[str, str]) -> Iterator[str]:
    """The declaration, and then apart from it what a later release may add to one: a setter, a default argument."""
    text = ""
    for part in symbol["declarationFragments"]:
        if part.get("preciseIdentifier") in names:  # a type has its full name, however the source qualifies it
            text = re.sub(r"(\w+\.)+$", "", text) + names[part["preciseIdentifier"]]
        elif part["kind"] == "internalParam":
            text = text.rstrip()
        else:
            text += part["spelling"]
    text = text.replace("@discardableResult ", "")
    text, extras = without_defaults(text)
    if symbol["kind"]["identifier"].endswith(("property", "var", "subscript")):
        if not re.search(r"\blet |\{ (\w+ )?get( async)?( throws\S*)? }", text):
            extras.append("it can be set")
        text = re.sub(r"\blet ", "var ", re.sub(r" \{ get( set)? }", "", text))
    text += conditions(symbol.get("swiftExtension", {}).get("constraints", []))
    declaration = f"{names[symbol['identifier']['precise']]}: {text}"
    yield declaration
    yield from (f"{declaration}: {extra}" for extra in extras)


def read_api(package: Path, module: str, work: Path) -> API:
    graphs = symbol_graphs(package, module, work)
    symbols = {symbol["identifier"]["precise"]: symbol for graph in graphs for symbol in graph["symbols"]}
    # What a type gets from a protocol follows from its conformance.
    symbols = {key: symbol for key, symbol in symbols.items() if "::SYNTHESIZED::" not in key}
    names = {key: ".".join(symbol["pathComponents"]) for key, symbol in symbols.items()}
    links = [link for graph in graphs for link in graph["relationships"]]
    requirements = {link["source"] for link in links if link["kind"] == "requirementOf"}
    requirements -= {link["target"] for link in links if link["kind"] == "defaultImplementationOf"}
    modules = {path.stem for path in work.glob("*.swiftmodule")}

    api = API(types=set(names.values()))
    for key, symbol in symbols.items():
        said = list(statements(symbol, names))
        api.statements.update(said)
        if key in requirements or symbol["kind"]["identifier"] == "swift.enum.case":
            api.duties.update((".".join(symbol["pathComponents"][:-1]), statement) for statement in said)
    for link in links:
        if link["kind"] in ("conformsTo", "inheritsFrom"):
            target = names.get(link["target"]) or link["targetFallback"]
            if link["target"] in names or target.split(".")[0] not in modules:  # not a `package` protocol
                source = names.get(link["source"], link["source"])
                api.statements.add(f"{source}: is {target}{conditions(link.get('swiftConstraints', []))}")
    return api


def breaks(old: API, new: API) -> list[str]:
    lost = [f"gone or changed: {statement}" for statement in old.statements - new.statements]
    added = [f"new case or requirement: {duty}" for owner, duty in new.duties - old.duties if owner in old.types]
    return sorted(lost + added)


def main(revision: str, module: str) -> int:
    with tempfile.TemporaryDirectory(prefix="scrubjay-api-") as name:
        scratch = Path(name)
        old = read_api(extract(Path.cwd(), revision, scratch / "release"), module, scratch / "old")
        new = read_api(Path.cwd(), module, scratch / "new")
    if not old.statements:
        sys.exit(f"No public API was found in {revision}, so nothing was compared.")
    found = breaks(old, new)
    print(*found, f"{len(old.statements)} statements about the API of {revision}; {len(found)} broken.", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
