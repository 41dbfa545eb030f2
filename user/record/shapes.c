#include <inttypes.h>
#include <stdio.h>

#include "hal/abi/executors.h"
#include "hal/abi/flops.h"
#include "user/cann/attributes.h"
#include "user/record/state.h"

/* Executors and descriptions come from pools and the heap, so their addresses recur. */
#define MOST_OBJECTS 65536
#define MOST_CACHED_KERNELS 100000
/* A call in flight when the probes came, or an entry that was evicted, is no sign of a layout. */
#define NOTABLE_REFUSALS 0.02

/* A kernel whose cores are known only once it is sent. */
struct draft {
	uint32_t name, type, attributes;
	uint32_t id; /* if it is stored already */
	bool has_arguments, is_refused;
	VEC(struct tensor) tensors;
};

struct shaped_call {
	enum executor_moment route;
	char api[EVENT_NAME_SIZE];
	VEC(struct draft) drafts;
	VEC(size_t) sent; /* in the deep log */
	struct sentence attributes; /* of the last draft */
	bool is_open, is_whole;
	/* These belong to a later call, whose first phase this thread runs. */
	uint32_t next_type;
	struct tensor described;
	bool has_described;
};

static void *object_for(struct recorder *recorder, struct map *objects, uint64_t key, size_t size)
{
	void *object = map_pointer(objects, key);

	if (object || objects->count == MOST_OBJECTS)
		return object;
	object = calloc(1, size);
	if (object && !map_set(objects, key, (uintptr_t)object))
		return object;
	free(object);
	journal_check(&recorder->journal, -ENOMEM);
	return NULL;
}

static void clear_call(struct shaped_call *call)
{
	VEC_FOR(draft, call->drafts)
		VEC_FREE(draft->tensors);
	call->drafts.count = call->sent.count = call->attributes.length = 0;
	call->is_open = call->is_whole = false;
}

static void close_draft(struct recorder *recorder, struct shaped_call *call)
{
	if (call->attributes.length && call->drafts.count)
		VEC_BACK(call->drafts).attributes =
			journal_lasting_text(&recorder->journal, call->attributes.text);
	call->attributes.length = 0;
}

static void give(struct recorder *recorder, struct process *process, const struct draft *draft,
		 size_t sent)
{
	struct logged_launch *launch = &process->deep.launches.items[sent];
	struct event event = { .words = { 0 } };

	event.kernel.name = draft->name;
	event.kernel.type = draft->type;
	event.kernel.attributes = draft->attributes;
	event.kernel.blocks = launch->blocks;
	event.kernel.core = launch->core;
	launch->kernel = draft->id
				 ?: kernels_store(&process->kernels, &recorder->journal, &event,
						  (struct tensors){ draft->tensors.items,
								    draft->tensors.count });
}

/* The library may put casts, copies or a MemSet around the one kernel that it was asked for. */
static const size_t *main_kernel(const struct process *process, const struct shaped_call *call)
{
	bool needs_cube = cube_work_of(call->api) != WORK_OTHER;

	for (size_t i = call->sent.count; needs_cube && i--;) {
		if (process->deep.launches.items[call->sent.items[i]].core != CORE_VECTOR)
			return &call->sent.items[i];
	}
	return call->route == EXECUTOR_GENERATED ? VEC_LAST(call->sent) : NULL;
}

static void end_call(struct recorder *recorder, struct process *process, struct shaped_call *call,
		     bool is_exact)
{
	bool is_sound = call->is_whole;

	VEC_FOR(draft, call->drafts)
		is_sound &= !draft->is_refused;
	if (call->is_open && call->sent.count) {
		process->deep.shapes.read += is_sound;
		process->deep.shapes.refused += !is_sound;
	}
	/* Where no probe tells an operator's end, later kernels may be nobody's. */
	if (!is_exact && call->route != EXECUTOR_SINGLE)
		call->sent.count = MIN(call->sent.count, call->drafts.count);
	if (is_sound && call->sent.count == call->drafts.count) {
		for (size_t i = 0; i < call->sent.count; i++)
			give(recorder, process, &call->drafts.items[i], call->sent.items[i]);
	} else if (is_sound && call->drafts.count == 1 && main_kernel(process, call)) {
		give(recorder, process, call->drafts.items, *main_kernel(process, call));
	}
	clear_call(call);
}

