#include "user/python/objects.h"

#include <errno.h>
#include <string.h>

#define TYPE_HAS_INLINE_VALUES (1 << 2)
#define TYPE_HAS_MANAGED_DICT (1 << 4)
#define TYPE_IS_TEXT (1 << 28)
#define TYPE_IS_DICT (1 << 29)
#define TEXT_IS_COMPACT 0x20
#define TEXT_IS_ASCII 0x40
#define MAX_CHARACTERS 400
#define MAX_NAME 32
/* sys.modules of a large job has some thousands. */
#define MAX_ENTRIES 16384
#define WORD 8ULL
/* These lie before an instance. */
#define MANAGED_DICT (3 * WORD)
#define MANAGED_VALUES (4 * WORD)

bool python_is_instance(const struct memory *memory, uint64_t object, uint64_t type_flag)
{
	uint64_t type = memory_word(memory, object + PYTHON_OBJECT_TYPE);

	return memory_word(memory, type + PYTHON_TYPE_FLAGS) & type_flag;
}

static char *put_utf8(char *out, uint32_t character)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	unsigned more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	if (!character || character > 0x10ffff) {
		*out = '?';
		return out + 1;
	}
	*out++ = (char)(leads[more] | character >> 6 * more);
	while (more--)
		*out++ = (char)(0x80 | (character >> 6 * more & 0x3f));
	return out;
}

int python_str_read(const struct memory *memory, const struct python_layout *layout,
		    uint64_t object, char **out)
{
	uint64_t state = memory_word(memory, object + PYTHON_TEXT_STATE), width = state >> 2 & 7;
	uint64_t length = memory_word(memory, object + PYTHON_OBJECT_SIZE);
	uint64_t data =
		object + (state & TEXT_IS_ASCII ? layout->ascii_data : layout->compact_data);
	size_t kept = MIN(length, MAX_CHARACTERS);
	uint8_t raw[MAX_CHARACTERS * sizeof(uint32_t)];
	char text[sizeof(raw) + 1], *end = text;

	if (!python_is_instance(memory, object, TYPE_IS_TEXT) || !(state & TEXT_IS_COMPACT) ||
	    (width != 1 && width != 2 && width != 4) ||
	    memory_read(memory, data + (length - kept) * width, raw, kept * width))
		return -ESTALE;
	for (size_t i = 0; i < kept; i++) {
		uint32_t character = 0;

		memcpy(&character, raw + i * width, width);
		end = put_utf8(end, character);
	}
	*end = '\0';
	*out = strdup(text);
	return *out ? 0 : -ENOMEM;
}

/* With `values`, the keys are those that all instances of a class share. */
static struct python_dict open_keys(const struct memory *memory, const struct python_layout *layout,
				    uint64_t keys, uint64_t values)
{
	union {
		struct {
			uint64_t references, size, lookup, usable, count;
		} old;
		struct {
			uint64_t references;
			uint8_t log_size, log_index_bytes, has_only_texts;
			uint64_t usable, count;
		} since_3_11;
	} head;
	struct python_dict dict = { .key_step = 3 * WORD };

	if (memory_read(memory, keys, &head, sizeof(head)))
		return (struct python_dict){ 0 };
	if (layout->minor < 11) {
		dict.count = MIN(head.old.count, MAX_ENTRIES);
		dict.keys = keys + sizeof(head.old) +
			    head.old.size * (head.old.size <= 0xff     ? 1
					     : head.old.size <= 0xffff ? 2
								       : 4);
	} else {
		dict.count = MIN(head.since_3_11.count, MAX_ENTRIES);
		dict.keys = keys + sizeof(head.since_3_11) +
			    (1ULL << (head.since_3_11.log_index_bytes & 31));
		dict.key_step -= head.since_3_11.has_only_texts ? WORD : 0;
	}
	/* An entry ends with its key and its value. */
	dict.keys += dict.key_step - 2 * WORD;
	dict.values = !values ? dict.keys + WORD : layout->minor >= 13 ? values + WORD : values;
	dict.value_step = values ? WORD : dict.key_step;
	return dict;
}

struct python_dict python_dict_open(const struct memory *memory, const struct python_layout *layout,
				    uint64_t object)
{
	if (!python_is_instance(memory, object, TYPE_IS_DICT))
		return (struct python_dict){ 0 };
	return open_keys(memory, layout, memory_word(memory, object + PYTHON_DICT_KEYS),
			 memory_word(memory, object + PYTHON_DICT_VALUES));
}

/* From 3.11 on, an instance has only its values until somebody asks for its dict. */
struct python_dict python_attributes_open(const struct memory *memory,
					  const struct python_layout *layout, uint64_t instance)
{
	uint64_t type = memory_word(memory, instance + PYTHON_OBJECT_TYPE);
	uint64_t flags = memory_word(memory, type + PYTHON_TYPE_FLAGS), dict, values = 0;

	if (layout->minor < 11 || !(flags & TYPE_HAS_MANAGED_DICT))
		return python_dict_open(
			memory, layout,
			memory_word(memory,
				    instance +
					    memory_word(memory, type + PYTHON_TYPE_DICT_OFFSET)));
	dict = memory_word(memory, instance - MANAGED_DICT);
	if (layout->minor == 11 && !dict)
		values = memory_word(memory, instance - MANAGED_VALUES);
	else if (layout->minor == 12 && dict & 1)
		values = dict + 1;
	else if (layout->minor > 12 && !dict && flags & TYPE_HAS_INLINE_VALUES)
		values = instance + memory_word(memory, type + PYTHON_TYPE_BASIC_SIZE);
	return values ? open_keys(memory, layout,
				  memory_word(memory, type + layout->type_shared_keys), values)
		      : python_dict_open(memory, layout, dict);
}

uint64_t python_dict_key(const struct memory *memory, const struct python_dict *dict, uint32_t at)
{
	return memory_word(memory, dict->keys + (uint64_t)at * dict->key_step);
}

uint64_t python_dict_value(const struct memory *memory, const struct python_dict *dict, uint32_t at)
{
	return memory_word(memory, dict->values + (uint64_t)at * dict->value_step);
}

uint64_t python_dict_find(const struct memory *memory, const struct python_layout *layout,
			  struct python_dict dict, const char *name)
{
	size_t size = MIN(strlen(name) + 1, MAX_NAME);
	char text[MAX_NAME];

	for (uint32_t at = 0; at < dict.count; at++) {
		uint64_t key = python_dict_key(memory, &dict, at);

		if (key && memory_read(memory, key + layout->ascii_data, text, size) == 0 &&
		    memcmp(text, name, size) == 0 && python_is_instance(memory, key, TYPE_IS_TEXT))
			return python_dict_value(memory, &dict, at);
	}
	return 0;
}
