metadata:
  labels: $LABELS
spec:
  restartPolicy: $RESTART
  automountServiceAccountToken: false
  enableServiceLinks: false
  # An evicted agent finishes the work in hand, and a run may take 300 s.
  terminationGracePeriodSeconds: 330
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: agent
      image: $IMAGE
      command: [reprise, agent]
      args: [$FLAGS]
      env:
        - {name: REPRISE_HOME, value: /data/reprise}
        - name: REPRISE_JOIN
          valueFrom:
            secretKeyRef: {name: "$NAME", key: join}
      resources:
        requests: {cpu: "$SLOTS"}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: data, mountPath: /data}
  volumes:
    - {name: data, emptyDir: {}}
