#!/bin/bash
# Builds msprof-bpf, starts a simulated job with a stall in it, and records one of its steps.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

if ((EUID)); then
	echo "Recording needs root: run sudo scripts/demo.sh" >&2
	exit 1
fi

install_packages build simulator
echo "Building into $BUILD" >&2
build_in "$BUILD" >/dev/null
MSPROF_BUILD=$BUILD PYTHONPATH=tests PYTHONDONTWRITEBYTECODE=1 exec python3 -m sim.demo
