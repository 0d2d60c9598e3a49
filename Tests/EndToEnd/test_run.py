"""`run` and `cat --with-secrets`, which need neither root nor an encrypting file system."""

import signal

from harness.product import ProductCase, files_holding

SECRET = "x7Gq93 kf$Lw2zPq"
ENV = f"PORT=80\nDB_PASSWORD='{SECRET}'\n"


class Run(ProductCase):
    def setUp(self):
        super().setUp()
        self.write("c/.env", ENV)
        self.write("c/key.pem", "private")
        self.environment["SCRUBJAY_PASSCODE_FILE"] = str(self.write("code", "correct horse"))
        self.environment["SCRUBJAY_DEVICE_KEY_FILE"] = str(self.scratch / "device.key")
        policy = self.write_policy(
            {"match": ".env", "migrate": "lift", "keys": ["DB_PASSWORD"]}, {"match": "*.pem", "migrate": "protect"}
        )
        self.as_plain_user()
        self.scrubjay("init")
        self.scrubjay("migrate", "c", "--yes", "--policy", policy)

    def shell(self, script, *options, **rest):
        return self.scrubjay("run", "c", *options, "--", "sh", "-c", script, **rest).stdout.decode()

    def test_secrets_arrive_as_variables_and_files_and_reach_no_disk(self):
        self.scrubjay("keychain", "set", "--app", "acme", "--service", "https://a:1", "--account", "me", stdin=b"token")
        options = ["--env-from", ".env", "--env", "T=https://a:1:me", "--file", "E=.env", "--file", "K=key.pem"]
        script = 'echo "$DB_PASSWORD|$T"; cat "$E" {K} {K}; echo x 2>/dev/null >> {K} || echo " sealed"'
        self.assertEqual(self.shell(script, *options), f"{SECRET}|token\n{ENV}privateprivate sealed\n")
        self.assertEqual(self.scrubjay("cat", "c", ".env", "--with-secrets").stdout.decode(), ENV)
        self.assertEqual(files_holding([SECRET], self.scratch), [])

    def test_the_command_gets_neither_passcode_nor_device_key(self):
        self.assertNotRegex(self.shell("env", "--env-from", ".env"), "PASSCODE|DEVICE_KEY")
        with (self.scratch / "code").open() as code:
            options = ["--env-from", ".env", "--passcode-file", f"/dev/fd/{code.fileno()}"]
            self.assertEqual(self.shell(f"cat /dev/fd/{code.fileno()}", *options, pass_fds=[code.fileno()]), "")

    def test_it_keeps_the_process_as_it_was(self):
        script = "grep SigIgn /proc/$$/status; grep -E 'core|open files' /proc/$$/limits; ls /proc/$$/fd"
        under = ["prlimit", "--nofile=300:4000", "--core=0:0"]
        self.binary, product = "env", self.binary
        direct = self.scrubjay("sh", "-c", script, under=under).stdout.decode()
        self.binary = product
        self.assertEqual(self.shell(script, under=under), direct)
        self.shell("exit 7", expect=7)
        self.shell("kill -TERM $$", expect=-signal.SIGTERM)
        with self.start("run", "c", "--", "sh", "-c", "echo $$") as process:
            self.assertEqual(int(process.communicate()[0]), process.pid)

    def test_its_own_failures(self):
        for options in (
            ["--env-from", "other"],
            ["--env", "A=no:such"],
            ["--env", "A"],
            ["--file", "A=none"],
            ["--bad"],
        ):
            self.assertEqual(self.shell("echo started", *options, expect=125), "")
        self.environment["PATH"] = "/usr/bin"
        self.scrubjay("run", "c", "ls", "-l", expect=125)
        self.scrubjay("run", "c", "--", "c/.env", expect=126)
        self.scrubjay("run", "c", "--", "no-such-command", expect=127)
        del self.environment["SCRUBJAY_PASSCODE_FILE"]
        self.shell("true", "--env-from", ".env", expect=125)
