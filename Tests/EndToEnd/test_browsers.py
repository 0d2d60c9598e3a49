"""Real browsers log in, and after `logout` neither the site nor any file knows them."""

import json
import sqlite3
import time
from contextlib import closing

from harness import browsers
from harness.browsers import TOKEN
from harness.product import ProductCase, files_holding, snapshot

BOOKMARK = "http://127.0.0.1/recipes"


class BrowserLife:
    def setUp(self):
        super().setUp()
        self.user_home = self.scratch / "user"
        self.user_home.mkdir()
        self.profile = self.user_home / self.PLACE
        self.site = browsers.Site(self)
        self.scrubjay("init", "--no-passcode")

    def browse(self, page):
        browser = browsers.start(self.command(), self.site.address(page), self.scratch, self.environment)
        self.addCleanup(browser.wait)
        self.addCleanup(browser.kill)
        self.assertTrue(self.site.reported.wait(120))
        return browser

    def visit(self, page):
        self.browse(page).wait(120)
        return self.site.known

    def run_on_profile(self, command, expect=0):
        # The browser's helpers outlive it for a moment.
        for _ in range(100):
            result = self.scrubjay("--json", command, self.profile, "--app", "acme", "--yes", expect=None)
            if expect or b'"busy"' not in result.stdout:
                break
            time.sleep(0.1)
        self.assertEqual(result.returncode, expect, result.stderr)
        return json.loads(result.stdout)

    def test_a_life_from_login_to_reset(self):
        everywhere = {"cookie", "local", "indexed", "cache"}
        self.visit("login")
        self.add_bookmark()
        self.assertTrue(list(self.user_home.rglob(self.CACHE)))
        self.run_on_profile("purge")
        self.assertEqual([path for path in self.user_home.rglob(f"{self.CACHE}/*") if path.is_file()], [])

        self.site.may_end.clear()
        running = self.browse("me")
        self.assertEqual(self.site.known, everywhere)
        for command in ("logout", "purge", "reset"):
            self.assertEqual(self.run_on_profile(command, expect=1)["error"]["code"], "busy")
        self.site.may_end.set()
        running.wait(120)

        self.visit("login")
        self.assertTrue(files_holding([TOKEN], self.user_home))
        self.run_on_profile("logout")
        self.assertEqual(files_holding([TOKEN], self.user_home), [])
        self.assertFalse(self.run_on_profile("logout")["summary"]["changed"])
        self.assertEqual(self.visit("me"), set())
        self.assertIn(BOOKMARK, self.bookmarks())
        self.assertTrue((self.profile / self.PASSWORDS).exists())

        self.run_on_profile("reset")
        self.assertLessEqual(set(snapshot(self.profile)), {".scrubjay-install"})


class Chromium(BrowserLife, ProductCase):
    PLACE, CACHE, PASSWORDS = ".config/acme", "Cache_Data", "Default/Login Data"

    def command(self):
        return browsers.chromium(self.profile)

    def add_bookmark(self):
        roots = {name: {"type": "folder", "name": name, "children": []} for name in ("bookmark_bar", "other", "synced")}
        roots["other"]["children"] = [{"type": "url", "name": "Recipes", "url": BOOKMARK}]
        self.write(self.profile / "Default/Bookmarks", json.dumps({"version": 1, "roots": roots}))

    def bookmarks(self):
        return (self.profile / "Default/Bookmarks").read_text()


class Firefox(BrowserLife, ProductCase):
    PLACE, CACHE, PASSWORDS = ".mozilla/firefox/acme", "entries", "key4.db"

    def command(self):
        return browsers.firefox(self.profile)

    def add_bookmark(self):
        with closing(sqlite3.connect(self.profile / "places.sqlite")) as places, places:
            page = "INSERT INTO moz_places (url, guid, foreign_count) VALUES (?, 'page12345678', 1)"
            bookmark = (
                "INSERT INTO moz_bookmarks (type, fk, parent, position, guid) VALUES (1, ?, 2, 0, 'mark12345678')"
            )
            places.execute(bookmark, [places.execute(page, [BOOKMARK]).lastrowid])

    def bookmarks(self):
        with closing(sqlite3.connect(self.profile / "places.sqlite")) as places:
            return [url for (url,) in places.execute("SELECT url FROM moz_bookmarks JOIN moz_places p ON p.id = fk")]


class Electron(ProductCase):
    def test_two_common_names_make_no_browser(self):
        self.scrubjay("init", "--no-passcode")
        for name in ("Preferences", "Cookies", "Sessions/song.wav"):
            self.write(f"c/{name}")
        self.assertEqual(self.report("reset", "c", "--app", "acme", "--dry-run")["steps"], [])

    def test_the_apps_own_files_stay_and_a_token_in_one_is_named(self):
        self.scrubjay("init", "--no-passcode")
        self.write("c/Local Storage/leveldb/000003.log", f"_file://\0\1auth_token\1{TOKEN}")
        self.write("c/Preferences", "{}")
        self.write("c/notes/1.md", "mine")
        self.write("c/config.json", json.dumps({"accessToken": TOKEN}))
        report = self.report("logout", "c", "--app", "acme", "--yes", expect=3)
        self.assertEqual({finding["path"] for finding in report["findings"]}, {"config.json"})
        self.assertEqual(files_holding([TOKEN], self.scratch / "c"), [self.scratch / "c/config.json"])
        self.assertTrue((self.scratch / "c/notes/1.md").exists())
