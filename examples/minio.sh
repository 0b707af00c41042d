# shellcheck shell=bash
# A private MinIO for the examples, in the directory minio/. It stops when the script ends.

readonly bucket=models

stop_minio() {
  kill "$minio_pid" 2> /dev/null || true
  wait "$minio_pid" || true
}

# Starts a server that only this script can use, and points the AWS settings at it.
start_minio() {
  local port
  port=$(python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')

  # A caller's profile, token or endpoint could send the models to a real bucket.
  unset "${!AWS_@}" "${!MINIO_@}"
  AWS_SECRET_ACCESS_KEY=$(python -c 'import secrets; print(secrets.token_hex())')
  export AWS_ACCESS_KEY_ID=example AWS_SECRET_ACCESS_KEY AWS_REGION=us-east-1
  export AWS_ENDPOINT_URL=http://127.0.0.1:$port AWS_EC2_METADATA_DISABLED=true
  export no_proxy=127.0.0.1,${no_proxy:-${NO_PROXY:-}}

  mkdir -p "minio/data/$bucket" # MinIO takes each top-level directory for a bucket.
  MINIO_ROOT_USER=$AWS_ACCESS_KEY_ID MINIO_ROOT_PASSWORD=$AWS_SECRET_ACCESS_KEY \
    MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off \
    minio server --address "127.0.0.1:$port" --certs-dir minio/certs minio/data &> minio/log &
  minio_pid=$!
  trap stop_minio EXIT

  # Unlike /live, /cluster answers only once the server accepts writes.
  local deadline=$((SECONDS + 60))
  until curl --silent --fail --max-time 5 "$AWS_ENDPOINT_URL/minio/health/cluster"; do
    if ((SECONDS > deadline)) || ! kill -0 "$minio_pid" 2> /dev/null; then
      echo "MinIO did not start:" >&2
      cat minio/log >&2
      exit 1
    fi
    sleep 0.2
  done
}
