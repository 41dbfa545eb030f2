/* What to try for each cause, from what was seen. It is only ever printed. */
#include <stdio.h>

#include "analysis/job/pipeline.h"
#include "analysis/report/wording.h"
#include "analysis/support/cpu_list.h"
#include "analysis/support/text.h"
#include "analysis/verdict/culprits.h"

/* From here on, where a thread runs is worth a word. */
#define REMOTE_SHARE 0.25
#define MIGRATIONS_A_SECOND 50
#define INTERRUPT_SHARE 0.1
#define NO_CPU CPU_SETSIZE
#define EXPOSED_SHARE 0.1

struct advice {
	struct sentence sentence;
	const struct findings *findings;
	const struct trace *trace;
	const struct blame *top; /* the main culprit */
	const struct slice *slice; /* its own */
	const char *victim; /* the thread that was held up */
	uint32_t victim_tid;
	double ns; /* of the cause */
	char culprit[CULPRIT_SIZE]; /* may be empty */
};

#define ADVISE(advice, ...) say(&(advice)->sentence, __VA_ARGS__)

static const char *variable(const struct advice *advice, const char *property)
{
	const char *value = job_property(advice->findings->job, property);

	return value ? value : "";
}

#define VARIABLE_IS(advice, name, value)                                                           \
	(strcmp(variable(advice, PROPERTY_ENV_PREFIX name), value) == 0)

/* What the job's framework calls it. */
static const char *in_framework(const struct advice *advice, const char *torch,
				const char *mindspore)
{
	return job_property(advice->findings->job, PROPERTY_MINDSPORE) ? mindspore : torch;
}

static const char *binding(const struct advice *advice)
{
	return in_framework(advice, "CPU_AFFINITY_CONF=2",
			    "mindspore.runtime.set_cpu_affinity(True)");
}

/* The thread that a slice blames; nobody if it blames something else. */
static const struct thread *blamed_thread(const struct advice *advice, const struct slice *slice)
{
	return advice->trace->threads
		.items[slice->subject_type == SUBJECT_THREAD ? slice->subject : 0];
}

static void tell(struct advice *advice, const char *happened, const char *preposition)
{
	struct sentence where = word_where(advice->findings, advice->slice->cause);

	ADVISE(advice, "%s %s", advice->victim, happened);
	if (preposition && advice->culprit[0])
		ADVISE(advice, " %s %s", preposition, advice->culprit);
	if (findings_line_dominates(advice->findings, advice->slice->cause))
		ADVISE(advice, ", in %s", where.text);
	ADVISE(advice, ". ");
}

/* Returns whether there is a better CPU than `taken` to move the thread to. */
static bool suggest_idle_cpus(struct advice *advice, uint32_t tid, uint16_t taken)
{
	struct cpu_placement placement = advice->findings->placement;
	cpu_set_t cpus;
	bool is_near;

	CPU_CLR(taken, &placement.idle_cpus);
	is_near = cpu_placement_free_cpus(&placement, &cpus);
	if (CPU_COUNT(&cpus))
		ADVISE(advice, "%s %s%s %s idle; bind it there: `taskset -pc %s %u`. ",
		       CPU_COUNT(&cpus) > 1 ? "CPUs" : "CPU", cpu_list_words(&cpus).text,
		       is_near ? " on this NPU's NUMA node" : "",
		       CPU_COUNT(&cpus) > 1 ? "were" : "was", cpu_list_words(&cpus).text, tid);
	else if (placement.knows_idle)
		ADVISE(advice, "No other CPU was idle. ");
	return CPU_COUNT(&cpus) > 0;
}

/* By its name, or by the company that it keeps. */
static bool is_in_pool(const struct advice *advice, const struct thread *thread)
{
	return strstr(thread_name(advice->trace, thread->index), "omp") ||
	       blame_namesakes(advice->findings, advice->top);
}

