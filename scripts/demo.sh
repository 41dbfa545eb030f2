#!/bin/bash
# Builds msprof-bpf, starts a simulated job with a stall in it, and records one of its steps.
# Usage: demo.sh [--torch-npu]
#   --torch-npu: on the vendor's real torch_npu and PyTorch, which take 1.5 GB in the cache.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

groups=(build simulator)
case $* in
"") ;;
--torch-npu) groups+=(torch-npu) ;;
*)
	echo "Usage: sudo scripts/demo.sh [--torch-npu]" >&2
	exit 2
	;;
esac

if ((EUID)); then
	echo "Recording needs root: run sudo scripts/demo.sh" >&2
	exit 1
fi

install_packages "${groups[@]}"
echo "Building into $BUILD" >&2
build_in "$BUILD" >/dev/null
MSPROF_BUILD=$BUILD PYTHONPATH=tests PYTHONDONTWRITEBYTECODE=1 exec python3 -m sim.demo "$@"
