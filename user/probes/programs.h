/* The BPF programs and their maps. */
#pragma once

#include "bpf/state.h"
#include "user/probes/attach.h"
#include "user/probes/buffer_layout.h"

struct programs_options {
	bool scheduler; /* also switches, wake-ups and interrupts */
	bool python_stacks;
	bool is_deep; /* it loads the programs for shapes and callers */
	uint64_t user_threshold_ns;
	uint64_t buffer_bytes; /* the budget for all buffers */
	unsigned most_threads;
};

struct programs;

/* Tells the user why, if this process may not or cannot trace. */
int programs_check_privileges(void);
/* Loads the programs and attaches those that no library is needed for. Tells its failures. */
int programs_start(const struct programs_options *options, struct programs **out);
void programs_free(struct programs *programs); /* accepts NULL */

int programs_map(const struct programs *programs, const char *name);
struct buffer_layout programs_buffers(const struct programs *programs);
/* If not, they send copies of the stack, and the recorder reads the rest itself. */
bool programs_read_user_memory(const struct programs *programs);
/* `role` is the name of a uprobe program. */
int programs_attach(const struct programs *programs, const char *role,
		    const struct uprobe_target *target, fd_list *fds);
/* Samples the CPUs that a thread may run on, unless they are sampled already. */
int programs_sample_cpus_of(struct programs *programs, pid_t tid);
void programs_sample_at(struct programs *programs, unsigned hz);
void programs_stop_sampling(struct programs *programs);
bool programs_take_stacks(const struct programs *programs);
bool programs_go_deep(const struct programs *programs);
/* They are on at first. Returns 0, or -errno if they stay off. */
int programs_trace_syscalls(struct programs *programs, bool on);
/* Replaces what was disarmed of a process. Returns 0 or -errno. */
int programs_disarm(struct programs *programs, pid_t pid, struct disarmed off);
/* For the next owner of the pid. */
void programs_rearm(struct programs *programs, pid_t pid);

/* Returns 0, -EEXIST, or -E2BIG if the table is full. */
int programs_watch(struct programs *programs, pid_t pid, pid_t tid);
void programs_unwatch(struct programs *programs, pid_t tid);
/* Calls that were disarmed are not in it. */
bool programs_thread_state(const struct programs *programs, pid_t tid, struct thread_state *out);
/* How many --probe calls were below the threshold so far. */
uint64_t programs_short_calls(const struct programs *programs);
/* What was lost since the last call. */
struct losses programs_take_losses(struct programs *programs);
