# The run is the build. The scope is `main` on the default branch, and `pr-123` in a pull request.
env:
  TONNAGE_STORE: s3://ci-artifacts/models

steps:
  # Recorded now, the cells show in the summary even if no shard ever starts.
  - key: plan
    command: tonnage plan

  - key: export
    depends_on: plan
    parallelism: 3
    command: exec tonnage run --shard auto

  - key: summary
    depends_on: export
    allow_dependency_failure: true
    command: tonnage summary --check