static void suggest_fewer_threads(struct advice *advice)
{
	const char *pool = variable(advice, PROPERTY_ENV_PREFIX "OMP_NUM_THREADS");

	ADVISE(advice,
	       "Shrink that thread pool. If it is OpenMP's, set OMP_NUM_THREADS (it was %s) and "
	       "OMP_WAIT_POLICY=passive. ",
	       *pool ? pool : "unset");
}

static void advise_own_rival(struct advice *advice, const struct thread *rival)
{
	const struct thread_view *view = &advice->findings->threads.views[rival->index];

	if (view->spins)
		ADVISE(advice, "With TASK_QUEUE_ENABLE=2 that thread spins, and needs a core of "
			       "its own; else use TASK_QUEUE_ENABLE=1. ");
	else if (view->on_path)
		ADVISE(advice, "%s%s gives each of the two a core. ",
		       in_framework(advice, "",
				    "MindSpore's four stages spin, so the job needs five cores. "),
		       binding(advice));
	else if (is_release_thread(advice->trace, rival))
		ADVISE(advice,
		       "That thread is torch_npu's, and polls; CPU_AFFINITY_CONF=2 gives it "
		       "a core of its own. ");
	else if (is_in_pool(advice, rival))
		suggest_fewer_threads(advice);
	if (*variable(advice, PROPERTY_ENV_PREFIX "OMP_PROC_BIND"))
		ADVISE(advice, "OMP_PROC_BIND is set, which can pin a whole job to one CPU. ");
}

static void advise_preempted(struct advice *advice)
{
	const struct thread *rival = blamed_thread(advice, advice->slice);
	char happened[48];
	bool can_move;

	snprintf(happened, sizeof(happened), "was preempted on CPU %u", advice->slice->cpu);
	tell(advice, happened, "by");
	can_move = suggest_idle_cpus(advice, advice->victim_tid, advice->slice->cpu);
	if (rival->pid == advice->findings->job->pid)
		advise_own_rival(advice, rival);
	else if (rival->pid && trace_job(advice->trace, rival->pid))
		ADVISE(advice, "Give each NPU job cores of its own, as with %s. ",
		       in_framework(advice, "CPU_AFFINITY_CONF=1,npu<N>:<first>-<last>",
				    binding(advice)));
	/* To demote what the job may wait for would only starve it in another way. */
	else if (!can_move && is_kin(advice->trace, rival))
		ADVISE(advice, "That process is the job's own: give the job more CPUs%s. ",
		       is_loader(advice->trace, rival) ? ", or lower num_workers" : "");
	else if (!can_move && rival->index && !rival->watched &&
		 !is_kernel_thread(advice->trace, rival))
		ADVISE(advice,
		       "Keep that process off CPU %u with taskset or a cpuset, or let it run only "
		       "when the job does not: `chrt --idle -p 0 %u`. ",
		       advice->slice->cpu, rival->tid);
}

static void advise_throttled(struct advice *advice)
{
	if (slice_is_fact(advice->slice, FACT_FROZEN)) {
		tell(advice, "was stopped", "by");
		ADVISE(advice, "Find what writes the job's cgroup.freeze or freezer.state: `docker "
			       "pause`, a checkpoint tool, or a scheduler that suspends jobs. ");
		return;
	}
	tell(advice, "was stopped by the CPU quota", "of cgroup");
	ADVISE(advice, "Raise or remove the quota (cpu.max, cpu.cfs_quota_us, or the pod's CPU "
		       "limit), or spend less of it: size OMP_NUM_THREADS to the quota and set "
		       "OMP_WAIT_POLICY=passive. ");
	if (VARIABLE_IS(advice, "TASK_QUEUE_ENABLE", "2"))
		ADVISE(advice, "TASK_QUEUE_ENABLE=2 spins away quota too; try 1. ");
}

