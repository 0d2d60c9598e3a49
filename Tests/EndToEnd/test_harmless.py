"""After masking, the real reader still takes each file."""

import base64
import hashlib
import json
import re
import sqlite3
import zipfile
from contextlib import closing

from harness.handoff import PASSWORD, TOKEN, all_bytes, tar, write_image, zipped
from harness.product import ProductCase, require
from harness.servers import MariaDB, PostgreSQL

BODY = base64.b64encode(hashlib.shake_128(b"key").digest(96)).decode()
KEY = ["-----BEGIN RSA PRIVATE KEY-----", BODY[:64], BODY[64:], "-----END RSA PRIVATE KEY-----"]


def joined(sign):
    return sign.join(f'"{line}\\n"' for line in KEY)


class Sources(ProductCase):
    def check(self, name, text, command):
        self.write("c/.env", f"DB_PASSWORD={PASSWORD}\n")
        self.write(f"c/{name}", text)
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        left = (self.scratch / "c" / name).read_text()
        self.assertEqual([secret for secret in (PASSWORD, TOKEN, BODY[:64], BODY[64:]) if secret in left], [])
        self.assertIn(b"REDACTED-password-1", self.sh(f"cd c; {command}"))

    def test_python(self):
        key = joined("\n  ")
        text = (
            f"token = '{TOKEN}'  # was {PASSWORD}\npassword = token\nkey = ({key})\nprint(f'{{len(key)}} {PASSWORD}')\n"
        )
        self.check("a.py", text, "python3 a.py")

    def test_go(self):
        require("go")
        key = joined(" +\n")
        text = f'package main\nimport "fmt"\ntype T struct {{ Password string; Token []byte }}\nconst key = {key}\n'
        text += f'func main() {{ fmt.Println(T{{Password: `{PASSWORD}`, Token: []byte("{TOKEN}")}}, key, \'"\') }}\n'
        self.check("a.go", text, "GOTELEMETRY=off GOPROXY=off GOFLAGS=-buildvcs=false go run a.go")

    def test_node(self):
        require("node")
        key = joined(" +\n")
        text = f"const quote = /[\"']/, key = {key};\nconst a = {{token: '{TOKEN}', password: key}};\n"
        self.check("a.js", text + f"console.log(`${{a.token}} {PASSWORD}`);\n", "node a.js")

    def test_a_doubt_in_code_changes_nothing_and_is_named(self):
        path = self.write("c/a.py", 'def check(user):\n    password = "sunshine"\n')
        before = path.read_text()
        (finding,) = self.report("sanitize", "c", "--yes", "--mask", "--wipe-findings", expect=3)["findings"]
        self.assertEqual(path.read_text(), before)
        self.assertIn('"accept"', finding["fix"])
        self.scrubjay("sanitize", "c", "--yes", "--policy", self.write_policy(accept=[{"match": "a.py"}]))


