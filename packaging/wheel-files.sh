#!/bin/bash
# Prints a cached folder that holds some files of a wheel from PyPI, for any machine.
#
# Usage: wheel-files.sh REQUIREMENT "PLATFORM..." PATTERN...
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=packaging/cache.sh
source "$(dirname "$0")/cache.sh"

fill() {
	local folder=$1 platforms
	read -ra platforms <<<"$3"
	/usr/bin/python3 -m venv "$folder/venv"
	"$folder/venv/bin/python" -m pip download --quiet --no-deps --only-binary=:all: \
		--python-version 3.11 "${platforms[@]/#/--platform=}" --dest "$folder" "$2"
	unzip -q "$folder"/*.whl "${@:4}" -d "$folder"
	rm -r "$folder/venv" "$folder"/*.whl
}

cached "wheel-${1%%=*}" fill "$@"
