"""Runs scrubjay beside its peers in a scratch directory under $TMPDIR. As arguments, name the rows to run."""

import base64
import hashlib
import io
import itertools
import os
import random
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

from handoffs import dump, history
from scaling import scaling
from timing import Rival, compare, shell
from transparent import attempt, conversion, conversion_memory, transparent_use, volume_use

from harness.handoff import TOKEN, write_image
from harness.legacy import APP, empty_container
from harness.product import BINARY, IS_ROOT

HERE = Path(__file__).resolve().parent
LARGE = 512 << 20
FILE = "c/Documents/0"
PASSES = f"dd if=/dev/zero of={FILE} bs=1M count=512 conv=notrunc,fdatasync status=none; " * 3 + f"rm {FILE}"
TEXT = {".py", ".h", ".pm", ".js", ".json", ".xml", ".txt", ".html"}
PACKED = (b"\x1f\x8b", b"PK\3\4", b"\xfd7zXZ", b"BZh", b"\x28\xb5\x2f\xfd", b"!<arch>", b"%PDF", b"JM\1\0")
SQLCIPHER = """import sqlcipher3, sys, time
script, start = sys.stdin.read(), time.perf_counter()
database = sqlcipher3.connect("peer.db", isolation_level=None)
database.executescript(f'''PRAGMA key = "x'{"ab" * 32}'"; {script}''')
database.close()
print(time.perf_counter() - start)"""


