#include "user/probes/programs.h"

#include <bpf/bpf.h>
#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "analysis/support/text.h"
#include "user/cli/messages.h"
#include "user/probes/classic_copy.h"
#include "user/probes/loader.h"
#include "user/probes/syscall_classes.h"
#include "user/probes/tracefs.h"
#include "user/process/proc_files.h"

/* The kernel gives its first PID namespace this inode. */
#define HOST_PID_NAMESPACE 0xEFFFFFFCU
#define MAX_CPUS 4096
#define RAW_TRACEPOINT "raw_tp/"

struct programs {
	struct loaded loaded;
	struct probe_config config;
	bool samples, has_disarmed, is_deep;
	unsigned sample_hz;
	fd_list tracepoints, syscalls, clocks, faults;
	cpu_set_t sampled[MAX_CPUS / CPU_SETSIZE];
	uint64_t losses_seen;
};

int programs_check_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct capabilities[2] = { 0 };
	struct stat namespace;

	if (syscall(SYS_capget, &header, capabilities) ||
	    !(capabilities[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN)))
		return geteuid() ? fail("tracing needs root privileges; run it with sudo")
				 : fail("tracing needs the privilege CAP_SYS_ADMIN, which this "
					"root lacks; run it with sudo on the host, or in a "
					"container with --privileged --pid=host");
	if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != HOST_PID_NAMESPACE)
		return fail("this is not the host's PID namespace, and the kernel's probes and the "
			    "driver use the host's pids; run on the host, or start the container "
			    "with --pid=host (hostPID: true)");
	return 0;
}

static int program_named(const struct programs *programs, const char *name)
{
	const struct bpf_program *program =
		bpf_object__find_program_by_name(programs->loaded.object, name);

	return program ? bpf_program__fd(program) : -ENOENT;
}

static int store_config(struct programs *programs)
{
	uint32_t key = 0;

	return bpf_map_update_elem(programs_map(programs, "config"), &key, &programs->config,
				   BPF_ANY);
}

static int configure(struct programs *programs, const struct programs_options *options, int events)
{
	struct probe_config *config = &programs->config;
	const struct {
		const char *event, *field;
		__u16 *offset;
	} fields[] = {
		{ "sched/sched_switch", "prev_state", &config->switch_state },
		{ "sched/sched_switch", "next_pid", &config->switch_next },
		{ "sched/sched_waking", "pid", &config->waking_tid },
		{ "task/task_newtask", "pid", &config->new_tid },
		{ "task/task_newtask", "clone_flags", &config->new_flags },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		int offset = tracefs_field_offset(events, fields[i].event, fields[i].field);

		if (offset < 0)
			return fail("this kernel's tracepoint %s has no field %s; use a kernel "
				    "with the standard scheduler tracepoints",
				    fields[i].event, fields[i].field);
		*fields[i].offset = offset;
	}
	config->cpus_a_ring = programs->loaded.buffers.cpus_each;
	config->python_stacks = options->python_stacks;
	config->user_threshold_ns = options->user_threshold_ns;
	syscall_classes_fill(config->syscall_classes);
	return store_config(programs);
}

/* The program has the name of its tracepoint. */
static int attach_classic(struct programs *programs, int events, const char *event)
{
	int program = program_named(programs, strchr(event, '/') + 1);
	int id = tracefs_event_id(events, event);
	int err = id < 0 ? id : attach_tracepoint(program, id, &programs->tracepoints);

	return err ? fail("cannot attach to the tracepoint %s: %s; the kernel needs "
			  "CONFIG_BPF_EVENTS",
			  event, strerror(-err))
		   : 0;
}

static int attach_syscalls(struct programs *programs)
{
	return attach_raw_tracepoint(program_named(programs, "syscall_exit"), "sys_exit",
				     &programs->syscalls)
		       ?: attach_raw_tracepoint(program_named(programs, "syscall_enter"),
						"sys_enter", &programs->syscalls);
}

static int attach_raw(struct programs *programs, bool scheduler)
{
	struct bpf_program *program = NULL;

	/* Backwards, so that each exit is live before its entry. */
	while ((program = bpf_object__prev_program(programs->loaded.object, program))) {
		const char *section = bpf_program__section_name(program), *name;
		int err;

		if (!text_starts_with(section, RAW_TRACEPOINT))
			continue;
		name = section + strlen(RAW_TRACEPOINT);
		if (!scheduler && (strstr(name, "irq") || strstr(name, "hrtimer")))
			continue;
		err = attach_raw_tracepoint(bpf_program__fd(program), name,
					    text_starts_with(name, "sys_")
						    ? &programs->syscalls
						    : &programs->tracepoints);
		if (err)
			return fail("cannot attach to the tracepoint %s: %s; the kernel needs "
				    "CONFIG_BPF_EVENTS and CONFIG_FTRACE_SYSCALLS",
				    name, strerror(-err));
	}
	return 0;
}

