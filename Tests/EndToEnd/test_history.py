"""A repository's history is masked and kept. Git is the judge."""

import os
import re
import shutil

from harness.handoff import PASSWORD, TOKEN
from harness.product import ProductCase, require, snapshot

OTHER = "ghp_" + "Zp4Lw8Qx2Vn6Rb1Tc9Hd3Ks7Mf5Jg0YaE2uB"


class RepositoryCase(ProductCase):
    def setUp(self):
        super().setUp()
        require("git")
        for role in ("AUTHOR", "COMMITTER"):
            self.environment |= {f"GIT_{role}_NAME": "Ann", f"GIT_{role}_EMAIL": "ann@example.com"}

    def make(self, flags=""):
        self.sh(f"""
            git init -q -b main {flags} r; cd r
            save() {{ git add -A; git commit -qm "$1"; }}
            echo hello > README; save first; git tag -a v0 -m harmless
            mkdir -p app; echo DB_PASSWORD={PASSWORD} > app/.env; save second
            git checkout -qb side; echo 'try {PASSWORD}' > notes.txt; save 'uses {TOKEN}'
            git checkout -q main; git rm -q app/.env; ln -s README link
            printf '#!/bin/sh\\n' > run; chmod +x run; save third
            git merge -q --no-ff side -m merge; git tag -a v1 -m 'with {TOKEN}'; git tag light
            git tag -a nested -m outer v1 2>/dev/null
            git notes add -m 'and {OTHER}' HEAD~1; git notes add -m plain v0^{{commit}}
        """)

    def objects(self, path):
        return self.sh(f"git -C {path} cat-file --batch-all-objects --batch")

    def shape(self, path):
        """The graph, with each commit's time and references."""
        return self.sh(f"git -C {path} log --branches --tags --graph --topo-order --format='%an %at %ct %D'")

    def assert_sound(self, path, like="r"):
        self.assertEqual(self.sh(f"git -C {path} fsck --strict --full --unreachable 2>&1"), b"")
        self.assertEqual(self.shape(path), self.shape(like))
        for secret in (PASSWORD, TOKEN, OTHER):
            self.assertNotIn(secret.encode(), self.objects(path))

    def id(self, path, name):
        return self.sh(f"git -C {path} rev-parse {name}").decode().strip()


