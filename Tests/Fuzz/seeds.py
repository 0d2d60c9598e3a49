"""Write the inputs that each fuzz target starts from: seeds.py DIRECTORY"""

import base64
import datetime
import gzip
import hashlib
import hmac
import io
import json
import plistlib
import quopri
import sqlite3
import struct
import subprocess
import sys
import tarfile
import tempfile
import zipfile
import zlib
from pathlib import Path

TREE = {"password": "hunter2", "auth": {"token": "pä55 <&> 💳", "n": [1, -2, 2**63, 0.5, True, [], {}]}, "a/~": ""}
PLIST = {**TREE, "when": datetime.datetime.fromisoformat("2024-02-29T12:00:00"), "data": b"opensesame" * 12}
POLICY = {
    "version": 1,
    "app": "acme",
    "extends": "plain",
    "rules": [
        {"match": ["a/**/[[:digit:]x-z]*.json", "\\[b?"], "migrate": "lift", "keys": ["db/password"]},
        {"match": "uploads/", "migrate": "protect", "class": "until-first-unlock", "logout": "wipe"},
        {"root": "cache", "match": "u/{account}/**", "logout": "wipe"},
        {"match": "v", "migrate": "protect", "from": {"format": "sqlcipher", "key": "a:b", "version": 3}},
        {"match": "app.db", "sanitize": "redact", "sql": ["DELETE FROM users"]},
    ],
    "roots": {"cache": "${XDG_CACHE_HOME}/acme", "state": "~/.acme"},
    "secretService": [{"application": "acme", "user": "{account}"}],
    "keepItems": [{"service": "licence"}],
    "keepDirectories": ["tmp"],
    "accept": [{"match": "fixtures/**", "rule": "private-key", "reason": "test key"}],
    "sites": [{"match": "logs/*", "rule": "log"}],
    "detect": [{"rule": "acme", "pattern": "ACME-[0-9]+", "key": "^k", "severity": "low"}],
}
CONFIGURATION = [
    "# c\nexport A='x'\nB=\"y\\n\nz\" # c\nA=${B}\n",
    "set -a\nA='x'\"y\" B=z\\ w\nif true; then C=$(id); fi\n",
    '# c\nA="x" y\nB\nC=\n',
    '[Service]\nEnvironment=A=1 "B=x y"\nExecStart=/bin/a \\\n b\nEnvironment=C=3\n',
    "[s]\nk = v\n  w\n; c\n[t]\nk: %(v)s\n[t]\nk=1\n",
    "! c\na.b : c\\\n  d\ne\\ f=\\u00e9\ng h\n",
    'port 1\nrequirepass "a b"\nsave 1 2\nsave 3 4\n',
]


DUMPS = [
    'CREATE TABLE s."a b" (id int REFERENCES t (id), password text);\nCOPY s."a b" (id, password) FROM stdin;\n'
    "1\thunter\\t2\n2\t\\N\n\\.\n"
    "CREATE FUNCTION f() AS $x$ a; $x$;\nINSERT INTO t VALUES (E'a\\'b', 'c''d'::text);\n",
    "-- MariaDB dump\n/*!40101 SET a=1 */;\nCREATE TABLE `t` (`a` int, KEY (`a`));\n"
    "INSERT INTO `t` VALUES (-1,'a\\'',0x00),(NULL,_binary 'b');\n",
    "CREATE TABLE t (a date CHECK (a BETWEEN '2020-01-01' AND b), b numeric CHECK (NOT (b > 1.5::numeric)));\n"
    "INSERT INTO t VALUES ('0044-03-15 BC', -1.50e+3), ('12/24/1990 1:00 PM', 'fe80::1/64');\n",
    'id;"pass word"\n1;"a ""b""\nc"\n2;hunter2\n',
]
TRACES = [
    "INSERT INTO u (a, password) VALUES (?, ?), ('a', N'hunter2')\n[parameters: [(None, 'b\\'c'), ('d', 'e')]]\n"
    "UPDATE u SET token = $2 WHERE a = $1\nDETAIL: parameters: $1 = '4', $2 = 'hunter2'\n",
    "0000: 6f 70 65 6e 73 65 73 61 6d 65 20 61 6e 64 20 73 opensesame and s\n0010: 6f 20 6f 6e" + " " * 37 + "o on\n",
    'a:1:{s:8:\\"password\\";s:7:\\"hunter2\\";} ("opens"\n "esame") {"tokens": "[\\"a1\\", \\"b2\\"]"}\n',
]
SOURCES = [
    'password = "hun" + \'ter2\' # the password for db is hunter2\nconnect(f"{a}", r"""b""", token=`c`) /* d */\n',
    "mysql -uroot -phunter2 --api-key='a b' $(x) \\\n | curl -u a:b\n\x1b[1mpassword\x1b[0m=3Dhunter2#012\n",
    "| user | password |\n|---|---|\n| a | hunter2 |\n",
]
COMMIT = b"tree %s\nparent %s\nauthor a\ngpgsig b\n c\n\nd\n-----BEGIN PGP SIGNATURE-----\n" % (b"a" * 40, b"b" * 40)

