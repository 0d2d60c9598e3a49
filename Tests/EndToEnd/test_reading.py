"""The scanner reads a file as its program does, and a baseline accepts what it has found before."""

import base64
import hashlib
import json
import quopri
import random
import re
import sqlite3
from contextlib import closing

from harness.handoff import TOKEN
from harness.product import CHECKOUT, ProductCase, require

VALUE = "Vx7qLm29tRzw84Kd"
# In each, @ stands for the secret.
READINGS = {
    "source": {
        "a.go": 'package a\nfunc f() { cfg.Password = "@" }\n',
        "a.java": 'class A { void f() { DriverManager.getConnection(url, "app", "@"); } }\n',
        "a.rb": "client.login(user: 'ann', password: '@')\n",
        "b.rb": "Stripe.webhook_secret = %q(@)\n",
        "login.js": "cy.get('#password').type('@');\n",
        "a.cpp": 'Req->SetHeader(TEXT("X-Api-Key"), TEXT("@"));\n',
        "fill.py": 'page.fill("#password", "@")\n',
        "a.kt": 'val all = mapOf("password" to "@")\n',
        "b.kt": 'val header = Credentials.basic("android", "@")\n',
        "b.rs": 'let secret = var("S")\n    .unwrap_or_else(|_| "@".into());\n',
        "b.js": "const header = btoa('admin:@');\n",
        "a.ts": "const apiKey: string = `@`;\n",
        "a.rs": 'const DB_PASSWORD: &\'static str = r#"@"#;\n',
        "a.py": "password = os.environ.get('DB_PASSWORD', '@')\n",
    },
    "commands": {
        ".zsh_history": ": 1700000000:0;anytool deploy --api-secret @ -v\n",
        "crontab": "0 3 * * * /usr/bin/mysqldump -uroot -p@ shop\n",
        "a.service": "[Service]\nExecStart=/usr/bin/redis-cli \\\n  -a '@' ping\n",
        "cmdline": "sqlcmd\0-U\0sa\0-P\0@\0",
        "a.sh": "#!/bin/sh\nmysql -u root -p@;echo done >out.txt\n",
        "b.sh": '#!/bin/sh\nsh -c "tool --password @" && echo "ok"\n',
        "e.sh": "#!/bin/sh\nssh h 'mysql -p@'; echo 'a'\n",
        "f.sh": '#!/bin/sh\necho "$(redis-cli -a @)/foo"\n',
        "g.sh": "#!/bin/sh\nmysql -p@<Dump.sql\n",
        "h.sh": "#!/bin/sh\nx=$(kubectl create secret generic a --from-literal=k=@); echo\n",
        "c.sh": '#!/bin/sh\n: "${DB_PASSWORD:=@}"\n',
        "d.sh": "#!/bin/sh\nsudo -S apt update <<< '@'\n",
        ".bash_history": "smbclient //fs/x -U 'bob%@'\n",
        ".ash_history": "gh secret set DEPLOY --body @\n",
        ".mysql_history": "CREATE\\040USER\\040bob\\040IDENTIFIED\\040BY\\040'@';\n",
        ".rediscli_history": "AUTH default @\n",
        "audit.log": 'type=EXECVE argc=4 a0="sshpass" a1="-p" a2="@" a3="ssh"\n',
        "ps.txt": "root 812 0.0 0.1 ? S 10:02 0:00 curl -u deploy:@ https://ci\n",
    },
    "tables": {
        "a.sql": "INSERT INTO users (id, name, password) VALUES (1, 'it''s', '@');\n",
        "b.sql": "CREATE TABLE t (id int, api_token text);\nINSERT INTO t VALUES (1,'@');\n",
        "c.sql": "COPY public.t (id, password) FROM stdin;\n1\t@\n\\.\n",
        "d.sql": "COPY public.authtoken_token (key, user_id) FROM stdin;\n@\t1\n\\.\n",
        "e.sql": "SET IDENTITY_INSERT [t] ON\nINSERT [dbo].[t] ([Id], [SvcPwd]) VALUES (3, N'@')\nGO\n",
        "titled.csv": "Report,,\n,,\nid,user,password\n1,ann,@\n",
        "a.tsv": "user\tpassword\nann\t@\n",
        "a.md": "| Host | Password |\n|---|---|\n| db1 | `@` |\n",
        "b.md": "| Site | WPA key |\n|---|---|\n| Pier | @ |\n",
        "c.md": "| Service | API key |\n|---|---|\n| maps | @ |\n",
        "settings.csv": "key,value\nsmtp_password,@\n",
    },
    "siblings": {
        "a.resx": '<root><data name="Password" xml:space="preserve"><value>@</value></data></root>\n',
        "soap.log": 'sent <wsse:Password Type="PasswordText">@</wsse:Password>\n',
        "escaped.log": "sent &lt;wsse:Password&gt;@&lt;/wsse:Password&gt;\n",
        "unraid.xml": '<Config Name="Root login" Target="MYSQL_ROOT_PASSWORD" Mask="true">@</Config>\n',
        "item.json": '{"name": {"S": "db_password"}, "value": {"S": "@"}}',
        "de.json": '{"password": "@"}',
        "a.jmx": '<elementProp name="a">\n<stringProp name="Argument.value">@</stringProp>\n'
        '<stringProp name="Argument.name">j_password</stringProp>\n</elementProp>\n',
        "a.json": '[{"name": "DB_PASSWORD", "value": "@"}]',
        "terraform.tfstate": '{"instances": [{"attributes": {"result": "@"}, '
        '"sensitive_attributes": [[{"type": "get_attr", "value": "result"}]]}]}',
        "state": '{"outputs": {"x": {"value": "@", "sensitive": true}}}',
        "pod": "env:\n  - name: API_TOKEN\n    value: @\n",
        "a.config": '<appSettings><add key="SmtpPassword" value="@"/></appSettings>',
    },
    "logs": {
        "colour.log": "\x1b[36mpassword\x1b[0m=\x1b[1m@\x1b[0m\n",
        "syslog": "Jan  1 00:00:00 h app: env:#012PASSWORD=@#012HOME=/\n",
        "nested.log": 'INFO body="{\\"data\\":\\"{\\\\\\"password\\\\\\":\\\\\\"@\\\\\\"}\\"}"\n',
    },
    "prose": {
        "fr.txt": "Le mot de passe est « @ » merci\n",
        "a.tex": "The password is \\texttt{@}.\n",
        "a.rtf": "{\\rtf1 Login is secretary, password \\b @\\b0\\par\n}",
        "bold.html": "<p>The password is&nbsp;<b>@</b></p>\n",
        "wide.txt": "The password\u00a0is\u00a0@\n",
        "notes.txt": "The password for the staging database is @.\n",
        "mail.html": "<p>Your temporary password: <b>@</b></p>\n",
        "asked.txt": "ann: what's the password for grafana?\nbob: @\n",
        "chat.txt": "ann: use @ as the admin password\n",
        "ftp.eml": "Sorry about that, I reset it. Try logging in as printshop with @ and tell me if it works.\n",
        "live.eml": "Here is the password for your live account:\n\n    @\n",
        "pdf.txt": "I sent the PDF separately. You will need @ to open it.\n",
    },
}
HARMLESS = {
    "a.py": 'password: SecretStr = Field(alias="db_password")\nTOKEN_FIELD = "access_token"\n',
    "a.swift": "let password: KeyPath<User, String> = \\.password\nvar token: AuthenticationToken2\n",
    "a.go": 'type A struct {\n\tPassword string `json:"password,omitempty"`\n}\n',
    "history": "mysql -p shop\nssh -p 2222 host\ntool --password-file /run/secrets/db\n",
    "a.sql": "INSERT INTO users (id, password_changed_at) VALUES (1, '2024-02-29');\n",
    "a.json": '[{"name": "LOG_LEVEL", "value": "Vx7qLm29tRzw84Kd", "sensitive": false}]',
    "de.json": '{"apiKey": "API-Schlüssel"}',
    "a.ps1": "$c = Get-Credential -Message 'Enter your admin password'\nGet-ADUser -Filter *\n",
    "smb.conf": "[global]\npassword server = dc02.corp.local\n",
    "migrations.tsv": "8\tadd_password_reset_token\tc3903ff97db282ce766b71b797d71c55\n",
    "open.txt": "You will need Acrobat2020 to open it.\n",
    ".gitconfig": "[alias]\n\tpw = push --force-with-lease\n",
    "nginx.conf": "pid a;\nuser nginx101 nginx101;\nevents {}\n",
    "open.sh": 'echo "Opening encrypted volume" | logger -t cryptsetup\n',
    "who.log": "start\nuser jsmith Windows10Pro\nend\n",
    ".zhistory": "kubectl get secret ingress-tls-2024 -n edge\n",
    "spans.ndjson": '{"span":"auth.verify_password","ms":212}\n{"span":"charge","ms":3}\n',
    "go.txt": "--- PASS: TestToken_Expiry2038 (0.01s)\n",
    "minutes.txt": "Agreed to move every shared password to KeePassXC by September.\n",
    "a.bat": "set /p PASS=Enter password: \n",
    "shapes.json": '{"ApiKey": "__stringMin24Max512PatternAZaZ0902", "doc": "otpauth://totp/a?secret=$Base32String"}',
    "de-AT.json": '{"password": "Passwort", "confirm_password": "Wiederholen"}',
    "ja.yml": "reset_password_token: 再設定用トークン\n",
    "strings.xml": '<resources><string name="show_secret">Reveal</string></resources>\n',
    "messages_es.properties": "login.password=Contrase\\u00f1a\n",
    "design.json": '[{"token": "space.inset.200"}, {"NextToken": "q7ZkP2vXw9LmT4bNc8RdY1sH"}]',
    "vault.json": '{"SqlPassword": "@Microsoft.KeyVault(SecretUri=https://kv.vault.azure.net/secrets/sql/d80e3811)"}',
    "Unattend.xml": "<Password><Value>*SENSITIVE*DATA*DELETED*</Value></Password>\n",
    "sankey.json": '[{"source": "Login", "target": "Password", "value": 1250}]',
    "classes.txt": "a/Sets$5$1$1$UnmodifiableIteratorOfSets.class\n",
    "fetch.sh": "#!/bin/bash\nwget --auth=admin:$PW x\n",
    "zfcd": 'eval set -- "${ZFTP_PWD:s!$1!$2!}"\n',
    "skip.yml": 'ignore_pat: "\\\\.(gz|bz2|zip|tgz)$"\n',
    "editing.txt": 'Mnemonic: "goto file".\n',
    "routes.yml": "reset_password: auth#reset\n",
    "chart.yaml": f"annotations:\n  checksum/secret: {hashlib.sha256().hexdigest()}\n",
    ".bashrc": "export PASSWORD_STORE_KEY=3AA5C34371567BD2\n",
    "ids.csv": "x,id\n" + "".join(f"{number},{random.Random(number).getrandbits(53)}\n" for number in range(200)),
    "services": "kpasswd\t\t464/tcp\n",
    "debconf.conf": "#BindPasswd: secret\n#KeyByKey: 0\n",
    "pyproject.toml": '[project.scripts]\nreset-password = "app.cli:reset"\n',
    "md5sums": "f37a618c1076c36474a8befa6a466cd9  bin/pwd\n61b8680dc559f48c6fba7e7b363feb6f  bin/readlink\n",
    "symbols": " sd_bus_open_user@LIBSYSTEMD_221 221\n",
    "a.1": "With username and password authentication, this will \\fIonly\\fR affect you.\n",
    "did.txt": "The key type is Ed25519VerificationKey2020 and it is used for the proof.\n",
    "secret.yaml": "apiVersion: v1\nkind: Secret\ndata:\n  ca.pem: "
    + base64.b64encode(b"-----BEGIN CERTIFICATE-----\n" + b"MIIFazCC" * 40 + b"\n-----END CERTIFICATE-----\n").decode(),
    "ansible.log": 'ok: [db1] => {"login_password": "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"}\n',
    "a.rs": 'const PASSWORD_ALPHABET: &[u8] = b"ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz23456789";\n',
    "tools.txt": "I used Acrobat2020Pro to open the file.\n\n\nThe error code for the entry is 1062.\n",
    "NEWS": "* Avoid an overflow of the unsigned int in a call, as it is in Fax3Encode2DRow\n",
    "key.txt": "It is a new signing key, and the fingerprint is SHA256:MboDo1OUZfouEx/CqPlfXnrQS7nNYBLxApAkzAOq.\n",
    "error.log": "Error reading password for user bob: remote host closed connection\n",
    "test.log": "pass TestSha256Sum\n",
    "reset.txt": "We reset the password for the following user:\n\nJSmith2024\n",
    "say.sh": 'echo -e "password=not set yet"\n',
    "errors.json": '{"errors": {"password": "is too short"}}',
    "it.txt": "We reset the password for Deploy01 after the move to Windows2019 servers.\n",
    "api.json": '{"auth": ["aws.auth#sigv4"], "Password": {"shape": "XmlStringMaxLen256"}}',
    "arn.json": '{"ARN": "arn:aws:secretsmanager:us-west-2:123456789012:secret:MyTestDatabaseSecret-a1b2c3"}',
    "a.html": '{% include "f.html" with password=form.password1 %}\n',
    "notes.txt": "The password for the router is written on its label.\n",
    "link.html": '<p>Give the password to <a href="people.html#desk-2">the desk</a>.</p>\n',
    "form.html": 'Password: <input name="Login_Field7">\n<input type=password id="Login_Field8">\n',
    "limits.csv": "id,password\n1,{{db_password}}\n",
    "auth.log": 'Failed password for user="jsmith2024"\n',
    "listing.html": "<pre>\n  printf(&quot;Password is correct.&quot;);\n</pre>\n",
    "changes.md": "* crypto: allow zero-length secret KeyObject\n* url: the password is kept by TupleOrigin#toString\n"
    "* The password is hashed, and then ChaCha20 is used on it.\n",
    "pages.json": '{"input_token": "ExclusiveStartShardId", "flag": {"name": "--password", "value": "VALUE"}}',
}