def files(count: int, size: int) -> Callable[[], None]:
    """What makes a new container, with this many files in c/Documents, and a new home."""

    def prepare() -> None:
        shell("rm -rf c home; scrubjay init --no-passcode >/dev/null 2>&1")
        documents = empty_container(Path("c")) / "Documents"
        block = os.urandom(min(size, 1 << 20))
        for index in range(count):
            folder = documents / str(index // 10_000) if count > 10_000 else documents
            folder.mkdir(exist_ok=True)
            with open(folder / str(index), "wb") as file:
                for _ in range(size // len(block)):
                    file.write(block)

    return prepare


def with_passcode(prepare: Callable[[], None]) -> Callable[[], None]:
    return lambda: (
        prepare(),
        shell("scrubjay passcode --new-passcode-file pass; scrubjay unlock --passcode-file pass"),
    )[0]


def floor(work: str, prepare: Callable[[], None]) -> Rival:
    return Rival("the disk's limit", f"{sys.executable} {HERE}/floor.py {work} c/Documents", prepare, True)


def wipe_large() -> None:
    prepare = files(1, LARGE)
    compare(
        "`wipe`, one 512 MiB file",
        Rival("scrubjay", f"scrubjay wipe --yes {FILE}", prepare),
        Rival("the disk's limit", PASSES, prepare),
        Rival("`shred -n3 -u`", f"shred -n3 -u {FILE}", prepare),
        Rival("`scrub -r`", f"scrub -r {FILE}", prepare),
        Rival("`wipe -qQ3`", f"wipe -fsqQ3 {FILE} 2>/dev/null", prepare),
    )


def wipe_small() -> None:
    prepare = files(2000, 8000)
    compare(
        "`wipe -r`, 2,000 files of 8 kB",
        Rival("scrubjay", "scrubjay wipe -r --yes c/Documents", prepare),
        floor("wipe", prepare),
        Rival("`shred -n3 -u`", "shred -n3 -u c/Documents/*", prepare),
        Rival("`shred -n3 --remove=unlink`", "shred -n3 --remove=unlink c/Documents/*", prepare),
        rounds=9,
    )


def migrate(work: str, limit: Rival) -> None:
    recipient = shell("age-keygen 2>/dev/null | age-keygen -y").strip()
    by_hand = (
        f"for f in c/Documents/*; do age -r {recipient} -o $f.age $f; done; sync -f c; "
        "shred -n3 --remove=unlink c/Documents/*[0-9]"
    )
    compare(
        work,
        Rival("scrubjay, unlocked", "scrubjay migrate c --yes; scrubjay lock --all", with_passcode(limit.prepare)),
        limit,
        Rival("`age`, `sync`, `shred -n3 --remove=unlink`", by_hand, limit.prepare),
    )


def migrate_large() -> None:
    copy = f"dd if={FILE} of=c/copy bs=1M conv=fdatasync status=none"
    read_back = "dd if=c/copy of=/dev/null bs=1M iflag=direct status=none"
    migrate("`migrate`, one 512 MiB file", Rival("the disk's limit", f"{copy}; {read_back}; {PASSES}", files(1, LARGE)))


def migrate_small() -> None:
    migrate("`migrate`, 2,000 files of 8 kB", floor("migrate", files(2000, 8000)))


def rotate() -> None:
    for work, prepare in (("one 512 MiB file", files(1, LARGE)), ("2,000 files of 8 kB", files(2000, 8000))):
        compare(
            f"`key rotate`, {work}",
            Rival(
                "scrubjay",
                "scrubjay key rotate c --yes 2>&1",
                lambda go=prepare: (go(), shell("scrubjay migrate c -y")),
            ),
            Rival("`migrate`", "scrubjay migrate c --yes", prepare),
        )


def cat() -> None:
    files(1, LARGE)()
    shell(f"scrubjay migrate c --yes; scrubjay key export --app {APP} > identity")
    compare(
        "`cat`, 512 MiB",
        Rival("scrubjay", "scrubjay cat c Documents/0 >/dev/null"),
        Rival("`cat` of the encrypted file", "cat c/Documents/0.age >/dev/null"),
        Rival("`age -d`", "age -d -i identity c/Documents/0.age >/dev/null"),
    )


def logout() -> None:
    shell("rm -rf c home; scrubjay init --no-passcode >/dev/null 2>&1; mkdir c")
    text = Path("/usr/share/common-licenses/GPL-3").read_text()
    for index in range(5000):
        Path("c", f"{index}.txt").write_text(text[index : index + 8000])
    Path("policy.json").write_text('{"version": 1, "app": "a", "rules": [{"match": "session", "logout": "wipe"}]}')
    shell("scrubjay migrate c --policy policy.json --yes")
    compare(
        "`logout`, with 5,000 files of 8 kB that stay",
        Rival("scrubjay", "scrubjay logout c --yes", lambda: Path("c/session").write_text(TOKEN)),
        Rival("`scrubjay scan`", "scrubjay scan c"),
    )


def browser_logout() -> None:
    """Of what a real profile has, the cache is nearly all of the bytes."""

    def prepare() -> None:
        shell("rm -rf c home; scrubjay init --no-passcode >/dev/null 2>&1; cp -a profile c")

    generator, text = random.Random(1), Path("/usr/share/common-licenses/GPL-3").read_bytes() * 8
    for place, count in (
        ("Cache/Cache_Data", 2400),
        ("Code Cache/js", 500),
        ("IndexedDB/https_a_0.indexeddb.leveldb", 100),
    ):
        Path("profile/Default", place).mkdir(parents=True)
        for index in range(count):
            size = generator.randrange(134_000)
            content = text[index : index + size] if index % 3 == 0 else generator.randbytes(size)
            Path("profile/Default", place, f"{index:016x}_0").write_bytes(content)
    for name in ("Local State", "Default/Preferences", "Default/Bookmarks"):
        Path("profile", name).write_text("{}")
    shell(f"sqlite3 profile/Default/Cookies \"CREATE TABLE cookies AS SELECT 'sid' name, '{TOKEN}' value\"")
    compare(
        "`logout`, a Chromium profile of 200 MB",
        Rival("scrubjay", "scrubjay logout c --app a --yes", prepare),
        Rival("`scrubjay wipe -r`", "scrubjay wipe -r --yes c/Default/[CI]*", prepare),
    )


def is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8).startswith(PACKED)


def installed_files() -> str:
    """Copies 300 MB of /usr to `mixed`, and describes them."""
    # In the order of their paths' hashes, so that the sample is from all over the tree.
    found = [path for path in Path("/usr").rglob("*") if path.is_file() and not path.is_symlink()]
    count, size = 0, 0
    for source in sorted(found, key=lambda path: hashlib.sha256(bytes(path)).digest()):
        if size < 300e6 and source.stat().st_size < 30e6 and os.access(source, os.R_OK) and not is_packed(source):
            copy = Path("mixed", *source.parts[2:])
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
            count, size = count + 1, size + source.stat().st_size
    return f"{count:,} installed files, {size / 1e6:.0f} MB"


def json_files() -> str:
    """Copies the JSON files of botocore, which describe Amazon's APIs, to `json`, and describes them."""
    shell(
        f"{sys.executable} -m pip install -q --no-deps --target boto --constraint {HERE.parent}/versions.txt botocore"
    )
    shell("mv boto/botocore/data json; find json -name '*.gz' -exec gzip -d {} +")
    sizes = [path.stat().st_size for path in Path("json").rglob("*.json")]
    return f"{len(sizes):,} JSON files, {sum(sizes) / 1e6:.0f} MB"


def scan() -> None:
    kingfisher = "kingfisher scan --no-validate --no-update-check --no-extract-archives"
    compare(
        f"`scan`, {installed_files()}",
        Rival("scrubjay", "scrubjay scan mixed || test $? = 3"),
        Rival("kingfisher", f"{kingfisher} mixed 2>/dev/null || test $? = 200"),
        Rival("ripgrep, three words", "rg -uuu -ci 'password|secret|token' mixed"),
    )
    compare(
        f"`scan`, {json_files()}",
        Rival("scrubjay", "scrubjay scan json || test $? = 3"),
        Rival("kingfisher", f"{kingfisher} json 2>/dev/null || test $? = 200"),
    )
    Path("small").mkdir()
    Path("small/.env").write_text("PORT=80\nDB_PASSWORD=Kqzt47mwrpx562\n")
    compare(
        "`scan`, one small file, 100 times",
        Rival("scrubjay", "for _ in {1..100}; do scrubjay scan small || test $? = 3; done"),
    )


def handoff() -> None:
    work = installed_files()
    Path("mixed/.env").write_text("DB_PASSWORD=Kqzt47mwrpx562\n")
    sanitize = "scrubjay sanitize mixed --mask --output out >/dev/null 2>&1 || test $? -le 3"
    compare(
        f"`scan`, {work}",
        Rival("scrubjay", "scrubjay scan mixed || test $? = 3"),
        Rival("`scan --strict`", "scrubjay scan --strict mixed 2>&1 || test $? -le 3"),
        Rival("`sanitize --mask --output`", sanitize, lambda: shell("rm -rf out")),
        Rival("`cp -a` and `sync`", "cp -a mixed out; sync -f out", lambda: shell("rm -rf out")),
        rounds=9,
    )


def handoff_memory() -> None:
    sanitize = Rival("scrubjay", "scrubjay sanitize c --mask --output out >/dev/null", lambda: shell("rm -rf out"))
    for index in range(1_000_000):
        if index % 1000 == 0:
            Path(f"c/{index // 1000}").mkdir(parents=True)
        Path(f"c/{index // 1000}/{index}.txt").write_text(f"note {index}\n")
    Path("c/.env").write_text("DB_PASSWORD=Kqzt47mwrpx562\n")
    compare("`sanitize --mask --output`, a million files", sanitize, rounds=1)
    shell("rm -rf c; mkdir c")
    for index in range(200):
        values = [base64.b32encode(os.urandom(15)).decode() for _ in range(500)]
        Path(f"c/{index}.log").write_text("".join(f"login password={value}\n" for value in values))
        Path(f"c/{index}.txt").write_text("".join(f"saw {value}\n" for value in values[::10]))
    compare("`sanitize --mask --output`, 100,000 followed values", sanitize, rounds=1)


def image() -> None:
    """Of text and data, in places where trivy does not skip them."""
    size, layers = 0, [io.BytesIO(), io.BytesIO()]
    with tarfile.open(fileobj=layers[0], mode="w") as base, tarfile.open(fileobj=layers[1], mode="w") as app:
        found = [path for path in Path("/usr").rglob("*") if path.suffix in TEXT and path.is_file()]
        for number, source in enumerate(itertools.cycle(found)):
            if not source.is_symlink() and source.stat().st_size < 5e6:
                (base if size < 100e6 else app).add(source, f"app/{number // 500}/{number}{source.suffix}")
                size += source.stat().st_size + 768
            if size > 500e6:
                break
        Path("app.env").write_text(f"TOKEN={TOKEN}\n")
        for layer in (base, app):
            layer.add("app.env")
    write_image(Path("image"), {"amd64": [layer.getvalue() for layer in layers]})
    for number, layer in enumerate(layers):
        Path(f"layer-{number}.tar").write_bytes(layer.getvalue())
    del layers
    trivy = "trivy -q image --scanners secret --offline-scan --skip-version-check --disable-telemetry"
    compare(
        "`scan`, an image of 500 MB",
        Rival("scrubjay", "scrubjay scan image || test $? = 3"),
        Rival("trivy", f"{trivy} --cache-backend memory --cache-dir cache --input image"),
        rounds=3,
    )
    repair = "scrubjay sanitize image --output clean --mask --fail-on high --allow-unexamined '**' || test $? = 3"
    compare(
        "`sanitize --output --mask` of it, which changes both layers",
        Rival("scrubjay", repair, lambda: shutil.rmtree("clean", ignore_errors=True)),
        Rival("`gzip` of the layers", "gzip -kf layer-?.tar"),
        rounds=3,
    )


def database() -> None:
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})"
    Path("insert.sql").write_text(
        f"CREATE TABLE t (id INTEGER PRIMARY KEY, v); "
        f"{numbers.format(500_000)} INSERT INTO t SELECT i, printf('%0100d', i) FROM n"
    )
    Path("read.sql").write_text(
        f"{numbers.format(100_000)} SELECT count((SELECT v FROM t WHERE id = i * 7919 % 500000)) FROM n"
    )
    Path("peer.py").write_text(SQLCIPHER)
    files(0, 1)()
    shell("scrubjay sql c first.db --create </dev/null")
    for work, script, empties in (
        ("insert 500,000 rows", "insert.sql", True),
        ("100,000 point reads", "read.sql", False),
    ):
        compare(
            f"database, {work}",
            Rival(
                "scrubjay",
                f"scrubjay sql c our.db --create < {script}",
                lambda go=empties: go and shell("rm -f c/our.db"),
            ),
            Rival(
                "SQLCipher 4",
                f"{sys.executable} peer.py < {script}",
                lambda go=empties: go and shell("rm -f peer.db"),
                True,
            ),
        )


