# The reusable workflow: plan, export, consume, summarise and collect. docs/github.md describes it.
# Inputs reach a shell only through the environment.
name: Export models

on:
  workflow_call:
    inputs:
      store:
        description: s3://BUCKET or s3://BUCKET/PREFIX. By default, the one in tonnage.yaml.
        type: string
      prefix:
        description: A path to add to `store`.
        type: string
      models:
        description: Comma-separated names or globs. Empty means all.
        type: string
      configs:
        description: Comma-separated names or globs. Empty means all.
        type: string
      directory:
        description: Where tonnage.yaml is.
        type: string
        default: .
      setup:
        description: A command that each export and consumer job runs first.
        type: string
      consume:
        description: A command to run on each stored cell, with CELL, MODEL, CONFIG and its files in OUT.
        type: string
      comment:
        description: Keep the summary as one comment on the pull request. It needs the permission `pull-requests` to be `write`.
        type: boolean
        default: false

      runner:
        description: For the cells that name no `runner`.
        type: string
        default: ubuntu-latest
      consume-runner:
        description: For the consumers. By default, each cell's own.
        type: string
      small-runner:
        description: For the jobs that only talk to the store.
        type: string
        default: ubuntu-latest
      container:
        description: An image for the export and consumer jobs. It needs bash and curl.
        type: string
      container-options:
        description: For `docker create`, such as `--gpus all`.
        type: string
      max-jobs:
        description: More cells than this share jobs.
        type: number
        default: 256
      timeout-minutes:
        description: For each export and consumer job.
        type: number
        default: 360

      role:
        description: The ARN of a role to assume by OIDC.
        type: string
      environment:
        description: The GitHub environment that the role trusts, if it trusts one.
        type: string
      region:
        description: The bucket's region.
        type: string
      endpoint:
        description: The URL of an S3 service other than AWS.
        type: string
      releases:
        description: The URL of a mirror of tonnage's releases.
        type: string

      keep-days:
        description: If given, a scheduled run ends with gc, which keeps the versions of this many days.
        type: number
      keep-last:
        description: gc also keeps this many versions of each cell.
        type: number
        default: 3
      gc-role:
        description: The role for gc. By default, `role`.
        type: string
      gc-environment:
        description: The GitHub environment that gc's role trusts. By default, `environment`.
        type: string
    secrets:
      HF_TOKEN:
        description: For the export and consumer jobs.
      AWS_ACCESS_KEY_ID:
        description: For a store that has no OIDC.
      AWS_SECRET_ACCESS_KEY:
        description: For a store that has no OIDC.
    outputs:
      stored:
        description: The matrix of the cells that were stored, for jobs of your own. Empty if there are none.
        value: ${{ jobs.stored.outputs.matrix }}

env:
  AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
  AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
  MODELS: ${{ inputs.models }}
  CONFIGS: ${{ inputs.configs }}
  MAX_JOBS: ${{ inputs.max-jobs }}

