"""Has the command write stored formats, and packs them: make.py ARCHIVE. The archive's name chooses them.

Run it under `unshare -Uru`, which lets it give the receipt a neutral host and user.
One that mounts needs root, and `unshare -um`.
"""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.legacy import APP, legacy_container
from harness.product import BINARY

SCRIPT = f"""
echo fixture > passcode
scrubjay init
mv c handoff; cp -a handoff c
printf '# comment\\nexport TOKEN="t0ken"\\n' > c/.env
printf '{{"db": {{"password": 42}}}}' > c/config.json
echo '{{"version": 1, "rules": [{{"match": [".env", "config.json"], "migrate": "lift",
    "keys": ["TOKEN", "db/password"]}}]}}' > policy.json
scrubjay migrate c --yes --policy policy.json
for class in complete complete-unless-open until-first-unlock none; do
    printf $class | scrubjay put c Documents/$class --class $class
done
printf bound | scrubjay keychain set --app {APP} --service s --account a --accessible when-passcode-set-this-device-only
printf shared | scrubjay keychain set --group team --server example.com --port 443 --protocol https --account a
age-keygen -o identity
scrubjay backup backup.age --recipient $(age-keygen -y identity)
scrubjay init --home restored --no-passcode
scrubjay restore backup.age --identity identity --home restored
scrubjay sanitize handoff --yes --wipe-findings --receipt receipt.json
"""

# Holes, landmarks, the marker's notes, what is set aside, spare keys and the list of backups.
ROLLBACK = """
rm -r c; mkdir c
echo fixture > passcode
age-keygen -o identity
scrubjay init
echo '{"version": 1, "app": "acme", "rules": [{"match": "*.json", "migrate": "lift"},
    {"match": "*", "migrate": "protect"}]}' > policy.json
printf early > c/sparse; truncate -s 200K c/sparse
scrubjay migrate c --yes --policy policy.json
scrubjay backup backup.age --recipient $(age-keygen -y identity)
rm -r home; scrubjay init
scrubjay first-run c --assume same-install --yes
printf late > c/late
printf '[{"user": "alice", "password": "Old7Gq93kfLw2zPq"}, {"user": "bob"}]' > c/accounts.json
scrubjay migrate c --yes --policy policy.json
sed -i 's/"alice"/&, "password": "New4Hd81mxTr6yVb"/' c/accounts.json
scrubjay migrate c --yes --policy policy.json --on-conflict plain
scrubjay restore backup.age --identity identity
"""

# An origin record of each dialect. `before` has the files as they were.
CONFIGURATION = r"""
rm -r c; mkdir c
unset SCRUBJAY_PASSCODE_FILE
scrubjay init --no-passcode
s=Wm4tY8qzLc52
for dialect in dotenv shell docker-env properties; do printf 'A=1\nPASSWORD=%s\nB=2\n' $s > c/$dialect; done
printf '[Service]\nEnvironment=A=1 PASSWORD=%s\n' $s > c/systemd
printf '[db]\npassword: %s\n' $s > c/ini
printf '[db]\npassword = "%s"\n' $s > c/toml
printf 'l:\n- user: a\n  password: %s\n' $s > c/yaml
printf '<a password="%s"/>' $s > c/xml
printf 'port 1\nrequirepass %s\n' $s > c/words
cp -r c before
rules=$(ls c | sed 's/.*/{"match": "&", "migrate": "lift", "format": "&"}/')
echo "{\"version\": 1, \"app\": \"acme\", \"rules\": [$(paste -sd, <<< "$rules")]}" > policy.json
scrubjay migrate c --yes --policy policy.json
"""

# The landmarks of a line of words.
WORDS = r"""
rm -r c; mkdir c
unset SCRUBJAY_PASSCODE_FILE
scrubjay init --no-passcode
printf 'host a\nuser u\nhost b\nuser u\npassword Wm4tY8qzLc52\n' > c/a.conf
echo '{"version": 1, "app": "acme", "rules": [{"match": "a.conf", "migrate": "lift"}]}' > policy.json
scrubjay migrate c --yes --policy policy.json
"""

# The signed receipt of a single file.
HANDOFF = """
rm -r c
echo password=Wm4tY8qzLc52 > source.txt
openssl genpkey -algorithm ed25519 -out key
openssl pkey -in key -pubout -out key.pub
scrubjay sanitize source.txt --output clean.txt --mask --receipt receipt.json --sign-key key
rm key source.txt
"""

