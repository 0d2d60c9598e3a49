"""A database that cannot be converted is protected byte for byte."""

import sqlite3
from contextlib import closing

from harness.product import ProductCase


class Fallback(ProductCase):
    def test_a_damaged_database_that_needs_a_batch_of_its_own(self):
        path = self.write("c/big.db", b"")
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("CREATE TABLE t(a)")
            database.executemany("INSERT INTO t VALUES (randomblob(2000))", [()] * 9000)
        with path.open("r+b") as file:
            file.seek(4096 * 50)
            file.write(b"\xff" * 4096)
        before = path.read_bytes()
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("migrate", "c", "--yes", "--policy", self.write_policy({"match": "*", "migrate": "protect"}))
        self.assertTrue(self.scrubjay("cat", "c", "big.db").stdout == before)
