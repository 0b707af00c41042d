# The run is the pipeline. The scope is `main` on the default branch, and `pr-123` in a merge request.
stages: [export, report]

default:
  image: registry.example.com/exporter # holds tonnage and your exporter

variables:
  TONNAGE_STORE: s3://ci-artifacts/models

export:
  stage: export
  parallel: 3
  script:
    - tonnage run --shard auto

summary:
  stage: report
  when: always
  script:
    - tonnage summary --check