# Retired keys, a key from a command, and key files for two generations. A file that is open stops each rotation.
ROTATION = """
rm -r c; mkdir c
unset SCRUBJAY_PASSCODE_FILE
openssl rand -hex 32 > key
export SCRUBJAY_DEVICE_KEY_COMMAND='cat key'
scrubjay init --no-passcode
for name in old new; do printf $name | scrubjay put c $name --app acme; done
printf value | scrubjay keychain set --app acme --service s --account a
scrubjay key rotate c --yes 3< c/old.age || true
scrubjay key rotate --device --yes
scrubjay key rotate --device --yes 3< home/device || true
"""
# A remembered policy, a former key, what logout and reset leave, and a backup of version 2. `former` has that key.
AUDIT = """
rm -r c; mkdir v
unset SCRUBJAY_PASSCODE_FILE
truncate -s 16M image; mkfs.ext4 -q -b 4096 -O encrypt image; mount -o loop image v
scrubjay init --no-passcode
mkdir -p v/c/data v/d; printf value > v/c/data/file; printf 'seen Wm4tY8qzLc52' > v/c/copy
echo '{"version": 1, "app": "acme", "rules": [{"match": "/data", "migrate": "protect", "transparent": true}]}' \
    > policy.json
scrubjay migrate v/c --yes --policy policy.json
scrubjay key export --app acme --directory v/c/data > former
scrubjay key rotate v/c --yes
printf Wm4tY8qzLc52 | scrubjay keychain set --app acme --service s --account a
scrubjay logout v/c --yes || true
scrubjay migrate v/d --transparent --app other --yes
scrubjay reset v/d --yes
scrubjay key rotate --device --yes
age-keygen -o identity
scrubjay backup backup.age --recipient $(age-keygen -y identity)
scrubjay run v/c -- cp -r --preserve=timestamps v/c c
umount v; rm -r v image
"""
# An origin of an INI file as most programs read it, a remembered policy with its file's path, and a known copy.
SETTINGS = r"""
rm -r c; mkdir c
unset SCRUBJAY_PASSCODE_FILE
scrubjay init --no-passcode
printf '[db]\nuser = me\npassword = "Wm4tY8qzLc52" ; why\n' > c/a.ini
cp c/a.ini before
printf 'seen Hd81mxTr6yVb' > c/copy
echo '{"version": 1, "app": "acme", "rules": [{"match": "a.ini", "migrate": "lift"}]}' > c/policy.json
scrubjay migrate c --yes --policy c/policy.json
printf Hd81mxTr6yVb | scrubjay keychain set --app acme --service s --account a
scrubjay logout c --yes || true
"""
# The mark of a copy that stays, and a receipt with an account.
FOLLOWING = """
rm -r c; mkdir marked
echo DB_PASSWORD=Kqzt47mwrpx562 > marked/.env
openssl genpkey -algorithm ed25519 -out key.pem; openssl pkey -in key.pem -pubout -out key.pub
scrubjay sanitize marked --output clean --mask --receipt receipt.json --sign-key key.pem; rm key.pem
printf '\\1\\0\\0\\16Kqzt47mwrpx562\\0\\2' > marked/state.bin
scrubjay sanitize marked --yes --mask || test $? = 3
"""
# An attempt that was killed, and the note of the lifted secrets that a backup has. The records name /srv/c.
ATTEMPT = """
rm -r c; mount --bind . /srv; cd /srv; mkdir c
unset SCRUBJAY_PASSCODE_FILE
scrubjay init --no-passcode
echo before > c/file; echo DB_PASSWORD=Wm4tY8qzLc52 > c/.env
echo '{"version": 1, "app": "acme", "rules": [{"match": ".env", "migrate": "lift"}]}' > policy.json
scrubjay migrate c --yes --policy policy.json
printf older | scrubjay keychain set --app acme --service api --account me
scrubjay backup backup.age --recipient $(age-keygen | age-keygen -y)
scrubjay attempt c -- sh -c 'echo after > c/file
    printf newer | scrubjay keychain set --app acme --service api --account me; kill -KILL $PPID' || true
"""
# A volume's image.
VOLUME = """
rm -r c; mkdir v
unset SCRUBJAY_PASSCODE_FILE
mount -t tmpfs none v; mkdir v/c; printf value > v/c/file
scrubjay init --no-passcode
scrubjay migrate v/c --transparent --volume 16M --app acme --yes
scrubjay lock v/c
mkdir c; cp -a v/c/.scrubjay-volume c
umount -l v; rmdir v
"""
# A root that only the home's record can find, since its variable has no default.
ROOTS = """
rm -r c; mount --bind . /srv; cd /srv; mkdir c state; printf value > state/file
unset SCRUBJAY_PASSCODE_FILE
scrubjay init --no-passcode
echo '{"version": 1, "app": "acme", "roots": {"state": "$STATE"},
    "rules": [{"root": "state", "match": "*", "migrate": "protect"}]}' > policy.json
STATE=/srv/state scrubjay migrate c --yes --policy policy.json
"""
SCRIPTS = {
    "roots-1.tar.gz": ROOTS,
    "attempt-1.tar.gz": ATTEMPT,
    "volume-1.tar.gz": VOLUME,
    "following-1.tar.gz": FOLLOWING,
    "settings-1.tar.gz": SETTINGS,
    "audit-1.tar.gz": AUDIT,
    "rotation-1.tar.gz": ROTATION,
    "handoff-3.tar.gz": HANDOFF,
    "version-1.tar.gz": SCRIPT,
    "rollback-1.tar.gz": ROLLBACK,
    "configuration-1.tar.gz": CONFIGURATION,
    "words-1.tar.gz": WORDS,
}


def main(archive: Path) -> None:
    socket.sethostname("fixture")
    with tempfile.TemporaryDirectory(prefix="fixture-") as scratch:
        legacy_container(Path(scratch, "c"))
        keys = {"SCRUBJAY_HOME": "home", "SCRUBJAY_PASSCODE_FILE": "passcode"}
        environment = {"PATH": f"{BINARY.parent}:{os.environ['PATH']}", **keys}
        subprocess.run(["bash", "-ec", SCRIPTS[archive.name]], check=True, cwd=scratch, env=environment)
        subprocess.run(["tar", "-C", scratch, "--format=posix", "--xattrs", "-czf", archive, "."], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
