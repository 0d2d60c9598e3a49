#!/bin/bash
# The administrator of the guest, at each of its two boots. Lines that start with "RESULT" are for the test.
set -eu
say() { echo "RESULT $*"; }
notes() {
    for _ in {1..120}; do
        if redis-cli -e lrange notes 0 -1 2>/dev/null | paste -sd, | grep .; then return; fi
        sleep 1
    done
}
trap 'journalctl --no-pager -u acme; systemctl poweroff' EXIT

if [[ -e /root/second-boot ]]; then
    say "after the reboot: $(notes)"
    say "mounted: $(findmnt -no FSTYPE /var/lib/acme)"
    systemctl stop acme
    say "stopped: $(ls -A /var/lib/acme)"
    runuser -u acme -- scrubjay status --check --home /var/lib/acme-keys && say "no person is needed"
    exit
fi

install -d -o acme -g acme -m 700 /var/lib/acme /var/lib/acme/data
echo DB_PASSWORD=x7Gq93kfLw2zPq | runuser -u acme -- tee /var/lib/acme/.env >/dev/null
sed -n 's/^#   \(scrubjay .*\)/\1/; s/20G/64M --yes/; /^scrubjay/p' /etc/systemd/system/acme.service | bash -e
systemctl enable --now acme
until redis-cli -e rpush notes "planted-$((1))" 2>/dev/null; do sleep 1; done
systemctl restart acme
say "after a restart: $(notes)"

systemctl stop acme
touch /etc/acme/broken
sed -i 's/RELEASE=2/RELEASE=3/' /etc/systemd/system/acme.service
systemctl daemon-reload
systemctl start acme || say "the broken release does not start"
rm /etc/acme/broken
systemctl start acme
say "after the mended release: $(notes)"
redis-cli -e rpush notes "planted-$((2))"

touch /root/second-boot
trap - EXIT
systemctl reboot
