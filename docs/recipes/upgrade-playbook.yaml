# The upgrade for a fleet, one host at a time. Stop the app first, and run it as the app's user.
# The policy is as policy.json beside this file. Afterwards start the app through the same 'scrubjay run'.
# If the app has no .env, or no secret in it, leave out "--env-from .env" below and that rule in the policy.
# Give -e backup_recipient=age1..., from age-keygen. The backups of the keys arrive in acme-backups, beside this file.
- hosts: all
  serial: 1
  gather_facts: false
  vars:
    health_check: acme --self-test
  environment:
    SCRUBJAY_HOME: /var/lib/acme-keys
    SCRUBJAY_PASSCODE_FILE: /etc/acme/passcode
  tasks:
    - name: Require a recipient for the backup
      ansible.builtin.assert:
        that: backup_recipient is defined

    - name: Create the keys
      ansible.builtin.command: scrubjay init --json
      register: init
      changed_when: (init.stdout | from_json).changed

    - name: Make a place for the backup of the keys
      ansible.builtin.file:
        path: /var/lib/acme-backup
        state: directory
        mode: "0700"
      changed_when: false

    - block:
        - name: Protect the data
          ansible.builtin.command: scrubjay migrate /var/lib/acme --policy /etc/acme/policy.json --all-or-nothing --yes --wait --json
          register: migrate
          changed_when: (migrate.stdout | from_json).summary.changed

        - name: Back the keys up
          ansible.builtin.command: "scrubjay backup /var/lib/acme-backup/keys.age --recipient {{ backup_recipient }} --replace"
          changed_when: false

        - name: Fetch the backup
          ansible.builtin.fetch:
            src: /var/lib/acme-backup/keys.age
            dest: acme-backups
          changed_when: false

        - name: Check the new release
          ansible.builtin.command: "scrubjay run /var/lib/acme --policy /etc/acme/policy.json --env-from .env -- {{ health_check }}"
          changed_when: false
      rescue:
        - name: Undo this migration
          ansible.builtin.command:
            cmd: scrubjay revert /var/lib/acme --only - --on-conflict protected --yes --wait
            stdin: "{{ migrate.stdout | from_json | to_json }}"

        - name: Stop the roll-out
          ansible.builtin.fail:
            msg: The upgrade failed, and the migration is undone. What the new release has changed in the data stays changed.