class Reading(ProductCase):
    def counted(self, *words):
        return [one for one in self.report("scan", *words, expect=None)["findings"] if one["severity"] != "low"]

    def test_each_is_found_by_itself_and_only_its_value_changes(self):
        files = {f"{kind}/{name}": text for kind, texts in READINGS.items() for name, text in texts.items()}
        # Each has another value, so that none is found as a copy.
        values = {name: f"{VALUE}{index}" for index, name in enumerate(files, 10)}
        for name, text in files.items():
            self.write(f"c/{name}", text.replace("@", values[name]))
        self.assertEqual({one["path"] for one in self.counted("c")}, set(files))
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        for name, text in files.items():
            before, _, after = text.partition("@")
            new = (self.scratch / "o" / name).read_text()
            self.assertTrue(new.startswith(before) and new.endswith(after) and VALUE not in new, (name, new))

    def test_secrets_that_are_plain_words_or_uuids(self):
        uuid = "45adeae3-15a4-42e6-8496-212f8b861bb6"
        forms = {
            "a.txt": ("I made an app password for the scanner: %s\n", "fanm ypri iuke cybb"),
            "b.txt": ("The master password is:\n\n%s\n", "copper turnip anvil tulip walnut"),
            "c.txt": ("I changed it, the wifi password is %s now\n", "meadowmango"),
            "d.txt": ("Set up the Pi. Used %s as the sudo password, for now.\n", "M4pl3!90"),
            "e.txt": ("The wifi is Curlew and the key is **%s**.\n", "saltmarsh1887"),
            "f.txt": ("Let yourself in, the code for the key safe is %s and the kettle is on.\n", "5907"),
            "a.env": ("API_KEY='%s'\n", "$uperSecretKey123"),
            "b.env": ("DB_PASSWORD=%s\n", "admin#reset"),
            "ja.txt": ("共有PCのパスワードは %s です。\n", "sakuramochi39"),
            "modem.cap": ('AT+CWJAP="Boathouse","%s"\n', "rowrowrow123"),
            "klist.txt": ("4 host/a@B (aes256-cts-hmac-sha1-96)  (0x%s)\n", hashlib.sha256(b"a").hexdigest()),
            "hardhat.js": ('module.exports = {accounts: ["0x%s"]}\n', hashlib.sha256(b"b").hexdigest()),
            "signer.xml": (
                "<Exponent>AQAB</Exponent><D>%s</D>",
                base64.b64encode(random.Random(1).randbytes(99)).decode(),
            ),
            "application-hr.properties": ("db.password=%s\n", "Sunshine"),
            "README.md": ("The password is %s.\n", "Correct-Horse-Battery"),
            "c.env": ("NEXT_SESSION_TOKEN=%s\n", "q7ZkP2vXw9LmT4bNc8RdY1sH"),
            "d.env": ("AUTH=%s\n", "blue.tiger.runs77"),
            "e.env": ("SECRET_KEY='%s'\n", "k3)$v9x0q7m2w8z5r1t6y4u0p9a7s3d5f1(h#j@l^"),
            "wallet.json": ('{"mnemonic": "%s"}', "legal-winner-thank-year-wave-sausage-worth-useful"),
            "translation-service.yml": ("password: %s\n", "Sunshine"),
            "spring.yml": ("x: ${DB_PASSWORD:%s}\n", "P!ssw0rd9xQ"),
            "box.txt": ("upstairs cupboard\npass %s\n", "tWSy!98m6d^nLQ"),
            "g.txt": ("Their client secret is %s and the scope is orders.read.\n", uuid),
            "h.md": ("App | Client secret\n--- | ---\nPortal | %s\n", uuid),
            "i.scala": ('object A {\n  val clientSecret =\n    "%s"\n}\n', uuid),
        }
        for name, (form, value) in forms.items():
            self.write(f"c/{name}", form % value)
        self.assertEqual({finding["path"] for finding in self.counted("c")}, set(forms))

    def test_the_values_of_a_statement_and_its_parameters(self):
        insert = "INSERT INTO users (name, password) VALUES"
        lines = [
            f"LOG: statement: {insert} ('a,b', '@'), ('c', NULL);",
            f"psql -c \"{insert.lower()} ('ann', '@')\"",
            f'query: {insert} ($1, $2) RETURNING "id" -- PARAMETERS: ["ann","@"]',
            f"INFO {insert} (?, ?)\nINFO [generated in 0.0002s] ('ann', '@')",
            f"{insert} " + "('somebody', NULL), " * 500 + "('ann', N'@')",
            f"{insert} (?, ?)\n[parameters: [(None, '@'), ('bob', '@')]]",
            "SELECT a\nFROM u\nWHERE b = ? AND api_token = ?\nINFO [cached since 2s ago] (True, '@')",
            "SELECT a FROM u WHERE api_token = ?\nINFO loaded order ('q7ZkP2vXw9LmT4bNc8RdY1sH', 5)",
            f'{insert} (?, ?) [["name", "Alice_Smith99"], ["password", "[FILTERED]"]]',
            "SELECT a FROM u WHERE api_token = ? AND b IN ('c', 'd')\nINFO sqlalchemy.engine.Engine ('@',)",
            "SELECT a FROM u WHERE b = ? AND c IN\n(SELECT d FROM e) AND api_token = ?\n[parameters: ('bob', '@')]",
            "(SELECT a FROM u WHERE password = %s) UNION (SELECT b FROM v); args=('@',)",
            "(0.001) UPDATE u SET a = %s, password = %s WHERE id = %s; args=(1, '@', 3)",
            "LOG: execute: UPDATE u SET api_token = $2 WHERE id = $1\nDETAIL: parameters: $1 = '4', $2 = '@'",
        ]
        self.assert_only_the_value_goes({f"{number}.log": line + "\n" for number, line in enumerate(lines)})

    def test_links_transcripts_and_files_of_logins(self):
        self.assert_only_the_value_goes(
            {
                "a.log": "GET /v1/current.json?key=@&q=Paris 200\nGET /verify/3f2b8c1e-9a47-4d6b-b1c5-7e0f92a4d8c3\n",
                "b.log": "Choose one at http://shop.acme.io/accounts/reset/MQ/@/\n",
                ".curlrc": 'user = "dev:@"\nuser-agent = "a:Firefox128"\n',
                "ftp.sh": "#!/bin/sh\nftp -n host <<EOF\nuser backup @\nput x\nEOF\n",
                "a.sh": "#!/bin/sh\nAPI_TOKEN=@${SUFFIX}\necho\n",
                "irc.log": "19:00:15 bot /msg NickServ IDENTIFY @\n",
                "seed.sql": "INSERT INTO u (a, b) VALUES ('admin', crypt('@', gen_salt('bf')));\n",
                "github-recovery-codes.txt": "Keep these safe.\n\n@\n",
                "dump.json": '[{"model": "sessions.session", "pk": "@", "fields": {}}]',
            }
        )

    def test_more_tables_commands_and_languages(self):
        files = {
            "a.html": "<thead><tr><th>A</th><th>Password</th></tr></thead>\n<tbody>\n<tr><td>av</td><td>@</td></tr>\n",
            "a.wiki": "{|\n! Host !! Password\n|-\n| pc || @\n|}\n",
            "a.txt": "||Model||Admin password||\n|TC21|@|\n",
            "a.sql": "UPDATE settings\n   SET value = '@'\n WHERE name = 'carrier.webhook_secret';\n",
            "a.ps1": '& 7z.exe a "-p@" a.7z *.csv\n',
            "a.clj": '(def spec {:user "rota" :password "@"})\n',
            "a.sh": 'echo -n "my @ bees" | cryptsetup luksOpen /dev/sdb1 data -\n',
            "fr.txt": 'Le mot de passe de la session est "@" et il ne faut pas le changer.\n',
            "ja.txt": "パスワードは「@」です。\n",
        }
        for number, (name, text) in enumerate(files.items(), 10):
            self.write(f"c/{name}", text.replace("@", f"Confetti{number}June"))
        self.write("c/.history", "mosquitto_sub -u zigbee -P h0neyc0mb\n")
        self.write("c/mysqld.log", "[Server] A temporary password is generated for root@localhost: q;Tf7kd>Wu2h\n")
        self.write("c/join.sh", "kubeadm join a:6443 --token piiohi.a5bxhqjyra2zrlrz\n")
        self.assertEqual({one["path"] for one in self.counted("c")}, {*files, ".history", "join.sh", "mysqld.log"})

    def assert_only_the_value_goes(self, files):
        for index, (name, text) in enumerate(files.items(), 10):
            self.write(f"c/{name}", text.replace("@", f"c7Hq2Lx9Vb4NkT8mZr3Wd6Wz{index}"))
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        for name, text in files.items():
            self.assertEqual(re.sub(r"REDACTED-[a-z-]*\d+", "@", (self.scratch / "o" / name).read_text()), text)

    def test_tables_that_are_named_for_secrets(self):
        tables = {
            "authtoken_token": "key",
            "api_keys": "key",
            "tokens": "value",
            "otp_totp_totpdevice": "key",
            "sessions": "id, payload",
            "chat_sessions": "id, title",
        }
        script = 'CREATE TABLE u (recovery_codes); INSERT INTO u VALUES (\'["3f9a1c07d2", "8be4419a7f"]\');\n'
        for number, (table, columns) in enumerate(tables.items()):
            values = f"'Hk29dLq0PzX7vB4nM1cR8tY5wE3uI6o{number}'" + ", ''" * columns.count(",")
            script += f"CREATE TABLE {table} ({columns}); INSERT INTO {table} VALUES ({values});\n"
        self.write("a.sql", script)
        self.sh("sqlite3 a.db < a.sql")
        for name in ("a.sql", "a.db"):
            self.scrubjay("sanitize", name, "--mask", "--output", f"o{name}")
            self.assertEqual(re.findall(rb"I6o\d|3f9a1c|8be441", (self.scratch / f"o{name}").read_bytes()), [b"I6o5"])

    def test_such_a_table_whose_columns_change_in_the_log(self):
        self.sh("mkdir c")
        with closing(sqlite3.connect(self.scratch / "a.db")) as database:
            database.executescript(
                "CREATE TABLE tokens (b, value);"
                "INSERT INTO tokens SELECT 1, hex(randomblob(16)) FROM pragma_function_list;"
                "PRAGMA journal_mode = wal; CREATE TABLE n (a, b, c, value);"
                "INSERT INTO n SELECT 1, b, 2, value FROM tokens; UPDATE tokens SET b = 2;"
                "DROP TABLE tokens; ALTER TABLE n RENAME TO tokens"
            )
            self.sh("cp a.db a.db-wal c")
        self.assertEqual({one["path"] for one in self.counted("c")}, {"a.db", "a.db-wal"})

    def test_the_keys_of_gnupgs_agent(self):
        require("gpg")
        self.sh("mkdir -m 700 -p c/g")
        self.addCleanup(self.sh, "for home in c/g o/g; do gpgconf --homedir $home --kill all; done")
        for kind in ("ed25519", "rsa2048"):
            self.sh(f"gpg --homedir c/g -q --batch --passphrase '' --quick-gen-key {kind} {kind}")
        self.scrubjay("sanitize", "c/g/private-keys-v1.d", "--mask", "--output", "keys")
        for kind in ("ed25519", "rsa2048"):
            self.sh(f"echo | gpg --homedir c/g --batch -u {kind} --clearsign")
            self.sh("gpgconf --homedir c/g --kill all; rm -rf o; cp -a c o; cp keys/* o/g/private-keys-v1.d")
            self.sh(f"! echo | gpg --homedir o/g --batch -u {kind} --clearsign")

    def test_lists_places_in_calls_and_words_that_are_set_apart(self):
        key = ", ".join(f"0x{byte:02x}" for byte in hashlib.md5(b"key").digest())
        files = {
            "a.c": f"static const uint8_t aes_key[16] = {{\n  {key}\n}};\n",
            "A.java": "class A { char[] password = {'K','q','7','z','t','4','!','m'}; }\n",
            "a.ts": "const API_TOKEN = [\n  '9bEM4Y94zBt39Cr1',\n  'xQ7kw2ZLp4',\n].join('');\n",
            "a.sh": "#!/bin/sh\nAPI_TOKEN=$(cat <<EOF\nq7ZkP2vXw9LmT4bNc8RdY1sH\nEOF\n)\necho\n",
            "a.py": "server.login(SENDER, 'qzvhmtkdrwpxbnla')\n",
            "a.js": "jwt.sign({ sub: u.id, a: 1 }, 'gl4cier-mustard-9921-radio');\n",
            "a.rb": 'authenticate_with name: "staff", password: "pickled-comet-ladder"\n',
            "a.rst": "When prompted for the password, type ``Sw1tch.over.elm`` and press Enter.\n",
            "a.txt": "Root password ... OAlJyLczWWkYYALy\n",
            "a.side": '{"command": "type", "target": "id=password", "value": "Tamarindo#84"}',
            "a.html": f'<meta name="api-token" content="{VALUE}">\n',
            "a.json": '{"tokens": {"c7Hq2Lx9Vb4NkT8mZr3Wd6Wz": {"user": "ann"}}}',
        }
        for name, text in files.items():
            self.write(f"c/{name}", text)
        self.assertEqual({finding["path"] for finding in self.counted("c")}, set(files))
        report = self.report("sanitize", "c", "--mask", "--output", "o", expect=3)
        self.assertEqual({one["path"] for one in report["findings"]}, {"a.c", "A.java", "a.rb", "a.sh"})

    def test_names_types_and_harmless_values_are_no_findings(self):
        for name, text in HARMLESS.items():
            self.write(f"c/{name}", text)
        self.assertEqual(self.counted("c"), [])

    def test_a_dressed_up_word_near_talk_of_a_password(self):
        self.write("c/a.txt", "Ben set Lighthouse_92 as the root password on the new box.\n")
        self.write("c/b.txt", "the password I gave you was wrong\nit's actually Trondheim_97 with a capital T\n")
        self.write("c/c.txt", "共有サーバーのパスワードはSakura_0401です。\n")
        self.write("c/d.txt", "I have reset his password to nwMfAhWxI3 and told him.\n")
        self.write("c/e.html", "<p><b>Password:</b> SEABWzNyppnA</p>\n")
        self.assertEqual(len(self.counted("c")), 5)

    def test_what_people_write_in_any_order(self):
        texts = [
            "Wifi is BT-7KQ2XM and the key is <c7RfmT4aVdq9Le>. Signal is poor in the back.",
            "Alan said that the PIN for the card reader has been changed to <730914>. Tell the others.",
            "The alarm code is <49172>, you get thirty seconds after opening the door.",
            "He gave me a token for production, <9f3c71ab52e84d06b7a1c4e9d2f8035b>, good until December.",
            "It was on factory settings so I changed the admin login to <L33ds-br@nch-rtr> before leaving.",
            'The staff SSID uses WPA2 with "<the kettle is always on>" as the passphrase.',
            "Mum: what's the wifi password\nBen: <rufusthedog>\n",
            "Mum: can you send me the wifi password?\nBen: <biscuitthecat>\n",
            "The combination of the safe is <482193> if you need it.",
            *(
                f"The password is <{word}>"
                for word in ("PurpleMonkeyDishwasher", "BlueHorse#staple", "MyRedTigerJumped")
            ),
            'Dim password As String="<Dr7kQm92xLp4Zw8>"',
            '{"s3SecretKeyV2EU1": "<Mr7kQm92xLp4Zw8Kd83mZq1>"}',
            "zed: rcon pass is <creeperAwMan> dont leak it",
            "Fixed the login page, so that it is shown (closes: Bug#255472) since 5-Jun-95.",
            "The password is base64-encoded. The password is URL-encoded.",
            'It says that the password is "too short or too common".',
            "Did you reset your password?\nBob: yesterday\n",
            "The login is slow with 10000 users, so we pin the port to 8080 in a combination of the two.",
            "We have had the admin console since we moved to PostgreSQL16, and it is fine.",
            "|1|lRvoSei/RIHzKfVfwPwsIgSB2Sg=|L9U35ETwVSYhqZMWootFVznsd5w= ssh-rsa AAAA",
            "The password is unnecessary. The PIN was changed in 2019, and the password is mandatory.",
        ]
        for number, text in enumerate(texts):
            self.write(f"c/{number}.txt", re.sub("[<>]", "", text))
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        masked = [(self.scratch / f"o/{number}.txt").read_text() for number in range(len(texts))]
        self.assertEqual(
            [re.sub(r"REDACTED-\w+-\d+", "#", text) for text in masked], [re.sub("<.*>", "#", text) for text in texts]
        )

    def test_arrays_and_bytes_in_a_dump_keep_their_form(self):
        columns = "CREATE TABLE u (\n    recovery_codes text[],\n    password text[]\n);\n"
        rows = (
            f"COPY u (recovery_codes, password) FROM stdin;\n{{{{{VALUE},Kd48wzRt92mLq7xV}}}}\t{{{VALUE},NULL}}\n\\.\n"
        )
        self.write("c/a.sql", columns + rows)
        self.write("c/b.sql", f"CREATE TABLE u (api_key); INSERT INTO u VALUES(X'{(2 * VALUE).encode().hex()}');\n")
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        masked = (self.scratch / "o/a.sql").read_text()
        self.assertRegex(masked, re.escape(columns) + r".*\n\{\{REDACTED-\d+,REDACTED-\d+\}\}\t\{REDACTED-\d+,NULL\}\n")
        self.assertIn(b"REDACTED-", self.sh("sqlite3 :memory: '.read o/b.sql' 'SELECT * FROM u'"))

    def test_joined_literals(self):
        self.write("c/a.py", f'key = ("{TOKEN[:12]}"\n       "{TOKEN[12:]}")\nprint(key)\n')
        self.write("c/a.js", f"const password = '{VALUE[:5]}' + '{VALUE[5:]}';\n")
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        self.assertRegex(self.sh("python3 o/a.py"), rb"^REDACTED-")
        self.assertNotIn(VALUE[5:], (self.scratch / "o/a.js").read_text())

    def test_no_part_of_a_value_stays(self):
        files = {
            "a.sh": """#!/bin/sh\nmysql -p'Xk29fj3L'"q0zPw81n"\n""",
            "b.sh": """#!/bin/sh\ncurl -u "bob:Xk7vQ2"'!q0zPw9t' x\nmysql -p'Xk7vQ2><q0zPw9x'\n""",
            "a.yml": 'password: "no more q0zPw 4711!"\n',
            "copy.txt": "see Xk29fj3Lq0zPw81n\n",
            "a.py": 'password = ("Yk29fj3L"  # first\n    "q0zPw81m")\n',
            "a.sql": "ALTER ROLE app PASSWORD 'Kq7''vq0zPw2w';\n",
            "a.log": "password: Eb3xT7w2)q0zPw81o\n",
            "a.eml": "Content-Transfer-Encoding: quoted-printable\n\nthe password is AbjSmRP1KTtf93zo=\nq0zPw81p ok\n",
            "compose.yml": "DB_PASSWORD: Zr8$$q0zPw81q\n",
            "copy.md": "see Zr8$q0zPw81q\n",
        }
        for name, text in files.items():
            self.write(f"c/{name}", text)
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        self.assertEqual([name for name in files if "q0zPw" in (self.scratch / "o" / name).read_text()], [])
        self.sh("sh -n o/a.sh; sh -n o/b.sh; python3 o/a.py")

    def test_a_value_across_a_soft_line_break_of_a_mail(self):
        body = quopri.encodestring(f"{'é' * 9} password={VALUE} thanks\n".encode())
        self.assertNotIn(VALUE.encode(), body)
        self.write("c/a.eml", b"Subject: a\nContent-Transfer-Encoding: quoted-printable\n\n" + body)
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        text = quopri.decodestring((self.scratch / "o/a.eml").read_bytes()).decode()
        self.assertTrue(text.endswith("é password=REDACTED-password-1 thanks\n"), text)

    def test_key_material_as_its_programs_write_it(self):
        require("openssl", "keytool")
        self.sh("""
            mkdir c; openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=a 2>/dev/null
            openssl pkcs12 -export -inkey key -in cert -passout pass:changeit -out c/bundle
            keytool -genkeypair -keyalg EC -dname CN=a -storetype JKS -storepass changeit -keypass changeit \\
                -keystore c/store 2>/dev/null
            keytool -importcert -noprompt -file cert -storetype JKS -storepass changeit -keystore c/trust 2>/dev/null
            openssl pkey -in key -text -noout > c/printed
            cp cert c/cert; grep -v -- ----- key | tr -d '\\n' | sed 's/^/blob /' > c/bare
        """)
        signature = base64.b64encode(bytes(range(7, 135))).decode()
        start = '<Assertion xmlns="urn:oasis:names:tc:SAML:2.0:assertion">'
        self.write("c/saml", f"{start}<SignatureValue>{signature}</SignatureValue></Assertion>")
        self.write("c/url", "GET /a?X-Amz-Expires=9&X-Amz-Signature=" + bytes(range(90, 250, 5)).hex() + "\n")
        self.assertEqual(
            {one["path"] for one in self.counted("c")}, {"bundle", "store", "bare", "printed", "saml", "url"}
        )

    def test_a_generated_password_with_few_turns_or_a_term_in_it(self):
        values = "5bktnMD7dgcg7q osxhigneUipK7q cXaHLrYJaeht x7ntz789kf I0Y0RYFDLY db1baf9218 md9zvhk0yfhdkzzx".split()
        for value in values:
            self.write(f"c/{value}.py", f'DB_PASSWORD = "{value}"\n')
        names = "HmacSHA256 ChangePasswordForm PBKDF2WithHmacSHA1 strengthCheck base64encoded bcryptHash PKCS12Store"
        names += " KxECDHE-PSK"
        self.write("c/terms.py", "".join(f'SECRET = "{name}"\nPASSWORD = "{name}"\n' for name in names.split()))
        found = {one["path"] for one in self.report("scan", "c", expect=3)["findings"] if one["severity"] == "high"}
        self.assertEqual({path.removeprefix("c/") for path in found}, {f"{value}.py" for value in values})


