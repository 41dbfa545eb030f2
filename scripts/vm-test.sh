#!/bin/bash
# Boots Debian's kernels, or your own, in QEMU and runs the end-to-end suite on each. See docs/kernels.md.
set -euo pipefail
project=$(realpath "$(dirname "$0")/..")

pushd "$project" >/dev/null
source scripts/packages.sh
install_packages build test
build_with_tests
popd >/dev/null

export MSPROF_BUILD=$BUILD PYTHONPATH=$project/tests
exec /usr/bin/python3 "$project/tests/vm/run_kernels.py" "$@"