static void advise_interrupts(struct advice *advice)
{
	tell(advice, "was interrupted", "by");
	if (advice->slice->irq)
		ADVISE(advice,
		       "Write CPUs that the job does not use to /proc/irq/%u/smp_affinity_list, "
		       "and keep irqbalance from undoing it. ",
		       advice->slice->irq - 1);
	else
		ADVISE(advice, "Steer that work away from the job's CPUs: see /proc/softirqs, and "
			       "the device's smp_affinity_list and rps_cpus. ");
	suggest_idle_cpus(advice, advice->victim_tid, NO_CPU);
}

/* Page faults come with every other trouble, so they are the one to cure only if alone. */
static const struct slice *deepest_memory_trouble(const struct advice *advice)
{
	const struct blame *top = blame_top(&advice->findings->culprits, CAUSE_MEMORY);

	VEC_FOR(blame, advice->findings->culprits.blames) {
		if (blame->slice.cause == CAUSE_MEMORY && blame->ns * 4 >= top->ns &&
		    !slice_is_fact(&blame->slice, FACT_PAGE_FAULTS) &&
		    !slice_is_fact(&blame->slice, FACT_MAPPING))
			return &blame->slice;
	}
	return advice->slice;
}

static void advise_memory(struct advice *advice)
{
	const struct slice *slice = deepest_memory_trouble(advice);

	culprit_describe(advice->findings->job, slice, advice->culprit);
	tell(advice, "lost time", "to");
	if (slice_is_fact(slice, FACT_FORKING))
		ADVISE(advice,
		       "Each fork copies the job's page tables, and each exit frees them. Keep "
		       "workers alive (persistent_workers=True), or use fewer. ");
	else if (slice_is_fact(slice, FACT_ADDRESS_LOCK))
		ADVISE(advice, "%s Or reuse buffers, so that the step maps no memory. ",
		       advice->trace->threads.items[slice->peer]->pid == advice->findings->job->pid
			       ? "Have that thread map, unmap or fork less often."
			       : "Reading /proc/PID/smaps, smaps_rollup or numa_maps takes that "
				 "lock: have that process do it less often, or read statm.");
	else if (slice_is_fact(slice, FACT_NUMA_MIGRATION))
		ADVISE(advice, "Bind the job's memory with `numactl --membind`, or try `sysctl "
			       "kernel.numa_balancing=0`. ");
	else if (slice_is_fact(slice, FACT_COMPACTION))
		ADVISE(advice, "Try `echo defer > /sys/kernel/mm/transparent_hugepage/defrag`. ");
	else if (slice_is_fact(slice, FACT_RECLAIM) || slice_is_fact(slice, FACT_MEMORY_WAIT))
		ADVISE(advice, "Raise the cgroup's memory limit (memory.high, memory.max or "
			       "memory.limit_in_bytes), or keep checkpoints and data out of the "
			       "page cache. ");
	else
		ADVISE(advice, "Reuse large host buffers from step to step, or have malloc keep "
			       "them: raise MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_. ");
}

static void advise_io(struct advice *advice)
{
	tell(advice, "was in I/O", "on");
	if (advice->slice->subject_type == SUBJECT_IOCTL)
		ADVISE(advice, "Create streams, events and buffers once, outside the step. ");
	else if (advice->slice->channel == CHANNEL_CLIENT)
		ADVISE(advice,
		       "The job waits for the reply to its own request: ask less often, keep "
		       "the answer, or ask from a background thread. ");
	else if (advice->slice->channel)
		return;
	else if (advice->slice->flags & SLICE_MAJOR_FAULT)
		ADVISE(advice,
		       "These are major faults: the mapped file's pages were not in memory. "
		       "Read it in order or ahead, in a loader's workers, or from a faster disk. ");
	else if (advice->slice->peer)
		ADVISE(advice, "The other end is too slow: write less, or hand the writing to a "
			       "background thread, as logging.handlers.QueueHandler does. ");
	else
		ADVISE(advice, "Do it less often, on a local disk, or in a background thread. ");
	if (VARIABLE_IS(advice, "ASCEND_GLOBAL_LOG_LEVEL", "0") ||
	    VARIABLE_IS(advice, "ASCEND_GLOBAL_LOG_LEVEL", "1"))
		ADVISE(advice, "CANN's verbose log is on; set ASCEND_GLOBAL_LOG_LEVEL=3. ");
}

