/*
 * Writes the capture of an imagined job, the same on every run, and prints how many events it has.
 *
 * A step opens with one stall of each of four kinds, has its launches through acl_thread, and ends
 * with a collective and a sync. Every name that a job could choose starts with TEXT.
 */
#include <fcntl.h>
#include <stdio.h>

#include "analysis/capture/file.h"
#include "analysis/trace/metadata.h"
#include "hal/abi/device_records.h"
#include "user/record/journal.h"

#define US NS_PER_US
#define OPERATORS 7
#define DEVICE_US 20
#define COLLECTIVE_US 3000
#define QUEUE 2
#define DEPTH 2048
#define PYTHON_RUNTIME 0x10000
#define SVM_MEMCPY 0xC1584D05
#define EPOCH_OFFSET "1750000000000000000"

/* What each thread adds to the job's pid. */
enum {
	MAIN,
	CONSUMER,
	HELPER,
	RIVAL
};

static struct journal journal;
static const char *text;
static uint32_t pid, sent, launches;
static uint16_t rank;
static uint64_t events, now_ns = 100 * NS_PER_S, busy_until_ns, last_send_ns;
static uint64_t next_sweep_ns, next_sample_ns;
static bool collecting, main_runs = true;

static int count(void *writer, const struct event *event, const void *data)
{
	events++;
	return sink_take(capture_writer_sink(writer), event, data);
}

static uint32_t named(const char *ending)
{
	char name[1024];

	snprintf(name, sizeof(name), "%s%s", text, ending);
	return journal_text(&journal, name);
}

static void add(int thread, struct event event)
{
	event.time_ns = event.time_ns ?: now_ns;
	event.pid = thread == RIVAL ? pid + RIVAL : pid;
	event.tid = thread < 0 ? 0 : pid + thread;
	journal_add(&journal, &event, NULL);
}

static void sweep(void)
{
	uint16_t pending = next_sweep_ns < busy_until_ns;

	add(-1, (struct event){ next_sweep_ns, .kind = EVENT_QUEUE,
				.queue = { 1, 0, QUEUE, (sent - pending) % DEPTH, sent % DEPTH,
					   DEPTH, QUEUE_ENDS_SWEEP } });
	next_sweep_ns += 500 * US + hash_mix(0, next_sweep_ns) % NS_PER_MS;
}

static void sample(void)
{
	if (main_runs) {
		add(MAIN, (struct event){ next_sample_ns, .kind = EVENT_SAMPLE,
					  .sample.name = named("function") });
		add(MAIN, (struct event){ next_sample_ns, .kind = EVENT_PYTHON,
					  .python = { PYTHON_AT_SAMPLE, collecting ? 3 : 0,
						      named("main (a.py:1);step (a.py:9)") } });
	}
	next_sample_ns += NS_PER_S / SAMPLE_HZ;
}

static void pass(uint64_t ns)
{
	for (now_ns += ns; MIN(next_sweep_ns, next_sample_ns) < now_ns;)
		(next_sweep_ns < next_sample_ns ? sweep : sample)();
}

static void send_task(int thread, uint32_t op, uint64_t device_us)
{
	add(thread, (struct event){ .kind = EVENT_SEND,
				    .send = { .header = (uint64_t)(sent % UINT16_MAX) << 48,
					      .address = { (op + 1) << 12 },
					      .entries = 1,
					      .queue = QUEUE } });
	sent++;
	busy_until_ns = now_ns + device_us * US;
}

static void launch(uint32_t op, uint64_t host_us)
{
	pass((host_us - 5) * US);
	add(CONSUMER,
	    (struct event){ .kind = EVENT_OFF_CPU,
			    .cpu = 1,
			    .off_cpu = { now_ns - last_send_ns - 5 * US, 0, 3 * US, pid,
					 .class = SYSCALL_READ, .file_type = FILE_EVENTFD } });
	pass(5 * US);
	send_task(CONSUMER, op, DEVICE_US);
	last_send_ns = now_ns;
}

static void call(enum call_id id, uint64_t start_ns)
{
	add(MAIN, (struct event){ .kind = EVENT_CALL,
				  .call = { .duration_ns = now_ns - start_ns, .id = id } });
}

static void be_absent(struct event absence)
{
	main_runs = false;
	pass(absence.off_cpu.blocked_ns + absence.off_cpu.runnable_ns);
	main_runs = true;
	absence.kind = EVENT_OFF_CPU;
	add(MAIN, absence);
}

static void stall(void)
{
	be_absent((struct event){ .off_cpu = { .runnable_ns = 3000 * US, .rival = pid + RIVAL } });
	add(RIVAL, (struct event){ .kind = EVENT_CPU_RUN, .cpu_run.duration_ns = 3000 * US });
	be_absent((struct event){ .off_cpu = { 2000 * US, PYTHON_RUNTIME, .waker = pid + HELPER,
					       .class = SYSCALL_FUTEX } });
	be_absent((struct event){ .off_cpu = { 1000 * US, named("file"), .class = SYSCALL_WRITE,
					       .file_type = FILE_REGULAR } });
	collecting = true;
	pass(4000 * US);
	collecting = false;
	pass(100 * US);
	add(MAIN, (struct event){ .kind = EVENT_IOCTL, .syscall = { 80 * US, SVM_MEMCPY } });
	call(CALL_USER, now_ns - 90 * US);
}

