apiVersion: v1
kind: Secret
metadata:
  name: "$NAME"
  labels: $LABELS
data:
  join: $JOIN
