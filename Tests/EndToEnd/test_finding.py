"""Finding the secrets that people have, and passing over what only looks like one."""

import base64
import contextlib
import functools
import hashlib
import json
import operator
import random
import re
import sqlite3
import string
import subprocess
import zlib

from harness.product import CHECKOUT, SHARED, ProductCase, long, needs_shared, require

PYTHON = "/usr/bin/python3"
# A file, and whether it holds a secret.
EXAMPLES = [
    ("compose.yml", "services:\n  web:\n    secrets:\n      - db_password\n", False),
    ("values.yaml", "imagePullSecrets:\n  - regcred\nexistingSecret: pg-creds-v2\n", False),
    ("i18n/sv/login.json", '{"api_key": "API-nyckel"}', False),
    ("tasks.yml", "update_password: always\nwin_password:\n  redirect: cloud.aws.ec2_win_password\n", False),
    ("k8s.yaml", "apiVersion: v1\nspec:\n  secret: cafe-secret\n  data:\n  - secretKey: database-url\n", False),
    ("openapi.yaml", "password: varchar(255)\naccess_token: integer\n", False),
    ("site-config.php", "define('CACHE_KEY', 'user_list_v2');\n$RESET_PASSWORD = 'emails/reset_v2.html';\n", False),
    ("requirements.txt", "git+ssh://git@corp.test:lib.git@v1.2\n", False),
    ("results.csv", "test,first_pass,secret,token\nalpha,failed,public,covid-19-related\n", False),
    ("pam.conf", "password requisite pam_deny.so\n", False),
    ("history", "docker run --name mysql -p3306:3306/tcp mysql:8\nvault login --token token_v2.txt\n", False),
    ("apt.env", "APT_KEY=A035C8C19219BA821ECEA86B64E628F8D684696D\n", False),
    ("1.env", "DB_PASSWORD_EVENTS=Kqzt47mwrpx562\n", True),
    ("2.env", "DB_PASSWORD=PURPLE_MONKEY_DISHWASHER\n", True),
    ("3.env", "JWT_SECRETS=plum-otter-canyon-47\n", True),
    ("4.env", "DB_PASSWORD_PROD=plum.otter.canyon_47\n", True),
    ("5.json", '{"hashes": {"password": "Kqzt47mwrpx562"}}', True),
    ("6.json", '{"passphrase": "my old dog eats purple socks."}', True),
    ("lang/go/credentials.json", '{"password": "Kqzt47mwrpx562"}', True),
    ("notes", "Use --password option, or --token <yours>.\nmysql -u root -p shop\n", False),
    ("image.env", "GPG_KEY=A035C8C19219BA821ECEA86B64E628F8D684696D\n", False),
    ("test_config.py", 'PASSWORD = "Kqzt47mwrpx562"\n', False),
    ("config.py", 'PASSWORD = "Kqzt47mwrpx562"\n', True),
    ("secrets.json", '{"secrets": ["Kqzt47mwrpx562"]}', True),
    ("i18n/sv.json", '{"api_key": "q7ZkP2vXw9LmT4bNc8RdY1sHf6Jg"}', True),
    ("compose.yaml", "command: redis-server --requirepass Kqzt47mwrpx562\n", True),
    ("web.config", '<c><machineKey validationKey="A035C8C19219BA821ECEA86B64E628F8"/></c>', True),
    ("logins.csv", '\ufeffName;Note;Password\r\nshop;"a;""b""\r\nc";ottersprucelamp\r\n', True),
    ("export.tsv", "Passwords, by shop\n\nname\tuser\tpassword\nshop\tops\tottersprucelamp\n", True),
    (".mbsyncrc", 'Account work\nPass "m4ilB0x&me"\n', True),
    ("named.conf", 'key "rndc" {\n  secret "FaHvw9qkhBpX7BWkGWPHRkp2JaErDUdazyCpFM+7r4E=";\n};\n', True),
    ("build.gradle", 'storePassword "r0b0tDance"\n', True),
    ("README", "Choose a password such as Tr0ubador3 for this.\n", False),
    ("schema.sql", "CREATE TABLE users (password varchar(255), token char(40));\n", False),
    ("app/config/mail.php", "<?php return ['smtppass' => 'Oars0ut!'];\n", True),
    ("settings.py", "DATABASES = {'default': {'PASSWORD': 'ottersprucelamp'}}\n", True),
    ("config_flow.py", 'CONF_PASSWORD = "account_password"\nerrors["password"] = "too_short"\n', False),
    ("app.py", "key = os.getenv('JWT_SECRET_KEY', '990fe1b1016ed223d08012da308eecdc2bdfc899')\n", True),
    ("db.php", '<?php mysqli_connect("localhost", "school", "chalkboard7", "school_db");\n', True),
    ("wp-config.php", "define( 'NONCE_SALT', 'CU-BLqFleDJeM2Pn79VM|;17pZe0tuQ-KiN7hNK1CM%jtExW~2W!HPQJ' );\n", True),
    ("Dockerfile", "RUN echo 'root:dockyard' | chpasswd\n", True),
    ("vars.tf", 'variable "db_password" {\n  type = string\n  default = "Basalt!Column9"\n}\n', True),
    ("users.acl", "user worker on ~jobs:* >Kqzt47mwrpx562 +@list\n", True),
    ("secret.yaml", "apiVersion: v1\nkind: Secret\ndata:\n  db: S3F6dDQ3bXdycHg1NjI=\n", True),
    ("dump.txt", "1\tpbkdf2_sha256$600000$uXWlOkPiRTHS$OQc2ebYW36RAdCU+nluGNYgagM+hAajxpqTONrS5LWs=\n", True),
    ("pskfile", "sensor1:9f3c71d2a8b64e05c7d1f0a2b3e49c58\n", True),
    ("sasl_passwd", "[smtp.corp.test]:587 relay@corp.test:St4mpAlbum\n", True),
    ("chap-secrets", "# client server secret\nanna l2tpd lingonberry *\n", True),
    ("ipsec.secrets", 'anna : EAP "roadwarr10r"\n', True),
    ("userlist.txt", '"stats" "trampoline"\n', True),
    ("auth.txt", "anna\nTunn3lVision\n", True),
    (
        "common-password",
        "password [success=1 default=ignore] pam_unix.so sha512\npassword required pam_permit.so\n",
        False,
    ),
    ("overrides/passwd", "passwd: elevated-privileges 2755 root/shadow\n", False),
    (".gitconfig", "[user]\nsigningkey = 6CFCC5979ECADE0D\n", False),
    ("cache.json", '{"key": "bb2c27bd0036c028d34f2b16b4488bda"}', False),
    (".kaggle/kaggle.json", '{"key": "bb2c27bd0036c028d34f2b16b4488bda"}', True),
    ("package-lock.json", '{"js-tokens": {"integrity": "sha512-Pa3syho08GPCmWqldoec7r+4d8ijXgKR1RcDBhnW"}}', False),
    ("strokes", "".join(f"{2344111251121150 + number}\n" for number in range(40)), False),
    ("escaped.json", '{"a": [{"b": 1}, {"\\u0070assword": "Kqzt47mwrpx562"}]}', True),
    ("sibling.json", '{"a": [{"value": {"x": "Kqzt47mwrpx562"}, "name": "password"}]}', True),
    ("large.csv", "name,password\n" + "shop,\n" * 300_000 + "last,ottersprucelamp\n", True),
    ("large.yml", "a: " + "x " * 300_000 + "\npassword: >-\n  ottersprucelamp\n", True),
    ("a.service", '[Service]\nEnvironment="DB_PASSWORD=" "PORT=8080"\nEnvironment=API_KEY= B=abc12345\n', False),
    ("nginx.conf", "proxy_pass backend01;\nfastcgi_pass php74fpm:9000;\n", False),
    ("config/casts.php", "<?php return ['password' => 'hashed', 'passwords' => 'accounts'];\n", False),
    ("config/rules.php", "<?php return ['password' => 'required|min:8'];\n", False),
    ("confirm.js", 'errors = {password: "mismatch"}\n', False),
    ("conftest.py", 'URL = "postgres://test:test123@localhost/db"\n', False),
    ("hash.env", "PASSWORD_HASHER=argon2id\nDEFAULT_PASS_SCHEME=SHA512-CRYPT\n", False),
    ("chart.yml", "adminPasswordKey: postgres-password\ninitial_token: -9223372036854775808\n", False),
    ("ci.yml", "key: Linux-node-9f86d081884c7d659a2feaa0c55ad015\n", False),
    ("package.json", '{"scripts": {"reset-password": "ts-node reset.ts"}}', False),
    ("go.log", "--- PASS: TestLogin2FA (0.01s)\n", False),
    ("cities.csv", "city,pin\nBengaluru,560001\n", False),
    (".bash_history", "passwd deploy01\ngit commit -m Fix password Argon2id hashing\n", False),
    ("secretary.txt", "Phone:5551234567\n", False),
    ("backup.sh", "#!/bin/bash\nexport RESTIC_PASSWORD=Rs8x2Lm9Qz\nrestic backup /srv\n", True),
    ("default.sh", '#!/bin/bash\nlogin "${TOKEN:-Df8x2Lm9Qz77}"\n', True),
    ("health.yml", 'test: ["CMD", "mysqladmin", "ping", "-uroot", "-pMy5qLx92kd"]\n', True),
    ("postgresql.log", "LOG: ALTER ROLE a WITH PASSWORD 'Xk29fjq8Lm';\n", True),
    ("doc/app.log.1", "password=Xk29fjq8Lm\n", True),
    ("lib/ruby/database.yml", "password: Xk29fjq8Lm\n", True),
    ("ta.key", "-----BEGIN OpenVPN Static key V1-----\n9f86d081884c7d659a2feaa0c55ad015\n", True),
    ("one/passwd", "root:x:0:0:root:/root:/bin/sh\n", False),
    ("padded.csv", "name,password\nann\0,ottersprucelamp\n", True),
    ("deploy.log", "using dp." + "st.prd.q7ZkP2vXw9LmT4bNc8RdY1sHf6Jgq7ZkP2vXw9Lm\n", True),
]
RULES = r"""
[[allowlists]]
paths = ['(^|/)vendor/']
[[rules]]
id = "seat"
regex = '(?i)(seat)_code"?\s*[:=]\s*"?(\w{8,})'
secretGroup = 2
entropy = 2.5
keywords = ["SEAT_CODE"]
[[rules.allowlists]]
stopwords = ["demo"]
[[rules.allowlists]]
condition = "AND"
paths = ['\.md$']
regexTarget = "line"
regexes = ['^> ']
[[rules]]
id = "jwt"
path = '\.kdbx$'
"""
SEATS = [
    ("a.json", '{"seat_code": "qwertyuiop"}', True),
    ("b.txt", "> Seat_Code = qwertyuiop\n", True),
    ("c.md", "seat_code = qwertyuiop\n", True),
    ("d.kdbx", "x", True),
    ("e.md", "> seat_code = qwertyuiop\n", False),
    ("f.txt", "seat_code = aaaaaaabbb\nseat_code = myDEMOcode\nseat_code = qwertyuiop # gitleaks:allow\n", False),
    ("vendor/g.txt", "seat_code = qwertyuiop\n", False),
]


