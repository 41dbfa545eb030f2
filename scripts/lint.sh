#!/bin/bash
# Runs every linter on the whole project, or on the files named (relative to its root).
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

all_files() {
	find . \( -path './build*' -o -path "./${BUILD#"$PWD"/}" -o -name '.?*' ! -name .ci \) \
		-prune -o -type f -printf '%P\n' | sort
}

sort_file() {
	case $1 in
	*.bpf.c) bpf_sources+=("$1") ;;
	*.c | *.cc) c_sources+=("$1") ;;
	*.h) headers+=("$1") ;;
	*.sh | .ci/run) shell_scripts+=("$1") ;;
	*/test_*.py | */conftest.py) python_tests+=("$1") ;;
	*.py) python_modules+=("$1") ;;
	esac
}

# Usage: check NAME COMMAND... -- FILE...  Does nothing without files.
check() {
	local name=$1 command=()
	shift
	while [[ $1 != -- ]]; do
		command+=("$1")
		shift
	done
	shift
	(($#)) || return 0
	echo "$name: $# files"
	"${command[@]}" "$@" || failed+=("$name")
}

# Runs clang-tidy on a file per core, less its counts of the warnings in system headers.
tidy() {
	local flags=(-p "$BUILD" --extra-arg=-Wno-unknown-warning-option)
	if [[ $1 == *.bpf.c ]]; then
		# Helpers are declared as integers cast to pointers, and so are user addresses.
		flags=(--checks=-performance-no-int-to-ptr -- -target bpf -O2 -D__TARGET_ARCH_x86
			-I. "-I/usr/include/$(gcc -print-multiarch)")
	fi
	printf '%s\n' "$@" | xargs -P "$(nproc)" -I{} clang-tidy --quiet {} "${flags[@]}" 2>&1 |
		sed -E '/^[0-9]+ warnings? generated\.$/d'
}

# clang-tidy needs the compile commands and the generated headers.
build_and_tidy() {
	local log
	if ! log=$(build_with_tests 2>&1); then
		echo "$log"
		return 1
	fi
	tidy "$@"
}

bpf_sources=() c_sources=() headers=() shell_scripts=() python_tests=() python_modules=() failed=()
files=("$@")
(($#)) || mapfile -t files < <(all_files)
for file in "${files[@]}"; do
	if [[ ! -f $file ]]; then
		echo "$file is no file; name files relative to the project's root." >&2
		exit 2
	fi
	sort_file "$file"
done
python_files=("${python_tests[@]}" "${python_modules[@]}")

install_packages build simulator lint
((${#python_files[@]} == 0)) || install_python_packages

check clang-format clang-format --dry-run --Werror -- \
	"${bpf_sources[@]}" "${c_sources[@]}" "${headers[@]}"
check shellcheck shellcheck --external-sources -- "${shell_scripts[@]}"
check "ruff check" "$VENV/bin/ruff" check --quiet -- "${python_files[@]}"
check "ruff format" "$VENV/bin/ruff" format --quiet --diff -- "${python_files[@]}"
check mypy "$VENV/bin/mypy" --no-error-summary -- "${python_modules[@]}"
check "clang-tidy (BPF)" tidy -- "${bpf_sources[@]}"
check clang-tidy build_and_tidy -- "${c_sources[@]}"

if ((${#failed[@]})); then
	printf 'Failed: %s\n' "${failed[@]}" >&2
	exit 1
fi
echo "Lint is clean."