INDEXES = [b"DIRC" + struct.pack(">2I60xH", version, 1, 1) + path for version, path in [(2, b"a\0"), (4, b"\0a\0")]]


def key_bag() -> bytes:
    fields = [("UUID", b"a"), ("SALT", b"b"), ("ITER", b"\0\0\0\1"), ("DPSL", b"c"), ("DPIC", b"\0\0\0\1")]
    fields += [("UUID", b"d"), ("CLAS", b"\0\0\0\1"), ("WRAP", b"\0\0\0\2"), ("WPKY", bytes(40))]
    return b"".join(tag.encode() + struct.pack(">I", len(value)) + value for tag, value in fields)


def archives() -> list[bytes]:
    made = [io.BytesIO() for _ in range(4)]
    for out, form in zip(made, (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT), strict=False):
        with tarfile.open(fileobj=out, mode="w", format=form) as tar:
            info = tarfile.TarInfo("a/" * 60 + "b")
            info.size, info.pax_headers = 2, {"SCHILY.xattr.user.a": "b"}
            tar.addfile(info, io.BytesIO(b"ab"))
    for out, method in zip(made[2:], (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), strict=True):
        with zipfile.ZipFile(out, "w", method) as archive:
            archive.writestr("a", "ab" * 20)
    pack = b"PACK\0\0\0\2\0\0\0\2\x32" + (blob := zlib.compress(b"ab")) + bytes([0x66, len(blob) + 1])
    ar = b"!<arch>\n" + b"a/".ljust(48) + b"2".ljust(10) + b"`\nab"
    tars = [out.getvalue()[:2048] for out in made]
    return [*tars, gzip.compress(tars[0]), pack + zlib.compress(b"\2\3\x90\2\1c"), ar]


def texts(*samples: str) -> list[bytes]:
    """Each text as UTF-8, as UTF-16 and with CRLF."""
    return [form for text in samples for form in (text.encode(), text.encode("utf-16"), crlf(text))]


def crlf(text: str) -> bytes:
    return text.replace("\n", "\r\n").encode("utf-8-sig")


def archive() -> bytes:
    uid = plistlib.UID
    objects = ["$null", {"NS.keys": [uid(2)], "NS.objects": [uid(3)]}, "password", {"NS.string": "hunter2"}]
    return plistlib.dumps({"$top": {"root": uid(1)}, "$objects": objects}, fmt=plistlib.FMT_BINARY)


def cookies() -> bytes:
    cookie = struct.pack("<8I24x", 87, 0, 0, 0, 56, 62, 72, 74) + b"a.org\0sessionid\0/\0" + b"opensesame12\0"
    page = b"\0\0\1\0" + struct.pack("<3I", 1, 16, 0) + cookie
    return b"cook" + struct.pack(">2I", 1, len(page)) + page


def database(mode: str, encoding: str) -> list[bytes]:
    """A database with deleted rows and overflow pages, and its sidecar if it has one."""
    with tempfile.TemporaryDirectory() as scratch:
        connection = sqlite3.connect(f"{scratch}/db", isolation_level=None)
        connection.executescript(f"""
            pragma page_size = 512; pragma secure_delete = off; pragma encoding = '{encoding}';
            create table login(id integer primary key, name text, "password" varchar(9)); -- a comment
            create table kv(value, key, primary key (key)) without rowid;
            with recursive n(i) as (select 1 union all select i + 1 from n where i < 30)
                insert into login select i, 'user ' || i, 'hunter' || i from n;
            pragma journal_mode = {mode};
            insert into kv values (x'{archive().hex() * 3}', 'token'), (1.5, -7);
            delete from login where id % 7 = 0;""")
        files = [path.read_bytes() for path in sorted(Path(scratch).iterdir()) if path.name != "db-shm"]
        connection.close()
    return files


def age_header(stanza: str) -> bytes:
    key = base64.b64encode(bytes(range(32))).decode().rstrip("=")
    return f"age-encryption.org/v1\n-> {stanza.format(key)}\n{key}\n--- {key}\n".encode()


def binaries(text: bytes) -> list[bytes]:
    """A table of LevelDB's, a snapshot of Redis's, a page of PostgreSQL's, a class of Java's and a `mozLz4` file."""
    block = b"\0\5" + bytes([len(text)]) + b"token" + text + struct.pack("<2I", 0, 1)
    index = b"\0\1\2u\0" + bytes([len(block)]) + struct.pack("<2I", 0, 1)
    footer = bytes([0, 0, len(block) + 5, len(index)]).ljust(40, b"\0") + struct.pack("<Q", 0xDB4775248B80FB57)
    page = struct.pack("<12x4H4xI", 28, 8128, 8192, 8196, 8128 | 1 << 15 | 64 << 17).ljust(8128, b"\0")
    page += (bytes(22) + b"\x18\0" + struct.pack("<2I", 40 << 2 | 2, 31) + b"\0" + text).ljust(64)[:64]
    return [
        block + bytes(5) + index + bytes(5) + footer,
        b"REDIS0010\0\1k\xc3\x21\x20\x1f" + text + b"\xff",
        page,
        b"\xca\xfe\xba\xbe\0\0\0\x3d\0\4\1\0\5token\1\0" + bytes([len(text)]) + text + b"\x08\0\2" + bytes(8),
        b"mozLz40\0" + struct.pack("<I", len(text)) + bytes([0xF0, len(text) - 15]) + text,
    ]