static void add_draft(struct recorder *recorder, struct shaped_call *call, struct draft draft)
{
	close_draft(recorder, call);
	if (call->drafts.count < MAX_LAUNCHERS && !VEC_PUSH(call->drafts, draft))
		return;
	VEC_FREE(draft.tensors);
	call->is_open = call->is_whole = false;
}

/* Returns its id, with the number of its entry's kernels above it; or 0. */
static uint64_t read_cached(struct recorder *recorder, struct process *process,
			    const struct entry_identity *entry, const char *api, uint32_t index)
{
	uint64_t key = hash_mix(hash_bytes(entry, sizeof(*entry)), index), found = 0;
	struct map *cached = &process->deep.shapes.cached;
	struct cached_kernel kernel;
	char name[KERNEL_NAME_SIZE];

	if (map_find(cached, key) || cached->count == MOST_CACHED_KERNELS)
		return map_get(cached, key);
	if (!cache_entry_of(process->pid, entry, index, &kernel)) {
		const char *type = type_name_by_id(&process->kernels.types, kernel.type_id);

		kernel_name_find(api, type, kernel.name_id, name);
		found = kernels_store_cached(&process->kernels, &recorder->journal, &kernel, name,
					     type);
	}
	found = found ? key_pair(kernel.kernels, found) : 0;
	journal_check(&recorder->journal, map_set(cached, key, found));
	return found;
}

static void take_entry(struct recorder *recorder, struct process *process, struct shaped_call *call,
		       const struct event *event)
{
	struct entry_identity entry = { event->executor.address, event->executor.words[0],
					event->executor.words[1], profiling_id(call->api) };
	uint64_t found;

	do {
		found = read_cached(recorder, process, &entry, call->api, call->drafts.count);
		add_draft(recorder, call, (struct draft){ .id = (uint32_t)found });
	} while (call->is_open && call->drafts.count < found >> 32);
	call->is_whole = call->is_open && found;
}

/* 1 for a class that keeps its arguments where we look, 0 for another launcher, else -1. */
static int check_launcher(struct process *process, uint64_t vtable)
{
	struct memory memory = { memory_read_process, &process->pid };
	uint64_t type_info = memory_word(&memory, vtable - sizeof(uint64_t));
	char name[KERNEL_NAME_SIZE];

	memory_identifier(&memory, memory_word(&memory, type_info + sizeof(uint64_t)), name,
			  sizeof(name));
	return strstr(name, LAUNCHER_CLASS) ? 1 : strstr(name, "Launcher") ? 0 : -1;
}

static void take_launcher(struct recorder *recorder, struct process *process,
			  struct shaped_call *call, const struct event *event)
{
	const char *type = type_name_by_number(&process->kernels.types, event->executor.number);
	uint64_t key = hash_mix(hash_bytes(&event->executor, sizeof(event->executor)),
				profiling_id(call->api));
	uint64_t *known = map_insert(&process->deep.shapes.texts, key);
	char function[EVENT_NAME_SIZE], name[KERNEL_NAME_SIZE] = "";
	int class;

	if (!known) {
		journal_check(&recorder->journal, -ENOMEM);
		return;
	}
	if (!*known) {
		if (*type &&
		    memory_identifier(&(struct memory){ memory_read_process, &process->pid },
				      event->executor.words[0], function, sizeof(function)))
			snprintf(name, sizeof(name), "%.80s_%.80s_%.80s", call->api, function,
				 type);
		*known = key_pair(2 + check_launcher(process, event->executor.address),
				  journal_lasting_text(&recorder->journal, name));
	}
	class = (int)(*known >> 32) - 2;
	add_draft(recorder, call,
		  (struct draft){ (uint32_t)*known, journal_lasting_text(&recorder->journal, type),
				  .has_arguments = class > 0, .is_refused = class < 0 });
}

static void take_generated(struct recorder *recorder, struct process *process,
			   struct shaped_call *call, uint64_t executor)
{
	struct draft *gathered = map_pointer(&process->deep.shapes.generated, executor);

	/* Its first phase ran before the probes came. */
	call->is_open = call->is_whole = gathered && gathered->type;
	if (!call->is_open)
		return;
	add_draft(recorder, call, *gathered);
	*gathered = (struct draft){ 0 };
}