class Rewriting(RepositoryCase):
    def test_a_hosts_name_gets_its_stand_in_in_every_tree(self):
        self.sh("""
            git init -q r; cd r; mkdir -p hosts/db1.corp-acme.net; echo a > hosts/db1.corp-acme.net/x; echo b > hosts/f
            echo c > hosts/web1.corp-acme.net.yml; git add .; git commit -qm a; echo d > hosts/f; git commit -qam b
        """)
        self.scrubjay("sanitize", "r", "--mask", "--personal-data", "--domain", "corp-acme.net", "--output", "o")
        self.assert_sound("o")
        self.assertNotIn(b"corp-acme", self.objects("o"))
        self.assertEqual(self.sh("git -C o status --short"), b"")

    def test_a_message_names_the_new_id_of_a_commit(self):
        self.make()
        self.sh("""
            cd r; git revert --no-edit side; git checkout -q --orphan a; git rm -qrf .
            git commit -q --allow-empty -m "Like $(git rev-parse --short main), and 1234567"
            git commit -q --allow-empty -m "Notes at $(git rev-parse --short refs/notes/commits)"
            git notes add -m "Backport of $(git rev-parse side)" main
        """)
        self.report("sanitize", "r", "--mask", "--output", "o")
        self.assert_sound("o")
        self.assertIn(f"reverts commit {self.id('o', 'side')}".encode(), self.sh("git -C o log -1 main"))
        self.assertIn(f"Like {self.id('o', 'main')[:7]}, and 1234567".encode(), self.sh("git -C o log a"))
        self.assertIn(self.id("o", "side").encode(), self.sh("git -C o notes show main"))
        self.assertIn(b"and REDACTED", self.sh("git -C o log main"))
        self.assertNotIn(self.id("r", "side").encode(), self.objects("o"))

    def test_a_secret_in_the_name_of_a_branch(self):
        self.make()
        self.sh(f"git -C r branch fix-{TOKEN}")
        result = self.scrubjay("sanitize", "r", "--mask", "--wipe-findings", "--output", "o", expect=3)
        self.assertIn(b"rename that in the source", result.stdout)

    def test_a_work_tree_keeps_its_branches_tags_merges_and_notes(self):
        self.make()
        before = snapshot(self.scratch / "r", times=True)
        report = self.report("sanitize", "r", "--mask", "--output", "o", "--receipt", "receipt.json")
        self.assertEqual(snapshot(self.scratch / "r", times=True), before)
        self.scrubjay("verify", "o", "--receipt", "receipt.json")
        self.assert_sound("o")
        self.assertEqual(self.sh("git -C o status --porcelain"), b"")
        self.assertEqual(self.sh("git -C o show side:notes.txt"), b"try REDACTED-password-1\n")
        self.assertRegex(self.sh("git -C o notes show HEAD~1"), rb"^and REDACTED-github-token-\d\n")
        self.assertEqual(self.sh("git -C o notes show v0^{commit}"), b"plain\n")
        self.assertEqual(self.id("o", "v0"), self.id("r", "v0"))
        (history,) = report["histories"]
        self.assertEqual(history["commits"][self.id("r", "HEAD")], self.id("o", "HEAD"))
        self.assertNotIn(self.id("r", "v0^{commit}"), history["commits"])
        self.assertEqual(os.listdir(self.scratch / "temporary"), [])

    def test_other_forms_of_a_repository(self):
        self.make()
        forms = {
            "bare": "git clone -q --mirror r bare",
            "packed": "cp -a r packed; git -C packed gc -q --aggressive",
            "shallow": "git clone -q --depth 2 --no-single-branch file://$PWD/r shallow",
            "detached": "cp -a r detached; git -C detached checkout -q --detach side",
        }
        for name, script in forms.items():
            with self.subTest(name):
                self.sh(script)
                self.scrubjay("sanitize", name, "--mask", "--output", f"{name}.out", "--find-file", self.known())
                self.assert_sound(f"{name}.out", like=name)

    def known(self):
        return self.write("known", PASSWORD + "\n")

    def test_personal_data_with_a_password_in_a_remote(self):
        self.make()
        self.sh(f"git -C r remote add origin https://ann:{PASSWORD}@git.corp.org/a")
        self.sh("git -C r commit -q --allow-empty -m a --author 'B <b@corp.org>'")
        self.scrubjay("sanitize", "r", "--mask", "--personal-data", "--output", "o")
        self.assert_sound("o")
        self.assertNotIn(b"b@corp.org", self.objects("o"))

    def test_ids_of_sha256(self):
        self.make("--object-format=sha256")
        self.scrubjay("sanitize", "r", "--mask", "--output", "o")
        self.assert_sound("o")

    def test_a_bundle_alone_and_in_a_directory(self):
        self.make()
        self.sh("mkdir d; git -C r bundle create -q ../d/r.bundle --all; git clone -q --mirror d/r.bundle before")
        self.scrubjay("sanitize", "d/r.bundle", "--mask", "--output", "o.bundle")
        self.scrubjay("sanitize", "d", "--mask", "--output", "o")
        self.sh("git clone -q --mirror o.bundle one; git clone -q --mirror o/r.bundle two")
        self.assert_sound("one", like="before")
        self.assert_sound("two", like="before")

    def test_a_rule_reaches_into_a_bundle_that_is_the_source(self):
        self.make()
        self.sh("git -C r bundle create -q ../r.bundle --all")
        self.write_policy({"match": "run", "sanitize": "wipe"})
        self.scrubjay("sanitize", "r.bundle", "--policy", "policy.json", "--mask", "--output", "o.bundle")
        self.sh("git clone -q --mirror o.bundle one")
        self.assert_sound("one")
        self.assertNotIn(b"#!/bin/sh", self.objects("one"))

    def test_what_no_reference_leads_to_is_left_out_and_named(self):
        self.make()
        self.sh(f"cd r; echo {OTHER} | git hash-object -w --stdin; echo {OTHER} >> README; git stash -q")
        output = self.scrubjay("sanitize", "r", "--mask", "--output", "o")
        self.assert_sound("o")
        for word in (b"stash", b"reflog", b"unreachable"):
            self.assertIn(word, output.stdout + output.stderr)

    def test_a_lost_signature_is_named_and_another_still_holds(self):
        require("ssh-keygen")
        self.sh(f"""
            ssh-keygen -q -t ed25519 -N '' -f key; echo "ann@example.com $(cat key.pub)" > signers
            git init -q -b main r; cd r; git config gpg.format ssh; git config user.signingkey ../key
            echo a > a; git add .; git commit -S -qm one
            echo {TOKEN} > a; git commit -S -qam two; git tag -s v1 -m signed
        """)
        (history,) = self.report("sanitize", "r", "--mask", "--output", "o")["histories"]
        self.assertCountEqual(history["lostSignatures"], [self.id("r", "HEAD"), self.id("r", "v1")])
        self.assert_sound("o")
        self.sh("git -C o -c gpg.ssh.allowedSignersFile=../signers verify-commit HEAD~1")

    def test_a_rule_takes_a_file_out_of_every_commit(self):
        self.make()
        self.write_policy({"match": "app/.env", "sanitize": "wipe"})
        self.scrubjay("sanitize", "r", "--mask", "--policy", "policy.json", "--output", "o")
        self.assert_sound("o")
        self.assertNotIn(b".env", self.sh("git -C o log --all --name-only"))

    def test_the_earlier_names_of_a_file_need_a_rule_too(self):
        self.sh("""
            git init -q r; cd r; seq 100 > a; seq 200 300 > other; git add -A; git commit -qm one
            git mv a 'b c'; echo 101 >> 'b c'; git mv other moved; git commit -qam two
            git checkout -qb side; git commit -q --allow-empty -m side; git checkout -q -
            git merge -q --no-ff --no-commit side; git mv 'b c' list; git commit -qm three
        """)
        words = ("sanitize", "r", "--policy", "policy.json", "--output")
        self.write_policy({"match": "list", "sanitize": "wipe"})
        said = self.scrubjay(*words, "o", expect=1).stderr.decode()
        self.assertEqual(sorted(re.findall(r"error: (.*): the history has", said)), ["a", "b c"])
        self.write_policy({"match": ["list", "b c"], "sanitize": "wipe"}, {"match": "a", "sanitize": "keep"})
        self.scrubjay(*words, "p")
        self.assertNotIn(b"\n101\n", self.objects("p"))

    def test_a_rule_reaches_a_submodule_and_fails_where_history_stays(self):
        self.sh("""
            git init -q -b main s; (cd s; echo merger > plan.txt; git add .; git commit -qm one)
            git init -q -b main r; cd r; echo merger > plan.txt
            git -c protocol.file.allow=always submodule -q add ../s old; git mv old sub; git add .; git commit -qm one
        """)
        self.write_policy({"match": ["sub/plan.txt", "/plan.txt"], "sanitize": "wipe"})
        self.scrubjay("sanitize", "r", "--policy", "policy.json", "--output", "o")
        self.assertNotIn(b"merger", self.objects("o") + self.objects("o/sub"))
        self.sh("tar cf r.tar -C r .; git -C r update-index --index-version 4")
        for words in (["r.tar", "--output", "o.tar"], ["r", "--yes"]):
            errors = self.scrubjay("sanitize", *words, "--policy", "policy.json", expect=1).stderr
            self.assertEqual(errors.count(b"plan.txt is still in its repository's history"), 2)

    def test_columns_of_a_tracked_file_and_a_work_tree_inside(self):
        self.sh(
            "git init -q r; cd r; printf 'id,name\\n1,Annabel\\n' > u.csv;"
            "git add .; git commit -qm a; git worktree add -q x"
        )
        self.write_policy({"match": "**/u.csv", "sanitize": "mask", "columns": ["name"]})
        self.scrubjay("sanitize", "r", "--policy", "policy.json", "--output", "o")
        self.assertNotIn(b"Annabel", self.objects("o") + (self.scratch / "o/x/u.csv").read_bytes())
        self.assertFalse((self.scratch / "o/x/.git").exists())

    def test_a_copy_in_history_that_only_an_earlier_run_has_known(self):
        self.sh(f"""
            git init -q r; cd r; echo ./deploy prod {PASSWORD} > n.txt; git add .; git commit -qm a
            echo gone > n.txt; git commit -qam b; echo DB_PASSWORD={PASSWORD} > .env; echo {PASSWORD} > ../values
        """)
        self.assertIn(b"--find-file", self.scrubjay("sanitize", "r", "--mask", "--yes", expect=3).stdout)
        self.assertIn(b"--find-file", self.scrubjay("sanitize", "r", "--mask", "--output", "p", expect=1).stderr)
        self.scrubjay("sanitize", "r", "--mask", "--output", "o", "--find-file", "values")
        self.assert_sound("o")

    def test_the_receipt_has_no_old_id_against_which_to_test_a_guess(self):
        self.make()
        self.scrubjay("sanitize", "r", "--mask", "--output", "o", "--receipt", "r.json", "--report", "r.html")
        self.assertNotIn(self.id("r", "HEAD").encode(), self.sh("cat r.json r.html"))

    def test_a_binary_file_with_a_secret_can_be_left_out(self):
        self.make()
        self.sh(f"cd r; printf '\\0\\1\\377{TOKEN}\\0' > a.bin; git add .; git commit -qm bin")
        self.assertIn(b"--wipe-findings", self.scrubjay("sanitize", "r", "--mask", "--output", "p", expect=3).stdout)
        self.scrubjay("sanitize", "r", "--mask", "--wipe-findings", "--output", "o")
        self.assert_sound("o")

    def test_a_secret_of_the_work_tree_is_followed_into_history(self):
        self.sh(f"""
            git init -q -b main r; cd r; echo 'see {PASSWORD}' > a; git add a; git commit -qm one
            git rm -q a; git commit -qm two; echo DB_PASSWORD={PASSWORD} > .env
        """)
        self.scrubjay("sanitize", "r", "--mask", "--output", "o")
        self.assert_sound("o")

    def test_nothing_in_the_repository_is_run(self):
        self.make()
        self.write("trap", f"#!/bin/sh\ntouch {self.scratch}/ran\ncat\n").chmod(0o755)
        self.sh("""
            cd r; echo '* filter=f diff=f' > .gitattributes; git add .; git commit -qm attributes
            for hook in post-checkout reference-transaction post-index-change pre-auto-gc; do
                cp ../trap .git/hooks/$hook
            done
            for key in filter.f.{clean,smudge} diff.f.textconv core.{pager,fsmonitor,alternateRefsCommand}; do
                git config $key $PWD/../trap
            done
        """)
        self.scrubjay("sanitize", "r", "--mask", "--output", "o")
        self.assertFalse((self.scratch / "ran").exists())


