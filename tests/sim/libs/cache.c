/* The executor cache, and the calls through which torch_npu uses it. */
#include <err.h>
#include <search.h>
#include <stdlib.h>

#include "tests/sim/libs/executors.h"

#define TASK_BYTES 16

struct task_info {
#ifndef CANN_8_5
	uint64_t attribute_id;
#endif
	uint32_t core, mix_ratio, is_hf32;
};

struct kernel_ids {
	uint64_t launch_id, type_id, name_id;
};

struct details {
	struct vector task_infos, ids;
};

struct cached_tensor {
	const int64_t *dims;
	uint64_t rank;
	uint32_t type, format, is_output;
};

struct cache_entry {
	struct details *details;
	uint8_t more[88];
	struct vector tasks;
	uint64_t hash; /* 0 for one that is found by its key */
	uint8_t *key;
	uint64_t key_bytes, workspace_bytes, cache_bytes;
	const char *api;
	uint8_t still_more[80];
	struct vector tensor_lists, blocks;
	/* Ours. */
	const struct op_executor *source;
};

_Static_assert(offsetof(struct cache_entry, tasks) == 96 &&
		       offsetof(struct cache_entry, api) == 160 &&
		       offsetof(struct cache_entry, blocks) == 272,
	       "the vendor's offsets");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *entries;
static _Thread_local struct cache_entry sought;

/* Returns the new item. */
static void *append(struct vector *vector, size_t size)
{
	size_t used = (char *)vector->end - (char *)vector->begin;
	char *items = realloc(vector->begin, used + size);

	if (!items)
		errx(1, "out of memory");
	*vector = (struct vector){ items, items + used + size, items + used + size };
	return memset(items + used, 0, size);
}

#define APPEND(vector, type) (*(type *)append(vector, sizeof(type)))

static void add_tensor(void *list, const struct inner_tensor *tensor, enum side side)
{
	struct cached_tensor *cached = session_alloc(sizeof(*cached));

	*cached = (struct cached_tensor){ tensor->storage.dims, tensor->storage.rank, tensor->type,
					  tensor->storage_format, side };
	APPEND(list, void *) = cached;
}

struct cache_entry *cache_entry_new(const struct op_executor *executor)
{
	struct cache_entry *entry = session_alloc(sizeof(*entry));

	entry->details = session_alloc(sizeof(*entry->details));
	entry->api = executor->api;
	entry->source = executor;
	for (uint64_t i = 0; i < executor->launcher_count; i++) {
		const struct launcher *launcher = executor->launchers[i];
		struct vector *tensors = session_alloc(sizeof(*tensors));

		launcher_visit(launcher, add_tensor, tensors);
		append(&entry->tasks, TASK_BYTES);
		APPEND(&entry->tensor_lists, void *) = tensors;
		APPEND(&entry->blocks, uint32_t) = launcher->blocks;
		APPEND(&entry->details->task_infos, struct task_info) =
			(struct task_info){ .core = launcher->core,
					    .mix_ratio = launcher->mix_ratio };
		APPEND(&entry->details->ids, struct kernel_ids) =
			(struct kernel_ids){ 0, hash_id(launcher->type),
					     hash_id(launcher_name(launcher, executor->api)) };
	}
	return entry;
}

struct op_executor *cache_entry_wrap(struct cache_entry *entry)
{
	struct op_executor *wrapper = session_alloc(sizeof(*wrapper));

	wrapper->wrapper_magic = WRAPPER_MAGIC;
	wrapper->entry = entry;
	return wrapper;
}

const struct op_executor *executor_unwrap(const struct op_executor *executor)
{
	return executor->wrapper_magic == WRAPPER_MAGIC ? executor->entry->source : executor;
}

static int compare_entries(const void *a, const void *b)
{
	const struct cache_entry *first = a, *second = b;

	if (first->hash != second->hash)
		return first->hash < second->hash ? -1 : 1;
	if (first->key_bytes != second->key_bytes)
		return first->key_bytes < second->key_bytes ? -1 : 1;
	return first->key_bytes ? memcmp(first->key, second->key, first->key_bytes) : 0;
}

void cache_add(struct op_executor *(*build)(void *), void *context)
{
	struct cache_entry *entry;

	if (executor_mode() != EXECUTORS_CACHED || !(sought.hash || sought.key_bytes))
		return;
	entry = cache_entry_new(build(context));
	entry->hash = sought.hash;
	entry->key_bytes = sought.key_bytes;
	if (sought.key_bytes)
		entry->key = memcpy(session_alloc(sought.key_bytes), sought.key, sought.key_bytes);
	pthread_mutex_lock(&lock);
	tsearch(entry, &entries, compare_entries);
	pthread_mutex_unlock(&lock);
	sought = (struct cache_entry){ 0 };
}

static struct op_executor *find(struct cache_entry key)
{
	struct cache_entry **found;

	pthread_mutex_lock(&lock);
	found = tfind(&key, &entries, compare_entries);
	pthread_mutex_unlock(&lock);
	return found ? cache_entry_wrap(*found) : NULL;
}

bool CanUsePTACache(void)
{
	return executor_mode() == EXECUTORS_CACHED;
}

void InitPTACacheThreadLocal(void)
{
	sought = (struct cache_entry){ 0 };
}

void UnInitPTACacheThreadLocal(void)
{
	sought = (struct cache_entry){ 0 };
}

void SetPTAHashKey(uint64_t hash)
{
	sought.hash = hash;
}

void SetPTACacheHashKey(uint8_t *key, size_t bytes)
{
	sought.key = key;
	sought.key_bytes = bytes;
}

struct op_executor *PTAGetExecCache(uint64_t hash)
{
	return find((struct cache_entry){ .hash = hash });
}

struct op_executor *PTAFindExecCache(uint8_t *key, size_t bytes)
{
	return find((struct cache_entry){ .key = key, .key_bytes = bytes });
}

ACCEPTED(AddTensorAddrToCachedList)