class Baselines(ProductCase):
    def setUp(self):
        super().setUp()
        self.write("c/a.env", f"DB_PASSWORD=Tulips&Rain58\nGH={TOKEN}\n")
        self.write("baseline.json", self.scrubjay("scan", "c", "--json", expect=3).stdout)

    def new(self, root="c"):
        report = self.report("scan", root, "--baseline", "baseline.json", expect=None)
        return [(one["path"], one["rule"]) for one in report["findings"]]

    def test_it_survives_moved_lines_and_another_checkout(self):
        self.write("elsewhere/a.env", f"# new\nGH={TOKEN}\n\nDB_PASSWORD='Tulips&Rain58'\n")
        self.assertEqual(self.new("elsewhere"), [])
        self.scrubjay("sanitize", "elsewhere", "--baseline", "baseline.json", "--mask", "--output", "o")
        self.assertIn(TOKEN, (self.scratch / "o/a.env").read_text())

    def test_another_value_or_file_is_new(self):
        self.write("c/a.env", f"DB_PASSWORD=Tulips&Rain59\nGH={TOKEN}\n")
        self.write("c/b/a.env", f"GH={TOKEN}\n")
        self.assertEqual(self.new(), [("a.env", "password"), ("b/a.env", "github-token")])

    def test_another_binary_key_is_new(self):
        require("openssl")
        make = "openssl genpkey -algorithm ed25519 -outform DER -out c/key"
        self.sh(make)
        self.write("baseline.json", self.scrubjay("scan", "c", "--json", expect=3).stdout)
        self.assertEqual(self.new(), [])
        self.sh(make)
        self.assertEqual(self.new(), [("key", "private-key")])

    def test_with_v_a_new_baseline_keeps_what_the_old_one_accepts(self):
        self.write("baseline.json", self.scrubjay("scan", "c", "--json", "-v", "--baseline", "baseline.json").stdout)
        self.assertEqual(self.new(), [])

    def test_sarif_has_the_same_fingerprints(self):
        sarif = self.scrubjay("scan", "c", "--format", "sarif", expect=3).stdout.decode()
        for finding in json.loads((self.scratch / "baseline.json").read_text())["findings"]:
            self.assertIn(finding["fingerprint"], sarif)

    def test_stored_fingerprints_still_hold(self):
        self.write("baseline.json", (CHECKOUT / "Tests/Fixtures/baseline-1.json").read_bytes())
        self.assertEqual(self.new(), [])

    def test_what_is_no_baseline(self):
        for text in ("", "[]", '{"findings": [{"path": "a.env"}]}'):
            self.write("baseline.json", text)
            self.assertIn(b"scan --json", self.scrubjay("scan", "c", "--baseline", "baseline.json", expect=2).stderr)
