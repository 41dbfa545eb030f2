/*
 * Writes the capture of one made-up host to stdout. Usage: make_ranks HOST CLOCK EPOCH FROM TO
 *
 * Each line of stdin is one step of one rank, in microseconds of true time:
 *   pid rank world model start stall kernel end
 * From `start` the host sleeps for `stall`, sends the kernels, which take `kernel` each, sends an
 * all-reduce that ends at `end`, and syncs. A rank's lines come together; a rank of -1 has no
 * variables. The host's clock is CLOCK ahead of true time and its wall clock EPOCH, and it records
 * from FROM to TO.
 */
#include <err.h>
#include <unistd.h>

#include "analysis/capture/file.h"
#include "analysis/support/vec.h"
#include "analysis/trace/properties.h"

#define KERNELS 100
#define OPERATORS 10
#define TASKS (KERNELS + 1)
#define SEND_US 20
#define DEPTH 2048
#define FFTS_PLUS 4

struct step {
	int64_t pid, rank, world, model, start, stall, kernel, end;
};

static VEC(struct event) events;
static struct event_sink sink;
static int64_t clock_us, from_us, to_us;

static void check(int result)
{
	if (result)
		errx(1, "%s", strerror(-result));
}

static void add(int64_t time_us, struct event event)
{
	event.time_ns = (time_us + clock_us) * NS_PER_US;
	if (time_us > from_us && time_us <= to_us)
		check(VEC_PUSH(events, event));
}

/* These come first in the capture. */
static void declare(struct event event, const void *data)
{
	event.time_ns = (from_us + clock_us) * NS_PER_US;
	check(sink_take(sink, &event, data));
}

static uint32_t text(const char *words)
{
	static uint32_t texts;

	declare((struct event){ .kind = EVENT_STRING,
				.data_size = strlen(words),
				.string.id = ++texts },
		words);
	return texts;
}

static void property(uint32_t pid, const char *name, const char *prefix, int64_t number)
{
	char value[64];

	snprintf(value, sizeof(value), "%s%lld", prefix, (long long)number);
	declare((struct event){ .kind = EVENT_PROPERTY,
				.pid = pid,
				.property = { text(name), text(value) } },
		NULL);
}

/* Each process loads its kernels elsewhere. */
static uint32_t address_of(const struct step *step, int kernel)
{
	return (uint32_t)step->pid << 12 | (kernel % OPERATORS) << 8;
}

static void declare_rank(const struct step *step)
{
	uint32_t pid = step->pid, name = text("python");
	char words[64];

	declare((struct event){ .kind = EVENT_JOB, .pid = pid }, NULL);
	declare((struct event){ .kind = EVENT_JOB_DEVICE, .pid = pid, .job_device = { pid % 8 } },
		NULL);
	declare((struct event){ .kind = EVENT_THREAD,
				.pid = pid,
				.tid = pid,
				.thread = { name, name, true } },
		NULL);
	if (step->rank >= 0) {
		property(pid, PROPERTY_ENV_PREFIX "RANK", "", step->rank);
		property(pid, PROPERTY_ENV_PREFIX "WORLD_SIZE", "", step->world);
	}
	for (int i = 0; i < OPERATORS; i++) {
		/* Models differ in one operator, as the first and last stage of a pipeline may. */
		snprintf(words, sizeof(words), "aclnnOp%d_%d", i, i ? 0 : (int)step->model);
		declare((struct event){ .kind = EVENT_OPERATOR,
					.pid = pid,
					.operator_name = { address_of(step, i), text(words) } },
			NULL);
	}
}

static int64_t sent_us(const struct step *step, int64_t task)
{
	return step->start + step->stall + (task + 1) * SEND_US;
}

static void add_call(const struct step *step, enum call_id id, int64_t start_us, int64_t end_us)
{
	add(end_us, (struct event){ .kind = EVENT_CALL,
				    .pid = step->pid,
				    .tid = step->pid,
				    .call = { (end_us - start_us) * NS_PER_US, .id = id } });
}

