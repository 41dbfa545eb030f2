/* Writes and reads capture files. See docs/capture-format.md. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "analysis/capture/sink.h"
#include "analysis/support/base.h"

#define CAPTURE_VERSION 2
#define CAPTURE_SUFFIX ".msbpf"

struct capture_writer;

/* Takes over `fd`, also on failure. */
int capture_writer_new(int fd, struct capture_writer **out);
struct event_sink capture_writer_sink(struct capture_writer *writer);
/* Writes what has been taken, so that it survives a kill. */
int capture_writer_flush(struct capture_writer *writer);
/* Marks the file complete. Without this, readers report it as cut short. */
int capture_writer_finish(struct capture_writer *writer);
void capture_writer_free(struct capture_writer *writer); /* accepts NULL */

/* Whether an open file begins as a capture of any version does. */
bool capture_is_in(int fd);

struct capture_condition {
	uint32_t version;
	bool finished; /* its recorder closed it */
	size_t damaged_chunks; /* skipped; the sink gets an EVENT_LOST for their time */
	off_t chunk_offset; /* of the chunk whose events the sink is getting; -1 in a pipe */
};

/*
 * Gives the sink every event that can be read. Returns 0, -ENOEXEC if this is no capture,
 * -EPROTONOSUPPORT if a later release wrote it, or another -errno.
 */
int capture_read(FILE *file, struct event_sink sink, struct capture_condition *condition);
/* The same from a chunk of an earlier reading on. A sink stops it by returning an error. */
int capture_read_from(FILE *file, off_t chunk_offset, struct event_sink sink);