def repeated(name: str, command: str) -> Rival:
    return Rival(name, f"for _ in {{1..200}}; do {command}; done")


def start() -> None:
    with_passcode(files(0, 1))()
    item = f"--app {APP} --service s --account a"
    shell(f"scrubjay first-run c --yes; echo v | scrubjay keychain set {item}")
    floor = repeated("`sqlite3 :memory: 'select 1'`", "sqlite3 :memory: 'select 1'")
    compare("`first-run`, nothing to do, 200 times", repeated("scrubjay", "scrubjay first-run c"), floor)
    compare("`keychain get`, unlocked, 200 times", repeated("scrubjay", f"scrubjay keychain get {item}"), floor)
    shell("scrubjay lock --all")


def keychain_with(count: int) -> Rival:
    """Fills a home by restoring a backup, which is written here as docs/reference/formats.md describes it."""

    def fields(*texts: str) -> str:
        return b"".join(len(text).to_bytes(4, "big") + text.encode() for text in texts).hex()

    text = f"scrubjay backup 1\napp {APP}\n" + "".join(
        f"item {fields('generic', '', '', 's', str(index), 'always', '', '0', '0', '')} {fields('value', '')}\n"
        for index in range(count)
    )
    Path("items").write_text(f"{text}sha256 {hashlib.sha256(text.encode()).hexdigest()}\n")
    home = f"--home home-{count}"
    shell(
        f"""age-keygen 2>/dev/null > identity; age -e -i identity items > items.age
        scrubjay init {home} --no-passcode 2>&1; scrubjay restore items.age --identity identity {home}"""
    )
    return repeated(f"{count:,} items", f"scrubjay keychain get {home} --app {APP} --service s --account 77")


