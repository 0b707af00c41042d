#!/usr/bin/env bash
# usage: packaging/sysroot.sh ARCH
# Gathers every library of the static build from Debian, with its licence, into build/package/ARCH. That
# takes no rights, and changes nothing about the machine's own packages.
# shellcheck source=packaging/target.sh
source "$(dirname "$0")/target.sh"
# shellcheck source=scripts/install.sh
source scripts/install.sh

# An apt of our own, on the machine's mirrors.
export APT_CONFIG=$work/apt/apt.conf
set_up_apt() {
  mkdir -p "$work"/apt/{lists/partial,archives/partial,downloads,sources.list.d}
  # shellcheck disable=SC2016
  env -u APT_CONFIG apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' \
    'Identifier: Packages' 'Component: main' | sort -u |
    sed -nE 's/.* bookworm(-updates|-security)?$/deb & main\ndeb-src & main/p' >"$work/apt/sources.list"
  [[ -s $work/apt/sources.list ]] || { echo "packaging needs Debian 12 among apt's sources" >&2 && exit 1; }
  cat >"$APT_CONFIG" <<CONF
Dir::State "$work/apt"; Dir::State::status "/dev/null"; Dir::Cache "$work/apt";
Dir::Etc::SourceList "$work/apt/sources.list"; Dir::Etc::SourceParts "$work/apt/sources.list.d";
Dir::Etc::Main "$work/apt/last.conf";
CONF
  # Read after the machine's settings, whose hooks would act on its own lists.
  cat >"$work/apt/last.conf" <<CONF
APT::Architecture "$debian_arch"; APT::Sandbox::User "$(id -un)";
#clear APT::Architectures;
APT::Architectures { "$debian_arch"; };
#clear APT::Update;
CONF
  apt-get update -qq --error-on=any
}

# shellcheck disable=SC2016
source_field='${source:Package} (= ${source:Version})\n'

# add_notice TITLE FILE
add_notice() {
  printf '\n======== %s ========\n\n' "$1" | cat - "$2" >>"$notices"
}

# note_library "SOURCE (= VERSION)" COPYRIGHT_FILE
note_library() {
  echo "$1" >>"$built_using"
  add_notice "$@"
}

unpack() {
  apt-get download -qq "$1"
  dpkg-deb --extract "$1"_*.deb "$sysroot"
}

add_binary_package() {
  local docs=$sysroot/usr/share/doc/$1
  unpack "$1"
  # A package may leave its copyright file to another from the same source.
  [[ -f $docs/copyright ]] || unpack "$(readlink "$docs")"
  note_library "$(dpkg-deb --show --showformat="$source_field" "$1"_*.deb)" "$docs/copyright"
}

# configure_source_package NAME CMAKE_OPTION...
configure_source_package() {
  local name=$1 version
  shift
  echo "building $name for $arch" >&2
  apt-get source -qq --download-only "$name" >/dev/null
  dpkg-source -q --no-check --extract "$name"_*.dsc "$name" >/dev/null
  version=$(dpkg-parsechangelog --file "$name/debian/changelog" --show-field Version)
  note_library "$name (= $version)" "$name/debian/copyright"
  "${static_cmake[@]}" -Wno-dev -S "$name" -B "$name/build" -DCMAKE_BUILD_TYPE=MinSizeRel \
    -DCMAKE_{C,CXX}_FLAGS_MINSIZEREL="-O2 -DNDEBUG -D_FORTIFY_SOURCE=2 -fstack-protector-strong" \
    -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_INSTALL_LIBDIR="lib/$arch-linux-gnu" \
    -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF --no-warn-unused-cli "$@" >/dev/null
}

build_source_package() {
  configure_source_package "$@"
  cmake --build "$1/build" -- --quiet
  DESTDIR=$sysroot cmake --install "$1/build" >/dev/null
}

# Debian's own libarchive.a needs a second crypto library, and one for each compressor that zips do not use.
# Its install step would need the shared library too, which cannot be linked from this sysroot.
build_libarchive() {
  local libraries=$sysroot/usr/lib/$arch-linux-gnu
  configure_source_package libarchive -DENABLE_{ACL,BZip2,CAT,CPIO,EXPAT,ICONV,LIBB2,LIBXML2,LZ4,LZMA}=OFF \
    -DENABLE_{NETTLE,PCREPOSIX,TAR,TEST,WERROR,XATTR,ZSTD}=OFF
  cmake --build libarchive/build --target archive_static -- --quiet
  cp libarchive/build/libarchive/libarchive.a "$libraries"
  cp libarchive/build/build/pkgconfig/libarchive.pc "$libraries/pkgconfig"
  cp libarchive/libarchive/archive{,_entry}.h "$sysroot/usr/include"
}

# Debian's copyright files leave out the licences that many packages share, and give their paths.
append_common_licences() {
  local path paths
  mapfile -t paths < <(grep -oE '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' "$notices" | sort -u)
  for path in "${paths[@]}"; do add_notice "$path" "$path"; done
}

recipe_files=(LICENSE cmake/StaticToolchain.cmake packaging/{notices-preface.txt,sysroot.sh})
recipe=$(echo "${static_libraries[*]}" | cat - "${recipe_files[@]}" | sha256sum)
[[ -f $work/recipe && $(<"$work/recipe") == "$recipe" ]] && exit
rm -rf "$work"

echo "fetching libraries for $arch" >&2
set_up_apt
cat LICENSE packaging/notices-preface.txt >"$notices"
cd "$work/apt/downloads"
unpack linux-libc-dev
for package in libc6-dev "${static_libraries[@]}"; do add_binary_package "$package"; done
find "$sysroot" -name '*.so' -delete
note_library "$(dpkg-query --show --showformat="$source_field" libstdc++6 | uniq)" \
  /usr/share/doc/libstdc++6/copyright
build_source_package fmtlib -DFMT_DOC=OFF -DFMT_TEST=OFF
build_source_package highway -DHWY_ENABLE_{CONTRIB,EXAMPLES,TESTS}=OFF
# Debian's own libcurl.a needs libraries that have no archive, for protocols that tonnage does not speak.
# curl tests poll() only where it can run programs, and would fall back to select().
build_source_package curl -DHTTP_ONLY=ON -DBUILD_CURL_EXE=OFF -DCURL_USE_OPENSSL=ON -DCURL_ZLIB=OFF \
  -DCURL_USE_{LIBPSL,LIBSSH2}=OFF -DUSE_LIBIDN2=OFF -DCURL_DISABLE_{ALTSVC,COOKIES,DOH,HSTS,NETRC}=ON \
  -DCURL_CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt -DCURL_CA_PATH=/etc/ssl/certs -DPICKY_COMPILER=OFF \
  -DHAVE_POLL_FINE=ON
build_libarchive
append_common_licences
echo "$recipe" >"$work/recipe"
