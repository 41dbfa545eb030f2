/*
 * A link can only be tied to a process's first thread, and newer kernels refuse a perf event a
 * program that was loaded for links. So a job whose first thread has exited gets copies.
 */
#pragma once

#include <bpf/libbpf.h>

#include "user/probes/attach.h"

/* As attach_uprobes(), with perf events and a copy of the named program that shares its maps. */
int attach_classic_copy(const struct bpf_object *object, const char *name,
			const struct uprobe_target *target, fd_list *fds);
