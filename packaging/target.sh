# shellcheck shell=bash disable=SC2034
# What the scripts of this folder know about the architecture that is their first argument.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

arch=${1:-}
case $arch in
  x86_64) debian_arch=amd64 ;;
  aarch64) debian_arch=arm64 ;;
  *) echo "cannot package for '$arch'; choose from x86_64, aarch64" >&2 && exit 2 ;;
esac

work=$PWD/build/package/$arch
sysroot=$work/sysroot
binary=$work/tonnage/tonnage
notices=$work/NOTICES.txt
# One "source (= version)" for each library in the sysroot.
built_using=$work/built-using.txt

static_cmake=(
  cmake -G Ninja --log-level=WARNING --toolchain "$PWD/cmake/StaticToolchain.cmake"
  -DCMAKE_SYSTEM_PROCESSOR="$arch" -DCMAKE_SYSROOT="$sysroot"
)
