/*
 * Feeds a launch stream (CSV on stdin) to the step finder.
 *
 *   find_steps [--live] [--skip ITEMS] [--loop TIMES]
 *
 * Prints "BOUNDARY_NS PUBLISHED_NS" for each boundary, then "doubt: ..." if there is one. --live
 * polls every 20 ms of the stream's time. --loop plays the stream many times over, and prints the
 * finder's speed in place of the boundaries.
 */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "analysis/steps/finder.h"
#include "analysis/support/vec.h"

#define POLL_NS (20 * NS_PER_MS)
#define CALL_NS (50 * NS_PER_US) /* a longer call is taken to wait for the device */

enum column {
	KIND,
	START,
	DURATION,
	THREAD,
	STREAM,
	OP,
	DEVICE_START,
	DEVICE_TIME,
	NAME,
	COLUMNS
};

struct replay {
	struct step_finder *finder;
	VEC(struct step_item) stream;
	bool live;
	size_t skip, loops, boundaries;
	uint64_t poll_ns;
};

static void check(int err)
{
	if (err) {
		fprintf(stderr, "find_steps: %s\n", strerror(-err));
		exit(1);
	}
}

static uint8_t kind_named(const char *name)
{
	if (!strcmp(name, "graph"))
		return STEP_ITEM_REPLAY;
	if (!strcmp(name, "memcpy"))
		return STEP_ITEM_TRANSFER;
	return strcmp(name, "sync") ? STEP_ITEM_KERNEL : STEP_ITEM_SYNC;
}

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 10);
}

static void read_row(struct replay *replay, char *line)
{
	const struct step_item *last = VEC_LAST(replay->stream);
	const char *fields[COLUMNS];
	struct step_item item;

	line[strcspn(line, "\r\n")] = 0;
	for (int i = 0; i < COLUMNS; i++)
		fields[i] = line ? strsep(&line, ",") : "";
	if (!strcmp(fields[KIND], "kind") || !strcmp(fields[KIND], "step"))
		return;
	item = (struct step_item){
		.time_ns = number(fields[START]) + number(fields[DURATION]),
		.wait_ns = number(fields[DURATION]) - MIN(number(fields[DURATION]), CALL_NS),
		.op = (uint32_t)number(fields[OP]),
		.thread = (uint32_t)number(fields[THREAD]),
		.queue = (uint16_t)number(fields[STREAM]),
		.kind = kind_named(fields[KIND]),
	};
	item.time_ns = MAX(item.time_ns, last ? last->time_ns : 0);
	if (*fields[NAME])
		check(step_finder_name(replay->finder, item.op, fields[NAME]));
	check(VEC_PUSH(replay->stream, item));
}

static void take_boundaries(struct replay *replay, uint64_t now_ns)
{
	uint64_t boundary_ns;

	for (; step_finder_take(replay->finder, &boundary_ns); replay->boundaries++)
		if (replay->loops == 1)
			printf("%" PRIu64 " %" PRIu64 "\n", boundary_ns, now_ns);
}

static void feed(struct replay *replay, const struct step_item *item)
{
	if (!replay->poll_ns)
		replay->poll_ns = item->time_ns;
	for (; replay->live && replay->poll_ns < item->time_ns; replay->poll_ns += POLL_NS) {
		check(step_finder_poll(replay->finder, replay->poll_ns));
		take_boundaries(replay, replay->poll_ns);
	}
	check(step_finder_add(replay->finder, item));
}

static void play(struct replay *replay)
{
	uint64_t length_ns = replay->stream.count ? VEC_LAST(replay->stream)->time_ns : 0;
	clock_t started = clock();

	for (size_t loop = 0; loop < replay->loops; loop++) {
		for (size_t i = loop ? 0 : replay->skip; i < replay->stream.count; i++) {
			struct step_item item = replay->stream.items[i];

			item.time_ns += loop * length_ns;
			feed(replay, &item);
		}
	}
	check(step_finder_finish(replay->finder));
	take_boundaries(replay, replay->loops * length_ns);
	if (replay->loops > 1)
		printf("%zu boundaries, %.1f million items/s\n", replay->boundaries,
		       (double)(replay->loops * replay->stream.count) / 1e6 /
			       ((double)(clock() - started) / CLOCKS_PER_SEC));
	if (step_finder_doubt(replay->finder))
		printf("doubt: %s\n", step_finder_doubt(replay->finder));
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "live", no_argument, NULL, 'l' },
		{ "skip", required_argument, NULL, 's' },
		{ "loop", required_argument, NULL, 'n' },
		{ 0 },
	};
	struct replay replay = { .loops = 1 };
	char line[512];

	for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		if (option == 'l')
			replay.live = true;
		else if (option == 's')
			replay.skip = number(optarg);
		else if (option == 'n')
			replay.loops = number(optarg);
		else
			return 2;
	}
	replay.finder = step_finder_new();
	check(replay.finder ? 0 : -ENOMEM);
	while (fgets(line, sizeof(line), stdin))
		read_row(&replay, line);
	play(&replay);
	step_finder_free(replay.finder);
	VEC_FREE(replay.stream);
	return 0;
}
