#include "user/record/native_stacks.h"

#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "analysis/support/text.h"
#include "user/cli/messages.h"
#include "user/process/demangle.h"

/* From one of PyTorch's kernels back to Python, or to the start of the autograd thread. */
#define COPIED_BYTES (32 << 10)
/* For each CPU: the samples of 150 ms, or half as many on a large host. */
#define BUFFER_BYTES (1 << 20)
#define MANY_CPUS 64
#define MAX_NATIVE_FRAMES 128
#define EVALUATOR "_PyEval_EvalFrame"

/* As enum unwind_register, in perf's numbers. */
#if defined(__x86_64__)
#define REGISTER_MASK (1ULL << 1 | 1ULL << 6 | 1ULL << 7 | 1ULL << 8)
#else
#define REGISTER_MASK (0xfULL << 29)
#endif

/* Both kinds of frames are innermost first. */
struct unwound {
	uint64_t time_ns;
	pid_t pid;
	uint32_t tid, count, kernel_count;
	uint64_t addresses[MAX_NATIVE_FRAMES], kernel[EVENT_KERNEL_FRAMES];
};

struct native_stacks {
	struct perf_buffer *reader;
	struct symbolizer *symbolizer;
	struct journal *journal;
	VEC(struct unwound) waiting; /* for their samples to pass the merge */
	struct map positions; /* by thread and time */
};

/* What perf makes of the probe's event, if the thread has a user half. */
struct copy_record {
	struct perf_event_header header;
	uint32_t size;
	char event[sizeof(struct event)], padding[sizeof(uint32_t)];
	uint64_t abi, registers[UNWIND_REGISTERS];
	uint64_t room;
	char bytes[]; /* and then how many of them could be read */
};

static uint64_t key_of(uint32_t tid, uint64_t time_ns)
{
	return hash_mix(hash_mix(0, tid), time_ns);
}

static enum bpf_perf_event_ret read_record(void *context, int cpu, struct perf_event_header *header)
{
	const struct copy_record *record = (const struct copy_record *)header;
	struct native_stacks *stacks = context;
	struct native_stack stack;
	struct unwound unwound;
	struct event event;
	uint64_t size;

	(void)cpu;
	if (header->type != PERF_RECORD_SAMPLE || header->size < sizeof(*record) ||
	    record->abi != PERF_SAMPLE_REGS_ABI_64 ||
	    header->size != sizeof(*record) + record->room + sizeof(size))
		return LIBBPF_PERF_EVENT_CONT;
	memcpy(&event, record->event, sizeof(event));
	memcpy(&size, record->bytes + record->room, sizeof(size));
	stack = (struct native_stack){ .start = record->registers[UNWIND_SP],
				       .bytes = record->bytes,
				       .size = MIN(size, record->room) };
	memcpy(stack.registers, record->registers, sizeof(stack.registers));
	unwound = (struct unwound){ event.time_ns, .pid = (pid_t)event.pid, .tid = event.tid };
	unwound.count = symbolizer_unwind(stacks->symbolizer, unwound.pid, &stack,
					  unwound.addresses, MAX_NATIVE_FRAMES);
	journal_check(stacks->journal, VEC_PUSH(stacks->waiting, unwound));
	return LIBBPF_PERF_EVENT_CONT;
}

int native_stacks_open(const struct programs *programs, struct symbolizer *symbolizer,
		       struct journal *journal, struct native_stacks **out)
{
	size_t bytes = BUFFER_BYTES >> (libbpf_num_possible_cpus() > MANY_CPUS);
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_period = 1,
		.sample_regs_user = REGISTER_MASK,
		.sample_stack_user = COPIED_BYTES,
		.watermark = 1,
		.wakeup_watermark = bytes,
	};
	struct native_stacks *stacks = calloc(1, sizeof(*stacks));
	int err;

	if (!stacks)
		return -ENOMEM;
	*stacks = (struct native_stacks){ .symbolizer = symbolizer, .journal = journal };
	stacks->reader = perf_buffer__new_raw(programs_map(programs, "native_stacks"),
					      bytes / sysconf(_SC_PAGESIZE), &attributes,
					      read_record, stacks, NULL);
	if (stacks->reader) {
		*out = stacks;
		return 0;
	}
	err = errno;
	free(stacks);
	return fail("cannot make the buffers for native stacks: %s; raise `ulimit -l`, or record "
		    "without --with-stack",
		    strerror(err));
}

