#include "analysis/capture/file.h"

#include <pthread.h>
#include <unistd.h>

#include "analysis/capture/chunk.h"

/* The line ends and ^Z show a transfer in text mode. */
#define MAGIC "MSBPF\r\n\x1a"
#define MAGIC_SIZE 8
#define WORTH_A_THREAD_BYTES (64U << 10)

struct file_header {
	char magic[MAGIC_SIZE];
	uint32_t version, reserved;
};

struct capture_writer {
	int fd;
	int err; /* sticks: a chunk after half of another could not be read */
	struct chunk_packer *packer;
};

static int write_all(struct capture_writer *writer, const void *bytes, size_t size)
{
	while (size && !writer->err) {
		ssize_t written = write(writer->fd, bytes, size);

		if (written < 0 && errno != EINTR)
			writer->err = -errno;
		if (written > 0) {
			bytes = (const char *)bytes + written;
			size -= written;
		}
	}
	return writer->err;
}

int capture_writer_new(int fd, struct capture_writer **out)
{
	struct capture_writer *writer = calloc(1, sizeof(*writer));
	struct file_header header = { .version = CAPTURE_VERSION };
	int err;

	if (!writer) {
		close(fd);
		return -ENOMEM;
	}
	writer->fd = fd;
	writer->packer = chunk_packer_new();
	memcpy(header.magic, MAGIC, sizeof(header.magic));
	err = writer->packer ? write_all(writer, &header, sizeof(header)) : -ENOMEM;
	if (err) {
		capture_writer_free(writer);
		return err;
	}
	*out = writer;
	return 0;
}

int capture_writer_flush(struct capture_writer *writer)
{
	struct chunk *chunk;
	int err = chunk_packer_seal(writer->packer, &chunk);

	if (chunk)
		write_all(writer, chunk, sizeof(*chunk) + chunk->header.stored_size);
	free(chunk);
	return err ? err : writer->err;
}

static int write_event(void *context, const struct event *event, const void *data)
{
	struct capture_writer *writer = context;
	int err = chunk_packer_add(writer->packer, event, data);

	return !err && chunk_packer_full(writer->packer) ? capture_writer_flush(writer) : err;
}

struct event_sink capture_writer_sink(struct capture_writer *writer)
{
	return (struct event_sink){ write_event, writer };
}

int capture_writer_finish(struct capture_writer *writer)
{
	struct chunk end = { .header.type = CHUNK_END };
	int err = capture_writer_flush(writer);

	end.header.checksum = chunk_checksum(&end);
	return err ? err : write_all(writer, &end, sizeof(end));
}

void capture_writer_free(struct capture_writer *writer)
{
	if (!writer)
		return;
	close(writer->fd);
	chunk_packer_free(writer->packer);
	free(writer);
}

bool capture_is_in(int fd)
{
	char magic[MAGIC_SIZE];

	return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       memcmp(magic, MAGIC, sizeof(magic)) == 0;
}

struct reader {
	struct event_sink sink;
	struct capture_condition *condition;
	uint64_t last_ns; /* of the last good chunk */
	bool skipped; /* since then */
};

static int report_skipped(struct reader *reader, uint64_t until_ns)
{
	struct event lost = { .time_ns = until_ns, .kind = EVENT_LOST };

	reader->skipped = false;
	if (!reader->last_ns || until_ns <= reader->last_ns)
		return 0;
	lost.lost.duration_ns = until_ns - reader->last_ns;
	return sink_take(reader->sink, &lost, NULL);
}

/* A chunk on its way from the file to the sink. */
struct fetched {
	struct chunk *chunk; /* NULL: the file has no more */
	off_t offset;
	struct inflated_chunk inflated;
	int err; /* of checking and inflating it */
};

