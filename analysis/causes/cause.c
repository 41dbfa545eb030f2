#include "analysis/causes/cause.h"

#include <stdio.h>

#include "analysis/support/text.h"
#include "analysis/trace/trace.h"
#include "hal/abi/ioctls.h"

static const struct {
	const char *name;
	char letter;
} causes[CAUSES] = {
	[CAUSE_HOST_CODE] = { "host_code", '=' }, [CAUSE_PREEMPTED] = { "preempted", 'P' },
	[CAUSE_THROTTLED] = { "throttled", 'T' }, [CAUSE_INTERRUPTS] = { "interrupts", 'Q' },
	[CAUSE_MEMORY] = { "memory", 'M' },	  [CAUSE_IO] = { "io", 'O' },
	[CAUSE_INPUT] = { "input", 'I' },	  [CAUSE_GIL] = { "gil", 'G' },
	[CAUSE_LOCK] = { "lock", 'L' },		  [CAUSE_GC] = { "gc", 'C' },
	[CAUSE_SLEEP] = { "sleep", 'Z' },	  [CAUSE_SYNC] = { "sync", 'S' },
	[CAUSE_COPY] = { "copy", 'Y' },		  [CAUSE_ALLOC] = { "alloc", 'A' },
	[CAUSE_COMPILE] = { "compile", 'K' },	  [CAUSE_FORWARDER] = { "forwarder", 'F' },
	[CAUSE_UNKNOWN] = { "unknown", '?' },	  [CAUSE_DEVICE_WAIT] = { "device_wait", 'w' },
	[CAUSE_NO_WORK] = { "no_work", '-' },	  [CAUSE_PROFILER] = { "profiler", 'B' },
};

static const char *const facts[] = {
	[FACT_PAGE_FAULTS] = "page faults",
	[FACT_RECLAIM] = "reclaim",
	[FACT_COMPACTION] = "compaction",
	[FACT_NUMA_MIGRATION] = "NUMA migration",
	[FACT_MAPPING] = "mapping and unmapping memory",
	[FACT_MEMORY_WAIT] = "a page fault or reclaim that had to wait",
	[FACT_YIELD_POLLING] = "a peer that it polls for with sched_yield",
	[FACT_FULL_RING] = "a full ring",
	[FACT_LOST_EVENTS] = "lost events",
	[FACT_UNPAIRED] = "a scheduler event that the kernel skipped",
	[FACT_UNOBSERVED] = "threads were not observed",
	[FACT_STOPPED] = "a signal or a freezer stopped it",
	[FACT_IDLE_CPU] = "runnable on an idle CPU, as when a hypervisor takes it",
	[FACT_QUOTA_UNKNOWN] = "a CPU quota that could not be read, or other threads",
	[FACT_FORWARDER] = "the driver's forwarder",
	[FACT_FEEDER] = "the pipeline that calls acltdtSendTensor",
	[FACT_PATHS] = "calls on paths, such as stat and rename",
	[FACT_SHORT_CALLS] = "many short calls on files or sockets",
	[FACT_TASK_SLOT] = "a free task slot",
	[FACT_OWN_PROBES] = "msprof-bpf's own probes",
	[FACT_FROZEN] = "a frozen cgroup",
	[FACT_EMPTY_POLLS] = "a peer that it polls for",
	[FACT_ADDRESS_LOCK] = "the address-space lock",
	[FACT_FORKING] = "forking and ending processes",
	[FACT_EARLY_CALL] = "a call that began before the recording",
	[FACT_DATASET] = "MindSpore's dataset pipeline",
	[FACT_RECORDER] = "msprof-bpf's own recorder",
};

const char *cause_name(enum cause cause)
{
	return causes[cause].name;
}

char cause_letter(enum cause cause)
{
	return causes[cause].letter;
}

uint32_t slice_awaited(const struct slice *slice)
{
	switch (slice->cause) {
	case CAUSE_INPUT:
	case CAUSE_LOCK:
	case CAUSE_GIL:
	case CAUSE_COMPILE:
	case CAUSE_HOST_CODE:
		return slice->subject_type == SUBJECT_THREAD ? slice->subject : 0;
	case CAUSE_IO:
	case CAUSE_MEMORY:
	case CAUSE_UNKNOWN:
		return slice->peer;
	default:
		return 0;
	}
}

