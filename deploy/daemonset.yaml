# NOT YET RUN ON A CLUSTER. Only its syntax and the options that it gives `watch` are tested.
#
# scripts/image.sh builds the image. Import it on each node, or push it to your registry and put
# that name below. Check the node label and the host's paths too.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: msprof-bpf-watch
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: msprof-bpf-watch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: msprof-bpf-watch
    spec:
      # The probes and the driver's procfs use the host's pids.
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        accelerator: huawei-Ascend910
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: watch
          image: localhost/msprof-bpf:0.1.0
          command: [/usr/local/bin/msprof-bpf]
          args:
            - watch
            - --on-starved=30
            - --output=/var/lib/msprof-bpf
            - --config=/var/lib/msprof-bpf
            - --metrics-file=/textfile/msprof-bpf.prom
          securityContext:
            privileged: true
          # No CPU limit: a throttled recorder loses events.
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
            limits:
              memory: 4Gi
          volumeMounts:
            - { name: captures, mountPath: /var/lib/msprof-bpf }
            - { name: textfile, mountPath: /textfile }
            - { name: driver, mountPath: /usr/local/Ascend/driver, readOnly: true }
            - { name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true }
      volumes:
        - name: captures
          hostPath: { path: /var/lib/msprof-bpf, type: DirectoryOrCreate }
        # The folder of node_exporter's --collector.textfile.directory.
        - name: textfile
          hostPath: { path: /var/lib/prometheus/node-exporter, type: DirectoryOrCreate }
        - name: driver
          hostPath: { path: /usr/local/Ascend/driver, type: Directory }
        - name: cgroups
          hostPath: { path: /sys/fs/cgroup, type: Directory }
