# The run is the pipeline. The scope is `main` on the default branch, and `pr-123` in a merge request.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

stages: [plan, export, report]

default:
  image: registry.example.com/exporter # holds tonnage and your exporter

variables:
  TONNAGE_STORE: s3://ci-artifacts/models

# Recorded now, the cells show in the summary even if no shard ever starts.
plan:
  stage: plan
  script:
    - tonnage plan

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
