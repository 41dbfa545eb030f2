#include "analysis/capture/backlog.h"

#include "analysis/capture/chunk.h"

struct backlog {
	struct chunk_packer *packer;
	VEC(struct chunk *) chunks;
	size_t bytes;
};

struct backlog *backlog_new(void)
{
	struct backlog *backlog = calloc(1, sizeof(*backlog));

	if (backlog && !(backlog->packer = chunk_packer_new())) {
		free(backlog);
		return NULL;
	}
	return backlog;
}

void backlog_free(struct backlog *backlog)
{
	if (!backlog)
		return;
	VEC_FOR(chunk, backlog->chunks)
		free(*chunk);
	VEC_FREE(backlog->chunks);
	chunk_packer_free(backlog->packer);
	free(backlog);
}

int backlog_seal(struct backlog *backlog)
{
	struct chunk *chunk;
	int err = chunk_packer_seal(backlog->packer, &chunk);

	if (!chunk)
		return err;
	if (VEC_PUSH(backlog->chunks, chunk)) {
		free(chunk);
		return -ENOMEM;
	}
	backlog->bytes += chunk->header.stored_size;
	return 0;
}

static int hold_event(void *context, const struct event *event, const void *data)
{
	struct backlog *backlog = context;
	int err = chunk_packer_add(backlog->packer, event, data);

	return !err && chunk_packer_full(backlog->packer) ? backlog_seal(backlog) : err;
}

struct event_sink backlog_sink(struct backlog *backlog)
{
	return (struct event_sink){ hold_event, backlog };
}

int backlog_release(struct backlog *backlog, uint64_t until_ns, struct event_sink sink)
{
	size_t released = 0;
	int err = 0;

	while (!err && released < backlog->chunks.count &&
	       backlog->chunks.items[released]->header.last_ns <= until_ns) {
		struct chunk *chunk = backlog->chunks.items[released++];

		err = chunk_unpack(chunk, sink);
		backlog->bytes -= chunk->header.stored_size;
		free(chunk);
	}
	VEC_DROP_FRONT(backlog->chunks, released);
	return err;
}

size_t backlog_bytes(const struct backlog *backlog)
{
	return backlog->bytes;
}