static void add_host(const struct step *step, uint64_t earlier)
{
	struct event event = { .kind = EVENT_OFF_CPU, .pid = step->pid, .tid = step->pid };

	event.off_cpu.blocked_ns = step->stall * NS_PER_US;
	event.off_cpu.class = SYSCALL_SLEEP;
	if (step->stall)
		add(step->start + step->stall, event);
	for (int task = 0; task < TASKS; task++) {
		event = (struct event){ .kind = EVENT_SEND, .pid = step->pid, .tid = step->pid };
		event.send.header = (earlier + task) << 48;
		event.send.address[0] = address_of(step, task);
		event.send.subtype = task == KERNELS ? FFTS_PLUS : 0;
		event.send.entries = 1;
		add(sent_us(step, task), event);
	}
	add_call(step, CALL_ALL_REDUCE, sent_us(step, KERNELS) - 2, sent_us(step, KERNELS) + 2);
	add_call(step, CALL_STREAM_SYNC, sent_us(step, TASKS), step->end);
}

/* Returns the time of the next sample. */
static int64_t add_samples(const struct step *step, uint64_t earlier, int64_t time_us)
{
	static unsigned seed = 1;

	for (; time_us < step->end; time_us += 500 + rand_r(&seed) % 1000) {
		int64_t sent = MIN(MAX(time_us - step->start - step->stall, 0) / SEND_US, TASKS);
		int64_t done = MIN(MAX(time_us - sent_us(step, 0), 0) / step->kernel, KERNELS);
		struct event event = { .kind = EVENT_QUEUE, .pid = step->pid };

		event.queue.head = (earlier + done) % DEPTH;
		event.queue.tail = (earlier + sent) % DEPTH;
		event.queue.depth = DEPTH;
		event.queue.flags = QUEUE_ENDS_SWEEP;
		add(time_us, event);
	}
	return time_us;
}

static bool read_step(struct step *step)
{
	int64_t *const fields[] = { &step->pid,	  &step->rank,	&step->world,  &step->model,
				    &step->start, &step->stall, &step->kernel, &step->end };
	char line[256], *rest = line;

	if (!fgets(line, sizeof(line), stdin))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		*fields[i] = strtoll(rest, &rest, 10);
	if (step->kernel < SEND_US)
		errx(2, "a kernel must take %d us or more", SEND_US);
	return true;
}

static void add_ranks(void)
{
	int64_t pid = 0, sample_us = 0;
	uint64_t earlier = 0;
	struct step step;

	for (; read_step(&step); earlier += TASKS) {
		if (step.pid != pid) {
			pid = step.pid;
			sample_us = step.start;
			declare_rank(&step);
		}
		add_host(&step, earlier);
		sample_us = add_samples(&step, earlier, sample_us);
	}
}

/* A sample sees a send of the same instant. */
static int by_time(const void *a, const void *b)
{
	const struct event *first = a, *second = b;

	return COMPARE(first->time_ns, second->time_ns) ?: COMPARE(first->kind, second->kind);
}

int main(int argc, char **argv)
{
	struct capture_writer *writer;

	if (argc != 6)
		errx(2, "usage: make_ranks HOST CLOCK EPOCH FROM TO");
	clock_us = strtoll(argv[2], NULL, 10);
	from_us = strtoll(argv[4], NULL, 10);
	to_us = strtoll(argv[5], NULL, 10);
	check(capture_writer_new(STDOUT_FILENO, &writer));
	sink = capture_writer_sink(writer);
	property(0, PROPERTY_HOST, "node", strtoll(argv[1], NULL, 10));
	property(0, PROPERTY_EPOCH_OFFSET, "",
		 (strtoll(argv[3], NULL, 10) - clock_us) * (int64_t)NS_PER_US);
	add_ranks();
	VEC_SORT(events, by_time);
	VEC_FOR(event, events)
		check(sink_take(sink, event, NULL));
	check(capture_writer_finish(writer));
	capture_writer_free(writer);
	VEC_FREE(events);
	return 0;
}
