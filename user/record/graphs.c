#include <stdio.h>

#include "user/cann/graph_records.h"
#include "user/process/heap.h"
#include "user/record/state.h"

#define SLICE_NS (5 * NS_PER_MS)
#define LAST_SLICE_NS (500 * NS_PER_MS)
/* A server captures its graphs at the start, so few come later. */
#define MOST_SEARCHES 3
#define MOST_HANDLES 8192
#define MOST_RECORDS 200000
#define MOST_NAMES 20000
#define NAME_START "aclnn"

struct graph_search {
	struct heap_reader reader;
	struct heap_piece piece;
	VEC(uint64_t) records; /* their addresses */
	size_t stored; /* of those, once the heap is read */
	bool has_read;
	struct map names; /* by profiling_id(): the texts on the heap that may be kernels' names */
	struct map places; /* that a stored record had */
	struct map models; /* of those */
};

void graphs_saw_replay(struct recorder *recorder, struct process *process, uint64_t handle)
{
	struct graphs *graphs = &process->graphs;

	if (recorder->options->skips_graphs || map_find(&graphs->handles, handle) ||
	    graphs->handles.count == MOST_HANDLES)
		return;
	if (!graphs->handles.count)
		journal_check(&recorder->journal,
			      queue_sampler_saw_replay(recorder->sampler, process->pid));
	graphs->has_news = true;
	journal_check(&recorder->journal, map_set(&graphs->handles, handle, false));
}

static int read_piece(void *context, uint64_t address, void *out, size_t size)
{
	const struct heap_piece *piece = context;
	uint64_t offset = address - piece->address;

	if (offset >= piece->size)
		return -EFAULT;
	memset(out, 0, size);
	memcpy(out, piece->bytes + offset, MIN(size, piece->size - offset));
	return 0;
}

static int add_name(struct graph_search *search, uint64_t address)
{
	char name[KERNEL_NAME_SIZE], *copy;

	if (search->names.count == MOST_NAMES ||
	    !memory_identifier(&(struct memory){ read_piece, &search->piece }, address, name,
			       sizeof(name)) ||
	    !strchr(name, '_') || map_find(&search->names, profiling_id(name)))
		return 0;
	copy = strdup(name);
	if (copy && !map_set(&search->names, profiling_id(name), (uintptr_t)copy))
		return 0;
	free(copy);
	return -ENOMEM;
}

static int search_piece(struct graph_search *search)
{
	const struct heap_piece *piece = &search->piece;
	const char *end = piece->bytes + piece->size, *at;
	int err = 0;

	for (at = piece->bytes;
	     !err && search->records.count < MOST_RECORDS &&
	     (at = memmem(at, end - at, GRAPH_RECORD_SIGNATURE, GRAPH_RECORD_SIGNATURE_SIZE));
	     at++)
		err = VEC_PUSH(search->records, piece->address + (at - piece->bytes));
	for (at = piece->bytes; !err && (at = memmem(at, end - at, NAME_START, strlen(NAME_START)));
	     at++)
		err = add_name(search, piece->address + (at - piece->bytes));
	return err;
}

static void store_record(struct recorder *recorder, struct process *process,
			 struct graph_record *record)
{
	struct event event = { .kind = EVENT_GRAPH_KERNEL, .pid = process->pid };
	const char *name =
		map_pointer(&process->graphs.search->names, record->kernel.name_id) ?: "";
	const char *type = strrchr(name, '_');
	char api[KERNEL_NAME_SIZE];

	if (!type || profiling_id(++type) != record->kernel.type_id)
		type = type_name_by_id(&process->kernels.types, record->kernel.type_id);
	snprintf(api, sizeof(api), "%.*s", (int)strcspn(*name ? name : type, "_"),
		 *name ? name : type);
	event.graph_kernel.model = record->model;
	event.graph_kernel.stream = record->stream;
	event.graph_kernel.task = record->task;
	event.graph_kernel.name = journal_lasting_text(&recorder->journal, api);
	event.graph_kernel.kernel = kernels_store_cached(&process->kernels, &recorder->journal,
							 &record->kernel, name, type);
	journal_add(&recorder->journal, &event, NULL);
}