static void begin_call(struct recorder *recorder, struct process *process, struct shaped_call *call,
		       const struct event *event, const char *name)
{
	end_call(recorder, process, call, false);
	call->route = event->executor.moment;
	call->is_open = true;
	snprintf(call->api, sizeof(call->api), "%s", name);
	if (call->route == EXECUTOR_CACHED) {
		take_entry(recorder, process, call, event);
	} else if (call->route == EXECUTOR_GENERATED) {
		take_generated(recorder, process, call, event->executor.address);
	} else if (call->route == EXECUTOR_SINGLE) {
		call->is_whole = true;
		add_draft(recorder, call,
			  (struct draft){ .type = journal_lasting_text(&recorder->journal, name),
					  .has_arguments = true });
	}
}

static void take_description(struct recorder *recorder, struct process *process,
			     struct shaped_call *call, uint64_t address)
{
	struct map *descriptions = &process->deep.shapes.descriptions;
	struct tensor *tensor =
		call->has_described ? object_for(recorder, descriptions, address, sizeof(*tensor))
				    : NULL;

	if (tensor) {
		*tensor = call->described;
	} else {
		free(map_pointer(descriptions, address));
		map_remove(descriptions, address);
	}
	call->has_described = false;
}

static void take_executor(struct recorder *recorder, struct process *process,
			  struct shaped_call *call, const struct event *event, const char *data)
{
	char name[EVENT_NAME_SIZE];

	snprintf(name, sizeof(name), "%.*s", (int)event->data_size, event->data_size ? data : "");
	switch (event->executor.moment) {
	case EXECUTOR_LAUNCHER:
		if (call->is_open && call->route == EXECUTOR_BUILT)
			take_launcher(recorder, process, call, event);
		break;
	case EXECUTOR_WALKED:
		close_draft(recorder, call);
		call->is_whole = call->is_open && call->route == EXECUTOR_BUILT;
		break;
	case EXECUTOR_TYPED:
		call->next_type = journal_lasting_text(&recorder->journal, name);
		break;
	case EXECUTOR_DESCRIBED:
		take_description(recorder, process, call, event->executor.address);
		break;
	default:
		begin_call(recorder, process, call, event, name);
	}
}

static bool decode_tensor(const struct event *event, const void *data, struct tensor *out)
{
	*out = (struct tensor){ .type = TYPE_UNDEFINED,
				.format = FORMAT_ABSENT,
				.is_output = event->argument.list == LIST_OUTPUTS };
	if (event->argument.kind != ARGUMENT_TENSOR)
		return false;
	if (!event->argument.value || event->argument.type == UINT32_MAX)
		return true;
	if (!tensor_check(event->argument.rank, event->argument.type, event->argument.format, out))
		return false;
	memcpy(out->dims, data, out->rank * sizeof(*out->dims));
	return true;
}

static void add_tensor(struct recorder *recorder, struct draft *draft, struct tensor tensor)
{
	if (draft->tensors.count < MAX_KERNEL_TENSORS)
		journal_check(&recorder->journal, VEC_PUSH(draft->tensors, tensor));
}

/* Its first phase may run on another thread than its second, and long before. */
static void gather(struct recorder *recorder, struct process *process, struct shaped_call *call,
		   const struct event *event, const void *data)
{
	struct draft *draft = object_for(recorder, &process->deep.shapes.generated,
					 event->argument.owner, sizeof(*draft));
	struct tensor tensor;

	if (!draft)
		return;
	if (call->next_type) {
		VEC_FREE(draft->tensors);
		*draft = (struct draft){ call->next_type, call->next_type, .has_arguments = true };
		call->next_type = 0;
	}
	draft->is_refused |= !decode_tensor(event, data, &tensor);
	tensor.format = is_like_nd(tensor.format) ? FORMAT_ND : tensor.format;
	add_tensor(recorder, draft, tensor);
}

static void add_descriptions(struct recorder *recorder, struct process *process,
			     struct shaped_call *call, const struct event *event,
			     const uint8_t *data)
{
	for (size_t i = 0; i < MIN(event->argument.rank, EVENT_ARGUMENT_SIZE / sizeof(uint64_t));
	     i++) {
		const struct tensor *described;
		struct tensor tensor;
		uint64_t address;

		memcpy(&address, data + i * sizeof(address), sizeof(address));
		described = map_pointer(&process->deep.shapes.descriptions, address);
		if (!described) {
			clear_call(call);
			return;
		}
		tensor = *described;
		tensor.is_output = event->argument.list == LIST_OUTPUTS;
		add_tensor(recorder, &VEC_BACK(call->drafts), tensor);
	}
}

