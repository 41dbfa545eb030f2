/* Reads str, dict and the attributes of plain instances. Any of them may change meanwhile. */
#pragma once

#include "user/process/memory.h"
#include "user/python/layouts.h"

#define PYTHON_TYPE_IS_INT (1 << 24)
#define PYTHON_TYPE_IS_BYTES (1 << 27)

bool python_is_instance(const struct memory *memory, uint64_t object, uint64_t type_flag);
/* Keeps the end of a long one, which is what tells a file. Returns 0, -ESTALE or -ENOMEM. */
int python_str_read(const struct memory *memory, const struct python_layout *layout,
		    uint64_t object, char **out);

/* Where the entries of a dict are. A zeroed one is empty. */
struct python_dict {
	uint64_t keys, values;
	uint32_t count, key_step, value_step;
};

struct python_dict python_dict_open(const struct memory *memory, const struct python_layout *layout,
				    uint64_t object);
struct python_dict python_attributes_open(const struct memory *memory,
					  const struct python_layout *layout, uint64_t instance);
/* These three give 0 for what is not there. `name` is short, and ASCII. */
uint64_t python_dict_key(const struct memory *memory, const struct python_dict *dict, uint32_t at);
uint64_t python_dict_value(const struct memory *memory, const struct python_dict *dict,
			   uint32_t at);
uint64_t python_dict_find(const struct memory *memory, const struct python_layout *layout,
			  struct python_dict dict, const char *name);
