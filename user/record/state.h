/* What the parts of the recorder share. All of it belongs to the recorder's own thread. */
#pragma once

#include "analysis/trace/properties.h"
#include "hal/abi/tasks.h"
#include "user/probes/buffers.h"
#include "user/probes/trap_cost.h"
#include "user/process/cgroups.h"
#include "user/process/symbolizer.h"
#include "user/record/arming.h"
#include "user/record/bursts.h"
#include "user/record/datasets.h"
#include "user/record/deep.h"
#include "user/record/framework.h"
#include "user/record/freezes.h"
#include "user/record/graphs.h"
#include "user/record/identity.h"
#include "user/record/kernels.h"
#include "user/record/late_reads.h"
#include "user/record/light_steps.h"
#include "user/record/light_waits.h"
#include "user/record/naming.h"
#include "user/record/overhead.h"
#include "user/record/peers.h"
#include "user/record/queue_sampler.h"
#include "user/record/recorder.h"
#include "user/record/recorder_affinity.h"
#include "user/record/retries.h"
#include "user/record/usage.h"

struct quota_watch {
	struct quota_group group;
	uint64_t throttled_ns, read_ns;
};

/* A watched process: a job, its launcher, one of its workers, a peer, or a driver's thread. */
struct process {
	pid_t pid;
	uint64_t start_time;
	bool is_job;
	bool is_target; /* it or a descendant may become a job */
	bool is_head; /* the user named it; a later owner of its pid is a stranger */
	bool is_excluded; /* by --ranks */
	bool is_peer; /* see peers.h */
	uint8_t hops; /* from a job, along a chain of waits; 0 if it has shown in none */
	pid_t doubtful_waker;
	bool needs_look; /* at its maps */
	bool has_hal;
	bool is_ending; /* a thread has exited that may have been its last */
	bool is_outlived; /* its first thread has exited, and others went on */
	bool has_host_device, is_contained;
	uint64_t orphaned_ns; /* when the thread exited that its probes were tied to */
	uint64_t gone_ns; /* 0 while it runs */
	enum chip_family chip;
	struct placement placement;
	struct arming arming;
	struct identity identity;
	struct peer_search peer_search;
	struct naming naming;
	struct deep deep;
	struct framework framework;
	struct datasets datasets;
	struct marks marks;
	struct map groups; /* communicator -> when its name was last read, above the id of that */
	struct kernels kernels;
	struct graphs graphs;
	struct late_reads late_reads;
	last_send_list last_sends;
	bool has_unread_tasks;
	struct python_process *python; /* NULL unless it runs a known CPython */
	struct map files; /* fd -> what describe_file() found */
	struct map opened; /* fd -> the path that it was opened by */
	uint32_t connected_fd; /* its latest connection */
	uint64_t connected_ns;
	struct maps mapped_files;
	uint64_t mapped_files_ns;
	struct map active_queues; /* that were sent to in this tick */
	uint32_t last_queue;
	struct map queue_positions;
	VEC(struct quota_watch) quotas;
	bool is_quota_unknown;
	struct freezes freezes;
	uint64_t attached_ns, activity_ns;
	uint64_t submissions, queue_samples;
	pid_t submitter;
	bool sends_by_ioctl, calls_collectives;
	uint64_t sampled_ns; /* on a CPU */
	uint64_t code_kb; /* its VmLib, when last looked at */
	struct overhead overhead;
	struct budget budget;
	struct light_steps steps;
	struct light_waits light_waits;
};

struct known_thread {
	pid_t pid;
	uint32_t name;
	bool watched;
	/* Threads get their names a little after they start. */
	uint64_t check_ns, check_interval_ns;
	uint64_t mentioned_ns;
	bool launches; /* it is on the launch path */
	enum cost call_cost; /* of its last probed call */
	uint64_t call_ns;
	struct light_thread light;
};