/* Returns false if what held it up has no cure of ours. */
static bool advise_held_worker(struct advice *advice, const struct blame *behind)
{
	switch (behind->slice.cause) {
	case CAUSE_PREEMPTED:
		ADVISE(advice,
		       "That worker itself waited for CPU %u, so more workers will not help; check "
		       "its mask with taskset. ",
		       behind->slice.cpu);
		suggest_idle_cpus(advice, advice->trace->threads.items[behind->thread]->tid,
				  behind->slice.cpu);
		return true;
	case CAUSE_THROTTLED:
		ADVISE(advice, "That worker itself was throttled; raise the CPU quota. ");
		return true;
	case CAUSE_LOCK:
		ADVISE(advice, "That worker waits for a lock, so more of them will not help; do "
			       "less while holding it. ");
		return true;
	case CAUSE_GC:
		ADVISE(advice, "That process was in Python's garbage collector; call gc.freeze() "
			       "there after set-up. ");
		return true;
	default:
		return false;
	}
}

static void advise_dataset(struct advice *advice)
{
	data_stages stages;

	data_stages_find(advice->findings, &stages);
	VEC_FOR(stage, stages) {
		if (stage->is_slowest)
			ADVISE(advice, "Its slow stage is %s (id %d). ", stage->name,
			       stage_number(stage->id));
	}
	ADVISE(advice,
	       "%sRaise that stage's num_parallel_workers, with python_multiprocessing=True for "
	       "Python code. ",
	       stages.count ? "" : "--data-process names its slow stage. ");
	VEC_FREE(stages);
}

static void advise_input(struct advice *advice)
{
	const struct blame *behind = blame_behind_culprit(advice->findings, CAUSE_INPUT);
	const struct thread *worker = blamed_thread(advice, advice->slice);
	bool loads = is_loader(advice->trace, worker);

	tell(advice, "waited for input", "from");
	if (slice_is_fact(advice->slice, FACT_DATASET)) {
		advise_dataset(advice);
		return;
	}
	if (!loads && advice->slice->channel == CHANNEL_NONE && is_command(advice->trace, worker)) {
		ADVISE(advice, "The job starts that process and waits for it: keep its result, or "
			       "run it in the background. ");
		return;
	}
	if (behind && advise_held_worker(advice, behind))
		return;
	if (behind && behind->slice.cause == CAUSE_IO)
		ADVISE(advice, "That worker itself was in I/O; speed that up. ");
	if (loads)
		ADVISE(advice, "Raise the DataLoader's num_workers and prefetch_factor, and set "
			       "persistent_workers=True. ");
	else if (behind && behind->slice.cause == CAUSE_HOST_CODE)
		ADVISE(advice, "That process was busy: speed up its code, or have it work a step "
			       "ahead. ");
	else if (advice->findings->threads.trains && is_kin(advice->trace, worker))
		ADVISE(advice, "Have it work a step ahead. ");
}

static void advise_gil(struct advice *advice)
{
	tell(advice, "waited for the GIL", "held by");
	ADVISE(advice, "Move that thread's Python work to another process. Meanwhile, "
		       "sys.setswitchinterval(0.0005) shortens each wait. ");
}

static void advise_lock(struct advice *advice)
{
	tell(advice, "waited on a lock or condition", "for");
	ADVISE(advice, "Have that thread do its slow work outside the lock, or a step ahead. ");
}

static void advise_gc(struct advice *advice)
{
	tell(advice, "ran Python's garbage collector", "on");
	ADVISE(advice, "Call gc.freeze() after set-up, and collect less often with "
		       "gc.set_threshold(), or gc.disable() and collect on all ranks at once. ");
}

static void advise_sleep(struct advice *advice)
{
	tell(advice, "slept", NULL);
	ADVISE(advice, "Remove the sleep, or wait for the event that it polls for. ");
}

