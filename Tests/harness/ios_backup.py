"""Makes an encrypted iOS backup, and reads one with iphone-backup-decrypt. Run it with $SCRUBJAY_TEST_PYTHON.

ios_backup.py make TREE BACKUP PASSWORD [old]     TREE has a directory for each domain
ios_backup.py read BACKUP TREE PASSWORD
"""

import hashlib
import os
import plistlib
import sqlite3
import struct
import sys
from pathlib import Path

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.keywrap import aes_key_wrap
from iphone_backup_decrypt import EncryptedBackup

CLASS_KEYS: dict[int, bytes] = {number: os.urandom(32) for number in (1, 2, 3, 4)}


def tagged(**fields: int | bytes) -> bytes:
    values = {tag: struct.pack(">I", value) if isinstance(value, int) else value for tag, value in fields.items()}
    return b"".join(tag.encode() + struct.pack(">I", len(value)) + value for tag, value in values.items())


def key_bag(password: bytes, is_old: bool) -> bytes:
    salt, outer = os.urandom(20), os.urandom(20)
    bag = tagged(VERS=3, TYPE=1, UUID=os.urandom(16), HMCK=os.urandom(40), WRAP=0, SALT=salt, ITER=1000)
    if not is_old:
        bag += tagged(DPWT=1, DPIC=2000, DPSL=outer)
        password = hashlib.pbkdf2_hmac("sha256", password, outer, 2000)
    key = hashlib.pbkdf2_hmac("sha1", password, salt, 1000, 32)
    for number, own in CLASS_KEYS.items():
        bag += tagged(UUID=os.urandom(16), CLAS=number, WRAP=2, KTYP=0, WPKY=aes_key_wrap(key, own))
    return bag


def encrypted(data: bytes, number: int) -> tuple[bytes, bytes]:
    """The ciphertext, and its wrapped key."""
    key, count = os.urandom(32), 16 - len(data) % 16
    cipher = Cipher(algorithms.AES(key), modes.CBC(bytes(16))).encryptor()
    return cipher.update(data + bytes([count]) * count), struct.pack("<I", number) + aes_key_wrap(
        CLASS_KEYS[number], key
    )


def make(tree: Path, backup: Path, password: str, is_old: bool) -> None:
    database = sqlite3.connect(":memory:")
    database.execute(
        "CREATE TABLE Files (fileID TEXT PRIMARY KEY, domain TEXT, relativePath TEXT, flags INTEGER, file BLOB)"
    )
    for index, path in enumerate(sorted(tree.glob("*/**/*"))):
        domain, _, name = str(path.relative_to(tree)).partition("/")
        file = hashlib.sha1(f"{domain}-{name}".encode()).hexdigest()
        record = {"Size": 0, "ProtectionClass": 0, "LastModified": 1700000000, "RelativePath": plistlib.UID(2)}
        objects = ["$null", record, name]
        if path.is_file():
            content, key = encrypted(path.read_bytes(), index % 4 + 1)
            record |= {"Size": path.stat().st_size, "ProtectionClass": index % 4 + 1, "EncryptionKey": plistlib.UID(3)}
            objects.append({"NS.data": key})
            (backup / file[:2]).mkdir(parents=True, exist_ok=True)
            (backup / file[:2] / file).write_bytes(content)
        blob = plistlib.dumps({"$top": {"root": plistlib.UID(1)}, "$objects": objects}, fmt=plistlib.FMT_BINARY)
        database.execute("INSERT INTO Files VALUES (?, ?, ?, ?, ?)", [file, domain, name, 2 - path.is_file(), blob])
    database.commit()
    content, key = encrypted(database.serialize(), 4)
    description = {"IsEncrypted": True, "BackupKeyBag": key_bag(password.encode(), is_old)}
    (backup / "Manifest.db").write_bytes(database.serialize() if is_old else content)
    (backup / "Manifest.plist").write_bytes(
        plistlib.dumps(description if is_old else {**description, "ManifestKey": key})
    )
    (backup / "Info.plist").write_bytes(plistlib.dumps({"Product Type": "iPhone15,2"}))


if __name__ == "__main__":
    verb, source, target, password, *rest = sys.argv[1:]
    if verb == "make":
        make(Path(source), Path(target), password, bool(rest))
    else:
        EncryptedBackup(backup_directory=source, passphrase=password).extract_files(
            relative_paths_like="%", output_folder=target, preserve_folders=True, domain_subfolders=True
        )