/*
 * Watches this thread through one poll. That shows where the kernel saves registers, and whether
 * the probes can read the descriptor from our memory.
 */
static int try_on_own_thread(struct programs *programs)
{
	/* The kernel passes over a negative one. */
	struct pollfd polled = { .fd = -getpid() - 1 };
	struct thread_state state = { 0 };
	pid_t tid = (pid_t)syscall(SYS_gettid);

	programs_watch(programs, getpid(), tid);
	poll(&polled, 1, 0);
	programs_thread_state(programs, tid, &state);
	programs_unwatch(programs, tid);
	/* Our own events had no buffer to go to. */
	programs_take_losses(programs);
	programs->config.registers_at = state.registers & KERNEL_STACK_MASK;
	programs->config.copies_stacks =
		programs->loaded.buffers.kind == BUFFERS_PERF &&
		(state.polled_fd != (uint32_t)polled.fd || programs->loaded.breaks_user_reads);
	return store_config(programs);
}

static int attach_tracepoints(struct programs *programs, const struct programs_options *options)
{
	int events = tracefs_open(), err;

	if (events < 0)
		return fail("cannot read tracefs: %s; mount it with `mount -t tracefs tracefs "
			    "/sys/kernel/tracing`",
			    strerror(-events));
	err = configure(programs, options, events);
	if (!err)
		err = attach_classic(programs, events, "task/task_newtask");
	if (!err)
		err = attach_raw(programs, options->scheduler);
	/* Before the scheduler's, which would go on to report the rivals of our own thread. */
	if (!err)
		err = try_on_own_thread(programs);
	if (!err && options->scheduler)
		err = attach_classic(programs, events, "sched/sched_waking");
	if (!err && options->scheduler)
		err = attach_classic(programs, events, "sched/sched_switch");
	close(events);
	return err;
}

int programs_start(const struct programs_options *options, struct programs **out)
{
	struct programs *programs = calloc(1, sizeof(*programs));
	int err;

	if (!programs)
		return -ENOMEM;
	programs->samples = options->scheduler;
	programs->sample_hz = SAMPLE_HZ;
	programs->is_deep = options->is_deep;
	err = loader_load(options, &programs->loaded);
	if (!err)
		err = attach_tracepoints(programs, options);
	if (err) {
		programs_free(programs);
		return err;
	}
	*out = programs;
	return 0;
}

void programs_free(struct programs *programs)
{
	if (!programs)
		return;
	programs_stop_sampling(programs);
	async_close(&programs->tracepoints);
	async_close(&programs->syscalls);
	bpf_object__close(programs->loaded.object);
	free(programs);
}

int programs_map(const struct programs *programs, const char *name)
{
	return bpf_object__find_map_fd_by_name(programs->loaded.object, name);
}

struct buffer_layout programs_buffers(const struct programs *programs)
{
	return programs->loaded.buffers;
}

bool programs_read_user_memory(const struct programs *programs)
{
	return !programs->config.copies_stacks;
}

int programs_attach(const struct programs *programs, const char *role,
		    const struct uprobe_target *target, fd_list *fds)
{
	int program = program_named(programs, role);

	if (programs->loaded.uprobe_links && process_of_thread(target->pid) != target->pid)
		return attach_classic_copy(programs->loaded.object, role, target, fds);
	return program < 0 ? program
			   : attach_uprobes(program, programs->loaded.uprobe_links, target, fds);
}

/* A clock for each thread would instead cost a timer operation at each of its switches. */
int programs_sample_cpus_of(struct programs *programs, pid_t tid)
{
	cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
	int err = 0;

	if (!programs->samples || sched_getaffinity(tid, sizeof(allowed), allowed))
		return 0;
	for (int cpu = 0; !err && cpu < MAX_CPUS; cpu++) {
		if (!CPU_ISSET_S(cpu, sizeof(allowed), allowed) ||
		    CPU_ISSET_S(cpu, sizeof(allowed), programs->sampled))
			continue;
		CPU_SET_S(cpu, sizeof(allowed), programs->sampled);
		err = attach_cpu_clock(program_named(programs, "cpu_sample"), cpu,
				       programs->sample_hz, &programs->clocks);
		/* Without it, a major fault only lacks its file. */
		attach_major_faults(program_named(programs, "major_fault"), cpu, &programs->faults);
	}
	programs->samples = !err;
	return err;
}