static void advise_sync(struct advice *advice)
{
	const struct findings *findings = advice->findings;
	double syncs = 0;

	tell(advice, "was refilling a queue that had been drained", "by");
	SPOOL_FOR(step, findings->steps)
		syncs += step->syncs;
	if (findings->step_source != STEPS_NONE && syncs >= 2 * (double)findings->steps.count)
		ADVISE(advice, "A step has %.0f syncs. ", syncs / (double)findings->steps.count);
	if (VARIABLE_IS(advice, "ASCEND_LAUNCH_BLOCKING", "1")) {
		ADVISE(advice, "Unset ASCEND_LAUNCH_BLOCKING, which syncs after every launch. ");
		return;
	}
	ADVISE(advice, "Look for .item(), .cpu(), or a tensor in a print or an if, and read such "
		       "values a step later or less often. A .to(device) syncs too, unless it is "
		       "from pinned memory with non_blocking=True. ");
}

static void advise_copy(struct advice *advice)
{
	tell(advice, "was in a blocking copy", "by");
	ADVISE(advice, "%s",
	       in_framework(
		       advice, "Copy from pinned memory (pin_memory=True) with non_blocking=True. ",
		       "Keep the data on the NPU, or sink the dataset (dataset_sink_mode=True). "));
}

static void advise_alloc(struct advice *advice)
{
	tell(advice, "was allocating or freeing device memory", "in");
	ADVISE(advice, "Remove calls of empty_cache() from the step, and try %s. ",
	       in_framework(advice, "PYTORCH_NPU_ALLOC_CONF=expandable_segments:True",
			    "MS_ALLOC_CONF=enable_vmm:True"));
}

static void advise_compile(struct advice *advice)
{
	if (advice->slice->subject_type == SUBJECT_THREAD) {
		tell(advice, "waited for a compiler", "in");
		ADVISE(advice,
		       "Warm up with every shape, or pad inputs to few shapes, and keep the "
		       "compiler's cache from run to run. ");
		return;
	}
	tell(advice, "was compiling operators", "in");
	ADVISE(advice, "Install CANN's binary kernels package, %sand pad inputs to few shapes. ",
	       in_framework(advice, "call torch.npu.set_compile_mode(jit_compile=False), ", ""));
}

static void advise_forwarder(struct advice *advice)
{
	ADVISE(advice, "the job had sent its tasks, but they had not reached the NPU. Keep busy "
		       "and real-time threads off the CPUs of the driver's dev<N>_sq_task and of "
		       "unbound workqueues (/sys/devices/virtual/workqueue/cpumask). ");
}

static void suggest_binding(struct advice *advice)
{
	const struct cpu_placement *placement = &advice->findings->placement;
	double seconds = (double)advice->findings->active_ns / NS_PER_S;

	for (size_t i = 0; i < placement->thread_count; i++) {
		const struct thread_placement *placed = &placement->threads[i];
		const char *name = thread_label(advice->trace, placed->thread);

		if (placed->remote_share >= REMOTE_SHARE) {
			ADVISE(advice,
			       "%s spent %s of its time off this NPU's NUMA node; start the job "
			       "under `numactl --cpunodebind=%d`. ",
			       name, percent_words(placed->remote_share).text,
			       placement->device_node);
			break;
		}
		if ((double)placed->migrations >= MIGRATIONS_A_SECOND * seconds) {
			ADVISE(advice, "%s changed CPU %.0f times a second; %s binds it. ", name,
			       (double)placed->migrations / seconds, binding(advice));
			break;
		}
	}
	if ((double)placement->interrupts_on_dispatch >
	    INTERRUPT_SHARE * (double)placement->driver_interrupts)
		ADVISE(advice, "Ascend's interrupts land on the dispatch core; move "
			       "sq_send_trigger_irq and cq_update_irq with smp_affinity_list. ");
}

