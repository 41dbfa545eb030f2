#include "user/cann/cache_entry.h"

#include <errno.h>
#include <string.h>

#include "bpf/events.h"
#include "hal/abi/executors.h"

#define TASK_SIZE 16
#define DETAILS_IDS 24
#define IDS_SIZE 24
/* From CANN 9.0 on, an attribute id comes first. */
#define TASK_INFO_SIZE_8_5 12
#define TASK_INFO_SIZE 24
/* Each release adds a few, so one that we cannot name is no sign of another layout. */
#define MOST_TYPES 64
#define MOST_FORMATS 64
/* The bits above hold a subformat. */
#define PRIMARY_FORMAT 0xff

struct vector {
	uint64_t begin, end;
};

struct cached_tensor {
	uint64_t dims, rank;
	uint32_t type, format, side;
};

struct request {
	struct entry_identity entry;
	uint32_t index;
};

bool tensor_check(uint64_t rank, uint32_t type, uint32_t format, struct tensor *out)
{
	out->rank = MIN(rank, TENSOR_DIMS);
	out->type = type;
	out->format = format & PRIMARY_FORMAT;
	return rank <= MAX_TENSOR_RANK && type < MOST_TYPES && out->format < MOST_FORMATS;
}

/* One that cannot be read is as long as no check allows. */
static struct vector read_vector(const struct memory *memory, uint64_t address)
{
	struct vector vector;

	return memory_read(memory, address, &vector, sizeof(vector)) ? (struct vector){ 1, 0 }
								     : vector;
}

static uint64_t bytes_of(struct vector vector)
{
	return vector.end - vector.begin;
}

static int read_tensors(const struct memory *memory, struct vector list, struct cached_kernel *out)
{
	if (list.end < list.begin || bytes_of(list) % sizeof(uint64_t))
		return -EPROTO;
	out->tensor_count = MIN(bytes_of(list) / sizeof(uint64_t), MAX_KERNEL_TENSORS);
	for (uint32_t i = 0; i < out->tensor_count; i++) {
		struct tensor *tensor = memset(&out->tensors[i], 0, sizeof(*tensor));
		struct cached_tensor cached;

		if (memory_read(memory, memory_word(memory, list.begin + i * sizeof(uint64_t)),
				&cached,
				offsetof(struct cached_tensor, side) + sizeof(cached.side)) ||
		    !tensor_check(cached.rank, cached.type, cached.format, tensor) ||
		    cached.side > 1 || (i && cached.side < tensor[-1].is_output) ||
		    (tensor->rank && memory_read(memory, cached.dims, tensor->dims,
						 tensor->rank * sizeof(int64_t))))
			return -EPROTO;
		tensor->is_output = cached.side;
	}
	return 0;
}

static int read_details(const struct memory *memory, uint64_t details, uint32_t index,
			struct cached_kernel *out)
{
	struct vector infos = read_vector(memory, details),
		      ids = read_vector(memory, details + DETAILS_IDS);
	uint64_t size = bytes_of(infos) / out->kernels;
	uint32_t info[3];

	if (bytes_of(ids) != (uint64_t)out->kernels * IDS_SIZE || bytes_of(infos) % out->kernels ||
	    (size != TASK_INFO_SIZE && size != TASK_INFO_SIZE_8_5) ||
	    memory_read(memory,
			infos.begin + index * size +
				(size == TASK_INFO_SIZE ? sizeof(uint64_t) : 0),
			info, sizeof(info)) ||
	    !core_type_name(info[0]))
		return -EPROTO;
	out->core = info[0];
	out->mix_ratio = info[1];
	out->mode = info[2];
	out->type_id =
		memory_word(memory, ids.begin + (uint64_t)index * IDS_SIZE + sizeof(uint64_t));
	out->name_id =
		memory_word(memory, ids.begin + (uint64_t)index * IDS_SIZE + 2 * sizeof(uint64_t));
	return 0;
}

static bool is_replaced(const struct memory *memory, const struct entry_identity *entry)
{
	return memory_word(memory, entry->address + ENTRY_HASH) != entry->hash ||
	       memory_word(memory, entry->address + ENTRY_KEY) != entry->key;
}

static int read_kernel(const struct memory *memory, const struct entry_identity *entry,
		       uint32_t index, struct cached_kernel *out)
{
	struct vector lists = read_vector(memory, entry->address + ENTRY_TENSOR_LISTS);
	struct vector blocks = read_vector(memory, entry->address + ENTRY_BLOCKS);
	uint64_t tasks = bytes_of(read_vector(memory, entry->address + ENTRY_TASKS));
	char name[EVENT_NAME_SIZE];

	out->kernels = tasks / TASK_SIZE;
	if (!memory_identifier(memory, memory_word(memory, entry->address + ENTRY_NAME), name,
			       sizeof(name)) ||
	    profiling_id(name) != entry->name_id || tasks % TASK_SIZE ||
	    tasks / TASK_SIZE > MAX_LAUNCHERS ||
	    bytes_of(lists) != out->kernels * sizeof(uint64_t) ||
	    bytes_of(blocks) != out->kernels * sizeof(uint32_t))
		return -EPROTO;
	if (index >= out->kernels)
		return -ENOENT;
	if (memory_read(memory, blocks.begin + index * sizeof(uint32_t), &out->blocks,
			sizeof(out->blocks)))
		return -EPROTO;
	return read_details(memory, memory_word(memory, entry->address + ENTRY_DETAILS), index, out)
		       ?: read_tensors(
				  memory,
				  read_vector(memory,
					      memory_word(memory,
							  lists.begin + index * sizeof(uint64_t))),
				  out);
}

int cache_entry_read(const struct memory *memory, const struct entry_identity *entry,
		     uint32_t index, struct cached_kernel *out)
{
	int err = read_kernel(memory, entry, index, out);

	return is_replaced(memory, entry) ? -ESTALE : err;
}

static ssize_t inspect(const struct memory *memory, const void *input, void *output, size_t room)
{
	const struct request *request = input;
	struct cached_kernel *out = output;

	(void)room;
	return cache_entry_read(memory, &request->entry, request->index, out)
		       ?: (ssize_t)(offsetof(struct cached_kernel, tensors) +
				    out->tensor_count * sizeof(struct tensor));
}

int cache_entry_of(pid_t pid, const struct entry_identity *entry, uint32_t index,
		   struct cached_kernel *out)
{
	struct request request = { *entry, index };
	ssize_t size = memory_inspect(pid, inspect, &request, sizeof(request), out, sizeof(*out));

	return (int)MIN(size, 0);
}
