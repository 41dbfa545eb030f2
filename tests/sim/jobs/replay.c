/* npu-replay: sends a recorded launch stream through the simulated stack. */
#include <err.h>
#include <errno.h>
#include <search.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/sim/jobs/launches.h"
#include "tests/sim/libs/truth.h"
#include "tests/sim/torch/npu.h"

#define GRAPH_TASKS 100
/* The recorded times include a stack's own cost, so ours is made up for. Longer delays stay. */
#define MAX_CATCH_UP_NS (200 * US)

/* The rows are one sequence. The threads take turns, as PyTorch's main and backward threads do. */
static struct {
	struct launches launches;
	void **handles; /* each row's operator or graph */
	size_t next, loop_start, loop_end;
	uint64_t loops;
	uint64_t clock_ns; /* where the next row's host time starts */
	sem_t turns[MAX_THREADS];
} replay;

static int compare_graphs(const void *a, const void *b)
{
	return strcmp(((const struct row *)a)->kernel, ((const struct row *)b)->kernel);
}

static int compare_operators(const void *a, const void *b)
{
	int order = compare_graphs(a, b);

	return order ? order : strcmp(((const struct row *)a)->name, ((const struct row *)b)->name);
}

/* Rows with the same kernel share the handle of the first. */
static void *make_handle(struct row *row)
{
	static void *graphs, *operators;
	struct row **first = row->kind == ROW_GRAPH ? tsearch(row, &graphs, compare_graphs)
						    : tsearch(row, &operators, compare_operators);

	if (!first)
		errx(1, "out of memory");
	if (*first != row)
		return replay.handles[*first - replay.launches.rows];
	if (row->kind == ROW_GRAPH)
		return npu_graph(GRAPH_TASKS);
	return npu_operator(row->name, row->kernel, TASK_CUBE, 1);
}

/* What repeats runs from after the first step mark to the last one, or else is everything. */
static void prepare_rows(void)
{
	replay.handles = session_alloc(replay.launches.count * sizeof(void *));
	for (size_t i = 0; i < replay.launches.count; i++) {
		struct row *row = &replay.launches.rows[i];

		if (row->kind == ROW_LAUNCH || row->kind == ROW_GRAPH)
			replay.handles[i] = make_handle(row);
		else if (row->kind == ROW_STEP)
			*(replay.loop_start ? &replay.loop_end : &replay.loop_start) = i + 1;
	}
	if (!replay.loop_end) {
		replay.loop_start = 0;
		replay.loop_end = replay.launches.count;
	}
}

static void play(const struct row *row, void *handle)
{
	uint64_t earliest = now_ns() - MAX_CATCH_UP_NS;

	replay.clock_ns = (replay.clock_ns > earliest ? replay.clock_ns : earliest) + row->host_ns;
	while (now_ns() < replay.clock_ns)
		;
	switch (row->kind) {
	case ROW_STEP:
		npu_step();
		break;
	case ROW_LAUNCH:
		npu_launch(handle, row->stream, row->device_ns);
		break;
	case ROW_GRAPH:
		npu_replay(handle, row->stream, row->device_ns);
		break;
	case ROW_UPLOAD:
		npu_upload_async(row->stream, row->device_ns);
		break;
	case ROW_DOWNLOAD:
		npu_download(row->stream, row->device_ns);
		break;
	case ROW_SYNC:
		npu_sync_device();
		break;
	}
	if (row->kind == ROW_DOWNLOAD || row->kind == ROW_SYNC)
		replay.clock_ns = now_ns();
}

static void advance(void)
{
	if (truth_stop_requested())
		replay.next = replay.launches.count;
	else if (++replay.next == replay.loop_end && --replay.loops)
		replay.next = replay.loop_start;
}

static void *take_turns(void *argument)
{
	sem_t *own = argument;

	for (;;) {
		bool done = false;
		sem_t *turn = own;

		TEMP_FAILURE_RETRY(sem_wait(own));
		while (!(done = replay.next == replay.launches.count)) {
			turn = &replay.turns[replay.launches.rows[replay.next].thread];
			if (turn != own)
				break;
			play(&replay.launches.rows[replay.next], replay.handles[replay.next]);
			advance();
		}
		if (done && own == replay.turns)
			return NULL;
		sem_post(done ? replay.turns : turn);
	}
}

int main(int argc, char **argv)
{
	char *end = "";

	replay.loops = argc == 4 ? strtoull(argv[3], &end, 10) : 1;
	if ((argc != 2 && (argc != 4 || strcmp(argv[2], "--loops") != 0)) || *end)
		errx(2, "usage: npu-replay FILE.csv[.gz] [--loops N]; 0 loops until told to stop");
	replay.launches = launches_read(argv[1]);
	/* The recorded times are already those of the launching thread. */
	setenv("TASK_QUEUE_ENABLE", "0", false);
	npu_init(replay.launches.streams);
	prepare_rows();
	sem_init(&replay.turns[0], 0, 1);
	for (uint32_t thread = 1; thread < replay.launches.threads; thread++) {
		sem_init(&replay.turns[thread], 0, 0);
		session_start_thread("pt_autograd_0", take_turns, &replay.turns[thread]);
	}
	truth_wait_at_gate();
	replay.clock_ns = now_ns();
	take_turns(replay.turns);
	npu_sync_device();
	return 0;
}
