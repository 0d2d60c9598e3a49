# A pod whose data is in a scrubjay volume, so that its claim may have any file system. The image is yours, with the
# packages scrubjay, e2fsprogs and util-linux.
# Each container mounts the volume for itself, so both are privileged. The app runs as user 1000, with no privileges.
# The mount ends with its container, and the node never sees the plaintext.
# VOLUME_SIZE must leave room for a second copy of the data, which an attempt needs. Raise it to enlarge the volume.
# Each start replaces the backup of the keys. Copy it out of the cluster, and keep its identity there too.
apiVersion: v1
kind: Pod
metadata:
  name: acme
spec:
  initContainers:
    - name: upgrade
      image: acme:2
      command:
        - sh
        - -ec
        - |
          scrubjay init
          test ! -e /var/lib/acme/.scrubjay-volume || scrubjay volume grow /var/lib/acme "$VOLUME_SIZE"
          test -e "/var/lib/acme-backup/release-$RELEASE" || scrubjay attempt /var/lib/acme --wait -- sh -ec '
            scrubjay migrate /var/lib/acme --app acme --transparent --volume "$VOLUME_SIZE" --yes --wait
            scrubjay run /var/lib/acme -- $AS_APP /usr/bin/acme --upgrade'
          touch "/var/lib/acme-backup/release-$RELEASE"
          scrubjay backup /var/lib/acme-backup/keys.age --recipient "$BACKUP_RECIPIENT" --replace
      securityContext: &root {runAsUser: 0, privileged: true}
      env: &keys
        - {name: SCRUBJAY_HOME, value: /var/lib/acme-keys/home}
        - {name: SCRUBJAY_PASSCODE_FILE, value: /etc/acme/passcode}
        - {name: RELEASE, value: "2"}
        - {name: VOLUME_SIZE, value: 20G}
        - {name: AS_APP, value: setpriv --reuid 1000 --regid 1000 --clear-groups --no-new-privs}
        - name: BACKUP_RECIPIENT
          valueFrom: {secretKeyRef: {name: acme, key: backup-recipient}}
      volumeMounts: &mounts
        - {name: data, mountPath: /var/lib/acme}
        - {name: keys, mountPath: /var/lib/acme-keys}
        - {name: backup, mountPath: /var/lib/acme-backup}
        - {name: settings, mountPath: /etc/acme, readOnly: true}
  containers:
    - name: acme
      image: acme:2
      command: [sh, -c, exec scrubjay run /var/lib/acme -- $AS_APP /usr/bin/acme]
      securityContext: *root
      env: *keys
      volumeMounts: *mounts
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: acme-data}}
    - {name: keys, persistentVolumeClaim: {claimName: acme-keys}}
    - {name: backup, persistentVolumeClaim: {claimName: acme-backup}}
    # With the entries passcode and backup-recipient, which is age1... from age-keygen.
    - {name: settings, secret: {secretName: acme}}
