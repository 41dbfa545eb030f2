/* The field numbers are those of Perfetto's protos/perfetto/trace. */
#include "analysis/export/perfetto/packets.h"

#include <zlib.h>

#include "analysis/support/varint.h"

/* Perfetto takes no compressed packet of over 512 KiB. */
#define BATCH_BYTES (384U << 10)
#define SEQUENCE 1

enum wire_type {
	VARINT = 0,
	FIXED64 = 1,
	BYTES = 2
};

enum {
	TRACE_PACKET = 1,

	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_EVENT = 11,
	PACKET_INTERNED = 12,
	PACKET_FLAGS = 13,
	PACKET_COMPRESSED = 50,
	PACKET_TRACK = 60,
	FLAG_STATE_CLEARED = 1,

	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PARENT = 5,
	TRACK_COUNTER = 8,
	TRACK_CHILD_ORDERING = 11,
	TRACK_ORDER = 12,
	ORDERING_EXPLICIT = 3,

	TRACK_EVENT_ARGUMENT = 4,
	TRACK_EVENT_TYPE = 9,
	TRACK_EVENT_NAME = 10,
	TRACK_EVENT_TRACK = 11,
	TRACK_EVENT_OWN_NAME = 23,
	TRACK_EVENT_FLOW = 36,
	TRACK_EVENT_LAST_FLOW = 42,
	TRACK_EVENT_VALUE = 44,

	ARGUMENT_KEY = 1,
	ARGUMENT_NUMBER = 4,
	ARGUMENT_TEXT = 17,

	INTERNED_ID = 1,
	INTERNED_TEXT = 2,
};

enum table {
	EVENT_NAMES,
	ARGUMENT_KEYS,
	ARGUMENT_TEXTS
};

static void put_bytes(struct packets *packets, byte_list *to, const void *bytes, size_t size)
{
	if (to->count + size > to->capacity && VEC_RESERVE(*to, 2 * (to->count + size))) {
		packets->err = -ENOMEM;
		return;
	}
	memcpy(to->items + to->count, bytes, size);
	to->count += size;
}

static void put_varint(struct packets *packets, byte_list *to, uint64_t value)
{
	uint8_t bytes[MAX_VARINT];

	put_bytes(packets, to, bytes, varint_encode(bytes, value));
}

static void put_number(struct packets *packets, byte_list *to, unsigned field, uint64_t value)
{
	put_varint(packets, to, field << 3 | VARINT);
	put_varint(packets, to, value);
}

static void put_field(struct packets *packets, byte_list *to, unsigned field, const void *bytes,
		      size_t size)
{
	put_varint(packets, to, field << 3 | BYTES);
	put_varint(packets, to, size);
	if (size)
		put_bytes(packets, to, bytes, size);
}

/* Returns where its content begins, for close_message(). */
static size_t open_message(struct packets *packets, byte_list *to, unsigned field)
{
	put_field(packets, to, field, NULL, 0);
	return to->count;
}

static void close_message(struct packets *packets, byte_list *to, size_t start)
{
	size_t size = to->count - start;
	uint8_t length[MAX_VARINT];
	size_t more = varint_encode(length, size) - 1;

	put_bytes(packets, to, length, more);
	if (packets->err)
		return;
	memmove(to->items + start + more, to->items + start, size);
	memcpy(to->items + start - 1, length, more + 1);
}

static void flush(struct packets *packets)
{
	uLongf size = compressBound(packets->batch.count);
	byte_list *batch = &packets->batch;
	size_t packet;

	if (packets->err || !batch->count)
		return;
	if (VEC_RESERVE(packets->deflated, size) ||
	    compress(packets->deflated.items, &size, batch->items, batch->count) != Z_OK) {
		packets->err = -ENOMEM;
		return;
	}
	batch->count = 0;
	packet = open_message(packets, batch, TRACE_PACKET);
	put_field(packets, batch, PACKET_COMPRESSED, packets->deflated.items, size);
	close_message(packets, batch, packet);
	if (!packets->err && fwrite(batch->items, 1, batch->count, packets->file) != batch->count)
		packets->err = -errno;
	batch->count = 0;
}

static size_t open_packet(struct packets *packets)
{
	size_t packet;

	if (packets->batch.count >= BATCH_BYTES)
		flush(packets);
	packet = open_message(packets, &packets->batch, TRACE_PACKET);
	put_number(packets, &packets->batch, PACKET_SEQUENCE, SEQUENCE);
	return packet;
}

