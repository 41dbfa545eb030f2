#!/bin/bash
# Prints the cached folder that the portable program is built against: conda-forge's build of an
# old glibc, under Debian's static libraries. `notices` in it holds their licences.
#
# Usage: sysroot.sh GLIBC MACHINE DEBIAN_ARCHITECTURE
set -euo pipefail
shopt -s inherit_errexit
here=$(dirname "$0")
# shellcheck source=packaging/cache.sh
source "$here/cache.sh"

# Later releases' libraries call functions that came with glibc 2.38.
RELEASE=bookworm
LIBRARIES=(
	libbpf-dev libelf-dev libdw-dev libiberty-dev libcapstone-dev libsqlite3-dev zlib1g-dev
	libcjson-dev libcjson1
)
TOOLCHAIN=(linux-libc-dev libgcc-12-dev gcc-12-base)

add_glibc() {
	local root=$1 version=$2 platform=${3/x86_64/64} conda
	conda=$("$here/conda-env.sh" "glibc-$3" --no-deps "sysroot_linux-$platform=$version")
	cp -a "$conda"/*-conda-linux-gnu/sysroot/. "$root"
}

add_debian() {
	local root=$1 debian=$2 notice
	cp -a "$debian/usr/include" "$root/usr"
	cp -a "$debian"/usr/lib/* "$root/usr/lib/"
	# With no shared library to point to, the links would only hide the static ones.
	find "$root/usr/lib/" -xtype l -delete
	mkdir "$root/notices"
	for notice in "$debian"/usr/share/doc/{lib{bpf,elf,dw,iberty,capstone,sqlite3}-dev,zlib1g-dev,libcjson1,gcc-*-base}; do
		cp "$notice/copyright" "$root/notices/${notice##*/}.copyright"
	done
	cp /usr/share/common-licenses/{GPL-3,LGPL-3} "$root/notices"
	cp "$debian/versions.txt" "$root/notices"
}

fill() {
	local root=$1 glibc=$2 machine=$3 debian
	debian=$("$here/debian-root.sh" alone "$RELEASE" "${@:4}")
	add_glibc "$root" "$glibc" "$machine"
	add_debian "$root" "$debian"
}

cached "sysroot-$2" fill "$@" "${LIBRARIES[@]}" "${TOOLCHAIN[@]}"
