name: Set up tonnage
description: Installs tonnage, and points the rest of the job at a store.
branding: {icon: package, color: gray-dark}

# An input that is left empty changes nothing, so the runner's own settings and tonnage.yaml still count.
inputs:
  store:
    description: A directory or s3://BUCKET/PREFIX.
  prefix:
    description: A path to add to `store`.
  role:
    description: "The ARN of a role to assume by OIDC. The job needs `permissions: id-token: write`."
  region:
    description: The bucket's region.
  endpoint:
    description: The URL of an S3 service other than AWS.
  repository:
    description: The repository whose release to install, for a copy of this action that is checked out.
    default: ${{ github.action_repository }}
  releases:
    description: The URL of a mirror to install from instead. It holds each release's files under /vVERSION/.

runs:
  using: composite
  steps:
    - name: Install tonnage
      shell: bash
      env:
        REPOSITORY: ${{ inputs.repository }}
        RELEASES: ${{ inputs.releases }}
      run: '"$GITHUB_ACTION_PATH/scripts/github/install.sh"'
    - name: Choose the store
      shell: bash
      env:
        STORE: ${{ inputs.store }}
        PREFIX: ${{ inputs.prefix }}
        ROLE: ${{ inputs.role }}
        REGION: ${{ inputs.region }}
        ENDPOINT: ${{ inputs.endpoint }}
      run: '"$GITHUB_ACTION_PATH/scripts/github/configure.sh"'
