# shellcheck shell=bash
# Installs what scripts/dev needs, and does nothing when it is there. Apart from Debian's packages,
# everything goes under build/.

# shellcheck disable=SC2034
{
  build_tools=(ca-certificates cmake g++ git ninja-build pkgconf)
  # Headers or archives that a static build can use as they are.
  static_libraries=(
    libabsl-dev libcli11-dev libdeflate-dev libflatbuffers-dev libprotozero-dev libpugixml-dev libre2-dev
    librust-blake3-dev libssl-dev libutfcpp-dev libyaml-cpp-dev libzstd-dev nlohmann-json3-dev zlib1g-dev
  )
  # A static build compiles these from their source packages.
  shared_libraries=(libarchive-dev libcurl4-openssl-dev libfmt-dev libhwy-dev)
  build_packages=("${build_tools[@]}" "${static_libraries[@]}" "${shared_libraries[@]}")
  build_packages+=(libgmock-dev libgtest-dev librapidcheck-dev)
}

apt_get_as_root() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get "$@"
}

install_debian() {
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "installing Debian packages: ${missing[*]}" >&2
  apt_get_as_root update -qq
  apt_get_as_root install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Debian's nginx is unpacked into build/nginx, because installing it would start a server on port 80, both
# now and at every boot.
unpack_nginx() {
  [[ ! -x build/nginx/usr/sbin/nginx ]] || return 0
  install_debian libcrypt1 libpcre2-8-0 libssl3 zlib1g
  echo "unpacking Debian's nginx into build/nginx" >&2
  apt_get_as_root update -qq
  rm -rf build/nginx
  mkdir -p build/nginx
  (cd build/nginx && apt-get download -qq nginx && dpkg-deb --extract nginx_*.deb .)
}

# install_python NAME REQUIREMENTS makes build/venv-NAME.
install_python() {
  local venv=build/venv-$1 requirements=$2
  cmp -s "$requirements" "$venv/requirements.txt" && return
  echo "installing Python packages from $requirements" >&2
  install_debian python3-venv
  /usr/bin/python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements"
  cp "$requirements" "$venv/requirements.txt"
}

# Programs from conda-forge go into build/conda/bin. Without a conda client the tests that need them
# skip, except in CI.
install_conda() {
  local package client missing=() action=install
  for package in "$@"; do
    compgen -G "build/conda/conda-meta/$package-[0-9]*.json" >/dev/null || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ! client=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "no micromamba, mamba or conda was found, so these are not installed: ${missing[*]}" >&2
    [[ ${CI:-} != true ]]
    return
  fi
  echo "installing from conda-forge: ${missing[*]}" >&2
  [[ -d build/conda/conda-meta ]] || action=create
  "$client" "$action" --yes --quiet --prefix "$PWD/build/conda" --override-channels --channel conda-forge \
    "${missing[@]}" >/dev/null
}
