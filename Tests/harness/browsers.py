"""Debian's Chromium and Firefox, headless, and a site on 127.0.0.1 that logs them in."""

import http.server
import json
import subprocess
import threading
import unittest
from pathlib import Path

from harness.product import require

TOKEN: str = "Zq7sessT0KEN4f9a1c77b2e05d6Xy"
# Each page stays loading until its script has reported, so that the browser does not quit before that.
PAGE: str = """<title>Acme</title><form><input name=q value="{value}"></form><img src="/wait?{visit}"><script>
const asked = request => new Promise(done => request.onsuccess = () => done(request.result));
(async () => {{
    const opening = indexedDB.open('acme', 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore('s');
    const database = await asked(opening), cache = await caches.open('acme');
    const store = () => database.transaction('s', 'readwrite').objectStore('s'), token = '{value}';
    if (token) {{
        localStorage.auth = sessionStorage.auth = token;
        await asked(store().put(token, 'auth'));
        await cache.put('/me', new Response(token));
        await fetch('/api?access_token=' + token);
    }}
    const indexed = await asked(store().get('auth'));
    const known = {{local: localStorage.auth, indexed, cache: await cache.match('/me')}};
    fetch('/report', {{method: 'POST', body: JSON.stringify(Object.keys(known).filter(place => known[place]))}});
}})();
</script>"""
QUIET_FIREFOX: dict[str, bool | int | str] = {
    "app.update.enabled": False,
    "app.normandy.enabled": False,
    "toolkit.telemetry.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "security.OCSP.enabled": 0,
    "browser.sessionstore.interval": 500,
}


class Site(http.server.ThreadingHTTPServer):
    """`known` has the places in which the last visitor had the token. A visit ends once `may_end` is set."""

    def __init__(self, case: unittest.TestCase) -> None:
        super().__init__(("127.0.0.1", 0), _Visit)
        self.known: set[str] = set()
        self.visits: int = 0
        self.reported: threading.Event = threading.Event()
        self.may_end: threading.Event = threading.Event()
        self.may_end.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()
        for cleanup in (self.server_close, self.shutdown, self.may_end.set):
            case.addCleanup(cleanup)

    def address(self, page: str) -> str:
        self.reported.clear()
        self.visits += 1
        return f"http://127.0.0.1:{self.server_port}/{page}?{self.visits}"


class _Visit(http.server.BaseHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        logs_in = self.path.startswith("/login")
        if self.path.startswith("/wait"):
            self.server.reported.wait(120)
            self.server.may_end.wait(120)
        self.send_response(200)
        if logs_in:
            self.send_header("Set-Cookie", f"sid={TOKEN}; Max-Age=99999; HttpOnly")
        self.send_header("Content-Type", "text/html")
        self.send_header("Cache-Control", "max-age=999")
        self.end_headers()
        self.wfile.write(PAGE.format(value=TOKEN if logs_in else "", visit=self.server.visits).encode())

    def do_POST(self) -> None:
        self.server.known = set(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.known |= {"cookie"} if TOKEN in self.headers.get("Cookie", "") else set()
        self.send_response(204)
        self.end_headers()
        self.server.reported.set()

    def log_message(self, *_: object) -> None:
        pass


def chromium(profile: Path) -> list[str]:
    """The command that visits the address that is added to it, and quits."""
    require("chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-breakpad", "--no-pings"]
    alone = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--password-store=basic"]
    start = ["--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", f"--user-data-dir={profile}"]
    return ["chromium", *start, *quiet, *alone, "--dump-dom"]


def firefox(profile: Path) -> list[str]:
    require("firefox-esr")
    profile.mkdir(parents=True, exist_ok=True)
    lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in QUIET_FIREFOX.items()]
    (profile / "user.js").write_text("".join(lines))
    return ["firefox-esr", "--headless", "--no-remote", "--profile", str(profile), "--screenshot", "page.png"]


def start(command: list[str], address: str, place: Path, environment: dict[str, str]) -> "subprocess.Popen[bytes]":
    settings = {**environment, "MOZ_CRASHREPORTER_DISABLE": "1", "DBUS_SESSION_BUS_ADDRESS": "disabled:"}
    silence = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([*command, address], cwd=place, env=settings, **silence)
