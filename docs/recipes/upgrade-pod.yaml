# The upgrade as Kubernetes init containers. The image is yours, with the scrubjay package installed.
# With policy.json from beside this file, the data's claim must be ext4. For any other storage, see volume-pod.yaml.
# If the app has no .env, or no secret in it, leave out "--env-from .env" below and that rule in the policy.
# Each start replaces the backup of the keys. Copy it out of the cluster, and keep its identity there too.
# To go back to a release that starts the app directly, its pod runs: scrubjay revert /var/lib/acme --yes --wait
apiVersion: v1
kind: Pod
metadata:
  name: acme
spec:
  securityContext: {runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
  initContainers:
    - name: init-keys
      image: acme:2
      command: [scrubjay, init]
      env: &keys
        - {name: SCRUBJAY_HOME, value: /var/lib/acme-keys/home}
        - {name: SCRUBJAY_PASSCODE_FILE, value: /etc/acme/passcode}
        - {name: RELEASE, value: "2"}
        - name: BACKUP_RECIPIENT
          valueFrom: {secretKeyRef: {name: acme, key: backup-recipient}}
      volumeMounts: &mounts
        - {name: data, mountPath: /var/lib/acme}
        - {name: keys, mountPath: /var/lib/acme-keys}
        - {name: backup, mountPath: /var/lib/acme-backup}
        - {name: settings, mountPath: /etc/acme, readOnly: true}
    # It turns encryption on in the claim's file system, and migrates, once. A failed upgrade does not undo that.
    # Leave it out if the storage class formats with -O encrypt.
    - name: enable-encryption
      image: acme:2
      command:
        - sh
        - -ec
        - |
          test -e /var/lib/acme/.scrubjay-install ||
            scrubjay migrate /var/lib/acme --home "$SCRUBJAY_HOME" --policy /etc/acme/policy.json --enable-encryption --yes --wait
      securityContext: {runAsUser: 0, privileged: true}
      env: *keys
      volumeMounts: *mounts
    # Once for each RELEASE. If the app's own upgrade fails, all that this step has done is undone.
    - name: upgrade
      image: acme:2
      command:
        - sh
        - -ec
        - |
          test -e "/var/lib/acme-backup/release-$RELEASE" || scrubjay attempt /var/lib/acme --wait -- sh -ec '
            scrubjay migrate /var/lib/acme --policy /etc/acme/policy.json --yes --wait
            scrubjay run /var/lib/acme --env-from .env -- /usr/bin/acme --upgrade'
          touch "/var/lib/acme-backup/release-$RELEASE"
      env: *keys
      volumeMounts: *mounts
    - name: migrate
      image: acme:2
      command: [scrubjay, migrate, /var/lib/acme, --policy, /etc/acme/policy.json, --yes, --wait]
      env: *keys
      volumeMounts: *mounts
    - name: back-up-keys
      image: acme:2
      command: [scrubjay, backup, /var/lib/acme-backup/keys.age, --recipient, $(BACKUP_RECIPIENT), --replace]
      env: *keys
      volumeMounts: *mounts
  containers:
    - name: acme
      image: acme:2
      command: [scrubjay, run, /var/lib/acme, --policy, /etc/acme/policy.json, --env-from, .env, --, /usr/bin/acme]
      env: *keys
      volumeMounts: *mounts
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: acme-data}}
    - {name: keys, persistentVolumeClaim: {claimName: acme-keys}}
    - {name: backup, persistentVolumeClaim: {claimName: acme-backup}}
    # With the entries passcode, policy.json and backup-recipient, which is age1... from age-keygen.
    - {name: settings, secret: {secretName: acme}}
