# shellcheck shell=bash
# Installs what the other scripts need. Source it from the project's root.

BUILD=$(realpath -m "${MSPROF_BUILD:-build}")
VENV=$BUILD/venv

# Prints the lines of those files that exist, less comments and blanks.
list_entries() {
	local file
	for file; do
		[[ ! -f $file ]] || sed -e 's/[[:space:]]*#.*//' -e '/^$/d' "$file"
	done
}

debian_packages() {
	case $1 in
	build)
		echo gcc libc6-dev make cmake pkgconf clang bpftool libbpf-dev libelf-dev \
			zlib1g-dev libcjson-dev libcapstone-dev libsqlite3-dev
		;;
	simulator) echo python3 fuse3 libfuse3-dev libcmocka-dev lld ;;
	test)
		debian_packages simulator
		debian_packages package
		echo python3-venv bpftrace
		list_entries tests/*/packages.txt
		;;
	package) echo lld rpm file ;;
	lint) echo python3-venv clang-format clang-tidy shellcheck ;;
	*) return 1 ;;
	esac
}

# Usage: target_packages GROUP...  What a cross-build needs of the groups, on Debian.
target_packages() {
	local group
	echo "libgcc-$(gcc -dumpversion)-dev"
	for group; do
		debian_packages "$group"
	done | grep -oE '[^ ]+-dev\b'
}

openeuler_packages() {
	case $1 in
	build)
		echo gcc make cmake pkgconf clang bpftool libbpf-devel elfutils-libelf-devel \
			zlib-devel cjson-devel capstone-devel sqlite-devel
		;;
	simulator) echo python3 fuse3 fuse3-devel libcmocka-devel lld ;;
	*) return 1 ;;
	esac
}

debian_has() {
	dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null
}

openeuler_has() {
	rpm -q --quiet --whatprovides "$1"
}

debian_install() {
	local apt=(apt-get -qq -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3)
	# One unreachable source fails the update, yet the packages may all be in the others.
	"${apt[@]}" update || echo "Could not update every package list; trying anyway." >&2
	DEBIAN_FRONTEND=noninteractive "${apt[@]}" install -y --no-install-recommends "$@"
}

openeuler_install() {
	dnf install -y "$@"
}

# Usage: install_packages GROUP...  The groups are build, simulator, package, test and lint.
install_packages() {
	local system=debian group names name missing=()
	if ! command -v apt-get >/dev/null; then
		system=openeuler
		if ! command -v dnf >/dev/null; then
			echo "Found neither apt-get nor dnf; assuming that the packages are there." >&2
			return
		fi
	fi
	for group; do
		if ! names=$("${system}_packages" "$group"); then
			echo "The '$group' packages are not listed for $system; use Debian 12." >&2
			return 1
		fi
		for name in $names; do
			"${system}_has" "$name" || missing+=("$name")
		done
	done
	((${#missing[@]})) || return 0
	if ((EUID)); then
		echo "Missing packages: ${missing[*]}. Run this with sudo to install them." >&2
		return 1
	fi
	echo "Installing ${missing[*]}" >&2
	"${system}_install" "${missing[@]}"
}

# Makes $VENV hold what tests/requirements.txt and tests/*/requirements.txt name.
install_python_packages() {
	local wanted=$VENV/wanted.txt installed=$VENV/installed.txt
	[[ -x $VENV/bin/pip ]] || /usr/bin/python3 -m venv "$VENV"
	list_entries tests/requirements.txt tests/*/requirements.txt >"$wanted"
	cmp -s "$wanted" "$installed" && return
	"$VENV/bin/pip" install --quiet --requirement "$wanted" && cp "$wanted" "$installed"
}

# Builds the product, the simulator and the unit tests into $BUILD.
build_with_tests() {
	cmake -S . -B "$BUILD" -DMSPROF_TESTS=ON -DMSPROF_WERROR=ON --log-level=WARNING &&
		cmake --build "$BUILD" --parallel "$(nproc)"
}
