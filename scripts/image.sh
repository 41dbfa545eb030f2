#!/bin/bash
# Builds the container image that deploy/daemonset.yaml names, as an OCI archive in build/packages.
# It needs no daemon and no registry. Runs on Debian.
# Usage: image.sh [x86_64|aarch64]  (this machine's by default)
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

machine=${1:-$(uname -m)}
scripts/package.sh "$machine"
install_packages image
architecture=${machine/x86_64/amd64} architecture=${architecture/aarch64/arm64}
version=$(sed -nE 's/^project\(msprof-bpf VERSION ([0-9.]+).*/\1/p' CMakeLists.txt)
package=$BUILD/packages/msprof-bpf-$version-$machine
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir -p "$work/context/package"
tar -xf "$package.tar.gz" -C "$work/context/package" --strip-components=1
# The driver's libraries are written in C++, and --on-ready needs a shell.
cp -a "$(packaging/debian-root.sh with-dependencies bookworm "$architecture" libstdc++6 dash)" \
	"$work/context/base"
chmod 755 "$work/context/base"
install -d -m 1777 "$work/context/base/tmp" "$work/context/base/var/tmp"
buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs build --quiet \
	--isolation chroot --arch "$architecture" --file packaging/Containerfile \
	--tag "oci-archive:$package.oci.tar:localhost/msprof-bpf:$version" "$work/context" >/dev/null
echo "Wrote $package.oci.tar"
