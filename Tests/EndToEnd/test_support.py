"""Support bundles and machine images."""

import ipaddress
import json
import os
import re
import shutil
import stat

from harness.handoff import PASSWORD, TOKEN, all_bytes
from harness.mounts import require_mounts
from harness.product import CHECKOUT, DOCS, ProductCase, require

FLAGS = ("--mask", "--personal-data", "--domain", "corp-acme.net")
ADDRESSES = ["81.2.69.142", "81.2.69.160", "81.2.70.5", "2a02:c7f:1e34:9b00::15", "2A02:0C7F:1E34:9B00:0:0:0:16"]
REAL = [*ADDRESSES, "corp-acme", "3c:22:fb:10:9a:e4", "3C-22-FB-10-9A-E4", "fe80::3e22:fbff:fe10:9ae4"]


class SupportBundles(ProductCase):
    def setUp(self):
        super().setUp()
        self.write("s/addresses", " ".join(ADDRESSES) + "\n")
        self.write(
            "s/ip_addr", "link/ether 3c:22:fb:10:9a:e4 brd ff:ff:ff:ff:ff:ff\ninet6 fe80::3e22:fbff:fe10:9ae4/64\n"
        )
        self.write("s/ipconfig", "Physical Address: 3C-22-FB-10-9A-E4\n")
        self.write("s/hosts", "::1 localhost\ndb1.eu.corp-acme.net DB1.EU.CORP-ACME.NET web.corp-acme.net\n")
        self.write("s/db1.eu.corp-acme.net/ping_81.2.69.142.log", "at 10:11:12, std::vector, version 1.2.3\n")
        os.symlink("db1.eu.corp-acme.net", self.scratch / "s/latest")

    def assert_hidden(self, root):
        seen = (all_bytes(root) + "\n".join(map(str, root.rglob("*"))).encode()).lower()
        self.assertEqual([word for word in REAL if word.lower().encode() in seen], [])

    def test_other_spellings_of_an_address_or_a_name_get_its_stand_in(self):
        mac, host = "3c:0c:ef:1a:2b:9d", "db1.corp-acme.net"
        self.write("t/a", f"{mac} {host}\nmsg#011{host}#012{mac}\n? (10.0.0.1) at 3c:c:ef:1a:2b:9d on en0\n")
        self.write("t/b", "br0 8000.3c0cef1a2b9d no eth0\n")
        self.scrubjay("sanitize", "t", *FLAGS, "--output", "o")
        mac, host = "02:00:00:00:00:01", "host1.domain1.invalid"
        self.assertEqual(
            (self.scratch / "o/a").read_text(), f"{mac} {host}\nmsg#011{host}#012{mac}\n? (10.0.0.1) at {mac} on en0\n"
        )
        self.assertEqual((self.scratch / "o/b").read_text(), "br0 8000.020000000001 no eth0\n")

    def test_reversed_addresses_colours_and_versions(self):
        harmless = "5.0.0.10.in-addr.arpa java 17.0.8.1 Linux 5.15.153.1-microsoft"
        self.write("t/a", f"84.12.33.17 10.33.12.84.in-addr.arpa #033[32mdb1.corp-acme.net {harmless}\n")
        self.scrubjay("sanitize", "t", *FLAGS, "--output", "o")
        self.assertEqual(
            (self.scratch / "o/a").read_text(),
            f"240.1.1.1 2.1.1.240.in-addr.arpa #033[32mhost1.domain1.invalid {harmless}\n",
        )

    def test_addresses_as_netstat_prints_them(self):
        words = ["2a01:4f8:c17:b8f:::8080", "2a02:8108:1140:94:51234", "2a02:8108:1140:94:https"]
        self.write("t/a", "".join(f"tcp6 0 0 {word} :::* at 2024:01:15:10:30:11:123 \n" for word in words))
        self.scrubjay("sanitize", "t", *FLAGS, "--output", "o")
        for word, line in zip(words, (self.scratch / "o/a").read_text().splitlines(), strict=True):
            self.assertNotIn("2a0", line)
            self.assertIn(f":{word.split(':')[-1]} :::* at 2024:01:15:10:30:11:123", line)

    def test_names_that_a_column_cuts_short(self):
        lines = [
            "tcp 0 0 payroll.corp-acme:https mirror.debian.org:https ESTABLISHED",
            "tcp 0 0 payroll-primary-1.c:ssh 0.0.0.0:* LISTEN",
            "GET from registry.docker.co:5000 ok",
            "root pts/0 payroll.corp-acm Mon Jan  4 10:00   still logged in",
            "from static.93-184-216-34.example.org and pool-93-184-216-35.example.org",
        ]
        self.write("t/a", "\n".join(lines))
        self.scrubjay("sanitize", "t", *FLAGS, "--output", "o")
        text = (self.scratch / "o/a").read_text()
        self.assertNotRegex(text, "payroll|corp|93-184")
        self.assertIn("registry.docker.co:5000", text)
        self.assertRegex(text, r":https mirror.debian.org:https ESTABLISHED\n.*:ssh 0.0.0.0")

    def test_a_certificate_that_names_a_host_remains_a_finding(self):
        require("openssl")
        self.sh("mkdir t; openssl req -x509 -newkey ed25519 -nodes -keyout k -subj /CN=db1.corp-acme.net -out t/c.pem")
        self.scrubjay("sanitize", "t", *FLAGS, "--output", "o", expect=3)
        self.scrubjay("sanitize", "t", *FLAGS, "--wipe-findings", "--output", "o2")

    def test_stand_ins_have_the_form_and_the_subnets_of_their_values(self):
        self.scrubjay("sanitize", "s", *FLAGS, "--output", "o")
        out = self.scratch / "o"
        self.assert_hidden(out)
        new = (out / "addresses").read_text().split()
        subnets = [ipaddress.ip_network(f"{one}/{64 if ':' in one else 24}", strict=False) for one in new]
        self.assertEqual(([subnets.index(one) for one in subnets], len(set(new))), ([0, 0, 2, 3, 3], 5))
        _, _, first, again, other = (out / "hosts").read_text().split()
        self.assertEqual((again, other.split(".")[1:]), (first, first.split(".")[2:]))
        self.assertEqual((out / f"latest/ping_{new[0]}.log").read_text(), "at 10:11:12, std::vector, version 1.2.3\n")
        self.assertEqual(os.readlink(out / "latest"), first)
        mac = re.search(r"ether (\S+) brd ff:ff:ff:ff:ff:ff", (out / "ip_addr").read_text())[1]
        self.assertIn(mac.replace(":", "-"), (out / "ipconfig").read_text())

    def test_versions_and_remotes_are_no_addresses(self):
        text = 'kernel 5.15.0.91\n{"ver":"2.14.0.3"}\ngit@git.example.org:a/b.git\n'
        self.write("v/a.log", text)
        self.write("v/b.log", "nginx 81.2.69.142 - -\nip.src==81.2.69.143\nfrom 81.2.69.144  amd64\n")
        self.report("sanitize", "v", "--mask", "--personal-data", "--output", "w")
        self.assertEqual((self.scratch / "w/a.log").read_text(), text)
        self.assertNotIn("81.2.", (self.scratch / "w/b.log").read_text())

    def test_one_address_in_each_spelling_colours_and_scripts(self):
        harmless = "224.0.0.251 239.255.255.250 128.0.0.0 Firmware: 2.10.1.4\n"
        macs = "3c:52:82:1a:2b:3c 3c52.821a.2b3c enx3c52821a2b3c cfg/01-3c-52-82-1a-2b-3c\n"
        self.write("v/a.log", harmless + macs + "81.2.69.142 ec2-81-2-69-142\nUP\x1b[32mweb.corp-acme.net\x1b[0m\n")
        self.write("v/up.sh", "#!/bin/sh\nping 81.2.69.142\nssh web.corp-acme.net\n")
        self.report("sanitize", "v", *FLAGS, "--output", "w")
        self.assertEqual(
            (self.scratch / "w/a.log").read_text(),
            harmless + "02:00:00:00:00:01 0200.0000.0001 enx020000000001 cfg/01-02-00-00-00-00-01\n"
            "240.1.1.1 ec2-240-1-1-1\nUP\x1b[32mhost1.domain1.invalid\x1b[0m\n",
        )
        self.assertEqual(
            (self.scratch / "w/up.sh").read_text(), "#!/bin/sh\nping 240.1.1.1\nssh host1.domain1.invalid\n"
        )

    def test_other_spellings(self):
        lines = [
            "81.2.69.142.443 > 81.2.70.5.51234: Flags [S]",
            r'{"msg":"x\n81.2.69.160\tweb.corp-acme.net"}',
            "next=https%3A%2F%2Fsso.corp-acme.net by jo%40corp-acme.net",
            r"CN=jo,DC=corp-acme,DC=net ^corp-acme\.net$",
            "MAC=3c:22:fb:10:9a:e4:3c:22:fb:10:9a:e5:08:00 enx3c22fb109ae4 3c22.fb10.9ae4 ec2-81-2-69-142",
            "Machine ID: 3c22aa0f6d1e4b7c9a5e8d2f4b6c1a37",
            "Ciphers chacha20-poly1305@openssh.com Version: 2.38.1.4",
        ]
        self.write("s/net.log", "\n".join(lines) + "\n")
        self.scrubjay("sanitize", "s", *FLAGS, "--output", "o", "--receipt", "r.json", "--report", "r.html")
        self.sh("mv r.json r.html o")
        self.assert_hidden(self.scratch / "o")
        new = (self.scratch / "o/net.log").read_text()
        self.assertNotRegex(new, "3c22|81-2")
        self.assertRegex(json.loads(new.split("\n")[1])["msg"], r"^x\n240\.[\d.]+\thost")
        self.assertIn("https%3A%2F%2Fhost", new)
        self.assertIn(lines[-1], new)

    def test_a_host_that_is_named_as_a_key_of_the_receipt(self):
        self.scrubjay("sanitize", "s", *FLAGS, "--domain", "tree", "--output", "o", "--receipt", "r.json")
        self.scrubjay("verify", "o", "--receipt", "r.json")

    def test_an_archive(self):
        self.sh("tar cJf s.tar.xz s")
        self.scrubjay("sanitize", "s.tar.xz", *FLAGS, "--output", "o.tar.xz")
        self.sh("mkdir o; tar xf o.tar.xz -C o; cat o/s/latest/ping*")
        self.assert_hidden(self.scratch / "o")

    def test_a_map_keeps_them_from_run_to_run_and_is_private(self):
        self.scrubjay("sanitize", "s", *FLAGS, "--output", "o", "--map", "map.json")
        self.write("t/addresses", " ".join(["81.9.9.9", *reversed(ADDRESSES)]) + "\n")
        self.scrubjay("sanitize", "t", *FLAGS, "--output", "p", "--map", "map.json")
        first, second = ((self.scratch / name / "addresses").read_text().split() for name in "op")
        self.assertEqual(second[:0:-1], first)
        self.assertNotIn(second[0], first)
        self.assertEqual(stat.S_IMODE((self.scratch / "map.json").stat().st_mode), 0o600)
        for place in ("s/map.json", "q/map.json"):
            self.scrubjay("sanitize", "s", *FLAGS, "--output", "q", "--map", place, expect=2)

    def test_a_stored_map(self):
        shutil.copy(CHECKOUT / "Tests/Fixtures/map-1.json", self.scratch / "map.json")
        self.write("t/a", "81.2.70.5 web.corp-acme.net 81.2.69.9\n")
        self.scrubjay("sanitize", "t", *FLAGS, "--output", "o", "--map", "map.json")
        self.assertEqual((self.scratch / "o/a").read_text(), "240.1.2.1 host3.domain1.invalid 240.1.1.3\n")

    def test_in_place_a_name_remains_a_finding(self):
        self.assertIn(b"--output", self.scrubjay("sanitize", "s", *FLAGS, "--yes", expect=3).stdout)