static void poll_device(uint64_t period_ns)
{
	const struct polled_value values[] = {
		{ POLLED_AICORE_PERCENT, .value = 40 },
		{ POLLED_AICORE_MHZ, .value = 1800 },
		{ POLLED_HBM_USED, .value = 3000 },
		{ POLLED_PROCESS_BYTES, pid, .value = 1 << 30 },
		{ POLLED_PROCESS_BYTES, pid + RIVAL, .value = 1 << 20 },
	};
	struct device_record record = { RECORD_POLL, rank,   BACKEND_DCMI,
					now_ns,	     now_ns, (int64_t)period_ns };
	struct event event = { now_ns, .kind = EVENT_DEVICE, .data_size = sizeof(values) };

	memcpy(event.words, &record, sizeof(record));
	journal_add(&journal, &event, values);
}

static void step(uint64_t host_us)
{
	uint64_t start_ns = now_ns, call_ns;

	stall();
	add(MAIN,
	    (struct event){ .kind = EVENT_MARK, .mark = { MARK_RANGE_START, named("range") } });
	for (uint32_t i = 1; i <= launches; i++)
		launch(i < launches ? 1 + i % (OPERATORS - 1) : 0, host_us);
	add(MAIN, (struct event){ .kind = EVENT_MARK, .mark = { MARK_RANGE_END } });
	pass(host_us * US);
	call_ns = now_ns;
	pass(US);
	send_task(MAIN, OPERATORS, COLLECTIVE_US);
	call(CALL_ALL_REDUCE, call_ns);
	call_ns = now_ns;
	pass((COLLECTIVE_US + 5) * US);
	call(CALL_STREAM_SYNC, call_ns);
	poll_device(now_ns - start_ns);
}

static void introduce(void)
{
	const uint32_t names[] = { named("main"), journal_text(&journal, "acl_thread"),
				   named("helper"), named("rival") };
	char *json, ending[8];

	add(-1, (struct event){ .kind = EVENT_JOB });
	add(-1, (struct event){ .kind = EVENT_JOB_DEVICE, .job_device.host_device = rank });
	add(-1, (struct event){ .kind = EVENT_PYTHON_RUNTIME,
				.python_runtime = { PYTHON_RUNTIME, 4096 } });
	for (int thread = MAIN; thread <= RIVAL; thread++)
		add(thread, (struct event){ .kind = EVENT_THREAD,
					    .thread = { names[thread], 0, thread != RIVAL } });
	for (uint32_t op = 0; op < OPERATORS; op++) {
		snprintf(ending, sizeof(ending), "op%u", op);
		add(-1, (struct event){ .kind = EVENT_OPERATOR,
					.operator_name = { (op + 1) << 12, named(ending) } });
	}
	journal_property(&journal, 0, PROPERTY_EPOCH_OFFSET, EPOCH_OFFSET);
	journal_property(&journal, 0, PROPERTY_HOST, "%shost", text);
	journal_property(&journal, 0, PROPERTY_PROBE_PREFIX "0", "%sprobe", text);
	journal_property(&journal, pid, PROPERTY_NAME, "%sjob", text);
	journal_property(&journal, pid, PROPERTY_ENV_PREFIX "RANK", "%u", rank);
	journal_property(&journal, pid, PROPERTY_ENV_PREFIX "WORLD_SIZE", "8");
	journal_property(&journal, pid, PROPERTY_ENV_PREFIX "HCCL_ALGO", "%salgo", text);
	journal_check(&journal, metadata_from_text(text, &json));
	journal_property(&journal, 0, PROPERTY_METADATA_PREFIX "note", "%s", json);
	free(json);
}

int main(int argc, char **argv)
{
	struct capture_writer *writer;

	if (argc < 6 || capture_writer_new(creat(argv[1], S_IRUSR | S_IWUSR), &writer)) {
		fprintf(stderr, "usage: make_capture FILE STEPS RANK HOST_US TEXT [LAUNCHES]\n");
		return 2;
	}
	rank = property_number(argv[3], 0);
	pid = 4000 + 10 * rank;
	text = argv[5];
	launches = property_number(argv[6], 100);
	journal = (struct journal){ .sink = { count, writer }, .now_ns = now_ns };
	next_sweep_ns = next_sample_ns = last_send_ns = now_ns;
	introduce();
	for (int64_t steps = property_number(argv[2], 0); steps > 0; steps--)
		step(property_number(argv[4], 0));
	journal_check(&journal, capture_writer_finish(writer));
	capture_writer_free(writer);
	journal_free(&journal);
	printf("%llu\n", (unsigned long long)events);
	return journal.err != 0;
}
