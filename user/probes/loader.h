/* Loads whichever build of the BPF programs the kernel takes. */
#pragma once

#include <bpf/libbpf.h>

#include "user/probes/programs.h"

struct loaded {
	struct bpf_object *object;
	struct buffer_layout buffers;
	bool uprobe_links;
	bool breaks_user_reads;
};

/*
 * MSPROF_BPF_PERF_BUFFERS=1 forces the build for older kernels. MSPROF_BPF_NO_USER_READS=1 also
 * makes its reads of user memory fail, as they do on some CPUs. Tells its failures.
 */
int loader_load(const struct programs_options *options, struct loaded *out);