class MachineImages(ProductCase):
    PLANTED = [
        TOKEN,
        PASSWORD,
        "deleted-Kq83hd",
        "in-the-gap-Zr91",
        "swapped-out-Xe27",
        "5be1c07d93aa",
        "old-name-Wv55",
    ]

    def setUp(self):
        super().setUp()
        require("qemu-img", "sfdisk")
        require_mounts()
        self.environment["PATH"] = f"{self.binary.parent}{os.pathsep}{self.environment['PATH']}"

    def make(self, table):
        """A root partition, a gap and swap."""
        self.write("tree/etc/iscsi/initiatorname.iscsi", "InitiatorName=iqn.1993-08.org.debian:01:5be1c07d93aa\n")
        self.write("tree/root/.bash_history", f"export GH={TOKEN}\n")
        self.write("tree/srv/app.conf", f"db_password = {PASSWORD}\n")
        self.write("tree/srv/old-name-Wv55", "deleted-Kq83hd\n" * 1000)
        self.sh(f"""
            truncate -s 48M disk; printf 'label: {table}\\n2048,65536,L\\n71680,16384,S\\n' | sfdisk -q disk
            mkfs.ext4 -q -d tree root 32M
            debugfs -w -R 'rm srv/old-name-Wv55' root 2>/dev/null
            yes swapped-out-Xe27 | head -c 8M > swap; mkswap -q -L spare swap 2>/dev/null
            dd if=root of=disk seek=2048 conv=notrunc status=none
            dd if=swap of=disk seek=71680 conv=notrunc status=none
            echo in-the-gap-Zr91 | dd of=disk seek=69000 conv=notrunc status=none
            qemu-img convert -O qcow2 disk disk.qcow2
        """)

    def identities(self, name):
        table = self.sh(f"sfdisk -d {name}").replace(name.encode(), b"")
        return table, self.sh(f"for at in 1M 35M; do blkid -p -O $at {name} -o export | grep -v DEVNAME; done")

    def held(self, name):
        data = (self.scratch / name).read_bytes()
        return [word for word in self.PLANTED if word.encode() in data]

    def test_the_raw_bytes_hold_no_secret_and_the_disk_is_the_same_to_a_boot_loader(self):
        for table, source in [("gpt", "disk.qcow2"), ("dos", "disk")]:
            with self.subTest(table):
                self.sh("rm -f disk root new*")
                self.make(table)
                self.sh(f"{DOCS}/recipes/image.sh {source} new.qcow2 --mask; qemu-img convert new.qcow2 new")
                self.assertEqual((self.held("disk"), self.held("new")), (self.PLANTED, []))
                self.assertEqual(self.identities("new"), self.identities("disk"))
                self.sh("dd if=new of=root skip=2048 count=65536 status=none; e2fsck -fn root")
                self.assertEqual(self.sh("debugfs -R 'cat srv/app.conf' root"), b"db_password = REDACTED-password-1\n")

    def test_no_output_while_a_finding_remains(self):
        self.make("gpt")
        self.sh(f"{DOCS}/recipes/image.sh disk new || test $? = 3")
        self.sh(f"{DOCS}/recipes/image.sh disk new --mask --dry-run || test $? = 1")
        self.assertEqual(list(self.scratch.glob("new*")), [])
        self.assertNotIn(str(self.scratch).encode(), self.sh("losetup -a; cat /proc/mounts"))