def old_schemes(text: bytes) -> list[bytes]:
    def encrypted(*options: str) -> bytes:
        return subprocess.run(
            ["openssl", "enc", "-aes-256-cbc", *options], input=text, capture_output=True, check=True
        ).stdout

    salted = encrypted("-md", "md5", "-pass", "pass:opensesame")
    key = hashlib.pbkdf2_hmac("sha1", b"opensesame", bytes(8), 10_000, 32)
    rncryptor = b"\3\1" + bytes(32) + encrypted("-K", key.hex(), "-iv", "00" * 16)
    return [salted, base64.encodebytes(salted), rncryptor + hmac.digest(key, rncryptor, "sha256")]


def seeds() -> dict[str, list[bytes]]:
    databases = [database("wal", "UTF-8"), database("persist", "UTF-8"), database("delete", "UTF-16le")]
    formats = {
        "plist-binary": [plistlib.dumps(PLIST, fmt=plistlib.FMT_BINARY), archive()],
        "plist-xml": texts(
            plistlib.dumps(PLIST).decode(), "<array><!-- c --><string><![CDATA[x]]>&#65;</string></array>"
        ),
        "plist-openstep": texts(
            '// c\n{\n a = b;\n "k\\U0041\\101" = (1, <0a0b>, <*I7>, {x = y;});\n}', '"a" = "b";\nc;'
        ),
        "json": texts(json.dumps(TREE, indent=1), '{"a": 1, /* c */ "a": {"b": [null, 1e3],}, "c": "\\n"}'),
        "dotenv": texts(
            "# c\nexport A='x'\nB=\"y\\n\nz\" # c\nA=\n",
            "g=1\n[s]\n k = v ; c\n  w\nf\n[t]\nk: v\\\nx",
            "root:$6$x:1::\n",
        ),
        "cookies": [cookies()],
    }
    log = b"GET https://a:hunter2@b.org/?q=token%3Dopensesame 4111 1111 1111 1111 <pin>1234</pin> Bearer a1b2c3d4e5f6"
    wrapped = [log, gzip.compress(log), zlib.compress(log), base64.encodebytes(archive()), b"\0" + archive()]
    wrapped += [
        base64.b32encode(log),
        base64.b85encode(log),
        log.hex().encode(),
        quopri.encodestring(log * 2),
        *binaries(log),
    ]
    return {
        **formats,
        # The first byte chooses the dialect.
        "config": [bytes([index]) + form for index, text in enumerate(CONFIGURATION) for form in texts(text)],
        "yaml": texts(
            "a: &x {b: 'c', d: [1, ~]}\ne:\n  - f: |\n      g\n    h: \"\\u00e9\" # c\n  - *x\n---\ni: !t j\n"
        ),
        "toml": texts('a = 1 # c\nb.c = \'é\'\n[d]\ne = """\nf"""\n[[g]]\nh = {i = [true, 2024-02-29]}\n[[g]]\n'),
        "xml": texts("<?xml version='1.0'?>\n<a b='c&amp;'><!-- c --><d>é</d><d><![CDATA[e]]></d><f g=\"h\"/></a>\n"),
        "sqlite": [b"SIDECAR".join(files) for files in databases],
        "scan": [
            *wrapped,
            *map(str.encode, TRACES),
            *(file for files in [*formats.values(), *databases] for file in files),
        ],
        "archive": archives(),
        # The length chooses the file's name.
        "mask": [
            text + b" " * count for text in [log, *map(str.encode, SOURCES + TRACES + DUMPS)] for count in range(8)
        ]
        + formats["json"],
        "table": [text + end for text in texts(*DUMPS) for end in (b"", b"\n")],
        "key-bag": [key_bag()],
        "old-scheme": old_schemes(log),
        "git-record": [COMMIT, COMMIT + b"\n", b"100644 a\0" + bytes(20) + b"40000 b\0" + bytes(20), *INDEXES],
        "age-header": [age_header("scrubjay 1 A 00\n\n-> X25519 {}"), age_header("scrypt {} 10")],
        "key-files": [
            b"scrubjay device 1\nid 0011\ngeneration 2233\ndevice-key-path 2f6b\nscrypt 17 8 1\nsalt 00\n",
            b"scrubjay backup 1\napp acme\nitem 0100000001 00\ninstall 00\nidentity-A AGE-SECRET-KEY-1QQ\ngroup g\n",
        ],
        "policy": texts(json.dumps(POLICY, indent=1)),
    }


if __name__ == "__main__":
    for target, inputs in seeds().items():
        directory = Path(sys.argv[1], target)
        directory.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(inputs):
            (directory / f"seed-{number}").write_bytes(content)
