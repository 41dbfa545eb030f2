#!/bin/bash
# Installs what the tests need, builds everything and runs them.
# Usage: test.sh [--sanitize] [PYTEST_ARGUMENT...]
#   --sanitize: on a build with ASan and UBSan, where any report fails its test.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

if ((EUID)); then
	echo "The tests load BPF programs, which needs root: run sudo scripts/test.sh" >&2
	exit 1
fi

install_packages build test
install_python_packages &
if [[ ${1-} == --sanitize ]]; then
	shift
	build_sanitized
	BUILD=$SANITIZED
else
	build_with_tests
fi
wait $!
MSPROF_BUILD=$BUILD exec "$VENV/bin/python" -m pytest "$@"
