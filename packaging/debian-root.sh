#!/bin/bash
# Unpacks Debian packages of any release and architecture into a cached folder, and prints its path.
# apt keeps its state in the cache too, so this machine's sources and architectures stay as they are.
#
# Usage: debian-root.sh with-dependencies|alone|kernel RELEASE ARCHITECTURE PACKAGE...
#   kernel: of the image that a metapackage names, only vmlinuz and the FUSE modules.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=packaging/cache.sh
source "$(dirname "$0")/cache.sh"

mode=$1 release=$2 architecture=$3
shift 3
state=$CACHE/apt/$release-$architecture

mirror() {
	# shellcheck disable=SC2016 # apt expands it
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p | grep . || {
		echo "apt knows no Debian mirror here: run apt-get update, on Debian." >&2
		return 1
	}
}

private_apt() {
	"$1" -c "$state/apt.conf" "${@:2}"
}

update_lists() {
	local uri
	uri=$(mirror)
	mkdir -p "$state"/{lists/partial,empty}
	touch "$state/status"
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg target=Packages]" \
		"$uri $release main" >"$state/sources.list"
	cat >"$state/apt.conf" <<-END
		#clear APT::Update;
		#clear APT::Architectures;
		APT { Architecture "$architecture"; Install-Recommends "false"; Sandbox::User "$(id -un)"; };
		Acquire::Retries "3";
		Dir { State "$state"; State::status "$state/status"; Cache "$state"; };
		Dir::Etc { SourceList "$state/sources.list"; SourceParts "$state/empty"; };
		Dir::Etc { Preferences "$state/status"; PreferencesParts "$state/empty"; };
		quiet "2";
	END
	private_apt apt-get update --error-on=any
}

download() {
	case $mode in
	with-dependencies)
		mkdir partial
		private_apt apt-get -o "Dir::Cache::Archives=$PWD" install --download-only "$@"
		;;
	alone) private_apt apt-get download "$@" ;;
	kernel)
		private_apt apt-get download \
			"$(private_apt apt-cache depends "$1" | sed -n 's/.*Depends: \(linux-image-\)/\1/p')"
		;;
	esac
}

unpack() {
	local root=$1 package link target
	for package in *.deb; do
		if [[ $mode == kernel ]]; then
			dpkg-deb --fsys-tarfile "$package" | tar -x -C "$root" --wildcards \
				--transform 's|.*/||' '*/vmlinuz-*' '*/fs/fuse/*.ko*'
		else
			dpkg-deb --extract "$package" "$root"
			# shellcheck disable=SC2016 # dpkg expands it
			dpkg-deb --show --showformat '${source:Package} ${source:Version}\n' "$package"
		fi
	done | sort -u >"$root/versions.txt"
	# An absolute link would lead a cross-compiler to this machine's files.
	find "$root" -lname '/*' -printf '%p\t%l\n' | while IFS=$'\t' read -r link target; do
		ln -sfn "$(realpath -ms --relative-to "${link%/*}" "$root$target")" "$link"
	done
}

fill() (
	local root=$1
	shift
	echo "Fetching for $release on $architecture: $*"
	update_lists
	mkdir "$root/.downloads"
	cd "$root/.downloads"
	download "$@"
	unpack "$root"
	rm -r "$root/.downloads"
)

cached "$release-$architecture-$mode" fill "$@"
