/*
 * What libnnopbase keeps of an operator's call. The members up to each "ours" lie where the
 * vendor's do. The functions that are not named as the vendor's stand for its C++ ones.
 */
#pragma once

#include "tests/sim/libs/tensors.h"

#define EXECUTOR_MAGIC 0x1F2E3D4C5B6AULL
#define WRAPPER_MAGIC 0xAFBECDDCEBFAULL
#define MOST_LAUNCHERS 4
#define MOST_ARGUMENTS 48

/* $NPU_SIM_EXECUTORS */
enum executor_mode {
	EXECUTORS_OPAQUE, /* as a release with another layout would have */
	EXECUTORS_BUILT,
	EXECUTORS_CACHED,
};

enum side {
	SIDE_INPUTS,
	SIDE_OUTPUTS,
	SIDE_ATTRIBUTES,
	SIDES,
};

enum core {
	CORE_CUBE = 0,
	CORE_AI_CPU = 1,
	CORE_VECTOR = 2,
};

struct vector {
	void *begin, *end, *capacity;
};

struct argument {
	uint32_t kind;
	union {
		void *object;
		uint64_t number;
	};
	void *deleter;
};

struct argument_list {
	struct argument *items;
	uint64_t count, capacity;
};

struct launcher {
	const void *vtable;
	uint32_t type_number;
	uint8_t more[44];
	const char *function;
	uint64_t executor;
	struct argument_list *arguments;
	/* Ours. */
	const char *type;
	uint32_t core, blocks, mix_ratio;
	struct argument_list lists[SIDES];
	struct argument items[SIDES][MOST_ARGUMENTS];
};

/* A wrapper of a cache entry has only the first two members. */
struct op_executor {
	uint64_t wrapper_magic;
	union {
		uint64_t magic;
		struct cache_entry *entry;
	};
	uint8_t more[16];
	struct launcher *launchers[8];
	uint64_t launcher_count, capacity;
	struct launcher **more_launchers;
	/* Ours. */
	const char *api;
	bool is_repeatable; /* a launch does not free it */
};

_Static_assert(offsetof(struct launcher, function) == 56 &&
		       offsetof(struct launcher, arguments) == 72 &&
		       offsetof(struct op_executor, launcher_count) == 96,
	       "the vendor's offsets");

enum executor_mode executor_mode(void);
uint64_t hash_id(const char *text);

/* Texts must last. */
struct op_executor *executor_new(const char *api);
struct launcher *executor_add(struct op_executor *executor, const char *type, const char *function,
			      enum core core);
/* Objects are copied. */
void launcher_add(struct launcher *launcher, enum side side, enum argument_kind kind,
		  const void *value);
/* Calls `visit` for each tensor that is not null, inputs first. */
void launcher_visit(const struct launcher *launcher,
		    void (*visit)(void *, const struct inner_tensor *, enum side), void *context);
/* The vendor's name for its kernel, which the profiling library keeps for ever. */
const char *launcher_name(const struct launcher *launcher, const char *api);
/* Or a wrapper. */
void executor_free(struct op_executor *executor);

/* cache.c. An entry is never evicted. */
struct cache_entry *cache_entry_new(const struct op_executor *executor);
struct op_executor *cache_entry_wrap(struct cache_entry *entry);
/* The executor that it was filled from, or this one if it is no wrapper. */
const struct op_executor *executor_unwrap(const struct op_executor *executor);
/* Adds it under the key that torch_npu set on this thread, if it did. */
void cache_add(struct op_executor *(*build)(void *), void *context);

/* lowering.c: the first phase of any built-in operator. `words` are its integer arguments. */
int operator_plan(const char *api, const uint64_t *words, size_t count);

/* capture.c: what the runtime keeps of a kernel that is captured into a graph. */
void capture_kernel(const struct op_executor *executor, uint32_t model, uint32_t stream,
		    uint32_t task);

/* The first phase of a generated operator. The executor is pooled. */
struct op_executor *NnopbaseGetExecutor(void *space, const char *type);
int NnopbaseAddInput(struct op_executor *executor, const struct acl_tensor *tensor, uint32_t index);
int NnopbaseAddOutput(struct op_executor *executor, const struct acl_tensor *tensor,
		      uint32_t index);
