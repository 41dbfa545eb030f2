#!/bin/bash
# Builds a tarball, a .deb and an .rpm that need only glibc, into build/packages. Runs on Debian.
# Usage: package.sh [x86_64] [aarch64]  (both by default)
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

GLIBC=2.28
declare -A DEBIAN_ARCHITECTURES=([x86_64]=amd64 [aarch64]=arm64)

# Usage: build MACHINE [CMAKE_OPTION...]
build() {
	local machine=$1 debian=${DEBIAN_ARCHITECTURES[$1]} root
	root=$(packaging/sysroot.sh "$GLIBC" "$machine" "$debian")
	# CMake keeps what it has learnt of a root, so a new one needs a new folder.
	folder=$BUILD/portable-${root##*/sysroot-}
	cmake -S . -B "$folder" --log-level=WARNING --no-warn-unused-cli \
		-DCMAKE_TOOLCHAIN_FILE=cmake/cross.cmake \
		-DTARGET_MACHINE="$machine" -DTARGET_ROOT="$root" -DMSPROF_PORTABLE=ON \
		-DMSPROF_GLIBC="$GLIBC" -DMSPROF_DEBIAN_ARCHITECTURE="$debian" \
		-DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_BUILD_TYPE=Release -DCMAKE_RULE_MESSAGES=OFF \
		-DCMAKE_C_FLAGS_RELEASE="-O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2" "${@:2}"
	cmake --build "$folder" --parallel "$(nproc)"
}

machines=("$@")
(($#)) || machines=("${!DEBIAN_ARCHITECTURES[@]}")
for machine in "${machines[@]}"; do
	if [[ ! -v DEBIAN_ARCHITECTURES[$machine] ]]; then
		echo "Cannot build for '$machine'; give x86_64, aarch64 or both." >&2
		exit 2
	fi
done

install_packages build package
# Only this machine's program can be asked for its help, which becomes the manual page.
build "$(uname -m)"
native=$folder
for machine in "${machines[@]}"; do
	folder=$native
	[[ $machine == "$(uname -m)" ]] || build "$machine" -DMSPROF_HELP_FROM="$native/msprof-bpf"
	cpack --config "$folder/CPackConfig.cmake" -B "$BUILD/packages"
done
rm -r "$BUILD/packages/_CPack_Packages"
