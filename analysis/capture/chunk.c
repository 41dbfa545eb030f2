#include "analysis/capture/chunk.h"

#include <zlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "captures are little-endian");
_Static_assert(sizeof(struct event) == 56, "the fields of an event are stored by position");
_Static_assert(EVENT_KINDS <= CHUNK_MAX_KINDS, "each kind needs a column");

/* Like values sit together, so that zlib finds the repetition of a job's steps. */
enum {
	COLUMN_KINDS,
	COLUMN_TIMES,
	COLUMN_DATA,
	COLUMN_FIELDS
};
#define COLUMNS (COLUMN_FIELDS + CHUNK_MAX_KINDS)

enum {
	FIELD_TID = 8,
	FIELD_CPU,
	FIELD_PID,
	FIELD_DATA_SIZE,
	FIELDS
};
#define MAX_VARINT 10
#define FULL_BYTES (512U << 10)

struct chunk_packer {
	VEC(unsigned char) columns[COLUMNS];
	uint32_t previous[CHUNK_MAX_KINDS][FIELDS];
	uint64_t first_ns, last_ns;
	size_t size;
};

struct cursor {
	const unsigned char *at, *end;
};

struct chunk_packer *chunk_packer_new(void)
{
	return calloc(1, sizeof(struct chunk_packer));
}

void chunk_packer_free(struct chunk_packer *packer)
{
	for (size_t i = 0; packer && i < COLUMNS; i++)
		VEC_FREE(packer->columns[i]);
	free(packer);
}

static size_t put_varint(unsigned char *out, uint64_t value)
{
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		out[size++] = value | 0x80;
	out[size] = value;
	return size + 1;
}

static inline bool take_varint(struct cursor *cursor, uint64_t *out)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		unsigned char byte = *cursor->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80) {
			*out = value;
			return true;
		}
	}
	return false;
}

static inline int append(struct chunk_packer *packer, size_t column, const void *bytes, size_t size)
{
	if (VEC_RESERVE(packer->columns[column], packer->columns[column].count + size))
		return -ENOMEM;
	memcpy(packer->columns[column].items + packer->columns[column].count, bytes, size);
	packer->columns[column].count += size;
	packer->size += size;
	return 0;
}

static int append_fields(struct chunk_packer *packer, const struct event *event)
{
	uint32_t fields[FIELDS], *previous = packer->previous[event->kind], changed = 0;
	unsigned char bytes[(FIELDS + 1) * MAX_VARINT];
	size_t size;

	memcpy(fields, event->words, sizeof(event->words));
	fields[FIELD_TID] = event->tid;
	fields[FIELD_CPU] = event->cpu;
	fields[FIELD_PID] = event->pid;
	fields[FIELD_DATA_SIZE] = event->data_size;
	for (unsigned i = 0; i < FIELDS; i++)
		changed |= (uint32_t)(fields[i] != previous[i]) << i;
	size = put_varint(bytes, changed);
	for (; changed; changed &= changed - 1) {
		int i = __builtin_ctz(changed);
		uint32_t difference = fields[i] - previous[i];

		size += put_varint(bytes + size, difference << 1 ^ -(difference >> 31));
		previous[i] = fields[i];
	}
	return append(packer, COLUMN_FIELDS + event->kind, bytes, size);
}

int chunk_packer_add(struct chunk_packer *packer, const struct event *event, const void *data)
{
	unsigned char kind = event->kind, elapsed[MAX_VARINT];
	uint64_t time_ns = MAX(event->time_ns, packer->last_ns);

	if (event->kind >= CHUNK_MAX_KINDS || event->data_size > EVENT_MAX_DATA)
		return -EINVAL;
	if (!packer->size)
		packer->first_ns = packer->last_ns = time_ns;
	if (append(packer, COLUMN_KINDS, &kind, 1) ||
	    append(packer, COLUMN_TIMES, elapsed, put_varint(elapsed, time_ns - packer->last_ns)) ||
	    (event->data_size && append(packer, COLUMN_DATA, data, event->data_size)))
		return -ENOMEM;
	packer->last_ns = time_ns;
	return append_fields(packer, event);
}

bool chunk_packer_full(const struct chunk_packer *packer)
{
	return packer->size >= FULL_BYTES;
}

/* Moves the columns into `out`, after their sizes. */
static size_t drain_columns(struct chunk_packer *packer, unsigned char *out)
{
	size_t size = 0;

	for (size_t i = 0; i < COLUMNS; i++)
		size += put_varint(out + size, packer->columns[i].count);
	for (size_t i = 0; i < COLUMNS; i++) {
		if (packer->columns[i].count)
			memcpy(out + size, packer->columns[i].items, packer->columns[i].count);
		size += packer->columns[i].count;
		packer->columns[i].count = 0;
	}
	memset(packer->previous, 0, sizeof(packer->previous));
	packer->size = 0;
	return size;
}

