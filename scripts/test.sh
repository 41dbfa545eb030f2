#!/bin/bash
# Installs what the tests need, builds everything and runs them. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

if ((EUID)); then
	echo "The tests load BPF programs, which needs root: run sudo scripts/test.sh" >&2
	exit 1
fi

install_packages build test
install_python_packages
build_with_tests
MSPROF_BUILD=$BUILD exec "$VENV/bin/python" -m pytest "$@"