jobs:
  plan:
    runs-on: ${{ inputs.small-runner }}
    environment: ${{ inputs.environment }}
    defaults: &defaults
      run:
        shell: bash
        working-directory: ${{ inputs.directory }}
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      # Without credentials no job sees another's store, so each export job consumes and reports for itself.
      fork: &is-fork >-
        ${{ github.event.pull_request.number && (github.actor == 'dependabot[bot]' ||
        github.event.pull_request.head.repo.full_name != github.event.pull_request.base.repo.full_name) }}
    steps:
      - &checkout
        uses: actions/checkout@v6
        with:
          persist-credentials: false
      # `uses` takes no expression, so this is how the workflow reaches the action of its own commit.
      - &checkout-action
        name: Check out tonnage's action
        uses: actions/checkout@v6
        with:
          repository: ${{ job.workflow_repository }}
          ref: ${{ job.workflow_sha }}
          path: .tonnage-action
          sparse-checkout: scripts/github
          persist-credentials: false
      - &set-up-tonnage
        name: Set up tonnage
        uses: ./.tonnage-action
        with:
          store: ${{ inputs.store }}
          prefix: ${{ inputs.prefix }}
          role: ${{ github.job == 'gc' && inputs.gc-role || inputs.role }}
          region: ${{ inputs.region }}
          endpoint: ${{ inputs.endpoint }}
          repository: ${{ job.workflow_repository }}
          releases: ${{ inputs.releases }}
      - id: plan
        name: Plan
        run: '"$GITHUB_WORKSPACE/.tonnage-action/scripts/github/matrix.sh"'
      - name: Refuse a store that only this job can see
        env:
          FORK: *is-fork
        run: |
          if [[ $FORK != true && -e .tonnage/tonnage.json ]]; then
            echo "error: the jobs need a store in common; set the input 'store', or 'store' in tonnage.yaml" >&2
            exit 2
          fi

  export:
    name: export ${{ matrix.name || matrix.shard }}
    needs: plan
    if: needs.plan.outputs.matrix != ''
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.runner || inputs.runner }}
    container: &container
      image: ${{ inputs.container }}
      options: ${{ inputs.container-options }}
    environment: ${{ inputs.environment }}
    timeout-minutes: ${{ inputs.timeout-minutes }}
    defaults: *defaults
    env: &cell-env
      CELLS: ${{ matrix.name || matrix.cells }}
      SETUP: ${{ inputs.setup }}
      CONSUME: ${{ inputs.consume }}
      HF_TOKEN: ${{ secrets.HF_TOKEN }}
    steps:
      - *checkout
      - *checkout-action
      - *set-up-tonnage
      - &set-up-job
        name: Set up
        if: inputs.setup != ''
        run: exec bash -e -o pipefail -c "$SETUP"
      - name: Export
        id: export
        # A cancellation signals only the step's own process.
        run: exec tonnage run --cells "$CELLS"
      - name: Consume a fork's cells
        if: >-
          !cancelled() && inputs.consume != '' &&
          steps.export.outcome != 'skipped' && needs.plan.outputs.fork == 'true'
        run: &consume '"$GITHUB_WORKSPACE/.tonnage-action/scripts/github/consume.sh"'
      - name: Summarise a fork's cells
        if: always() && steps.export.outcome != 'skipped' && needs.plan.outputs.fork == 'true'
        run: tonnage summary

  stored:
    needs: [plan, export]
    if: ${{ !cancelled() && needs.export.result != 'skipped' && needs.plan.outputs.fork != 'true' }}
    runs-on: ${{ inputs.small-runner }}
    environment: ${{ inputs.environment }}
    defaults: *defaults
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - *checkout
      - *checkout-action
      - *set-up-tonnage
      - id: plan
        name: List the stored cells
        run: '"$GITHUB_WORKSPACE/.tonnage-action/scripts/github/matrix.sh" --stored'

  consume:
    name: consume ${{ matrix.name || matrix.shard }}
    needs: stored
    if: >-
      !cancelled() && inputs.consume != '' &&
      needs.stored.result == 'success' && needs.stored.outputs.matrix != ''
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.stored.outputs.matrix) }}
    runs-on: ${{ inputs.consume-runner || matrix.runner || inputs.runner }}
    container: *container
    environment: ${{ inputs.environment }}
    timeout-minutes: ${{ inputs.timeout-minutes }}
    defaults: *defaults
    env: *cell-env
    steps:
      - *checkout
      - *checkout-action
      - *set-up-tonnage
      - *set-up-job
      - name: Consume
        run: *consume

  # Its result stands for every other job's, so it is the one check that a branch needs to require.
  summary:
    needs: [plan, export, stored, consume]
    if: always()
    runs-on: ${{ inputs.small-runner }}
    environment: ${{ inputs.environment }}
    defaults: *defaults
    steps:
      - *checkout
      - *checkout-action
      - *set-up-tonnage
      - name: Summarise
        id: summary
        if: needs.plan.result == 'success' && needs.plan.outputs.fork != 'true'
        env:
          GITHUB_TOKEN: ${{ inputs.comment && github.event.pull_request.number && github.token || '' }}
        run: |
          tonnage report -o "$RUNNER_TEMP/report.html"
          tonnage summary --check ${GITHUB_TOKEN:+--comment}
      - name: Attach the report
        if: always() && steps.summary.outcome != 'skipped'
        uses: actions/upload-artifact@v4
        with:
          name: tonnage-report-${{ job.check_run_id }}
          path: ${{ runner.temp }}/report.html
          retention-days: 14
      - name: Fail if another job did
        if: contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled')
        env:
          RESULTS: >-
            plan ${{ needs.plan.result }}, export ${{ needs.export.result }},
            stored ${{ needs.stored.result }}, consume ${{ needs.consume.result }}
        run: |
          echo "Not every job succeeded: $RESULTS." | tee -a "$GITHUB_STEP_SUMMARY"
          exit 1

  gc:
    needs: summary
    if: ${{ !cancelled() && github.event_name == 'schedule' && inputs.keep-days > 0 }}
    runs-on: ${{ inputs.small-runner }}
    environment: ${{ inputs.gc-environment || inputs.environment }}
    defaults: *defaults
    steps:
      - *checkout
      - *checkout-action
      - *set-up-tonnage
      - name: Free space
        env:
          KEEP_DAYS: ${{ inputs.keep-days }}
          KEEP_LAST: ${{ inputs.keep-last }}
        run: exec tonnage gc --keep-days "$KEEP_DAYS" --keep-last "$KEEP_LAST"