class Finding(ProductCase):
    def with_high_findings(self, directory, *flags):
        findings = self.report("scan", directory, *flags, expect=None)["findings"]
        return {finding["path"] for finding in findings if finding["severity"] == "high"}

    def test_examples(self):
        for name, text, _ in EXAMPLES:
            self.write(f"c/{name}", text)
        self.assertEqual(self.with_high_findings("c"), {name for name, _, is_secret in EXAMPLES if is_secret})

    @needs_shared
    def test_each_shared_kind_but_archives(self):
        for seed in "123":
            made = subprocess.check_output([SHARED / "tools/make-leaks", self.scratch / seed, "--seed", seed])
            leaks = [leak for leak in json.loads(made) if leak["kind"] != "archive"]
            found = self.with_high_findings(seed) & {leak["path"] for leak in leaks}
            self.assertEqual(found, {leak["path"] for leak in leaks if leak["expected"] == "high"})

    def test_a_token_of_each_listed_shape_is_found_by_its_rule(self):
        generator, expected = random.Random(), {}
        table = (CHECKOUT / "Sources/ScrubJayScan/Providers/Providers.swift").read_text()

        def draw(match):
            alphabet = re.findall(match[1], string.printable)
            return "".join(generator.choices(alphabet, k=int(match[2] or 1)))

        for rule, prefixes, rest in re.findall(r'\(\s*"([\w-]+)",\s*"([^"]+)",\s*#"(.+)"#\s*\)', table):
            rest = rest.replace(r"\#(uuid)", "-".join(f"[0-9a-f]{{{count}}}" for count in (8, 4, 4, 4, 12)))
            generator.seed(rule)
            # What is optional is left out, and of alternatives the last is taken.
            rest = re.sub(r"\(\?:(?:[^()]|\([^()]*\))*\)\?|=\{0,2\}", "", rest)
            rest = re.sub(r"\(\?:[^()]*\|([^()]*)\)", r"\1", rest).replace(r"\b", "").replace(r"(?!\w)", "")
            for prefix in prefixes.split("|"):
                token = re.sub(r"(\[[^]]+\]|\\w)(?:\{(\d+)[,\d]*\})?", draw, rest).replace("\\", "")
                self.write(f"c/{len(expected)}.log", f"got {prefix}{token} today\n")
                expected[f"{len(expected)}.log"] = rule
        self.assertGreater(len(set(expected.values())), 100)
        found = {(finding["path"], finding["rule"]) for finding in self.report("scan", "c", expect=3)["findings"]}
        self.assertEqual(expected.items() - found, set())
        self.assertEqual({path for path, _ in found}, expected.keys())

    def test_each_provider_is_in_the_manual(self):
        listed = re.findall(
            r'\(\s*"([\w-]+)",', (CHECKOUT / "Sources/ScrubJayScan/Providers/Providers.swift").read_text()
        )
        manual = (CHECKOUT / "docs/reference/providers.md").read_text()
        self.assertEqual([rule for rule in listed if f"`{rule}`" not in manual], [])

    def test_a_checksum_decides_where_a_token_would_be_in_doubt(self):
        def number(value, alphabet, count):
            return "".join(alphabet[value // len(alphabet) ** place % len(alphabet)] for place in range(count))[::-1]

        digits, body = string.digits + string.ascii_uppercase + string.ascii_lowercase, "q7ZkP2vXw9LmT4bNc8RdY1sHf6Jg0a"
        sum62 = number(zlib.crc32(body.encode()), digits, 6)
        routable = f"glrt-{body}.01.0u"
        tokens = [
            *(prefix + body + sum62 for prefix in ("ghp_", "npm_", "nbp_")),
            f"polar_oat_{body}1234567" + number(zlib.crc32(f"{body}1234567".encode()), digits, 6),
            routable + number(zlib.crc32(routable.encode()), digits[:36].lower(), 7),
            f"glsa_{body}12_" + zlib.crc32(f"glsa_{body}12".encode()).to_bytes(4, "little").hex(),
            f"cio_tp_{body}1" + (digits[10:] + digits[:10])[functools.reduce(operator.xor, f"{body}1".encode()) % 62],
        ]
        for index, token in enumerate(tokens):
            self.write(f"c/usr/share/doc/{index}", f"{token}\n")
            self.write(f"c/usr/share/doc/{index}.wrong", f"{token.replace('q7', 'q8')}\n")
        findings = self.report("scan", "c", expect=3)["findings"]
        severities = {finding["path"].split("/")[-1]: finding["severity"] for finding in findings}
        kinds = {"": "high", ".wrong": "medium"}
        self.assertEqual(severities, {f"{n}{end}": kinds[end] for n in range(len(tokens)) for end in kinds})

    def test_what_a_python_package_lists_is_not_high_until_it_is_changed(self):
        text = "password: Kqzt47mwrpx562\n"
        digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
        record = f"shop/a.yml,sha256={digest},{len(text)}\r\nshop/b.yml,sha256={digest[::-1]},{len(text)}\r\n"
        self.write("c/lib/shop-1.dist-info/RECORD", record)
        self.write("c/lib/shop-1.dist-info/INSTALLER", "pip\n")
        for name in "abc":
            self.write(f"c/lib/shop/{name}.yml", text if name == "a" else text.replace("q", name))
        self.assertEqual(self.with_high_findings("c"), {"lib/shop/b.yml", "lib/shop/c.yml"})

    def test_a_lift_is_advised_only_where_it_works(self):
        line = "DB_PASSWORD=Kqzt47mwrpx562\n"
        files = {
            ".env": line,
            "a.yml": "db:\n  password: Kqzt47mwrpx562\n",
            "anchored.yml": "password: &p Kqzt47mwrpx562\nb: *p\n",
            "comment.env": f"PORT=1\n# {line}",
            "app.log": line,
            "logins.csv": "name,password\nshop,Kqzt47mwrpx562\n",
            ".pgpass": "db:5432:shop:ops:Kqzt47mwrpx562\n",
            "settings.py": "import os\nPASSWORD = 'Kqzt47mwrpx562'\n",
        }
        for name, text in files.items():
            self.write(f"c/{name}", text)
        with contextlib.closing(sqlite3.connect(self.scratch / "c/a.db")) as database:
            database.executescript("CREATE TABLE t (password); INSERT INTO t VALUES ('Kqzt47mwrpx562')")
        findings = self.report("scan", "c", expect=3)["findings"]
        fixes = {finding["path"]: finding["fix"] for finding in findings if finding["severity"] != "low"}
        self.assertEqual(fixes.keys(), {*files, "a.db"})
        self.assertEqual({path for path, fix in fixes.items() if "keychain" in fix}, {".env", "a.yml"})
        self.assertIn("database", fixes["a.db"])

    def test_sanitize_takes_a_gitleaks_file_too(self):
        self.write("c/a.txt", "seat_code = qwertyuiop\n")
        self.write("c/rules.toml", RULES)
        self.scrubjay("sanitize", "c", "--yes", "--profile", "rootfs")
        self.scrubjay("sanitize", "c", "--yes", "--profile", "rootfs", "--rules", "c/rules.toml", expect=3)

    @long
    def test_no_key_of_djangos_is_missed(self):
        generator, alphabet = random.Random(1), string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)"
        names = {f"{number}/{name}" for number in range(1000) for name in ("settings.py", ".env")}
        for name in sorted(names):
            key = "".join(generator.choices(alphabet, k=50))
            self.write(f"c/{name}", f"SECRET_KEY='{key}'\n")
        self.assertEqual(names - self.with_high_findings("c"), set())

    @long
    def test_no_random_password_is_missed_as_pyyaml_writes_it(self):
        if subprocess.run([PYTHON, "-c", "import yaml"], capture_output=True).returncode:
            self.skipTest("needs python3-yaml")
        generator, alphabet = random.Random(1), string.ascii_letters + string.digits + string.punctuation
        passwords = {f"{n}.yml": "".join(generator.choices(alphabet, k=generator.randint(12, 32))) for n in range(1000)}
        (self.scratch / "c").mkdir()
        script = """import json, sys, yaml
for name, password in json.load(sys.stdin).items():
    yaml.dump({"db": {"password": password}}, open(name, "w"))"""
        subprocess.run([PYTHON, "-c", script], input=json.dumps(passwords).encode(), cwd=self.scratch / "c", check=True)
        self.assertEqual([passwords[name] for name in passwords.keys() - self.with_high_findings("c")], [])

    def test_a_key_in_der_as_openssl_writes_it(self):
        require("openssl")
        (self.scratch / "c").mkdir()

        def openssl(*words):
            subprocess.run(["openssl", *words], cwd=self.scratch, check=True, capture_output=True)

        for kind in (["rsa"], ["ed25519"], ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"]):
            openssl("genpkey", "-algorithm", *kind, "-outform", "DER", "-out", f"c/{kind[0]}")
            public = ["-pubout", "-outform", "DER", "-out", f"c/{kind[0]}.pub"]
            openssl("pkey", "-inform", "DER", "-in", f"c/{kind[0]}", *public)
        self.assertEqual(self.with_high_findings("c"), {"rsa", "ed25519", "ec"})

    def test_a_policys_rule_may_have_a_providers_id(self):
        self.write("c/a", "ACME-1234\n")
        self.write("p.json", '{"version": 1, "detect": [{"rule": "doppler-token", "pattern": "ACME-[0-9]+"}]}')
        self.assertEqual(self.with_high_findings("c", "--policy", "p.json"), {"a"})

    def test_a_providers_token_has_its_rule_under_any_key(self):
        token = "whsec" + "_q8Zk3LmP0vXc7RtY2bNw5HsJq8Zk3LmP"
        for name, text in {".env": "SECRET=%s\n", "a.json": '{"secret": "%s"}', "log": "got secret=%s ok\n"}.items():
            self.write(f"c/{name}", text % token)
        self.write("c/bare", f"got {token}\n")
        self.write("p.json", '{"version": 1, "accept": [{"match": "**", "rule": "stripe-webhook-secret"}]}')
        self.assertEqual(self.with_high_findings("c"), {".env", "a.json", "log", "bare"})
        self.assertEqual(self.with_high_findings("c", "--policy", "p.json"), set())

    def test_the_rules_of_a_gitleaks_file(self):
        for name, text, _ in SEATS:
            self.write(f"c/{name}", text)
        self.write("c/wide.txt", "seat_code=qwertyuiop".encode("utf-16"))
        expected = {name for name, _, is_found in SEATS if is_found} | {"wide.txt"}
        for saved in (RULES.encode(), RULES.replace("\n", "\r\n").encode("utf-16")):
            self.write("rules.toml", saved)
            self.assertEqual(self.with_high_findings("c", "--rules", "rules.toml"), expected)

    def test_anchors_in_a_gitleaks_file_mean_what_they_do_in_go(self):
        self.write("rules.toml", "[allowlist]\npaths = ['^vendor/']\n[[rules]]\nid = 'a'\nregex = '^ZZ[0-9]{6}$'\n")
        for name, text in {"vendor/a": "ZZ123456", "b": "ZZ123456", "c": "ZZ123456\n"}.items():
            self.write(name, text)
        self.assertEqual(self.with_high_findings(".", "--rules", "rules.toml"), {"b"})

    def test_a_mistake_in_a_gitleaks_file_is_named(self):
        self.write("c/a", "")
        for text, cause in [
            ("[[rules]]\nid = 'a'\nregex = '('\n", "line 3"),
            ("[[rules]]\nid = 'a'\nregex = 'a'\nsecretGroup = 1\n", "secretGroup"),
            ("[extend]\npath = 'other.toml'\n", "another file"),
            ("rules = [", "TOML"),
            ("", "no [[rules]]"),
        ]:
            self.write("rules.toml", text)
            message = self.report("scan", "c", "--rules", "rules.toml", expect=2)["error"]["message"]
            self.assertTrue("rules.toml" in message and cause in message, message)

    def test_many_low_findings_of_a_rule_are_summed_up(self):
        self.write("c/authors", "".join(f"user{number}@corp.org\n" for number in range(30)))
        text = self.scrubjay("scan", "c", expect=None).stdout.decode()
        self.assertIn("30 low findings of email-address in 1 file", text)
        self.assertNotIn("line 2", text)
        self.assertIn("line 30", self.scrubjay("scan", "c", "-v", expect=None).stdout.decode())
