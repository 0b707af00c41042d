# Start it with `kubectl create -f`, which gives each Job a new name. That name is the run.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: export-
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimitPerIndex: 0 # a failed shard does not stop the others; from Kubernetes 1.29
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: exporter # bound to the role that may write the scope below
      containers:
        - name: export
          image: registry.example.com/exporter # holds tonnage, tonnage.yaml and your exporter
          command: [tonnage, run, --shard, auto]
          env:
            - name: TONNAGE_SHARDS # equal to `completions`
              value: "3"
            - name: TONNAGE_RUN
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/job-name']
            - name: TONNAGE_SCOPE # `main` is for reviewed code
              value: trial
            - name: TONNAGE_STORE
              value: s3://ci-artifacts/models
