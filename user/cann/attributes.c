#include "user/cann/attributes.h"

#include <inttypes.h>
#include <string.h>

#include "hal/abi/executors.h"
#include "hal/abi/kernels.h"

#define TYPE_INT64 9
#define TYPE_DOUBLE 11
#define TYPE_BOOL 12

static void say_value(struct sentence *text, enum argument_kind kind, const void *bytes,
		      size_t size)
{
	union {
		uint64_t whole;
		float single;
		double twice;
	} value = { 0 };

	memcpy(&value, bytes, size);
	if (kind == ARGUMENT_BOOL)
		say(text, "%s", (uint8_t)value.whole ? "true" : "false");
	else if (kind == ARGUMENT_INT)
		say(text, "%" PRId64, (int64_t)value.whole);
	else if (kind == ARGUMENT_UNSIGNED || kind == ARGUMENT_MODE)
		say(text, "%" PRIu64, value.whole);
	else if (kind == ARGUMENT_FLOAT || kind == ARGUMENT_DOUBLE)
		say(text, "%g", kind == ARGUMENT_FLOAT ? value.single : value.twice);
	else
		say(text, "%s",
		    (kind == ARGUMENT_TYPE ? tensor_type_name((uint32_t)value.whole) : NULL)
			    ?: "?");
}

static void say_list(struct sentence *text, enum argument_kind kind, size_t count,
		     const uint8_t *data)
{
	static const enum argument_kind items[] = { ARGUMENT_INT, ARGUMENT_UNSIGNED, ARGUMENT_FLOAT,
						    ARGUMENT_BOOL };
	size_t size = list_item_size(kind), copied = MIN(count, EVENT_ARGUMENT_SIZE / size);

	say(text, "[");
	for (size_t i = 0; i < copied; i++) {
		say(text, "%s", i ? "," : "");
		say_value(text, items[kind - ARGUMENT_INT_LIST], data + i * size, size);
	}
	say(text, "%s]", copied < count ? ",..." : "");
}

static enum argument_kind kind_of_scalar(uint32_t type)
{
	return type == TYPE_FLOAT    ? ARGUMENT_FLOAT
	       : type == TYPE_DOUBLE ? ARGUMENT_DOUBLE
	       : type == TYPE_INT64  ? ARGUMENT_INT
	       : type == TYPE_BOOL   ? ARGUMENT_BOOL
				     : ARGUMENT_UNREAD;
}

void attribute_say(struct sentence *attributes, const struct event *event,
		   const uint8_t data[EVENT_ARGUMENT_SIZE])
{
	enum argument_kind kind = event->argument.kind;

	if (kind == ARGUMENT_TEXT)
		say(attributes, "%.*s", EVENT_ARGUMENT_SIZE, (const char *)data);
	else if (kind == ARGUMENT_SCALAR && event->argument.value)
		say_value(attributes, kind_of_scalar(event->argument.type), data, sizeof(uint64_t));
	else if (kind >= ARGUMENT_INT_LIST && kind <= ARGUMENT_BOOL_LIST)
		say_list(attributes, kind, event->argument.rank, data);
	else
		say_value(attributes, kind, &event->argument.value, sizeof(uint64_t));
	say(attributes, "|");
}
