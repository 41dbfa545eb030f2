#include "tests/sim/libs/stream.h"

#include <dlfcn.h>
#include <err.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/sim/driver/procfs.h"
#include "tests/sim/libs/hal.h"
#include "tests/sim/libs/truth.h"

#define TASK_IDS 65535
#define TASK_IDS_950 (1U << 31)
#define RECYCLE_EVERY 64
#define TASK_SLOTS_310P 1024

/* The vendor's back-off. */
#define TIGHT_ROUNDS 170
#define ROUNDS_BEFORE_REPORT 10
#define SLEEP_FROM_PENDING 10
#define SLEEP_US 50
#define SPIN_NS (5 * US)
#define YIELD_EVERY 16
#define REPORT_TIMEOUT_MS 1000

static struct {
	struct model *model;
	uint32_t device;
	sqe_encoder *encode;
	bool waits_for_reports;
	uint32_t first_task_id;
	_Atomic uint32_t next_serial;
	sem_t recycle;
	atomic_bool is_recycling;
	struct stream streams[MAX_STREAMS];
	_Atomic uint32_t stream_count;
} runtime;

static void require(int result, const char *call)
{
	if (result)
		errx(1, "%s failed with %d", call, result);
}

static uint64_t tail_of(const struct stream *stream)
{
	return runtime.model->timelines[stream->timeline].tail;
}

/* Whether `count` entries have finished. A send from another thread can only make it say no. */
static bool poll_head(const struct stream *stream, uint64_t count, uint64_t *pending)
{
	struct sqcq_query query = { .sq_id = stream->sq_id, .property = SQ_PROPERTY_HEAD };
	uint64_t depth = runtime.model->depth, tail = tail_of(stream);

	require(halSqCqQuery(runtime.device, &query), "halSqCqQuery");
	*pending = (tail + depth - query.value[0]) % depth;
	return count + *pending <= tail;
}

bool stream_has_finished(const struct stream *stream, uint64_t count)
{
	uint64_t pending;

	return poll_head(stream, count, &pending);
}

static void recycle(struct stream *stream)
{
	uint64_t tail = tail_of(stream), pending;

	poll_head(stream, 0, &pending);
	if (pending <= tail && tail - pending > stream->recycled)
		stream->recycled = tail - pending;
}

static void *recycle_tasks(void *unused)
{
	for (;;) {
		sem_wait(&runtime.recycle);
		runtime.is_recycling = true;
		for (uint32_t i = 0; i < runtime.stream_count; i++)
			recycle(&runtime.streams[i]);
		runtime.is_recycling = false;
	}
	return unused;
}

static void wake_recycler(void)
{
	int posts;

	if (!sem_getvalue(&runtime.recycle, &posts) && posts < 2)
		sem_post(&runtime.recycle);
}

static bool has_slots(const struct stream *stream, uint32_t count)
{
	return !stream->task_slots ||
	       tail_of(stream) + count - stream->recycled < stream->task_slots;
}

/*
 * As the vendor's runtime does, this spins without a system call of its own, reads the clock, and
 * leaves it to the recycler to ask for the head. Called with the stream's lock.
 */
static void wait_for_slots(struct stream *stream, uint32_t count)
{
	uint64_t start;

	if (has_slots(stream, count))
		return;
	start = now_ns();
	do {
		pthread_mutex_unlock(&stream->lock);
		now_ns();
		if (runtime.model->chip == CHIP_310P)
			recycle(stream);
		else if (!runtime.is_recycling)
			wake_recycler();
		pthread_mutex_lock(&stream->lock);
	} while (!has_slots(stream, count));
	truth_note("slot_wait", start, now_ns());
}

static sqe_encoder *load_encoder(enum chip chip)
{
	void *engine;

	if (chip != CHIP_950)
		return chip == CHIP_910B ? sqe_encode_910b : sqe_encode_310p;
	engine = dlopen("libruntime_v200.so", RTLD_NOW);
	if (!engine)
		errx(1, "%s", dlerror());
	return (sqe_encoder *)dlsym(engine, "sqe_encode_950");
}

void streams_open_device(uint32_t device)
{
	char name[24] = "RT_RECYCLE";

	require(halDeviceOpen(device), "halDeviceOpen");
	runtime.model = session_model();
	runtime.device = device;
	runtime.encode = load_encoder(runtime.model->chip);
	runtime.waits_for_reports = session_setting("NPU_SIM_BLOCKING_SYNC", 0);
	runtime.first_task_id = session_setting("NPU_SIM_FIRST_TASK_ID", 0);
	sem_init(&runtime.recycle, 0, 0);
	if (runtime.model->chip != CHIP_310P)
		snprintf(name, sizeof(name), "RT_RECYCLE_%u", device);
	session_start_thread(name, recycle_tasks, NULL);
}

uint32_t streams_allocate_queue(uint32_t flags)
{
	struct sqcq_input input = { .sqe_size = SQE_BYTES,
				    .sqe_depth = runtime.model->depth,
				    .flag = flags };
	struct sqcq_output output;

	require(halSqCqAllocate(runtime.device, &input, &output), "halSqCqAllocate");
	return output.sq_id;
}

static uint32_t count_task_slots(void)
{
	uint32_t depth = runtime.model->depth;

	return runtime.model->chip == CHIP_310P && depth > TASK_SLOTS_310P ? TASK_SLOTS_310P
									   : depth;
}

struct stream *stream_create(bool has_task_slots)
{
	struct stream *stream;