class NotClean(RepositoryCase):
    def test_an_address_in_old_code_has_two_ways_on(self):
        self.sh("""
            git init -q r; cd r; echo 'setup(author_email="ann.lee@corp-acme.net")' > setup.py; echo a > README
            git add .; git commit -qm a; git rm -q setup.py; git commit -qm b
        """)
        command = ("sanitize", "r", "--mask", "--personal-data", "--output")
        self.assertIn(b"**/objects/**", self.scrubjay(*command, "o", expect=3).stdout)
        self.write_policy({"match": "setup.py", "sanitize": "wipe"})
        self.scrubjay(*command, "wiped", "--policy", "policy.json")
        self.write("policy.json", '{"version": 1, "accept": [{"match": "**/objects/**", "reason": "public"}]}')
        self.scrubjay(*command, "accepted", "--policy", "policy.json")

    def setUp(self):
        super().setUp()
        self.make()

    def test_in_place_it_stays_a_finding_and_whole(self):
        before = self.objects("r")
        output = self.scrubjay("sanitize", "r", "--mask", "--wipe-findings", "--yes", expect=3).stdout
        self.assertIn(b"--output", output)
        self.assertEqual(self.objects("r"), before)

    def test_without_git(self):
        self.environment["PATH"] = str(self.scratch / "nothing")
        result = self.scrubjay("sanitize", "r", "--mask", "--output", "o", expect=1)
        self.assertIn(b"git, which is not on the path", result.stdout + result.stderr)

    def test_damage(self):
        self.sh("git -C r bundle create -q ../r.bundle --all; cp -a r p; git -C p gc -q; chmod -R u+w r p")
        blob = self.id("r", "v0:README")
        damages = {
            "a missing object": ("r", f"rm d/.git/objects/{blob[:2]}/{blob[2:]}"),
            "a cut object": ("r", f"truncate -s 12 d/.git/objects/{blob[:2]}/{blob[2:]}"),
            "a cut pack": ("p", "truncate -s -200 d/.git/objects/pack/*.pack"),
            "cut references": ("p", "truncate -s -3 d/.git/packed-refs"),
            "a bad reference": ("r", "echo nonsense > d/.git/refs/heads/side"),
            "a cut bundle": ("r.bundle", "truncate -s -90 d"),
        }
        for name, (source, script) in damages.items():
            with self.subTest(name):
                self.sh(f"rm -rf d o; cp -a {source} d; {script}")
                self.assertIn(self.scrubjay("sanitize", "d", "--mask", "--output", "o", expect=None).returncode, (1, 3))

    def test_a_missing_object_where_there_is_no_secret(self):
        self.sh("git init -q h; cd h; for n in 1 2; do echo $n > a; git add a; git commit -qm $n; done")
        self.sh("git clone -q --depth 1 file://$PWD/h shallow; git init -q empty")
        self.sh("git -C h config uploadpack.allowFilter true; git clone -q --filter=blob:none file://$PWD/h partial")
        for name in ("h", "shallow", "empty", "partial"):
            self.scrubjay("sanitize", name, "--mask", "--output", f"{name}.out")
        blob = self.id("h", "HEAD~1:a")
        self.sh(f"rm -f h/.git/objects/{blob[:2]}/{blob[2:]}")
        result = self.scrubjay("sanitize", "h", "--mask", "--output", "o", expect=1)
        self.assertIn(b"the repository is not whole", result.stdout)
        self.scrubjay("sanitize", "h", "--mask", "--output", "p", "--allow-unexamined", ".git")

    def test_a_token_in_the_name_of_a_branch_or_a_file(self):
        for script in (f"git branch {TOKEN}", f"touch {TOKEN}; git add .; git commit -qm x; git rm -q {TOKEN}"):
            with self.subTest(script):
                shutil.rmtree(self.scratch / "o", ignore_errors=True)
                self.sh(f"rm -rf d; cp -a r d; cd d; {script}")
                if self.scrubjay("sanitize", "d", "--mask", "--output", "o", expect=None).returncode == 0:
                    self.assertNotIn(TOKEN.encode(), self.objects("o") + self.sh("git -C o for-each-ref"))
