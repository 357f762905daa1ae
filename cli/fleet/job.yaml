apiVersion: batch/v1
kind: Job
metadata:
  name: "$NAME-$SUFFIX"
  labels: $LABELS
spec:
  parallelism: $COUNT
  completions: $COUNT
  ttlSecondsAfterFinished: 600
  template:
$POD
