#!/bin/bash
# Runs a command as a container does: in PID and mount namespaces of its own, and with its own copy
# of the vendor's libraries on an overlay. Usage: container.sh LIBRARIES IMAGE COMMAND...
set -euo pipefail

if (($$ != 1)); then
	exec unshare --pid --fork --kill-child --mount-proc "$0" "$@"
fi

libraries=$1 image=$2
shift 2
mkdir "$image.upper" "$image.work"
mount -t overlay overlay -o "lowerdir=$image,upperdir=$image.upper,workdir=$image.work" "$libraries"
exec "$@"
