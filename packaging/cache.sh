# shellcheck shell=bash
# Keeps downloads between runs. Delete $CACHE to get newer packages.

CACHE=$(realpath -m "${MSPROF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/msprof-bpf}")

# Usage: cached NAME FILL ARGUMENT...
# Prints the folder that `FILL FOLDER ARGUMENT...` fills, once for each list of arguments.
cached() (
	local name=$1 fill=$2 folder
	shift 2
	folder=$CACHE/$name-$(sha256sum <<<"$*" | cut -c 1-8)
	mkdir -p "$CACHE"
	exec 9>"$CACHE/$name.lock"
	flock 9
	if [[ ! -d $folder ]]; then
		rm -rf "$folder.partial"
		mkdir "$folder.partial"
		"$fill" "$folder.partial" "$@" >&2
		mv "$folder.partial" "$folder"
	fi
	echo "$folder"
)