void programs_sample_at(struct programs *programs, unsigned hz)
{
	if (hz == programs->sample_hz)
		return;
	programs->sample_hz = hz;
	VEC_FOR(clock, programs->clocks)
		set_clock_rate(*clock, hz);
}

void programs_stop_sampling(struct programs *programs)
{
	programs->samples = false;
	async_close(&programs->clocks);
	async_close(&programs->faults);
}

static struct disarmed disarmed_of(const struct programs *programs, pid_t pid)
{
	struct disarmed off = { 0 };

	if (programs->has_disarmed)
		bpf_map_lookup_elem(programs_map(programs, "disarmed"), &pid, &off);
	return off;
}

bool programs_take_stacks(const struct programs *programs)
{
	return programs->config.python_stacks;
}

bool programs_go_deep(const struct programs *programs)
{
	return programs->is_deep;
}

int programs_trace_syscalls(struct programs *programs, bool on)
{
	int err = on ? attach_syscalls(programs) : 0;

	programs->config.syscalls_since_ns = on && !err ? monotonic_ns() : SYSCALLS_OFF;
	store_config(programs);
	if (!on || err)
		async_close(&programs->syscalls);
	return err;
}

int programs_disarm(struct programs *programs, pid_t pid, struct disarmed off)
{
	programs->has_disarmed = true;
	return bpf_map_update_elem(programs_map(programs, "disarmed"), &pid, &off, BPF_ANY);
}

void programs_rearm(struct programs *programs, pid_t pid)
{
	if (programs->has_disarmed)
		bpf_map_delete_elem(programs_map(programs, "disarmed"), &pid);
}

int programs_watch(struct programs *programs, pid_t pid, pid_t tid)
{
	struct thread_state state = { .pid = pid,
				      .out_ns = monotonic_ns(),
				      .syscall = SYSCALL_UNSEEN };
	uint64_t arguments[3];
	long number;

	if (thread_blocked_in(tid, &number, arguments) && number >= 0 && number < SYSCALL_NUMBERS) {
		state.syscall = programs->config.syscall_classes[number];
		memcpy(state.syscall_arguments, arguments, sizeof(arguments));
		if (waits_on_nothing(state.syscall, state.syscall_arguments))
			state.syscall = SYSCALL_SLEEP;
		else if (state.syscall == SYSCALL_POLL)
			state.syscall_arguments[0] = NO_FD;
	}
	return bpf_map_update_elem(programs_map(programs, "threads"), &tid, &state, BPF_NOEXIST);
}

void programs_unwatch(struct programs *programs, pid_t tid)
{
	bpf_map_delete_elem(programs_map(programs, "threads"), &tid);
}

bool programs_thread_state(const struct programs *programs, pid_t tid, struct thread_state *out)
{
	struct disarmed off;

	if (bpf_map_lookup_elem(programs_map(programs, "threads"), &tid, out))
		return false;
	off = out->calls[0].start_ns ? disarmed_of(programs, (pid_t)out->pid)
				     : (struct disarmed){ 0 };
	while (is_disarmed(&off, &out->calls[0])) {
		memmove(out->calls, out->calls + 1, sizeof(out->calls) - sizeof(out->calls[0]));
		out->calls[OPEN_CALLS - 1].start_ns = 0;
		out->polling = false;
	}
	return true;
}

uint64_t programs_short_calls(const struct programs *programs)
{
	uint64_t count = 0;
	uint32_t key = 0;

	bpf_map_lookup_elem(programs_map(programs, "short_calls"), &key, &count);
	return count;
}

struct losses programs_take_losses(struct programs *programs)
{
	struct losses losses = { 0 };
	uint32_t key = 0;

	if (bpf_map_lookup_elem(programs_map(programs, "losses"), &key, &losses) ||
	    losses.count == programs->losses_seen)
		return (struct losses){ 0 };
	losses.count -= programs->losses_seen;
	programs->losses_seen += losses.count;
	programs->config.losses_read_ns = losses.last_ns;
	store_config(programs);
	return losses;
}
