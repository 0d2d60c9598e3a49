# The upgrade for a fleet, one host at a time. Stop the app first, and run it as the app's user.
# The policy is as policy.json beside this file. Afterwards start the app through the same 'scrubjay run'.
# If the app has no .env, or no secret in it, leave out "--env-from .env" below and that rule in the policy.
# Give -e backup_recipient=age1..., from age-keygen. The backups of the keys arrive in acme-backups, beside this file.
# For hosts that cannot encrypt in place, run it as root, and set migrate_flags to "--transparent --volume 20G" or
# to "--enable-encryption".
- hosts: all
  serial: 1
  gather_facts: false
  vars:
    health_check: acme --upgrade
    migrate_flags: ""
  environment:
    SCRUBJAY_HOME: /var/lib/acme-keys
    SCRUBJAY_PASSCODE_FILE: /etc/acme/passcode
  tasks:
    - name: Require a recipient for the backup
      ansible.builtin.assert:
        that: backup_recipient is defined

    - name: Create the keys
      ansible.builtin.command: scrubjay init --home /var/lib/acme-keys --json
      register: init
      changed_when: (init.stdout | from_json).changed

    - name: Make a place for the backup of the keys
      ansible.builtin.file:
        path: /var/lib/acme-backup
        state: directory
        mode: "0700"
      changed_when: false

    - name: Protect the data, try the new release and back the keys up, or put everything back
      ansible.builtin.command:
        argv:
          - scrubjay
          - attempt
          - /var/lib/acme
          - --wait
          - --
          - sh
          - -ec
          - |
            scrubjay migrate /var/lib/acme --policy /etc/acme/policy.json {{ migrate_flags }} --yes --wait
            scrubjay run /var/lib/acme --env-from .env -- {{ health_check }}
            scrubjay backup /var/lib/acme-backup/keys.age --recipient {{ backup_recipient | quote }} --replace

    - name: Fetch the backup
      ansible.builtin.fetch:
        src: /var/lib/acme-backup/keys.age
        dest: acme-backups
      changed_when: false

    - name: Stop the roll-out if this host needs a person
      ansible.builtin.command: scrubjay status --check
      changed_when: false