def growth() -> None:
    for command in ("migrate c --yes", "wipe -r --yes c/Documents"):
        rivals = [Rival(f"{count:,} files", f"scrubjay {command}", files(count, 1000)) for count in (10_000, 100_000)]
        compare(f"`{command.split()[0]}`, files of 1 kB", *rivals, rounds=3)
    compare("`keychain get`, 200 times", keychain_with(100), keychain_with(100_000))


def memory() -> None:
    compare(
        "`migrate`, a million files",
        Rival("scrubjay", "scrubjay migrate c --yes --json >/dev/null", files(1_000_000, 100)),
        rounds=1,
    )
    rows = "SELECT value, randomblob(1000) FROM generate_series(1, 1000000)"
    files(0, 1)()
    shell(f"sqlite3 c/Documents/big.db 'CREATE TABLE t AS {rows}'")
    compare("`migrate`, a 1 GB database", Rival("scrubjay", "scrubjay migrate c --yes"), rounds=1)


ROWS = [
    wipe_large,
    wipe_small,
    migrate_large,
    migrate_small,
    rotate,
    cat,
    logout,
    browser_logout,
    scan,
    handoff,
    handoff_memory,
    history,
    dump,
    image,
    database,
    start,
    growth,
    scaling,
    memory,
]
ROWS += [transparent_use, volume_use, attempt, conversion, conversion_memory] if IS_ROOT else []


def main(names: list[str]) -> None:
    known = {row.__name__: row for row in ROWS}
    if not set(names) <= set(known):
        sys.exit(f"the rows are: {' '.join(known)}")
    print("| Work | Program | Seconds | Its time ÷ the first's | Peak MB |\n|---|---|--:|--:|--:|")
    for name in names or known:
        with tempfile.TemporaryDirectory(prefix="scrubjay-bench-") as scratch:
            os.chdir(scratch)
            for variable in ("SCRUBJAY_DEVICE_KEY_FILE", "SCRUBJAY_DEVICE_KEY_COMMAND", "SCRUBJAY_PASSCODE_FILE"):
                os.environ.pop(variable, None)
            os.environ.update(SCRUBJAY_HOME=f"{scratch}/home", PATH=f"{BINARY.parent}:{os.environ['PATH']}")
            Path("pass").write_text("correct horse")
            known[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
