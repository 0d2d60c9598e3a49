"""Real encoders and containers, each with its own way back. Nothing here is shared with the product."""

import base64
import binascii
import bz2
import gzip
import io
import json
import lzma
import marshal
import pickle
import plistlib
import quopri
import random
import sqlite3
import subprocess
import tarfile
import tempfile
import urllib.parse
import zipfile
import zlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import brotli
import lz4.block
import lz4.frame
import plyvel
import snappy

Change = Callable[[bytes], bytes]


@dataclass(frozen=True)
class Wrapping:
    name: str
    wrap: Change
    unwrap: Change
    gives_text: bool = False
    needs_text: bool = False
    hides_all: bool = False
    """Whether nothing but its length and its randomness can give it away."""


def program(*words: str) -> Change:
    return lambda data: subprocess.run(words, input=data, capture_output=True, check=True).stdout


def deflate(data: bytes) -> bytes:
    return zlib.compress(data)[2:-4]


def in_tar(data: bytes) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        member = tarfile.TarInfo("payload")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def from_tar(data: bytes) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        return archive.extractfile("payload").read()


def in_zip(method: int) -> Change:
    def wrap(data: bytes) -> bytes:
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w", method) as archive:
            archive.writestr("payload", data)
        return out.getvalue()

    return wrap


def from_zip(data: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return archive.read("payload")


def in_sqlite(data: bytes) -> bytes:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE notes(id INTEGER PRIMARY KEY, body)")
        database.executemany("INSERT INTO notes(body) VALUES (?)", [("first",), (data,), ("last",)])
        database.commit()
        return database.serialize()


def from_sqlite(data: bytes) -> bytes:
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(data)
        return database.execute("SELECT CAST(body AS BLOB) FROM notes WHERE id = 2").fetchone()[0]


def in_leveldb(data: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as directory:
        with closing(plyvel.DB(directory, create_if_missing=True)) as database:
            for number in range(20):
                database.put(b"note %d" % number, b"nothing to see " * 5 + data[: len(data) // 2][-number:])
            database.put(b"payload", data)
            database.compact_range()
        return next(Path(directory).glob("*.ldb")).read_bytes()


def in_frames(data: bytes) -> bytes:
    """As snappy-java writes them."""
    block = snappy.compress(data)
    return b"\x82SNAPPY\0" + bytes([0, 0, 0, 1]) * 2 + len(block).to_bytes(4, "big") + block


def uuencode(data: bytes) -> bytes:
    lines = (binascii.b2a_uu(data[start : start + 45], backtick=True) for start in range(0, len(data), 45))
    return b"begin 644 payload\n" + b"".join(lines) + b"`\nend\n"


def uudecode(data: bytes) -> bytes:
    return b"".join(map(binascii.a2b_uu, data.splitlines()[1:-2]))


def scramble(data: bytes) -> bytes:
    """A cipher of somebody's own, which leaves no mark."""
    return bytes(byte ^ key for byte, key in zip(data, random.Random(1).randbytes(len(data)), strict=True))


def around(name: str, before: bytes, after: bytes, **traits: bool) -> Wrapping:
    return Wrapping(name, lambda data: before + data + after, lambda data: data[len(before) : -len(after)], **traits)


def armor(name: str, wrap: Change, unwrap: Change) -> Wrapping:
    return Wrapping(name, wrap, unwrap, gives_text=True)


OPENSSL = ("openssl", "enc", "-aes-128-cbc", "-pbkdf2", "-iter", "1", "-k", "x")
WRAPPINGS = [
    armor("base64", base64.b64encode, base64.b64decode),
    armor("base64 in lines", base64.encodebytes, base64.decodebytes),
    armor("base64 for URLs", base64.urlsafe_b64encode, base64.urlsafe_b64decode),
    armor("base32", base64.b32encode, base64.b32decode),
    armor("ascii85", base64.a85encode, base64.a85decode),
    armor("base85", base64.b85encode, base64.b85decode),
    armor("hexadecimal", binascii.hexlify, binascii.unhexlify),
    armor("xxd", program("xxd"), program("xxd", "-r")),
    armor("percent", lambda data: urllib.parse.quote_from_bytes(data).encode(), urllib.parse.unquote_to_bytes),
    armor("quoted-printable", lambda data: binascii.b2a_qp(data, istext=False), quopri.decodestring),
    armor("uuencode", uuencode, uudecode),
    Wrapping(
        "JSON",
        lambda data: json.dumps({"id": 7, "body": data.decode()}).encode(),
        lambda data: json.loads(data)["body"].encode(),
        gives_text=True,
        needs_text=True,
    ),
    Wrapping(
        "UTF-16", lambda data: data.decode().encode("utf-16"), lambda data: data.decode("utf-16").encode(), False, True
    ),
    around("a log", b"12:00:01 started\n12:00:02 got ", b"\n12:00:03 done\n", gives_text=True, needs_text=True),
    around("a disk image", b"HEAD" + bytes(508), bytes(300)),
    around("a program", Path("/bin/true").read_bytes(), bytes(8)),
    Wrapping("gzip", gzip.compress, gzip.decompress),
    Wrapping("zlib", zlib.compress, zlib.decompress),
    Wrapping("bzip2", bz2.compress, bz2.decompress),
    Wrapping("xz", lambda data: lzma.compress(data, preset=0), lzma.decompress),
    Wrapping("zstd", program("zstd", "-q"), program("zstd", "-qd")),
    Wrapping("lz4", lz4.frame.compress, lz4.frame.decompress),
    Wrapping(
        "mozLz4", lambda data: b"mozLz40\0" + lz4.block.compress(data), lambda data: lz4.block.decompress(data[8:])
    ),
    Wrapping("snappy", in_frames, lambda data: snappy.decompress(data[20:])),
    Wrapping("bare snappy", snappy.compress, snappy.decompress),
    Wrapping("deflate", deflate, lambda data: zlib.decompress(data, -15), hides_all=True),
    Wrapping("brotli", brotli.compress, brotli.decompress, hides_all=True),
    Wrapping("lzma", lambda data: lzma.compress(data, lzma.FORMAT_ALONE, preset=0), lzma.decompress, hides_all=True),
    Wrapping("openssl", program(*OPENSSL), program(*OPENSSL, "-d"), hides_all=True),
    Wrapping("a cipher", scramble, scramble, hides_all=True),
    Wrapping("tar", in_tar, from_tar),
    Wrapping("zip", in_zip(zipfile.ZIP_DEFLATED), from_zip),
    Wrapping("stored zip", in_zip(zipfile.ZIP_STORED), from_zip),
    Wrapping("zip with lzma", in_zip(zipfile.ZIP_LZMA), from_zip, hides_all=True),
    Wrapping("SQLite", in_sqlite, from_sqlite),
    # It cannot be masked, and so must be gone or as it was.
    Wrapping("LevelDB", in_leveldb, lambda data: data),
    Wrapping(
        "plist",
        lambda data: plistlib.dumps({"body": data}, fmt=plistlib.FMT_BINARY),
        lambda data: plistlib.loads(data)["body"],
    ),
    Wrapping("XML plist", lambda data: plistlib.dumps({"body": data}), lambda data: plistlib.loads(data)["body"], True),
    Wrapping("pickle", pickle.dumps, pickle.loads),
    Wrapping("marshal", marshal.dumps, marshal.loads),
]
