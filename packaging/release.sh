#!/usr/bin/env bash
# usage: packaging/release.sh ARCH
# Adds that architecture's static binary, licence notices, wheel and .deb to dist/.
# shellcheck source=packaging/target.sh
source "$(dirname "$0")/target.sh"
# shellcheck source=scripts/install.sh
source scripts/install.sh
umask 022

python=build/venv-package/bin/python
run_binary=("$binary")
if [[ $arch != "$(uname -m)" ]]; then
  install_debian "g++-${arch/_/-}-linux-gnu" qemu-user-static
  run_binary=("qemu-$arch-static" "$binary")
fi

build_deb() {
  local root=$work/deb version
  local share=$root/usr/share docs=$root/usr/share/doc/tonnage
  version=$("${run_binary[@]}" --version)
  version=${version#tonnage }
  rm -rf "$root"
  install -D "$binary" "$root/usr/bin/tonnage"
  install -D -m 644 "$notices" "$docs/copyright"
  git ls-files -z '*.md' LICENSE docs examples tonnage.schema.json | xargs -0 cp --parents --no-preserve=mode -t "$docs"
  "$python" packaging/describe.py "$share" "$(date -u -d "@$SOURCE_DATE_EPOCH" +%F)" "${run_binary[@]}"
  gzip -9n "$share/man/man1/tonnage.1"
  mkdir "$root/DEBIAN"
  cat - packaging/control >"$root/DEBIAN/control" <<FIELDS
Package: tonnage
Version: $version
Architecture: $debian_arch
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f1)
Static-Built-Using: $(sort -u "$built_using" | paste -sd, | sed 's/,/, /g')
FIELDS
  (cd "$root" && find usr -type f | sort | xargs md5sum >DEBIAN/md5sums)
  dpkg-deb --root-owner-group --build "$root" dist >/dev/null
}

export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
packaging/binary.sh "$arch"
install -D "$binary" "dist/tonnage-linux-$arch"
install -m 644 "$notices" "dist/NOTICES-$arch.txt"
# The binary needs no C library, so it suits the distributions on glibc and on musl alike.
packaging/wheel.sh "$python" "$binary" "$notices" dist "manylinux_2_17_$arch" "musllinux_1_1_$arch"
build_deb