	if (runtime.stream_count == MAX_STREAMS)
		errx(1, "a simulated job can have %d streams at most", MAX_STREAMS);
	stream = &runtime.streams[runtime.stream_count];
	pthread_mutex_init(&stream->lock, NULL);
	stream->sq_id = streams_allocate_queue(0);
	stream->timeline = session_queue(stream->sq_id)->timeline;
	stream->task_slots = has_task_slots ? count_task_slots() : 0;
	if (!runtime.stream_count)
		truth_open(runtime.model->processes[session_queue(stream->sq_id)->process].pid);
	runtime.stream_count++;
	return stream;
}

static uint32_t take_task_id(struct stream *stream)
{
	if (runtime.model->chip == CHIP_950)
		return (runtime.first_task_id + runtime.next_serial++) % TASK_IDS_950;
	return (runtime.first_task_id + stream->next_task_id++) % TASK_IDS;
}

static void send_entries(const struct stream *stream, const struct sqe_fields *fields,
			 uint32_t count)
{
	uint8_t sqes[MAX_SQES_PER_TASK][SQE_BYTES] = { 0 };
	struct task_send send = { .sq_id = stream->sq_id, .sqes = sqes[0], .sqe_count = count };
	int result;

	for (uint32_t i = 0; i < count; i++)
		runtime.encode(fields, sqes[i]);
	while ((result = hal_senders.task(runtime.device, &send)) == HAL_NO_RESOURCES)
		session_spin(SPIN_NS);
	require(result, "halSqTaskSend");
}

/* The output of halSqMemGet is gone by the time of the send, so a probe must not count on it. */
static __attribute__((noinline)) uint8_t *get_command_slot(const struct stream *stream)
{
	struct sq_mem_input input = { .sq_id = stream->sq_id, .command_count = 1 };
	struct sq_mem_output output;
	uint8_t *command;
	int result;

	while ((result = halSqMemGet(runtime.device, &input, &output)) == HAL_NO_COMMAND_SLOT)
		session_spin(SPIN_NS);
	require(result, "halSqMemGet");
	command = output.command;
	explicit_bzero(&output, sizeof(output));
	return command;
}

static void send_command(const struct stream *stream, const struct sqe_fields *fields)
{
	struct sq_message message = { .sq_id = stream->sq_id,
				      .command_count = 1,
				      .report_count = fields->wants_report };

	runtime.encode(fields, memset(get_command_slot(stream), 0, SQE_BYTES));
	require(hal_senders.message(runtime.device, &message), "halSqMsgSend");
}

static void label_work(struct work *work, const struct sqe_fields *fields)
{
	work->is_task = true;
	work->task_id = fields->task_id;
	work->stream_id = fields->stream_id;
	if (fields->kind == TASK_VECTOR)
		work->units = UNIT_VECTOR;
	else if (fields->kind == TASK_CUBE || fields->kind == TASK_FFTS_PLUS || work->graph)
		work->units = UNIT_CUBE;
}

struct task_ref stream_submit(struct stream *stream, struct sqe_fields fields, uint32_t sqe_count,
			      const struct next_task *task)
{
	uint64_t before, after;

	pthread_mutex_lock(&stream->lock);
	wait_for_slots(stream, runtime.model->chip == CHIP_310P ? 1 : sqe_count);
	before = tail_of(stream);
	fields.stream_id = STREAM_OF(stream->sq_id);
	fields.task_id = take_task_id(stream);
	session_next_task = *task;
	label_work(&session_next_task.work, &fields);
	if (runtime.model->chip == CHIP_310P)
		send_command(stream, &fields);
	else
		send_entries(stream, &fields, sqe_count);
	after = tail_of(stream);
	pthread_mutex_unlock(&stream->lock);
	if (before / RECYCLE_EVERY != after / RECYCLE_EVERY)
		wake_recycler();
	return (struct task_ref){ stream->timeline, after - 1 };
}

static int wait_for_report(struct stream *stream, uint64_t deadline)
{
	struct sqe_fields record = { .kind = TASK_EVENT_RECORD, .wants_report = true };
	uint8_t report[32];
	struct report_recv recv = { .type = SQ_TYPE_LOGIC,
				    .cq_id = stream->sq_id,
				    .timeout_ms = REPORT_TIMEOUT_MS,
				    .cqes = report,
				    .cqe_count = 1,
				    .stream_id = STREAM_OF(stream->sq_id) };
	int result;

	stream_submit(stream, record, 1, &(struct next_task){ 0 });
	while ((result = halCqReportRecv(runtime.device, &recv)) == HAL_TIMEOUT)
		if (now_ns() > deadline)
			return result;
	require(result, "halCqReportRecv");
	return HAL_OK;
}

static int wait_for_head(struct stream *stream, uint64_t count, uint64_t deadline)
{
	uint64_t pending;

	for (uint64_t round = 1; !poll_head(stream, count, &pending); round++) {
		if (runtime.waits_for_reports && round == ROUNDS_BEFORE_REPORT)
			return wait_for_report(stream, deadline);
		if (round < TIGHT_ROUNDS)
			continue;
		if (now_ns() > deadline)
			return HAL_TIMEOUT;
		if (pending >= SLEEP_FROM_PENDING)
			usleep(SLEEP_US);
		else if (round % YIELD_EVERY)
			session_spin(SPIN_NS);
		else
			sched_yield();
	}
	return HAL_OK;
}

int stream_wait(struct stream *stream, uint64_t count, int32_t timeout_ms)
{
	int result =
		wait_for_head(stream, count, timeout_ms < 0 ? NEVER : now_ns() + timeout_ms * MS);

	truth_settle();
	wake_recycler();
	return result;
}

int stream_drain(struct stream *stream, int32_t timeout_ms)
{
	return stream_wait(stream, tail_of(stream), timeout_ms);
}

int streams_drain_all(int32_t timeout_ms)
{
	int result = HAL_OK;

	for (uint32_t i = 0; i < runtime.stream_count && !result; i++)
		result = stream_drain(&runtime.streams[i], timeout_ms);
	return result;
}
