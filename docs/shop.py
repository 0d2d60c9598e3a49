"""A small shop that knows nothing of scrubjay. It stands in for your service in the guides and the demo.

usage: shop.py DIR setup | order NAME ITEM | list
"""

import os
import secrets
import sqlite3
import sys
from pathlib import Path


def write(name: str, text: str) -> None:
    Path(name).parent.mkdir(exist_ok=True)
    with open(name, "a") as file:
        file.write(text)


def setup() -> None:
    write(".env", f"CURRENCY=EUR\nPAYMENT_TOKEN={secrets.token_hex(20)}\n")
    write("exports/customers.csv", "name,town\nann,Leeds\n")


def open_shop() -> sqlite3.Connection:
    """Like most programs, it prefers the environment to its .env file."""
    settings = dict(line.split("=", 1) for line in Path(".env").read_text().splitlines()) | dict(os.environ)
    if "PAYMENT_TOKEN" not in settings:
        sys.exit("shop: PAYMENT_TOKEN is not set")
    database = sqlite3.connect("shop.db", isolation_level=None)
    database.execute("CREATE TABLE IF NOT EXISTS orders (name, item)")
    return database


def order(name: str, item: str) -> None:
    open_shop().execute("INSERT INTO orders VALUES (?, ?)", (name, item))
    write(f"sessions/{secrets.token_hex(4)}", f"{name}\n")
    write("cache/prices", f"{item} 3.50\n")
    write("logs/shop.log", f"{name} orders {item}, with token={secrets.token_hex(20)}\n")


def show() -> None:
    for name, item in open_shop().execute("SELECT name, item FROM orders"):
        print(f"{name}: {item}")


match sys.argv[1:]:
    case [directory, "setup"]:
        os.mkdir(directory)
        os.chdir(directory)
        setup()
    case [directory, "order", name, item]:
        os.chdir(directory)
        order(name, item)
    case [directory, "list"]:
        os.chdir(directory)
        show()
    case _:
        sys.exit(__doc__)
