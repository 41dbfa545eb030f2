/*
 * Writes a capture from made-up events, for sizes and names that a short recording cannot give.
 *
 *     made_up_capture FILE RANKS STEPS LAUNCHES NAME
 *
 * Every step sleeps 2 ms and then launches a task each 50 us. The step two thirds through sleeps
 * 30 ms. NAME is part of every text.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/capture/file.h"
#include "analysis/steps/stepper.h"
#include "hal/abi/device_records.h"

#define FIRST_PID 100
#define LAUNCH_NS (50 * NS_PER_US)
#define SAMPLE_EVERY 16 /* launches */
#define OPERATORS 7
#define DEPTH 2048

static struct event_sink sink;
static uint64_t now_ns = NS_PER_S;
static const char *name;

static void emit_with(struct event event, const void *data)
{
	event.time_ns = now_ns;
	if (sink_take(sink, &event, data))
		abort();
}

#define EMIT(...) emit_with((struct event){ __VA_ARGS__ }, NULL)

static uint32_t text(const char *start, const char *rest)
{
	static uint32_t id;
	char bytes[512];

	snprintf(bytes, sizeof(bytes), "%s%s", start, rest);
	emit_with((struct event){ .kind = EVENT_STRING,
				  .data_size = strlen(bytes),
				  .string.id = ++id },
		  bytes);
	return id;
}

static void introduce(uint32_t pid)
{
	char rank[16];

	snprintf(rank, sizeof(rank), "%u", pid - FIRST_PID);
	EMIT(.kind = EVENT_JOB, .pid = pid);
	EMIT(.kind = EVENT_JOB_DEVICE, .pid = pid, .job_device = { pid - FIRST_PID });
	EMIT(.kind = EVENT_PROPERTY, .pid = pid,
	     .property = { text(PROPERTY_ENV_PREFIX, "RANK"), text(rank, "") });
	EMIT(.kind = EVENT_PROPERTY, .pid = pid,
	     .property = { text(PROPERTY_NAME, ""), text("job ", name) });
	EMIT(.kind = EVENT_THREAD, .pid = pid, .tid = pid,
	     .thread = { text("thread ", name), .watched = 1 });
	for (uint64_t op = 1; op <= OPERATORS; op++)
		EMIT(.kind = EVENT_OPERATOR, .pid = pid,
		     .operator_name = { op, text(op % 2 ? "odd " : "even ", name) });
}

static void read_queue(uint32_t pid, uint64_t sent, unsigned pending)
{
	EMIT(.kind = EVENT_QUEUE, .pid = pid,
	     .queue = { .head = (sent - pending) % DEPTH,
			.tail = sent % DEPTH,
			.depth = DEPTH,
			.flags = QUEUE_ENDS_SWEEP });
}

static void poll_device(uint16_t device, uint64_t period_ns)
{
	const struct polled_value values[] = {
		{ .quantity = POLLED_AICORE_PERCENT, .value = 42 },
		{ .quantity = POLLED_HBM_USED, .value = 2048 },
	};
	struct device_record record = { RECORD_POLL, device, BACKEND_DCMI,
					now_ns,	     now_ns, (int64_t)period_ns };
	struct event event = { .kind = EVENT_DEVICE, .data_size = sizeof(values) };

	memcpy(event.words, &record, sizeof(record));
	emit_with(event, values);
}

static void sleep_all(uint32_t end_pid, uint64_t sleep_ns, uint64_t sent, uint32_t stack)
{
	for (uint64_t end_ns = now_ns + sleep_ns; now_ns < end_ns;) {
		now_ns += NS_PER_MS / 2;
		for (uint32_t pid = FIRST_PID; pid < end_pid; pid++)
			read_queue(pid, sent, 0);
	}
	for (uint32_t pid = FIRST_PID; pid < end_pid; pid++) {
		EMIT(.kind = EVENT_OFF_CPU, .pid = pid, .tid = pid,
		     .off_cpu = { sleep_ns, .class = SYSCALL_SLEEP });
		EMIT(.kind = EVENT_PYTHON, .pid = pid, .tid = pid,
		     .python = { PYTHON_AT_WAIT, .python_stack = stack });
	}
}

static void launch_all(uint32_t end_pid, uint64_t sent)
{
	/* Uneven, or the page would deflate far better than one of a real job. */
	static uint64_t noise;
	uint64_t early_ns = (noise = hash_mix(noise, sent)) % (LAUNCH_NS / 2);

	now_ns += LAUNCH_NS / 2 + early_ns;
	for (uint32_t pid = FIRST_PID; pid < end_pid; pid++)
		EMIT(.kind = EVENT_SEND, .pid = pid, .tid = pid,
		     .send = { .header = (sent % UINT16_MAX) << 48,
			       .address = { 1 + sent % OPERATORS },
			       .entries = 1 });
	now_ns += LAUNCH_NS / 2 - early_ns;
	for (uint32_t pid = FIRST_PID; sent % SAMPLE_EVERY == 0 && pid < end_pid; pid++)
		read_queue(pid, sent + 1, sent ? noise >> 62 : 0);
}

static void run(uint32_t end_pid, long steps, long launches)
{
	uint32_t stack = text("main (train.py:1);load ", name);
	uint64_t sent = 0;

	for (long step = 0; step < steps; step++) {
		uint64_t start_ns = now_ns;

		sleep_all(end_pid, (step == steps * 2 / 3 ? 30 : 2) * NS_PER_MS, sent, stack);
		for (long i = 0; i < launches; i++)
			launch_all(end_pid, sent++);
		for (uint32_t pid = FIRST_PID; pid < end_pid; pid++) {
			poll_device(pid - FIRST_PID, now_ns - start_ns);
			EMIT(.kind = EVENT_STEP, .pid = pid,
			     .step = { start_ns, now_ns, step, STEPS_MARKER });
		}
	}
}

int main(int argc, char **argv)
{
	struct capture_writer *writer;
	uint32_t end_pid;
	int err;

	if (argc != 6 ||
	    capture_writer_new(open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0600), &writer))
		return EXIT_FAILURE;
	sink = capture_writer_sink(writer);
	end_pid = FIRST_PID + strtol(argv[2], NULL, 10);
	name = argv[5];
	EMIT(.kind = EVENT_PROPERTY, .property = { text(PROPERTY_HOST, ""), text("host ", name) });
	EMIT(.kind = EVENT_NOTE, .note = { text("note ", name) });
	for (uint32_t pid = FIRST_PID; pid < end_pid; pid++)
		introduce(pid);
	run(end_pid, strtol(argv[3], NULL, 10), strtol(argv[4], NULL, 10));
	err = capture_writer_finish(writer);
	capture_writer_free(writer);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
