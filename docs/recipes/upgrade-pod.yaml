# The upgrade as Kubernetes init containers. The image is yours, with the scrubjay package installed.
# With policy.json from beside this file, the data volume must be ext4 made with -O encrypt.
# If the app has no .env, or no secret in it, leave out "--env-from, .env" below and that rule in the policy.
# Each start replaces the backup of the keys. Copy it out of the cluster, and keep its identity there too.
# To roll back, the old release's pod runs: scrubjay revert /var/lib/acme --yes --wait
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
        - name: BACKUP_RECIPIENT
          valueFrom: {secretKeyRef: {name: acme, key: backup-recipient}}
      volumeMounts: &mounts
        - {name: data, mountPath: /var/lib/acme}
        - {name: keys, mountPath: /var/lib/acme-keys}
        - {name: backup, mountPath: /var/lib/acme-backup}
        - {name: settings, mountPath: /etc/acme, readOnly: true}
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
