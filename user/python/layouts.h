/* Where each known CPython keeps what is read of it. The same on x86-64 and aarch64. */
#pragma once

#include "analysis/support/base.h"
#include "bpf/python_state.h"

/* The same in every known version. */
#define PYTHON_OBJECT_SIZE 16 /* the length of a str or bytes */
#define PYTHON_BYTES_DATA 32
#define PYTHON_TEXT_STATE 32
#define PYTHON_TYPE_NAME 24
#define PYTHON_TYPE_BASIC_SIZE 32
#define PYTHON_TYPE_FLAGS 168
#define PYTHON_TYPE_DICT_OFFSET 288
#define PYTHON_THREAD_INTERPRETER 16
#define PYTHON_INT_DIGITS 24
#define PYTHON_MODULE_DICT 16
#define PYTHON_DICT_KEYS 32
#define PYTHON_DICT_VALUES 40

struct python_layout {
	unsigned minor, first_micro;
	uint16_t runtime_interpreter;
	uint16_t runtime_gil; /* 0 where the interpreter points to it instead */
	uint16_t interpreter_gil, interpreter_runtime, interpreter_collector;
	uint16_t interpreter_generations,
		interpreter_youngest; /* 0 with the incremental collector */
	uint16_t interpreter_modules, type_shared_keys;
	uint16_t code_size; /* from 3.11 on, the instructions follow */
	uint16_t ascii_data, compact_data;
	struct python_offsets offsets;
};

/* NULL unless 3.`minor` is known. */
const struct python_layout *python_layout(unsigned minor, unsigned micro);