class Packages(ProductCase):
    def test_pip_installs_the_wheel(self):
        files = {
            "shop/__init__.py": f'TOKEN = "{TOKEN}"\n',
            "shop-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: shop\nVersion: 1\n",
            "shop-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }

        def line(name, data):
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            return f"{name},sha256={digest},{len(data)}\n"

        record = "".join(line(name, text.encode()) for name, text in files.items()) + "shop-1.dist-info/RECORD,,\n"
        self.write("c/shop-1-py3-none-any.whl", zipped(files | {"shop-1.dist-info/RECORD": record}))
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        wheel = zipfile.ZipFile(self.scratch / "c/shop-1-py3-none-any.whl")
        self.assertIn(
            line("shop/__init__.py", wheel.read("shop/__init__.py")), wheel.read("shop-1.dist-info/RECORD").decode()
        )
        self.sh("/usr/bin/python3 -m pip install -q --no-index --disable-pip-version-check --target site c/*.whl")
        self.assertEqual(self.sh("cd site; python3 -c 'import shop; print(shop.TOKEN)'"), b"REDACTED-github-token-1\n")

    def test_dpkg_verifies_what_it_has_installed_from_the_deb(self):
        require("dpkg")
        self.write("p/usr/share/shop/a.json", json.dumps({"password": PASSWORD}))
        self.write(
            "p/DEBIAN/control", "Package: shop\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: a\n"
        )
        self.sh(
            "chmod 755 p/DEBIAN; (cd p; md5sum usr/share/shop/a.json > DEBIAN/md5sums)\n"
            "dpkg-deb --root-owner-group -b p a.deb"
        )
        self.scrubjay("sanitize", "a.deb", "--output", "b.deb", "--mask")
        dpkg = "PATH=$PATH:/usr/sbin:/sbin dpkg --root=$PWD/root --force-not-root --log=$PWD/log"
        self.sh(f"mkdir -p root/var/lib/dpkg/{{updates,info}}; touch root/var/lib/dpkg/status; {dpkg} -i b.deb")
        self.assertEqual(self.sh(f"{dpkg} --verify shop"), b"")
        self.assertNotIn(PASSWORD.encode(), all_bytes(self.scratch / "root"))

    def test_a_signature_that_no_longer_holds_is_named(self):
        self.write(
            "c/a.jar", zipped({"META-INF/A.SF": "a", "META-INF/A.RSA": "a", "a.properties": f"password={PASSWORD}"})
        )
        self.write("c/b.env", f"PASSWORD={PASSWORD}\n")
        self.write("c/b.env.asc", "a signature")
        warnings = str(self.report("sanitize", "c", "--output", "o", "--mask")["warnings"])
        self.assertRegex(warnings, "a.jar")
        self.assertRegex(warnings, "b.env.asc")

    def test_an_apk_stays_aligned_and_its_resources_are_read(self):
        require("aapt", "zipalign")
        self.write("AndroidManifest.xml", '<manifest package="com.acme.shop"/>')
        self.write("res/values/a.xml", f'<resources><string name="api_secret">{PASSWORD[::-1]}</string></resources>')
        self.sh("aapt package -M AndroidManifest.xml -S res -F a.zip")
        with zipfile.ZipFile(self.scratch / "a.zip", "a") as archive:
            archive.writestr("assets/a.env", f"PASSWORD={PASSWORD}\n", zipfile.ZIP_DEFLATED)
            for name in ("res/a", "res/bc", "lib/x86/libd.so"):
                archive.writestr(name, name)
        self.sh("zipalign -p 4 a.zip a.apk")
        findings = self.report("sanitize", "a.apk", "--output", "b.apk", "--mask", expect=3)["findings"]
        self.assertEqual({one["member"] for one in findings if one["severity"] == "high"}, {"resources.arsc"})
        self.sh("zipalign -c -p 4 b.apk")

    def test_a_small_zip_with_wide_records_is_rewritten(self):
        require("zip", "unzip")
        self.write("a.env", f"PASSWORD={PASSWORD}\n")
        self.sh("zip -q -fz a.zip a.env")
        self.scrubjay("sanitize", "a.zip", "--output", "b.zip", "--mask")
        self.assertEqual(self.sh("unzip -p b.zip"), b"PASSWORD=REDACTED-password-1\n")


class Data(ProductCase):
    def test_a_mask_ends_with_its_cell_or_its_string(self):
        texts = {
            "a.csv": "id,cmd,user\n1,tool --password @,bob\n",
            "b.csv": 'id,prefs\n1,"{""n"": ""ab"", ""access_token"": ""@""}"\n',
            "a.sql": "INSERT INTO t VALUES(1,'mysql -u app -p@','bob');\n",
            "b.sql": "INSERT INTO t VALUES(1,'API_TOKEN=\"@\"','2024-05-01 10:00:00');\n",
            "c.sql": "INSERT INTO t VALUES(1,'mysql -u app -p''@'' db','bob');\n",
            "d.sql": "INSERT INTO t VALUES(1,'password=''@''','bob');\n",
            "a.log": 'INFO {"cmd": "mysql -u app -p@", "user": "bob"}\n',
            "b.log": "host=db:3306|root:@@tcp(db)/app\n",
        }
        for number, (name, text) in enumerate(texts.items()):
            self.write(f"c/{name}", text.replace("@", f"Zq8vLm2Xr9Tk4Wb7Nc{number}d", 1))
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        for name, text in texts.items():
            self.assertEqual(re.sub(r"REDACTED-[a-z-]*\d+", "@", (self.scratch / "o" / name).read_text()), text)

    def test_outside_any_string_a_quote_does_not_end_a_word(self):
        self.write("c/a.sh", "curl -u bob:'}Zq8vLm2Xr9Tk1' h\nmysql -pZq8vLm2X',r9Tk2' db\n")
        self.write("c/b.sh", 'sshpass -p Zq8vLm2X\\",r9Tk3 ssh h\n')
        self.write("c/a.env", "DROP_DB_PASSWORD=r9Tkestrel\nDB_PASSWORD=correct.horse:battery_staple\n")
        self.write("c/a.csv", "id,password\n1,{SSHA}Zq8vLm2Xr9Tk4Wb7Zq8vLm2Xr9Tk4Wb7\n")
        self.write("c/b.csv", "id,password_old\n1,r9Tk4äöüßéWx9L\n".encode("cp1252"))
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        self.assertNotRegex(all_bytes(self.scratch / "o"), b"r9Tk|battery")
        self.sh("sh -n o/a.sh && sh -n o/b.sh")

    def test_a_dump_keeps_to_its_constraints(self):
        digits = "9f3c1a7be4d2508c6b1e7a94d0f25c83"
        cases = [
            ("token IS NULL OR length(token) = 32", f"'{digits}'", 0),
            ("length(token) IN (32, 40)", f"'{digits}'", 0),
            ("NOT (length(token) < 32)", f"'{digits}'", 0),
            ("length(token) = 16", f"X'{digits}'", 0),
            ("typeof(token) = 'text' AND token NOT GLOB '* *'", f"'{digits}'", 0),
            ("token LIKE '9f%'", f"'{digits}'", 3),
            ("token NOT GLOB '*[^0-9a-f]*'", f"'{digits}'", 3),
        ]
        for number, (check, value, status) in enumerate(cases):
            self.write("a.sql", f"CREATE TABLE t (token CHECK ({check}));\nINSERT INTO t VALUES ({value});\n")
            self.scrubjay("sanitize", "a.sql", "--mask", "--output", f"{number}.sql", expect=status)
            self.assertEqual(digits in (self.scratch / f"{number}.sql").read_text(), bool(status))
            self.sh(f"sqlite3 -bail :memory: < {number}.sql")

    def test_a_key_of_one_line_and_a_number_in_yaml(self):
        self.sh("mkdir c; openssl genpkey -algorithm ed25519 | sed 's/^/10:00:00.123 /' > c/a.log")
        self.write("c/a.yml", "card: 4111111111111111\nb: 1\n")
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        self.assertRegex((self.scratch / "o/a.log").read_text(), r"123 REDACTED\S+\n10:00:00.123 -----END")
        self.assertRegex((self.scratch / "o/a.yml").read_text(), r"card: 999\d{6}\n")

    def test_no_mask_breaks_a_line_of_json(self):
        self.write("c/a.log", '{"a":"Kq7zt4Lp","b":12}\n{"a":"b"}\n')
        self.write("values", 'Kq7zt4Lp","b":12\n')
        self.scrubjay("sanitize", "c", "--mask", "--find-file", "values", "--output", "o", expect=3)
        self.assertEqual((self.scratch / "o/a.log").read_text(), (self.scratch / "c/a.log").read_text())

    def test_a_message_in_latin_1_and_the_mark_of_leveldb_in_a_list_of_formats(self):
        self.write(
            "c/a.properties", "BadMessageKey = Le message qui correspond à la clé est perdu.\n".encode("latin-1")
        )
        self.write("c/formats", bytes(300) + bytes.fromhex("57fb808b247547db") + bytes(99) + b"LevelDB table data")
        self.scrubjay("scan", "--strict", "c")

    def test_a_line_of_code_in_a_list_of_strings_keeps_its_quotes(self):
        form = 'saved ["SECRET_KEY = \\"%s\\"","DEBUG = False"]\n'
        self.write("c/a.log", form % "7f3c9a1be4d2408c95aa61e0b7d3f842")
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        self.assertEqual((self.scratch / "o/a.log").read_text(), form % "REDACTED-credential-1")

    def test_a_sentence_ends_with_its_row(self):
        self.write(
            "c/a.tsv",
            'id\tname\tnote\n1\tuser1\tfor a fee, you must pass\n2\tuser2\tto "keep intact all notices". c) You\n',
        )
        self.write("c/a.csv", "id,token\n1,достопримечательность\n".encode("cp1251"))
        self.write("c/a.json", '{"tokens": {"EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v": {"symbol": "USDC"}}}')
        self.scrubjay("scan", "c")

    def test_settings_in_a_table_are_masked_and_load(self):
        serialized = """a:1:{s:8:"password";s:16:"Vq7xLm2''RtZk4Wp1";}"""
        script = (
            f"CREATE TABLE a (n int, note text); INSERT INTO a VALUES (1, '{serialized}');"
            "CREATE TABLE b (name text, locked int, payload json);"
            """INSERT INTO b VALUES ('smtp_password', 0, '"Vq7xLm29RtZk4Wp2"');"""
            "CREATE TABLE c (n int, path text, value text);"
            "INSERT INTO c VALUES (1, 'smtp/password', 'Vq7xLm29RtZk4Wp3');"
            "CREATE TABLE d (id bigint PRIMARY KEY, host varchar(15), latitude decimal(10, 8));"
            "INSERT INTO d VALUES (100234567, 'db.corp.example', 52.520008);"
            "CREATE TABLE e (device_id bigint REFERENCES d (id), vendor_id bigint REFERENCES d (id));"
            "INSERT INTO e VALUES (100234567, NULL);"
            "CREATE TABLE g (id varchar(30) PRIMARY KEY); INSERT INTO g VALUES ('cl9ebqhxk0RtZk600tymydho');"
            "CREATE TABLE h (device_id varchar(30) REFERENCES g (id)); INSERT INTO h SELECT id FROM g;"
        )
        in_bytes = "CREATE TABLE f AS SELECT 'Vq7xLm29RtZk4Wp4'::bytea AS secret_key, 'saw Vq7xLm29RtZk4Wp4' AS note"
        for kind, own in ((PostgreSQL, in_bytes), (MariaDB, "")):
            server = kind(self)
            server.sql(script + own)
            self.write("a.sql", server.dump())
            self.scrubjay("sanitize", "a.sql", "--mask", "--personal-data", "--domain", "corp.example", "--output", "o")
            masked = (self.scratch / "o").read_bytes()
            self.sh("rm o")
            self.assertNotRegex(masked, rb"RtZk|corp\.|52\.52")
            server.load(masked, "copy1")
            self.assertRegex(server.sql("SELECT note FROM a", "copy1"), r's:16:"REDACTED[\w-]{8}";}')

    def test_mariadb_takes_the_mask_of_a_users_hash(self):
        self.write("a.sql", f"CREATE USER app IDENTIFIED BY PASSWORD '*{hashlib.sha1().hexdigest().upper()}';\n")
        self.scrubjay("sanitize", "a.sql", "--mask", "--output", "o.sql")
        masked = (self.scratch / "o.sql").read_text()
        self.assertIn(b"REDACTED".hex(), masked)
        MariaDB(self).sql("FLUSH PRIVILEGES;" + masked)

    def test_mariadb_loads_its_own_tables_and_has_no_binary_key_left(self):
        server = MariaDB(self)
        server.sql(
            "CREATE TABLE p (priv json); INSERT INTO p SELECT json_compact(json_object("
            "'plugin', 'mysql_native_password', 'authentication_string', password('Zq8vLm2Xr9Tk'), 'access', 0));"
            "CREATE TABLE k (api_key binary(16) UNIQUE, secret blob);"
            "INSERT INTO k SELECT unhex(md5(seq)), unhex(sha2(seq, 256)) FROM seq_1_to_199;"
            "INSERT INTO k VALUES ('Zq8vLm2Xr9Tk4Wb7', 'Nc4dLm2Xr9Tk4Wb7Zq8v')"
        )
        for number, flags in enumerate([[], ["--hex-blob"]]):
            self.scrubjay("sanitize", self.write("a.sql", server.dump(*flags)), "--mask", "--output", f"{number}.sql")
            server.load((self.scratch / f"{number}.sql").read_bytes(), f"copy{number}")
            self.assertIn('"authentication_string":"*5245', server.sql("SELECT priv FROM p", f"copy{number}"))
            left = "SELECT count(*), sum(api_key LIKE 'RED%' AND secret LIKE 'RED%') FROM k"
            self.assertEqual(server.sql(left, f"copy{number}").split(), ["200", "200"])

    def test_random_bytes_in_sqlite(self):
        self.sh("mkdir c")
        with closing(sqlite3.connect(self.scratch / "c/a.db")) as database, database:
            database.execute("CREATE TABLE u (token blob)")
            database.executemany("INSERT INTO u VALUES (?)", [[hashlib.sha256(b"%d" % n).digest()] for n in range(200)])
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        with closing(sqlite3.connect(self.scratch / "o/a.db")) as database:
            self.assertTrue(all(token.startswith(b"RED") for (token,) in database.execute("SELECT token FROM u")))

    def test_a_packed_dump_with_a_column_for_secrets_is_not_clean(self):
        server = PostgreSQL(self)
        for column, status in (("note", 0), ("api_key", 1)):
            server.sql(f"CREATE TABLE t_{status} AS SELECT md5('a') AS {column}")
            for flags in (["-Ft"], ["-Fc"], ["-Fc", "--inserts"], ["-Fc", "--data-only"]):
                self.sh("rm -rf o")
                self.write("c/dump", server.dump(*flags))
                result = self.scrubjay("sanitize", "c", "--mask", "--output", "o", expect=status)
                self.assertEqual(b"pg_restore" in result.stdout + result.stderr, bool(status))

    def test_psql_loads_the_dump(self):
        server, uuid = PostgreSQL(self), "7f3c9a52-1be4-4d07-a8c6-52e90d17b3f4"
        server.sql("CREATE TABLE a (id uuid PRIMARY KEY, short varchar(14), settings jsonb, number bigint, raw bytea)")
        settings = json.dumps({"password": PASSWORD, "api_token": uuid, "pin": 4711})
        server.sql(
            f"INSERT INTO a VALUES ('{uuid}', '{PASSWORD}', '{settings}', 4111111111111111, 'see {PASSWORD} too')"
        )
        self.write("c/copy.sql", server.dump())
        self.write("c/inserts.sql", server.dump("--inserts"))
        self.scrubjay("sanitize", "c", "--yes", "--mask")
        for name in ("copy", "inserts"):
            server.load((self.scratch / f"c/{name}.sql").read_bytes(), name)
            row = server.sql("SELECT *, encode(raw, 'escape') FROM a", name)
            self.assertEqual([secret for secret in (uuid, PASSWORD, "4111111111111111") if secret in row], [])
            self.assertRegex(row, r"see \S+ too")

    def test_each_form_of_image_is_taken_by_skopeo(self):
        require("skopeo")
        write_image(self.scratch / "i", {"amd64": [tar({"app/.env": f"PASSWORD={PASSWORD}\n"})]})
        copy = "skopeo --insecure-policy copy -q"
        for transport, flags in (("dir", ""), ("oci", "--dest-compress-format zstd:chunked")):
            with self.subTest(transport):
                self.sh(f"{copy} --dest-decompress oci:i:latest dir:plain.{transport}")
                self.sh(f"{copy} {flags} dir:plain.{transport} {transport}:{transport}")
                self.scrubjay("sanitize", transport, "--yes", "--mask", expect=3)
                self.scrubjay("sanitize", transport, "--output", f"{transport}.out", "--mask")
                self.sh(f"{copy} --dest-decompress {transport}:{transport}.out dir:{transport}.back")
                self.assertIn(b"PASSWORD=REDACTED-password-1", all_bytes(self.scratch / f"{transport}.back"))