static void advise_host_code(struct advice *advice)
{
	const struct findings *findings = advice->findings;

	if (advice->slice->subject_type == SUBJECT_THREAD)
		tell(advice, "waited while another of the job's threads computed", "in");
	else
		tell(advice, "was simply running", "code, mostly");
	if (findings->own_work_ns * 2 > advice->ns) {
		ADVISE(advice,
		       "That is work between launches: speed it up, or move it to %sthe NPU. ",
		       findings->threads.trains ? "a loader's workers or to " : "");
		if (findings->exposed_ns >= EXPOSED_SHARE * advice->ns)
			ADVISE(advice,
			       "A sync just before it exposed %s of this time, which queued work "
			       "would have hidden. ",
			       percent_words(findings->exposed_ns / advice->ns).text);
	} else if (findings->submissions) {
		ADVISE(advice,
		       "It launches a task every %s; launch fewer, with %sfused operators or a "
		       "larger batch. ",
		       duration_words((double)findings->active_ns / (double)findings->submissions)
			       .text,
		       findings->replays ? "" : "graph mode, ");
		if (VARIABLE_IS(advice, "TASK_QUEUE_ENABLE", "0"))
			ADVISE(advice,
			       "TASK_QUEUE_ENABLE=1 or 2 moves launching to a second thread. ");
	}
	suggest_binding(advice);
}

static void advise_unknown(struct advice *advice)
{
	ADVISE(advice, "not explained%s%s. ", advice->culprit[0] ? ": " : "", advice->culprit);
	if (slice_is_fact(advice->slice, FACT_LOST_EVENTS))
		ADVISE(advice, "Record again with larger buffers or fewer jobs. ");
	else if (slice_is_fact(advice->slice, FACT_IDLE_CPU))
		ADVISE(advice, "Check steal time in `top`, and any CPU quota that is set outside "
			       "this container. ");
	else if (slice_is_fact(advice->slice, FACT_QUOTA_UNKNOWN))
		ADVISE(advice, "Record on the host, or in a container with --cgroupns=host and the "
			       "host's /sys/fs/cgroup. ");
}

struct sentence word_advice(const struct findings *findings, const struct cause_total *total)
{
	static void (*const advisers[CAUSES])(struct advice *) = {
		[CAUSE_HOST_CODE] = advise_host_code, [CAUSE_PREEMPTED] = advise_preempted,
		[CAUSE_THROTTLED] = advise_throttled, [CAUSE_INTERRUPTS] = advise_interrupts,
		[CAUSE_MEMORY] = advise_memory,	      [CAUSE_IO] = advise_io,
		[CAUSE_INPUT] = advise_input,	      [CAUSE_GIL] = advise_gil,
		[CAUSE_LOCK] = advise_lock,	      [CAUSE_GC] = advise_gc,
		[CAUSE_SLEEP] = advise_sleep,	      [CAUSE_SYNC] = advise_sync,
		[CAUSE_COPY] = advise_copy,	      [CAUSE_ALLOC] = advise_alloc,
		[CAUSE_COMPILE] = advise_compile,     [CAUSE_FORWARDER] = advise_forwarder,
		[CAUSE_UNKNOWN] = advise_unknown,
	};
	const struct blame *top = blame_main_culprit(findings, total->cause);
	struct advice advice = { .findings = findings, .trace = findings->job->trace };

	if (!top || !advisers[total->cause])
		return advice.sentence;
	advice.top = top;
	advice.ns = (double)total->ns;
	advice.slice = &top->slice;
	advice.victim = top->thread ? thread_label(advice.trace, top->thread) : "the job";
	advice.victim_tid = advice.trace->threads.items[top->thread]->tid;
	culprit_describe(findings->job, advice.slice, advice.culprit);
	ADVISE(&advice, "%s of the starved time: ",
	       percent_words((double)total->ns / (double)MAX(findings->starved_ns, 1)).text);
	advisers[total->cause](&advice);
	advice.sentence.text[--advice.sentence.length] = '\0';
	return advice.sentence;
}
