# shellcheck shell=bash
# Installs what the other scripts need. Source it from the project's root.

BUILD=$(realpath -m "${MSPROF_BUILD:-build}")
VENV=$BUILD/venv
SANITIZED=${BUILD%/sanitized}/sanitized
# Many containers set this. It doubles the time of each import of PyTorch or pandas.
unset PYTHONDONTWRITEBYTECODE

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
			libdw-dev libiberty-dev zlib1g-dev libcjson-dev libcapstone-dev libsqlite3-dev
		;;
	simulator) echo python3 fuse3 libfuse3-dev libcmocka-dev lld ;;
	test)
		debian_packages simulator
		debian_packages package
		debian_packages image
		debian_packages torch-npu
		echo bpftrace
		list_entries tests/*/packages.txt
		;;
	package) echo lld rpm file python3-venv ;;
	image) echo buildah ;;
	torch-npu) echo python3-venv binutils ;;
	lint) echo python3-venv clang-format clang-tidy libclang-rt-dev shellcheck ;;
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
			elfutils-devel binutils-devel zlib-devel 'pkgconfig(libcjson)' capstone-devel \
			sqlite-devel
		;;
	simulator) echo python3 fuse3 fuse3-devel libcmocka-devel lld ;;
	torch-npu) echo python3 binutils ;;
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

# 22.03 has libbpf 0.8 at most, and 20.03 has no cJSON either.
openeuler_can_build() {
	local release
	release=$(sed -nE 's/^VERSION_ID="?([0-9]+).*/\1/p' /etc/os-release)
	grep -qi '^ID="\?openEuler' /etc/os-release && ((release < 24)) || return 0
	pkg-config --atleast-version=1.0 libbpf 2>/dev/null && return
	echo "Building needs libbpf 1.0, which openEuler has from 24.03 on. On this host, install" \
		"the .rpm or the tarball, which need only glibc: see docs/install.md." >&2
	return 1
}

# Usage: install_packages GROUP...  Of build, simulator, torch-npu, package, test and lint.
install_packages() {
	local system=debian group names name missing=()
	if ! command -v apt-get >/dev/null; then
		system=openeuler
		if ! command -v dnf >/dev/null; then
			echo "Found neither apt-get nor dnf; assuming that the packages are there." >&2
			return
		fi
		openeuler_can_build || return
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

# Usage: lock FOLDER  Makes it, and keeps other scripts waiting until this subshell ends.
lock() {
	mkdir -p "$1" && exec 9<"$1" && flock 9
}

# Makes $VENV hold what tests/requirements.txt and tests/*/requirements.txt name.
install_python_packages() (
	local wanted=$VENV/wanted.txt installed=$VENV/installed.txt
	lock "$VENV"
	[[ -x $VENV/bin/pip ]] || /usr/bin/python3 -m venv "$VENV"
	list_entries tests/requirements.txt tests/*/requirements.txt >"$wanted"
	cmp -s "$wanted" "$installed" && return
	"$VENV/bin/pip" install --quiet --no-compile --requirement "$wanted" && cp "$wanted" "$installed"
)

# Usage: build_in FOLDER CMAKE_OPTION...  Builds the product, the simulator and the unit tests.
build_in() (
	lock "$1" &&
		cmake -S . -B "$1" -DMSPROF_TESTS=ON --log-level=WARNING "${@:2}" &&
		cmake --build "$1" --parallel "$(nproc)"
)

build_with_tests() {
	build_in "$BUILD" -DMSPROF_WERROR=ON
}

# With ASan and UBSan, and the fuzzers.
build_sanitized() {
	build_in "$SANITIZED" -DMSPROF_SANITIZE=ON -DCMAKE_C_COMPILER=clang \
		-DCMAKE_C_FLAGS_RELWITHDEBINFO="-O1 -g1"
}