struct recorder {
	const struct recorder_options *options;
	struct journal journal;
	struct merge *merge;
	struct programs *programs; /* NULL with `skips_probes` */
	struct buffers *buffers;
	struct trap_cost traps; /* 0 where it could not be measured */
	struct queue_sampler *sampler;
	struct recorder_affinity affinity;
	struct counter_source *counters;
	struct symbolizer *symbolizer;
	struct native_stacks *native_stacks; /* NULL without --with-stack */
	VEC(struct process *) processes;
	struct map process_by_pid;
	struct process *recent_process;
	struct map thread_by_tid; /* -> struct known_thread *, which it owns */
	struct map interrupt_names;
	struct map strangers; /* job_scan.c: pids that were seen to be no job */
	struct bursts bursts;
	struct step_trace step_trace;
	unsigned sample_hz, peer_lookups;
	uint64_t started_ns, started_cpu_ns, next_chores_ns, usage_ns;
	uint64_t newest_job_ns; /* when it was attached */
	struct recorder_status status; /* the totals of jobs that have gone */
};

/* Stamps it with the time of this call. */
void recorder_post_gauge(struct recorder *recorder, struct event event, const uint64_t *values,
			 size_t count);

/* processes.c: the table of watched processes. */
struct process *process_find(struct recorder *recorder, pid_t pid);
/* Starts to watch a process that runs already. NULL if it has gone. */
struct process *process_watch(struct recorder *recorder, pid_t pid);
struct process *process_watch_peer(struct recorder *recorder, pid_t pid);
/* Reacts at once, ahead of the merge, to a fork, an exec, a new mapping or a send. */
void process_notice(struct recorder *recorder, const struct event *event);
/* Looks at those whose maps changed, and tells the sampler of active queues. */
void processes_update(struct recorder *recorder);
/*
 * Amends a thread's exit before it is stored. One whose tid equals its pid stands for the end of
 * the process, so a first thread that others outlive exits with no pid.
 */
void process_amend_exit(struct recorder *recorder, struct event *event);
/* Stores that end, if it has come and no exit has told of it. */
void process_store_end(struct recorder *recorder, struct process *process);
/* Finds those that have gone, and forgets them once their events have passed. */
void processes_reap(struct recorder *recorder);
void process_free(struct process *process);

/* jobs.c: what makes a process a job. */
void process_examine(struct recorder *recorder, struct process *process);
bool job_owns_queues(const struct recorder *recorder, pid_t pid);
void job_begin(struct recorder *recorder, struct process *process);
void job_poll_quotas(struct recorder *recorder, struct process *process);
void job_refresh(struct recorder *recorder, struct process *process);
/* Notes what its probes lacked. */
void job_end(struct recorder *recorder, struct process *process);

/* discovery.c: which processes to watch. */
int discovery_check(const struct recorder_options *options);
int discovery_start(struct recorder *recorder);
void discovery_poll(struct recorder *recorder);

/* interpret.c: turns a probe's event into what a capture stores. An event_sink's function. */
int interpret_event(void *context, const struct event *original, const void *data);

/* threads.c */
void thread_introduce(struct recorder *recorder, pid_t tid, pid_t pid, bool watched,
		      const char *name);
void thread_forget(struct recorder *recorder, pid_t tid);
void threads_prune(struct recorder *recorder);
void threads_free(struct recorder *recorder);

/* files.c */
void file_opened(struct recorder *recorder, struct process *process, uint32_t fd, const char *path);
void socket_opened(struct recorder *recorder, struct process *process, const struct event *event,
		   const void *address);
void file_closed(struct process *process, uint32_t fd);
void files_learn_driver(struct recorder *recorder, struct process *process);
void files_free(struct process *process);
/* Returns the file's name. */
uint32_t describe_file(struct recorder *recorder, struct process *process, uint32_t fd,
		       uint64_t waited_ns, uint8_t *type);
/* Of a file that was just described: OFF_CPU_LOOPBACK, OFF_CPU_NETWORK or 0. */
uint8_t file_peer_flag(const struct process *process, uint32_t fd);
/* Likewise, for a wait that began at `since_ns`. */
enum socket_role file_role(const struct process *process, uint32_t fd, uint64_t since_ns);
/* The name of the file that is mapped there, or 0. */
uint32_t describe_mapped_file(struct recorder *recorder, struct process *process, uint64_t address);

/* host_facts.c */
uint64_t recorder_cpu_ns(void);
void host_facts_begin(struct recorder *recorder);
void host_facts_end(struct recorder *recorder);