void native_stacks_close(struct native_stacks *stacks)
{
	if (!stacks)
		return;
	perf_buffer__free(stacks->reader);
	VEC_FREE(stacks->waiting);
	map_free(&stacks->positions);
	free(stacks);
}

void native_stacks_drain(struct native_stacks *stacks)
{
	size_t kept = 0;

	if (!stacks)
		return;
	VEC_FOR(unwound, stacks->waiting) {
		if (unwound->time_ns >= stacks->journal->now_ns)
			stacks->waiting.items[kept++] = *unwound;
	}
	stacks->waiting.count = kept;
	perf_buffer__consume(stacks->reader);
	map_free(&stacks->positions);
	VEC_FOR(unwound, stacks->waiting)
		journal_check(stacks->journal,
			      map_set(&stacks->positions, key_of(unwound->tid, unwound->time_ns),
				      unwound - stacks->waiting.items));
}

static struct unwound *find(const struct native_stacks *stacks, const struct event *event)
{
	const uint64_t *position =
		stacks ? map_find(&stacks->positions, key_of(event->tid, event->time_ns)) : NULL;

	return position ? &stacks->waiting.items[*position] : NULL;
}

/* Its texts hold until the next call. */
static struct frame_name name_of(const struct native_stacks *stacks, const struct unwound *unwound,
				 size_t index)
{
	const char *function, *library;

	symbolizer_user(stacks->symbolizer, unwound->pid, unwound->addresses[index], &function,
			&library);
	return (struct frame_name){ function ?: "", library ?: "?", .kind = FRAME_NATIVE };
}

/* Frames with no symbol that follow each other in one library would tell nothing more than one. */
static uint32_t append(const struct native_stacks *stacks, const struct unwound *unwound,
		       size_t count, uint32_t stack)
{
	uint64_t nameless = 0;

	while (count--) {
		struct frame_name name = name_of(stacks, unwound, count);
		uint64_t before = nameless;
		char readable[DEMANGLED_SIZE];

		nameless = *name.function ? 0 : hash_bytes(name.file, strlen(name.file));
		name.function = demangle(name.function, readable);
		if (!nameless || nameless != before)
			stack = journal_stack(stacks->journal, stack, &name, 1);
	}
	for (size_t i = unwound->kernel_count; i--;) {
		struct frame_name name = { symbolizer_kernel(stacks->symbolizer,
							     unwound->kernel[i]),
					   "kernel", .kind = FRAME_KERNEL };

		stack = name.function ? journal_stack(stacks->journal, stack, &name, 1) : stack;
	}
	return stack;
}

/* How many frames lie within the innermost Python function, less the interpreter's way of calling.
 */
static size_t count_callees(const struct native_stacks *stacks, const struct unwound *unwound)
{
	size_t count = 0, foreign, named = 0;
	uint64_t interpreter = 0;

	for (; count < unwound->count && !interpreter; count += !interpreter) {
		struct frame_name name = name_of(stacks, unwound, count);

		if (text_starts_with(name.function, EVALUATOR))
			interpreter = hash_bytes(name.file, strlen(name.file));
	}
	for (foreign = count; interpreter && foreign; foreign--) {
		struct frame_name name = name_of(stacks, unwound, foreign - 1);

		if (hash_bytes(name.file, strlen(name.file)) != interpreter)
			break;
		named = named ?: *name.function ? foreign : 0;
	}
	return foreign ?: named;
}

void native_stacks_take_sample(struct native_stacks *stacks, const struct event *sample,
			       const uint64_t *kernel_frames, size_t count, bool has_python)
{
	struct unwound *unwound = find(stacks, sample);
	struct event event = { sample->time_ns, sample->pid, sample->tid, EVENT_STACK,
			       .stack.moment = PYTHON_AT_SAMPLE };

	if (!unwound)
		return;
	unwound->kernel_count = MIN(count, EVENT_KERNEL_FRAMES);
	if (count)
		memcpy(unwound->kernel, kernel_frames, unwound->kernel_count * sizeof(uint64_t));
	/* A thread may run Python only now and then, as autograd's does in a hook. */
	if (has_python && count_callees(stacks, unwound) < unwound->count)
		return;
	event.stack.frame = append(stacks, unwound, unwound->count, 0);
	journal_add(stacks->journal, &event, NULL);
}

void native_stacks_join(struct native_stacks *stacks, struct event *event)
{
	const struct unwound *unwound = find(stacks, event);

	if (unwound && event->stack.moment == PYTHON_AT_SAMPLE && event->stack.frame)
		event->stack.frame =
			append(stacks, unwound, count_callees(stacks, unwound), event->stack.frame);
}
