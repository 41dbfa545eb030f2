/* Attaches loaded programs. Each call appends descriptors whose closing removes the probe. */
#pragma once

#include <sys/types.h>

#include "user/probes/async_close.h"
#include "user/process/job_file.h"

/* The attach type that a uprobe program must be loaded with for links. */
#define UPROBE_LINK_TYPE 48

/* A descriptor of a program that does nothing, or -errno. */
int load_empty_program(int type, int attach_type);
/*
 * Whether one link can hold many uprobes (Linux 6.10, or 6.6 with its fix), which makes placing
 * and removing them far quicker. MSPROF_BPF_CLASSIC_UPROBES=1 forces the older way.
 */
bool kernel_has_uprobe_links(void);

struct uprobe_target {
	struct job_file *file;
	pid_t pid; /* a thread: only its process gets the breakpoints, and only while it lives */
	const uint64_t *offsets;
	size_t count;
};

/* All return 0 or -errno. */
int attach_uprobes(int program, bool as_link, const struct uprobe_target *target, fd_list *fds);
int attach_tracepoint(int program, int event_id, fd_list *fds);
int attach_raw_tracepoint(int program, const char *name, fd_list *fds);
int attach_major_faults(int program, int cpu, fd_list *fds);
int attach_cpu_clock(int program, int cpu, unsigned hz, fd_list *fds);
void set_clock_rate(int clock, unsigned hz);
