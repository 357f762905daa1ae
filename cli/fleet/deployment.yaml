apiVersion: apps/v1
kind: Deployment
metadata:
  name: "$NAME"
  labels: $LABELS
spec:
  replicas: $COUNT
  selector:
    matchLabels: $LABELS
  template:
$POD
