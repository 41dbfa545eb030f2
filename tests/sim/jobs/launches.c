#include "tests/sim/jobs/launches.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "tests/sim/libs/runtime.h"

#define HEADER "kind,start_ns,dur_ns,thread,stream,op,device_start_ns,device_dur_ns"
/* With this much work ahead of it, a long launch call was waiting for room in the queue. */
#define DEEP_BACKLOG 256
#define USUAL_CALL_NS (10 * US)

enum column {
	KIND,
	START,
	DURATION,
	THREAD,
	STREAM,
	OP,
	DEVICE_START,
	DEVICE_DURATION,
	NAME,
	COLUMNS,
};

struct reader {
	const char *path;
	size_t line;
	char *fields[COLUMNS];
	uint64_t host_at; /* up to here, the recording's host time is accounted for */
	uint64_t device_end;
	uint64_t recent_ends[DEEP_BACKLOG];
	size_t tasks;
};

static uint64_t excess(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static uint64_t number(const struct reader *reader, enum column column, uint64_t limit)
{
	char *end;
	uint64_t value = strtoull(reader->fields[column], &end, 10);

	if (*end || value >= limit)
		errx(1, "%s:%zu: column %d has the bad value '%s'", reader->path, reader->line,
		     column + 1, reader->fields[column]);
	return value;
}

static enum row_kind parse_kind(const struct reader *reader)
{
	static const char *const words[] = {
		[ROW_STEP] = "step",	 [ROW_LAUNCH] = "launch", [ROW_GRAPH] = "graph",
		[ROW_UPLOAD] = "memcpy", [ROW_SYNC] = "sync",
	};

	for (enum row_kind kind = ROW_STEP; kind <= ROW_SYNC; kind++)
		if (words[kind] && !strcmp(reader->fields[KIND], words[kind]))
			return kind;
	errx(1, "%s:%zu: unknown kind '%s'", reader->path, reader->line, reader->fields[KIND]);
}

/* Gives the row the host's time until `work_end`, and skips the wait from there to `wait_end`. */
static void account(struct reader *reader, struct row *row, uint64_t work_end, uint64_t wait_end)
{
	row->host_ns = excess(work_end, reader->host_at);
	reader->host_at += row->host_ns;
	reader->host_at += excess(wait_end, reader->host_at);
}

static void time_task(struct reader *reader, struct row *row, uint64_t start, uint64_t end)
{
	uint64_t *earlier_end = &reader->recent_ends[reader->tasks++ % DEEP_BACKLOG];
	uint64_t device_start = number(reader, DEVICE_START, NEVER);
	uint64_t device_end = device_start + row->device_ns;

	if (row->kind == ROW_UPLOAD && device_end <= end) {
		/* Of the time before the copy ran, the host had what the device did not use. */
		uint64_t waited = excess(reader->device_end, start);

		row->kind = ROW_DOWNLOAD;
		account(reader, row, start + excess(excess(device_start, start), waited),
			device_end);
	} else if (*earlier_end > start && end - start > USUAL_CALL_NS) {
		account(reader, row, start + USUAL_CALL_NS, end);
	} else {
		account(reader, row, device_start && device_start < end ? device_start : end, 0);
	}
	*earlier_end = device_end;
	reader->device_end += excess(device_end, reader->device_end);
}

static char *copy_text(const char *prefix, const char *text)
{
	char *copy;

	if (asprintf(&copy, "%s%s", prefix, text) < 0)
		errx(1, "out of memory");
	return copy;
}

static struct row parse_row(struct reader *reader, char *line)
{
	struct row row = { 0 };
	uint64_t start, end;

	line[strcspn(line, "\r\n")] = '\0';
	for (enum column column = KIND; column < COLUMNS; column++) {
		reader->fields[column] = strsep(&line, ",");
		if (!reader->fields[column] && column != NAME)
			errx(1, "%s:%zu: too few columns", reader->path, reader->line);
	}
	row.kind = parse_kind(reader);
	row.thread = number(reader, THREAD, MAX_THREADS);
	row.stream = number(reader, STREAM, MAX_STREAMS);
	row.device_ns = number(reader, DEVICE_DURATION, NEVER);
	row.kernel = copy_text("", reader->fields[OP]);
	row.name = reader->fields[NAME] ? copy_text("", reader->fields[NAME])
					: copy_text("aclnnOp", row.kernel);
	start = number(reader, START, NEVER);
	end = start + number(reader, DURATION, NEVER);
	if (row.kind == ROW_STEP)
		account(reader, &row, start, 0);
	else if (row.kind == ROW_SYNC)
		account(reader, &row, start, reader->device_end < end ? reader->device_end : end);
	else
		time_task(reader, &row, start, end);
	return row;
}

static void append(struct launches *launches, struct row row)
{
	if (!(launches->count & (launches->count + 1))) {
		launches->rows = reallocarray(launches->rows, 2 * launches->count + 1, sizeof(row));
		if (!launches->rows)
			errx(1, "out of memory");
	}
	launches->rows[launches->count++] = row;
	launches->threads += excess(row.thread + 1, launches->threads);
	launches->streams += excess(row.stream + 1, launches->streams);
}

struct launches launches_read(const char *path)
{
	struct reader reader = { .path = path, .line = 1 };
	struct launches launches = { 0 };
	gzFile file = gzopen(path, "re");
	char line[1024];

	if (!file)
		err(1, "%s", path);
	if (!gzgets(file, line, sizeof(line)) || strncmp(line, HEADER, strlen(HEADER)) != 0)
		errx(1, "%s must start with the line " HEADER "[,name]", path);
	while (gzgets(file, line, sizeof(line))) {
		reader.line++;
		append(&launches, parse_row(&reader, line));
	}
	if (gzclose(file) != Z_OK || !launches.count)
		errx(1, "%s is cut short or has no rows", path);
	return launches;
}
