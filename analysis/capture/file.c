#include "analysis/capture/file.h"

#include <unistd.h>

#include "analysis/capture/chunk.h"

/* The line ends and ^Z show a transfer in text mode. */
#define MAGIC "MSBPF\r\n\x1a"
#define MAGIC_SIZE 8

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

static int take_chunk(struct reader *reader, const struct chunk *chunk)
{
	int err = 0;

	if (chunk_checksum(chunk) != chunk->header.checksum) {
		err = -EBADMSG;
	} else if (chunk->header.type == CHUNK_END) {
		reader->condition->finished = true;
	} else if (chunk->header.type == CHUNK_EVENTS) {
		if (reader->skipped)
			err = report_skipped(reader, chunk->header.first_ns);
		if (!err)
			err = chunk_unpack(chunk, reader->sink);
		reader->last_ns = chunk->header.last_ns;
	}
	if (err != -EBADMSG)
		return err;
	reader->condition->damaged_chunks++;
	reader->skipped = true;
	return 0;
}

int capture_read(FILE *file, struct event_sink sink, struct capture_condition *condition)
{
	struct reader reader = { .sink = sink, .condition = condition };
	struct chunk_header chunk_header;
	struct file_header header;
	bool whole = true;
	int err = 0;

	*condition = (struct capture_condition){ 0 };
	if (fread(&header, sizeof(header), 1, file) != 1)
		return ferror(file) ? -errno : -ENOEXEC;
	if (memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0 || !header.version)
		return -ENOEXEC;
	condition->version = header.version;
	if (header.version > CAPTURE_VERSION)
		return -EPROTONOSUPPORT;
	/* No chunk has type 0; the end of a file that a power cut caught does. */
	while (!err && whole && !condition->finished &&
	       fread(&chunk_header, sizeof(chunk_header), 1, file) == 1 && chunk_header.type &&
	       chunk_header.stored_size <= CHUNK_MAX_BYTES) {
		struct chunk *chunk = malloc(sizeof(*chunk) + chunk_header.stored_size);

		if (!chunk)
			return -ENOMEM;
		chunk->header = chunk_header;
		whole = fread(chunk->stored, 1, chunk_header.stored_size, file) ==
			chunk_header.stored_size;
		if (whole)
			err = take_chunk(&reader, chunk);
		free(chunk);
	}
	return !err && ferror(file) ? -EIO : err;
}