uint64_t packets_add_track(struct packets *packets, const struct track_spec *spec)
{
	byte_list *to = &packets->batch;
	size_t packet = open_packet(packets), track;

	if (!packets->tracks)
		put_number(packets, to, PACKET_FLAGS, FLAG_STATE_CLEARED);
	track = open_message(packets, to, PACKET_TRACK);
	put_number(packets, to, TRACK_UUID, ++packets->tracks);
	put_field(packets, to, TRACK_NAME, spec->name, strlen(spec->name));
	if (spec->parent)
		put_number(packets, to, TRACK_PARENT, spec->parent);
	put_number(packets, to, TRACK_ORDER, spec->order);
	if (spec->is_counter)
		put_field(packets, to, TRACK_COUNTER, NULL, 0);
	else
		put_number(packets, to, TRACK_CHILD_ORDERING, ORDERING_EXPLICIT);
	close_message(packets, to, track);
	close_message(packets, to, packet);
	return packets->tracks;
}

/* Writes the label's id. An id is never 0, so it is one more than the label. */
static void put_label(struct packets *packets, unsigned field, enum table table, uint32_t label)
{
	static const unsigned fields[] = {
		[EVENT_NAMES] = 2, [ARGUMENT_KEYS] = 3, [ARGUMENT_TEXTS] = 29
	};
	const char *text = labels_text(&packets->labels, label);
	size_t entry;

	put_number(packets, &packets->batch, field, label + 1);
	while (!packets->err && packets->interned.count <= label)
		packets->err = VEC_PUSH(packets->interned, 0);
	if (packets->err || packets->interned.items[label] >> table & 1)
		return;
	packets->interned.items[label] |= 1U << table;
	entry = open_message(packets, &packets->news, fields[table]);
	put_number(packets, &packets->news, INTERNED_ID, label + 1);
	put_field(packets, &packets->news, INTERNED_TEXT, text, strlen(text));
	close_message(packets, &packets->news, entry);
}

static void put_argument(struct packets *packets, const struct argument *argument)
{
	size_t start = open_message(packets, &packets->batch, TRACK_EVENT_ARGUMENT);

	put_label(packets, ARGUMENT_KEY, ARGUMENT_KEYS, argument->key);
	if (argument->text)
		put_label(packets, ARGUMENT_TEXT, ARGUMENT_TEXTS, argument->text);
	else
		put_number(packets, &packets->batch, ARGUMENT_NUMBER, (uint64_t)argument->number);
	close_message(packets, &packets->batch, start);
}

void packets_add_event(struct packets *packets, const struct track_event *event)
{
	byte_list *to = &packets->batch;
	size_t packet = open_packet(packets), start = open_message(packets, to, PACKET_EVENT);

	put_number(packets, to, TRACK_EVENT_TYPE, event->type);
	put_number(packets, to, TRACK_EVENT_TRACK, event->track);
	if (event->unique_name)
		put_field(packets, to, TRACK_EVENT_OWN_NAME, event->unique_name,
			  strlen(event->unique_name));
	else if (event->type == SLICE_BEGIN || event->type == INSTANT)
		put_label(packets, TRACK_EVENT_NAME, EVENT_NAMES, event->name);
	for (size_t i = 0; i < event->argument_count; i++)
		put_argument(packets, &event->arguments[i]);
	if (event->type == COUNTER) {
		put_varint(packets, to, TRACK_EVENT_VALUE << 3 | FIXED64);
		put_bytes(packets, to, &event->value, sizeof(event->value));
	}
	if (event->flow_out)
		put_number(packets, to, TRACK_EVENT_FLOW, event->flow_out);
	if (event->flow_in)
		put_number(packets, to, TRACK_EVENT_LAST_FLOW, event->flow_in);
	close_message(packets, to, start);
	put_number(packets, to, PACKET_TIMESTAMP, event->time_ns);
	if (packets->news.count)
		put_field(packets, to, PACKET_INTERNED, packets->news.items, packets->news.count);
	packets->news.count = 0;
	close_message(packets, to, packet);
}

int packets_finish(struct packets *packets)
{
	int err;

	flush(packets);
	err = packets->err ?: packets->labels.err;
	labels_free(&packets->labels);
	VEC_FREE(packets->interned);
	VEC_FREE(packets->batch);
	VEC_FREE(packets->deflated);
	VEC_FREE(packets->news);
	return err;
}
