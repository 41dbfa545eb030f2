#!/bin/bash
# Prints a cached folder that holds packages from conda-forge. It needs only Python and its venv.
#
# Usage: conda-env.sh NAME [--no-deps] SPEC... [--wheels REQUIREMENT...]
#   --wheels: also these from PyPI, for the environment's Python, without their dependencies.
set -euo pipefail
shopt -s inherit_errexit
here=$(dirname "$0")
# shellcheck source=packaging/cache.sh
source "$here/cache.sh"

RATTLER=py-rattler==0.30.0

fill_installer() {
	/usr/bin/python3 -m venv "$1"
	"$1/bin/python" -m pip install --quiet "$2"
}

fill() {
	local root=$1 installer specs=()
	shift
	while (($#)) && [[ $1 != --wheels ]]; do
		specs+=("$1")
		shift
	done
	installer=$(cached conda-installer fill_installer "$RATTLER")/bin/python
	"$installer" "$here/conda_install.py" --cache "$CACHE/conda-packages" \
		--used-at "${root%.partial}" "$root" "${specs[@]}"
	(($#)) || return 0
	"$installer" -m pip --python "$root/bin/python" install --quiet --no-deps \
		--root-user-action=ignore --only-binary=:all: "${@:2}"
}

cached "conda-$1" fill "${@:2}"