static void take_argument(struct recorder *recorder, struct process *process,
			  struct shaped_call *call, const struct event *event, const void *data)
{
	struct draft *draft = call->is_open ? VEC_LAST(call->drafts) : NULL;
	struct tensor tensor;

	if (event->argument.owner) {
		gather(recorder, process, call, event, data);
	} else if (event->argument.list == ARGUMENT_LISTS) {
		call->has_described = decode_tensor(event, data, &call->described);
	} else if (!draft || !draft->has_arguments) {
		return;
	} else if (call->route == EXECUTOR_SINGLE) {
		add_descriptions(recorder, process, call, event, data);
	} else if (event->argument.list == LIST_ATTRIBUTES) {
		if (recorder->options->with_attributes)
			attribute_say(&call->attributes, event, data);
	} else if (event->argument.kind != ARGUMENT_TENSOR) {
		draft->is_refused |= event->argument.kind > ARGUMENT_WORKSPACE;
	} else if (event->argument.value) {
		draft->is_refused |= !decode_tensor(event, data, &tensor);
		add_tensor(recorder, draft, tensor);
	}
}

void shapes_take(struct recorder *recorder, struct process *process, const struct event *event,
		 const void *data)
{
	struct shaped_call *call =
		object_for(recorder, &process->deep.shapes.calls, event->tid, sizeof(*call));

	if (call && event->kind == EVENT_EXECUTOR)
		take_executor(recorder, process, call, event, data);
	else if (call && event->data_size == EVENT_ARGUMENT_SIZE)
		take_argument(recorder, process, call, event, data);
}

void shapes_sent(struct recorder *recorder, struct process *process, uint32_t tid)
{
	struct shaped_call *call = map_pointer(&process->deep.shapes.calls, tid);

	if (call && call->is_open)
		journal_check(&recorder->journal,
			      VEC_PUSH(call->sent, process->deep.launches.count - 1));
}

void shapes_end_call(struct recorder *recorder, struct process *process, uint32_t tid)
{
	struct shaped_call *call = map_pointer(&process->deep.shapes.calls, tid);

	/* A generated operator may first run a built-in one, to make its inputs contiguous. */
	if (call && call->sent.count)
		end_call(recorder, process, call, true);
}

void shapes_conclude(struct recorder *recorder, struct process *process)
{
	struct shapes *shapes = &process->deep.shapes;

	MAP_FOR(slot, shapes->calls)
		end_call(recorder, process, map_pointer(&shapes->calls, slot->key), false);
	if ((double)shapes->refused > NOTABLE_REFUSALS * (double)shapes->read)
		journal_note(&recorder->journal, process->pid,
			     "%" PRIu64 " of %" PRIu64
			     " operator calls have no shapes, as their executors failed "
			     "the check of their layout. Those of CANN 8.5 to 9.x are known.",
			     shapes->refused, shapes->refused + shapes->read);
	else if (!shapes->read && process->deep.launches.count)
		journal_note(&recorder->journal, process->pid,
			     "No shapes were found, as no kernel was launched by an aclnn or aclop "
			     "operator.");
}

void shapes_free(struct shapes *shapes)
{
	struct map *owners[] = { &shapes->calls, &shapes->generated, &shapes->descriptions };

	MAP_FOR(slot, shapes->calls) {
		struct shaped_call *call = map_pointer(&shapes->calls, slot->key);

		clear_call(call);
		VEC_FREE(call->drafts);
		VEC_FREE(call->sent);
	}
	MAP_FOR(slot, shapes->generated)
		free(((struct draft *)map_pointer(&shapes->generated, slot->key))->tensors.items);
	for (size_t i = 0; i < ARRAY_SIZE(owners); i++) {
		MAP_FOR(slot, *owners[i])
			free(map_pointer(owners[i], slot->key));
		map_free(owners[i]);
	}
	map_free(&shapes->cached);
	map_free(&shapes->texts);
}