int chunk_packer_seal(struct chunk_packer *packer, struct chunk **out)
{
	size_t packed_size = packer->size + (size_t)COLUMNS * MAX_VARINT;
	uLongf stored_size = compressBound(packed_size);
	struct chunk *chunk, *fitted;
	unsigned char *packed;
	int err = -ENOMEM;

	*out = NULL;
	if (!packer->size)
		return 0;
	packed = malloc(packed_size);
	chunk = malloc(sizeof(*chunk) + stored_size);
	if (!packed || !chunk)
		goto out;
	packed_size = drain_columns(packer, packed);
	if (compress2(chunk->stored, &stored_size, packed, packed_size, Z_BEST_SPEED) != Z_OK)
		goto out;
	chunk->header = (struct chunk_header){
		.type = CHUNK_EVENTS,
		.stored_size = stored_size,
		.packed_size = packed_size,
		.first_ns = packer->first_ns,
		.last_ns = packer->last_ns,
	};
	chunk->header.checksum = chunk_checksum(chunk);
	fitted = realloc(chunk, sizeof(*chunk) + stored_size);
	*out = fitted ? fitted : chunk;
	chunk = NULL;
	err = 0;
out:
	free(chunk);
	free(packed);
	return err;
}

uint32_t chunk_checksum(const struct chunk *chunk)
{
	struct chunk_header header = chunk->header;

	header.checksum = 0;
	return crc32(crc32(0, (const Bytef *)&header, sizeof(header)), chunk->stored,
		     header.stored_size);
}

static bool split_columns(const unsigned char *packed, size_t size, struct cursor *columns)
{
	struct cursor rest = { packed, packed + size };
	uint64_t sizes[COLUMNS];

	for (size_t i = 0; i < COLUMNS; i++) {
		if (!take_varint(&rest, &sizes[i]))
			return false;
	}
	for (size_t i = 0; i < COLUMNS; i++) {
		if (sizes[i] > (size_t)(rest.end - rest.at))
			return false;
		columns[i] = (struct cursor){ rest.at, rest.at + sizes[i] };
		rest.at += sizes[i];
	}
	return true;
}

static inline bool take_fields(struct cursor *column, uint32_t *fields, struct event *event)
{
	uint64_t changed, zigzag;

	if (!take_varint(column, &changed) || changed >> FIELDS)
		return false;
	for (; changed; changed &= changed - 1) {
		if (!take_varint(column, &zigzag))
			return false;
		fields[__builtin_ctzll(changed)] += (uint32_t)(zigzag >> 1 ^ -(zigzag & 1));
	}
	memcpy(event->words, fields, sizeof(event->words));
	event->tid = fields[FIELD_TID];
	event->cpu = fields[FIELD_CPU];
	event->pid = fields[FIELD_PID];
	event->data_size = fields[FIELD_DATA_SIZE];
	return true;
}

static int unpack_columns(struct cursor *columns, uint64_t first_ns, struct event_sink sink)
{
	uint32_t previous[CHUNK_MAX_KINDS][FIELDS] = { 0 };
	struct cursor *kinds = &columns[COLUMN_KINDS], *data = &columns[COLUMN_DATA];
	struct event event = { .time_ns = first_ns };
	int err = 0;

	while (!err && kinds->at < kinds->end) {
		uint64_t elapsed;

		event.kind = *kinds->at++;
		if (event.kind >= CHUNK_MAX_KINDS ||
		    !take_varint(&columns[COLUMN_TIMES], &elapsed) ||
		    !take_fields(&columns[COLUMN_FIELDS + event.kind], previous[event.kind],
				 &event) ||
		    event.data_size > MIN((size_t)(data->end - data->at), EVENT_MAX_DATA))
			return -EBADMSG;
		event.time_ns += elapsed;
		err = sink_take(sink, &event, data->at);
		data->at += event.data_size;
	}
	return err;
}

int chunk_unpack(const struct chunk *chunk, struct event_sink sink)
{
	uLongf size = chunk->header.packed_size;
	struct cursor columns[COLUMNS];
	unsigned char *packed;
	int err = -EBADMSG;

	if (!size || size > CHUNK_MAX_BYTES)
		return -EBADMSG;
	packed = malloc(size);
	if (!packed)
		return -ENOMEM;
	if (uncompress(packed, &size, chunk->stored, chunk->header.stored_size) == Z_OK &&
	    split_columns(packed, size, columns))
		err = unpack_columns(columns, chunk->header.first_ns, sink);
	free(packed);
	return err;
}
