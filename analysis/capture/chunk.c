#include "analysis/capture/chunk.h"

#include <zlib.h>

#include "analysis/support/varint.h"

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

/* The eight words of the payload come first. */
enum {
	FIELD_TID = 8,
	FIELD_CPU,
	FIELD_PID,
	FIELD_DATA_SIZE,
	FIELDS
};
/* Some 5% smaller than the fastest for hardly more time, which the higher ones are not. */
#define COMPRESSION_LEVEL 2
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

static inline bool take_varint(struct cursor *cursor, uint64_t *out)
{
	const unsigned char *at = cursor->at;
	uint64_t value = 0;

#pragma GCC unroll 10
	for (unsigned i = 0; i < MAX_VARINT; i++) {
		if (at + i == cursor->end)
			break;
		value |= (uint64_t)(at[i] & 0x7f) << 7 * i;
		if (at[i] < 0x80) {
			cursor->at = at + i + 1;
			*out = value;
			return true;
		}
	}
	return false;
}

/* Where up to `size` more bytes of a column may be written; NULL: out of memory. */
static inline unsigned char *room_in(struct chunk_packer *packer, size_t column, size_t size)
{
	if (VEC_RESERVE(packer->columns[column], packer->columns[column].count + size))
		return NULL;
	return packer->columns[column].items + packer->columns[column].count;
}

static inline void fill(struct chunk_packer *packer, size_t column, size_t size)
{
	packer->columns[column].count += size;
	packer->size += size;
}

static size_t put_fields(unsigned char *out, uint32_t previous[FIELDS], const struct event *event)
{
	uint32_t fields[FIELDS], changed = 0;
	size_t size;

	memcpy(fields, event->words, sizeof(event->words));
	fields[FIELD_TID] = event->tid;
	fields[FIELD_CPU] = event->cpu;
	fields[FIELD_PID] = event->pid;
	fields[FIELD_DATA_SIZE] = event->data_size;
#pragma GCC unroll 12
	for (unsigned i = 0; i < FIELDS; i++)
		changed |= (uint32_t)(fields[i] != previous[i]) << i;
	size = varint_encode(out, changed);
	for (; changed; changed &= changed - 1) {
		int i = __builtin_ctz(changed);
		uint32_t difference = fields[i] - previous[i];

		size += varint_encode(out + size, difference << 1 ^ -(difference >> 31));
		previous[i] = fields[i];
	}
	return size;
}

int chunk_packer_add(struct chunk_packer *packer, const struct event *event, const void *data)
{
	uint64_t time_ns = MAX(event->time_ns, packer->last_ns);
	unsigned char *kind, *elapsed, *fields, *bytes;

	if (event->kind >= CHUNK_MAX_KINDS || event->data_size > EVENT_MAX_DATA)
		return -EINVAL;
	/* All room first, so that a failure leaves the columns in step. */
	kind = room_in(packer, COLUMN_KINDS, 1);
	elapsed = room_in(packer, COLUMN_TIMES, MAX_VARINT);
	fields = room_in(packer, COLUMN_FIELDS + event->kind, (size_t)(FIELDS + 1) * MAX_VARINT);
	bytes = room_in(packer, COLUMN_DATA, event->data_size + 1);
	if (!kind || !elapsed || !fields || !bytes)
		return -ENOMEM;
	if (!packer->size)
		packer->first_ns = packer->last_ns = time_ns;
	*kind = event->kind;
	if (event->data_size)
		memcpy(bytes, data, event->data_size);
	fill(packer, COLUMN_KINDS, 1);
	fill(packer, COLUMN_DATA, event->data_size);
	fill(packer, COLUMN_TIMES, varint_encode(elapsed, time_ns - packer->last_ns));
	fill(packer, COLUMN_FIELDS + event->kind,
	     put_fields(fields, packer->previous[event->kind], event));
	packer->last_ns = time_ns;
	return 0;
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
		size += varint_encode(out + size, packer->columns[i].count);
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
	if (compress2(chunk->stored, &stored_size, packed, packed_size, COMPRESSION_LEVEL) != Z_OK)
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

static inline void change_field(struct event *event, int field, uint32_t difference)
{
	if (field < FIELD_TID)
		event->words[field] += difference;
	else if (field == FIELD_TID)
		event->tid += difference;
	else if (field == FIELD_CPU)
		event->cpu += difference;
	else if (field == FIELD_PID)
		event->pid += difference;
	else
		event->data_size += difference;
}

/* Turns the last event of a kind into the next. */
static inline bool take_fields(struct cursor *column, struct event *event)
{
	struct cursor rest = *column;
	uint64_t changed, zigzag;

	if (!take_varint(&rest, &changed) || changed >> FIELDS)
		return false;
	for (; changed; changed &= changed - 1) {
		if (!take_varint(&rest, &zigzag))
			return false;
		change_field(event, __builtin_ctzll(changed), zigzag >> 1 ^ -(zigzag & 1));
	}
	column->at = rest.at;
	return true;
}

static int unpack_columns(struct cursor *columns, uint64_t time_ns, struct event_sink sink)
{
	struct cursor kinds = columns[COLUMN_KINDS], times = columns[COLUMN_TIMES];
	struct cursor data = columns[COLUMN_DATA];
	struct event latest[CHUNK_MAX_KINDS] = { 0 };
	int err = 0;

	for (unsigned kind = 0; kind < CHUNK_MAX_KINDS; kind++)
		latest[kind].kind = kind;
	while (!err && kinds.at < kinds.end) {
		unsigned kind = *kinds.at++;
		struct event *event = &latest[kind % CHUNK_MAX_KINDS];
		uint64_t elapsed;

		if (kind >= CHUNK_MAX_KINDS || !take_varint(&times, &elapsed) ||
		    !take_fields(&columns[COLUMN_FIELDS + kind], event) ||
		    event->data_size > MIN((size_t)(data.end - data.at), EVENT_MAX_DATA))
			return -EBADMSG;
		event->time_ns = time_ns += elapsed;
		err = sink_take(sink, event, data.at);
		data.at += event->data_size;
	}
	return err;
}

int chunk_inflate(const struct chunk *chunk, struct inflated_chunk *out)
{
	uLongf size = chunk->header.packed_size;
	int result;

	if (!size || size > CHUNK_MAX_BYTES)
		return -EBADMSG;
	if (VEC_RESERVE(out->bytes, size))
		return -ENOMEM;
	result = uncompress(out->bytes.items, &size, chunk->stored, chunk->header.stored_size);
	out->bytes.count = size;
	out->first_ns = chunk->header.first_ns;
	return result == Z_OK ? 0 : result == Z_MEM_ERROR ? -ENOMEM : -EBADMSG;
}

int chunk_decode(const struct inflated_chunk *inflated, struct event_sink sink)
{
	struct cursor columns[COLUMNS];

	return split_columns(inflated->bytes.items, inflated->bytes.count, columns)
		       ? unpack_columns(columns, inflated->first_ns, sink)
		       : -EBADMSG;
}

int chunk_unpack(const struct chunk *chunk, struct event_sink sink)
{
	struct inflated_chunk inflated = { 0 };
	int err = chunk_inflate(chunk, &inflated);

	if (!err)
		err = chunk_decode(&inflated, sink);
	VEC_FREE(inflated.bytes);
	return err;
}