void thread_describe(const struct job *job, uint32_t index, char out[CULPRIT_SIZE])
{
	const struct trace *trace = job->trace;
	const struct thread *thread = trace->threads.items[index];
	/* In another process, a Python name such as QueueFeederThread would hide who it is. */
	const char *name =
		thread->pid == job->pid ? thread_label(trace, index) : thread_name(trace, index);
	const char *process = trace_text(trace, thread->process_name);
	const struct job *other = trace_job(trace, thread->pid);
	char role[48] = "";

	/* It was gone before the recorder could ask for its name. */
	if (!thread->name)
		name = "a short-lived task";
	if (thread->pid == job->pid || !thread->pid) {
		snprintf(out, CULPRIT_SIZE, "%s (%s %u)", name, thread->pid ? "own thread" : "pid",
			 thread->tid);
		return;
	}
	if (other && job_rank(other) >= 0)
		snprintf(role, sizeof(role), ", an NPU job of rank %d", job_rank(other));
	else if (other)
		snprintf(role, sizeof(role), ", an NPU job");
	/* The kernel keeps only the start of a long name. */
	if (thread->name && text_starts_with(process, name))
		name = process;
	if (*process && strcmp(process, name) != 0)
		snprintf(out, CULPRIT_SIZE, "%s in %s (pid %u)%s", name, process, thread->pid,
			 role);
	else
		snprintf(out, CULPRIT_SIZE, "%s (pid %u)%s", name, thread->pid, role);
}

static void describe(const struct job *job, const struct slice *slice, char *out)
{
	const struct ioctl_command *command;
	const char *text = "";

	switch (slice->subject_type) {
	case SUBJECT_THREAD:
		if (!slice->subject)
			break;
		thread_describe(job, slice->subject, out);
		return;
	case SUBJECT_TEXT:
		text = trace_text(job->trace, slice->subject);
		break;
	case SUBJECT_CALL:
		text = call_name(job->trace, slice->subject);
		break;
	case SUBJECT_IOCTL:
		command = ioctl_find(slice->subject);
		if (command)
			snprintf(out, CULPRIT_SIZE, "ioctl %s", command->name);
		else
			snprintf(out, CULPRIT_SIZE, "driver ioctl 0x%08x", slice->subject);
		return;
	case SUBJECT_GENERATION:
		text = "a generation that could not be read";
		if (slice->subject == PYTHON_ANY_GENERATION)
			break;
		snprintf(out, CULPRIT_SIZE, "generation %u", slice->subject - 1);
		return;
	case SUBJECT_FACT:
		text = facts[slice->subject];
		break;
	default:
		break;
	}
	snprintf(out, CULPRIT_SIZE, "%s", text);
}

void culprit_describe(const struct job *job, const struct slice *slice, char out[CULPRIT_SIZE])
{
	char peer[CULPRIT_SIZE];
	size_t length;

	describe(job, slice, out);
	if (slice->cause == CAUSE_IO && slice->flags & SLICE_MAJOR_FAULT) {
		length = strlen(out);
		snprintf(out + length, CULPRIT_SIZE - length, " (major faults)");
	}
	if (slice->peer && (slice->cause == CAUSE_IO || slice->cause == CAUSE_MEMORY)) {
		length = strlen(out);
		thread_describe(job, slice->peer, peer);
		snprintf(out + length, CULPRIT_SIZE - length, "%s%s %.200s", length ? ", " : "",
			 slice->cause == CAUSE_IO ? "waiting for" : "held by", peer);
	}
	text_trim_partial(out);
}

void where_describe(const struct job *job, uint32_t python_stack, char out[CULPRIT_SIZE])
{
	const struct stacks *stacks = &job->trace->stacks;

	snprintf(out, CULPRIT_SIZE, "%.*s", CULPRIT_SIZE - 1,
		 frame_text(stacks, stack_line(stacks, python_stack)).text);
	text_trim_partial(out);
}