static int fetch(FILE *file, struct fetched *next)
{
	struct chunk_header header;

	free(next->chunk);
	next->chunk = NULL;
	next->offset = ftello(file);
	/* No chunk has type 0; the end of a file that a power cut caught does. */
	if (fread(&header, sizeof(header), 1, file) != 1 || !header.type ||
	    header.stored_size > CHUNK_MAX_BYTES)
		return 0;
	next->chunk = malloc(sizeof(*next->chunk) + header.stored_size);
	if (!next->chunk)
		return -ENOMEM;
	next->chunk->header = header;
	if (fread(next->chunk->stored, 1, header.stored_size, file) != header.stored_size) {
		free(next->chunk);
		next->chunk = NULL;
	}
	return 0;
}

static void *check_and_inflate(void *context)
{
	struct fetched *next = context;
	const struct chunk *chunk = next->chunk;

	next->err = chunk && chunk_checksum(chunk) != chunk->header.checksum ? -EBADMSG : 0;
	if (chunk && !next->err && chunk->header.type == CHUNK_EVENTS)
		next->err = chunk_inflate(chunk, &next->inflated);
	return NULL;
}

static int take_chunk(struct reader *reader, const struct fetched *fetched)
{
	const struct chunk_header *header = &fetched->chunk->header;
	int err = fetched->err;

	reader->condition->chunk_offset = fetched->offset;
	if (!err && header->type == CHUNK_EVENTS) {
		if (reader->skipped)
			err = report_skipped(reader, header->first_ns);
		if (!err)
			err = chunk_decode(&fetched->inflated, reader->sink);
		if (!err)
			reader->last_ns = header->last_ns;
	}
	if (err != -EBADMSG)
		return err;
	reader->condition->damaged_chunks++;
	reader->skipped = true;
	return 0;
}

/* Inflating is a fifth of a report's time, so the next chunk's is done on the side. */
static int take_and_prepare(struct reader *reader, const struct fetched *now, struct fetched *next)
{
	pthread_t helper;
	bool is_helped = now->chunk && next->chunk &&
			 next->chunk->header.packed_size >= WORTH_A_THREAD_BYTES &&
			 pthread_create(&helper, NULL, check_and_inflate, next) == 0;
	int err = now->chunk ? take_chunk(reader, now) : 0;

	if (is_helped)
		pthread_join(helper, NULL);
	else
		check_and_inflate(next);
	return err;
}

static int read_chunks(FILE *file, struct reader *reader)
{
	struct fetched both[2] = { 0 }, *now;
	size_t turn = 0;
	int err;

	do {
		now = &both[++turn % 2];
		err = fetch(file, now);
		if (!err)
			err = take_and_prepare(reader, &both[(turn - 1) % 2], now);
		reader->condition->finished =
			!err && now->chunk && !now->err && now->chunk->header.type == CHUNK_END;
	} while (!err && now->chunk && !reader->condition->finished);
	for (size_t i = 0; i < ARRAY_SIZE(both); i++) {
		free(both[i].chunk);
		VEC_FREE(both[i].inflated.bytes);
	}
	return err;
}

int capture_read(FILE *file, struct event_sink sink, struct capture_condition *condition)
{
	struct reader reader = { .sink = sink, .condition = condition };
	struct file_header header;
	int err;

	*condition = (struct capture_condition){ 0 };
	if (fread(&header, sizeof(header), 1, file) != 1)
		return ferror(file) ? -errno : -ENOEXEC;
	if (memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0 || !header.version)
		return -ENOEXEC;
	condition->version = header.version;
	if (header.version > CAPTURE_VERSION)
		return -EPROTONOSUPPORT;
	err = read_chunks(file, &reader);
	return !err && ferror(file) ? -EIO : err;
}

int capture_read_from(FILE *file, off_t chunk_offset, struct event_sink sink)
{
	struct reader reader = { .sink = sink, .condition = &(struct capture_condition){ 0 } };
	int err = fseeko(file, chunk_offset, SEEK_SET) ? -errno : read_chunks(file, &reader);

	return !err && ferror(file) ? -EIO : err;
}
