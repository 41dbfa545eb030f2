#!/bin/bash
# Boots Debian's kernels in QEMU and tests the product on each. See docs/kernels.md.
set -euo pipefail

usage() {
	echo "Usage: $0 [--product FILE] [KERNEL...] [-- PYTEST_ARGUMENT...]" >&2
	exit 2
}

kernels=()
while (($#)); do
	case $1 in
	--product)
		[[ -f ${2-} ]] || usage
		MSPROF_VM_PRODUCT=$(realpath "$2")
		export MSPROF_VM_PRODUCT
		shift
		;;
	--)
		shift
		export MSPROF_VM_TESTS=${*@Q}
		break
		;;
	-*) usage ;;
	*) kernels+=("$1") ;;
	esac
	shift
done

export MSPROF_VM_KERNELS=${kernels[*]:-all}
exec "$(dirname "$0")/test.sh" tests/vm --capture=no --show-capture=no --tb=short --durations=6