static int take_record(struct recorder *recorder, struct process *process, uint64_t address)
{
	struct graph_search *search = process->graphs.search;
	struct graph_record record;
	uint64_t place;

	if (!graph_record_read(&(struct memory){ memory_read_process, &process->pid }, address,
			       &record) ||
	    map_find(&process->graphs.models, record.model))
		return 0;
	place = hash_mix(hash_mix(0, record.model), key_pair(record.stream, record.task));
	if (map_find(&search->places, place))
		return 0;
	store_record(recorder, process, &record);
	return map_set(&search->places, place, true)
		       ?: map_set(&search->models, record.model, true);
}

/* Returns whether each handle has its model. */
static bool store_models(struct recorder *recorder, struct process *process)
{
	struct graphs *graphs = &process->graphs;
	bool has_all = true;

	MAP_FOR(slot, graphs->handles) {
		struct event event = { .kind = EVENT_GRAPH,
				       .pid = process->pid,
				       .graph.handle = slot->key };

		if (slot->value)
			continue;
		event.graph.model = graph_model_read(
			&(struct memory){ memory_read_process, &process->pid }, slot->key);
		*map_find(&graphs->handles, slot->key) =
			map_find(&graphs->models, event.graph.model) != NULL;
		if (slot->value)
			journal_add(&recorder->journal, &event, NULL);
		has_all &= slot->value;
	}
	return has_all;
}

static void end_search(struct graphs *graphs)
{
	struct graph_search *search = graphs->search;

	if (!search)
		return;
	heap_reader_close(&search->reader);
	MAP_FOR(slot, search->names)
		free(map_pointer(&search->names, slot->key));
	map_free(&search->names);
	map_free(&search->places);
	map_free(&search->models);
	VEC_FREE(search->records);
	free(search);
	graphs->search = NULL;
}

static void conclude(struct recorder *recorder, struct process *process)
{
	struct graphs *graphs = &process->graphs;

	MAP_FOR(slot, graphs->search->models)
		journal_check(&recorder->journal, map_set(&graphs->models, slot->key, true));
	store_models(recorder, process);
	/* Whatever was first replayed meanwhile had been captured before. */
	graphs->has_news = false;
	end_search(graphs);
}

static void go_on(struct recorder *recorder, struct process *process, uint64_t until_ns)
{
	struct graph_search *search = process->graphs.search;
	int err = 0;

	while (!err && monotonic_ns() < until_ns) {
		if (!search->has_read) {
			int more = heap_reader_next(&search->reader, &search->piece);

			search->has_read = !more;
			err = more > 0 ? search_piece(search) : more;
		} else if (search->stored < search->records.count) {
			err = take_record(recorder, process,
					  search->records.items[search->stored++]);
		} else {
			conclude(recorder, process);
			return;
		}
	}
	journal_check(&recorder->journal, err == -ENOMEM ? err : 0);
	if (err)
		end_search(&process->graphs);
}

static void consider_searching(struct recorder *recorder, struct process *process)
{
	struct graphs *graphs = &process->graphs;

	if (!graphs->has_news || graphs->search || process->gone_ns)
		return;
	graphs->has_news = false;
	if (store_models(recorder, process) || graphs->searches++ >= MOST_SEARCHES)
		return;
	graphs->search = calloc(1, sizeof(*graphs->search));
	if (!graphs->search)
		journal_check(&recorder->journal, -ENOMEM);
	else if (heap_reader_open(&graphs->search->reader, process->pid))
		end_search(graphs);
}

static void search_until(struct recorder *recorder, uint64_t until_ns)
{
	VEC_FOR(process, recorder->processes) {
		consider_searching(recorder, *process);
		if ((*process)->graphs.search)
			go_on(recorder, *process, until_ns);
	}
}

void graphs_update(struct recorder *recorder)
{
	search_until(recorder, monotonic_ns() + SLICE_NS);
}

void graphs_end(struct recorder *recorder)
{
	search_until(recorder, monotonic_ns() + LAST_SLICE_NS);
	VEC_FOR(process, recorder->processes) {
		if ((*process)->graphs.search)
			journal_note(&recorder->journal, (*process)->pid,
				     "The recording ended before the kernels of the job's graphs "
				     "were found in its "
				     "memory. To have them listed, record for some 5 s for each GB "
				     "that it uses.");
	}
}

void graphs_free(struct graphs *graphs)
{
	end_search(graphs);
	map_free(&graphs->handles);
	map_free(&graphs->models);
}
