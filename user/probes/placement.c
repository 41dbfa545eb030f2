#include "user/probes/placement.h"

#include <stdio.h>

#include "analysis/support/text.h"
#include "hal/abi/frameworks.h"
#include "user/frameworks/memory_report.h"
#include "user/probes/address_locks.h"
#include "user/process/proc_files.h"
#include "user/process/vendor_files.h"

#define MAX_VERSIONS 8
/* Libraries may need each other in a circle. */
#define MAX_EXPECTED_FILES 512

/* A file that the process maps, or is expected to. */
struct source {
	char *name, *path;
	uint64_t device;
	uint64_t key; /* in `placement.files` */
	struct elf_file *elf; /* stays open for a file with probed functions */
	bool is_probed; /* it is a vendor's or a framework's library, or one that the user named */
	bool is_due; /* its exits are placed, and its entries are next */
	bool is_unreadable, has_dependencies_listed;
};

/* Probing some files. */
struct work {
	struct placement *placement;
	const struct programs *programs;
	const struct probe_plan *plan;
	const char *root; /* where expected files are installed; NULL for mapped ones */
	VEC(struct source *) sources;
	int err; /* in listing them */
};

/* Offsets that wait to be attached together, which is much quicker than one by one. */
struct batch {
	struct work *work;
	struct source *source;
	const char *role;
	int group;
	VEC(uint64_t) offsets;
};

/* How far a file has come, as a value of `placement.files`. */
union progress {
	struct {
		uint32_t calls_sought; /* that many of the tail calls were looked for in it */
		/* 1 + `tail_calls.definitions` when its entries were last tried, or ALL_PLACED */
		uint32_t tried_at;
	};
	uint64_t value;
};

#define ALL_PLACED UINT32_MAX

static union progress progress_of(const struct work *work, const struct source *source)
{
	return (union progress){ .value = map_get(&work->placement->files, source->key) };
}

static uint64_t site_key(const struct batch *batch, const char *role, uint64_t offset)
{
	uint64_t file = job_file_identity(elf_file_source(batch->source->elf));

	return hash_mix(hash_mix(file, hash_bytes(role, strlen(role))), offset);
}

static int attach(struct batch *batch)
{
	struct placement *placement = batch->work->placement;
	struct uprobe_target target = { elf_file_source(batch->source->elf), placement->thread,
					batch->offsets.items, batch->offsets.count };
	fd_list *fds = &placement->fds[batch->group];
	size_t before = fds->count;
	int err = address_locks_admit(placement->pid, job_file_identity(target.file));

	if (!err)
		err = programs_attach(batch->work->programs, batch->role, &target, fds);
	placement->placed_ns = monotonic_ns();
	/* The rest is for the next try. Short of success, each new descriptor is one site. */
	for (size_t i = fds->count - before; err == -ETIMEDOUT && i < target.count; i++)
		map_remove(&placement->sites[batch->group],
			   site_key(batch, batch->role, target.offsets[i]));
	if (err == -ETIMEDOUT || err == -ENOMEM)
		return err;
	if (err && err != -ESRCH && !placement->refusal)
		placement->refusal = err;
	return 0;
}

static int flush(struct batch *batch)
{
	int err = batch->offsets.count ? attach(batch) : 0;

	VEC_FREE(batch->offsets);
	return err;
}

static int add_offset(struct batch *batch, const char *role, int group, uint64_t offset)
{
	struct map *sites = &batch->work->placement->sites[group];
	uint64_t key = site_key(batch, role, offset);
	int err = 0;

	if (map_find(sites, key))
		return 0;
	if (batch->role && (batch->group != group || strcmp(batch->role, role) != 0))
		err = flush(batch);
	batch->role = role;
	batch->group = group;
	return err ?: map_set(sites, key, true) ?: VEC_PUSH(batch->offsets, offset);
}

static bool is_wanted(const struct work *work, int group)
{
	return !(group < SYMBOL_GROUPS && work->plan->skips[group]) &&
	       !work->placement->removed[group] &&
	       (group != GROUP_RANGES || work->placement->wants_ranges);
}

/* Ioctls time the runtime's copies and allocations well enough, and names are not timed. */
static bool needs_exits(const struct vendor_symbol *symbol)
{
	if (symbol->group == GROUP_NAMES || symbol->library || symbol->group == GROUP_SHAPES)
		return false;
	return symbol->group != GROUP_CALLS || !text_starts_with(symbol->name, "rt");
}

static int add_exits(struct batch *batch, const struct vendor_symbol *symbol,
		     const struct probe_sites *sites)
{
	int err = 0;

	if (!(sites->exits_complete && sites->exit_count + sites->import_count) &&
	    needs_exits(symbol))
		batch->work->placement->untimed = symbol->name;
	for (size_t i = 0; !err && i < sites->exit_count; i++)
		err = add_offset(batch, symbol->exit_role, symbol->group, sites->exits[i]);
	return err;
}

static int add_entry(struct batch *batch, const struct vendor_symbol *symbol,
		     const struct probe_sites *sites)
{
	struct placement *placement = batch->work->placement;
	int group = symbol->group;

	if (!symbol->entry_role)
		return 0;
	placement->symbols[group] += group != GROUP_SENDS || !symbol->exit_role;
	if (group == GROUP_SENDS && !symbol->exit_role)
		placement->single_steps[strcmp(symbol->entry_role, "task_send") == 0
						? ROUTE_TASK_SEND
						: ROUTE_MESSAGE_SEND] = !sites->entry_emulated;
	return add_offset(batch, symbol->entry_role, group, sites->entry);
}

static bool is_named(const char *path, const char *library)
{
	return mapping_is(&(struct mapping){ .path = (char *)path }, library);
}

static bool is_vendor_library(const char *name)
{
	const char *const *library = vendor_libraries;

	while (*library && !is_named(name, *library))
		library++;
	return *library;
}

static bool may_be_in(const struct vendor_symbol *symbol, const char *name)
{
	return symbol->library ? is_named(name, symbol->library) : is_vendor_library(name);
}

/* A framework's symbols take long to read, so they are left alone unless one is wanted. */
static bool has_wanted_symbols(const struct work *work, const char *name)
{
	for (const struct vendor_symbol *symbol = vendor_symbols; symbol->name; symbol++) {
		if (symbol->library && is_wanted(work, symbol->group) && may_be_in(symbol, name))
			return true;
	}
	return is_vendor_library(name);
}

/* A bit for each of the user's probes that is in this file, as in `user_probes_placed`. */
static uint32_t user_probes_in(const struct probe_plan *plan, const char *name)
{
	uint32_t wanted =
		plan->step.text && is_named(name, plan->step.library) ? 1U << USER_PROBES : 0;

	for (size_t i = 0; i < plan->timed_count; i++)
		wanted |= (uint32_t)is_named(name, plan->timed[i].library) << i;
	return wanted;
}

static void add_source(struct work *work, const char *name, const char *path, uint64_t device,
		       uint64_t key)
{
	struct source *source = calloc(1, sizeof(*source));

	if (!source || VEC_PUSH(work->sources, source)) {
		free(source);
		work->err = -ENOMEM;
		return;
	}
	*source = (struct source){
		.name = strdup(name),
		.path = strdup(path),
		.device = device,
		.key = key,
		.is_probed = has_wanted_symbols(work, name) || user_probes_in(work->plan, name),
	};
	if (!source->name || !source->path)
		work->err = -ENOMEM;
}

static void add_expected(void *context, const char *name, const char *path)
{
	struct work *work = context;
	uint64_t key = hash_bytes(path, strlen(path));

	VEC_FOR(source, work->sources) {
		if ((*source)->key == key)
			return;
	}
	if (work->sources.count < MAX_EXPECTED_FILES)
		add_source(work, name, path, 0, key);
}

/* Until the process maps them, only the file itself tells where its jumps may lead. */
static void expect_dependencies(struct work *work, struct source *source)
{
	if (!work->root || source->has_dependencies_listed)
		return;
	source->has_dependencies_listed = true;
	vendor_dependencies_visit(work->root, source->path, source->elf, add_expected, work);
}

/* A framework's full table of symbols may run to 100 MB, so only its exports are looked at. */
int placement_find_sites(struct elf_file *elf, const struct vendor_symbol *symbol,
			 struct probe_sites *out)
{
	struct elf_symbol found;
	int err;

	if (!symbol->library)
		return probe_sites_find(elf, symbol->name, symbol->arguments, out);
	if (strcmp(symbol->name, TORCH_MEMORY_REPORT) == 0)
		err = memory_report_find(elf, &found);
	else
		err = elf_file_exports(elf, symbol->name, &found, 1) ? 0 : -ENOENT;
	return err ?: probe_sites_find_in(elf, &found, symbol->arguments, out);
}

/* What one pass over a file's probed functions is for. */
enum pass {
	PASS_EXITS,
	PASS_ENTRIES,
};

/* Returns 1 for a function that was found and is probed or will be, else 0 or -errno. */
static int place_function(struct batch *batch, const struct vendor_symbol *symbol, enum pass pass,
			  bool *is_waiting)
{
	struct placement *placement = batch->work->placement;
	tail_call_indexes jumps = { 0 };
	struct probe_sites sites;
	bool can_end;
	int err;

	if (!is_wanted(batch->work, symbol->group) ||
	    placement_find_sites(batch->source->elf, symbol, &sites))
		return 0;
	if (!symbol->exit_role)
		return (pass == PASS_ENTRIES ? add_entry(batch, symbol, &sites) : 0) ?: 1;
	err = tail_calls_add(&placement->tail_calls, symbol, &sites, &jumps);
	can_end = sites.exit_count || tail_calls_return(&placement->tail_calls, &jumps);
	VEC_FREE(jumps);
	if (err == -ENOMEM)
		return err;
	sites.exits_complete &= !err;
	if (sites.import_count)
		expect_dependencies(batch->work, batch->source);
	/* With no exit probe, a call would seem to last for ever. */
	*is_waiting |= !can_end && sites.import_count;
	err = pass == PASS_EXITS ? add_exits(batch, symbol, &sites)
	      : can_end		 ? add_entry(batch, symbol, &sites)
				 : 0;
	return err ?: can_end || sites.import_count;
}

static int place_user_probe(struct batch *batch, size_t number, enum pass pass, bool *is_waiting)
{
	const struct probe_plan *plan = batch->work->plan;
	bool is_step = number == USER_PROBES;
	int group = is_step ? GROUP_STEP : GROUP_TIMED;
	char role[32];
	struct vendor_symbol symbol = {
		.name = is_step ? plan->step.symbol : plan->timed[number].symbol,
		.group = group,
		.entry_role = is_step ? "step_probe" : role,
		.exit_role = is_step ? NULL : "call_exit",
	};
	int found, err;

	snprintf(role, sizeof(role), "user_%zu", number);
	found = place_function(batch, &symbol, pass, is_waiting);
	if (found > 0)
		batch->work->placement->user_probes_placed |= 1U << number;
	err = flush(batch);
	batch->role = NULL;
	return MIN(found, 0) ?: err;
}

static int place_functions(struct work *work, struct source *source, enum pass pass,
			   bool *is_waiting)
{
	uint32_t user_probes = user_probes_in(work->plan, source->name);
	struct batch batch = { .work = work, .source = source };
	int found = 0, err;

	for (const struct vendor_symbol *symbol = vendor_symbols; found >= 0 && symbol->name;
	     symbol++)
		found = may_be_in(symbol, source->name)
				? place_function(&batch, symbol, pass, is_waiting)
				: 0;
	for (size_t number = 0; found >= 0 && number <= USER_PROBES; number++) {
		if (user_probes >> number & 1)
			found = place_user_probe(&batch, number, pass, is_waiting);
	}
	err = flush(&batch);
	return MIN(found, 0) ?: err ?: elf_file_has_stalled(source->elf) ? -ETIMEDOUT : 0;
}

/* Gives up on a file for now. Returns 0 or -ENOMEM. */
static int set_aside(struct work *work, struct source *source, int err)
{
	source->is_unreadable = true;
	source->is_due = false;
	work->placement->is_stalled |= err == -ETIMEDOUT;
	if (err == -ENOEXEC)
		return map_set(&work->placement->files, source->key,
			       (union progress){ { UINT32_MAX, ALL_PLACED } }.value);
	return err == -ENOMEM ? err : 0;
}

static int open_source(struct source *source)
{
	return source->elf ? 0 : elf_file_open_on(source->path, source->device, &source->elf);
}

static int place_exits(struct work *work, struct source *source)
{
	bool is_waiting = false;
	int err;

	if (!source->is_probed || progress_of(work, source).tried_at)
		return 0;
	err = open_source(source) ?: place_functions(work, source, PASS_EXITS, &is_waiting);
	source->is_due = true;
	return err ? set_aside(work, source, err) : 0;
}

static int place_entries(struct work *work, struct source *source)
{
	uint32_t now = 1 + work->placement->tail_calls.definitions;
	union progress progress = progress_of(work, source);
	bool is_waiting = false;
	int err;

	if (source->is_unreadable ||
	    !(source->is_due || (progress.tried_at && progress.tried_at < now)))
		return 0;
	err = open_source(source) ?: place_functions(work, source, PASS_ENTRIES, &is_waiting);
	if (err)
		return set_aside(work, source, err);
	progress.tried_at = is_waiting ? now : ALL_PLACED;
	return map_set(&work->placement->files, source->key, progress.value);
}

static int place_definitions(struct batch *batch, size_t index)
{
	struct placement *placement = batch->work->placement;
	/* Copied, as the list may grow and move. */
	const struct tail_call call = placement->tail_calls.list.items[index];
	struct elf_symbol symbols[MAX_VERSIONS];
	size_t count = elf_file_exports(batch->source->elf, call.name, symbols, MAX_VERSIONS);

	for (size_t i = 0; i < count; i++) {
		struct probe_sites sites;
		int err = probe_sites_find_exits(batch->source->elf, &symbols[i], &sites);

		/* An indirect function, such as memcpy, names only the code that chooses it. */
		if (err == -ENOEXEC)
			sites = (struct probe_sites){ 0 };
		else if (err)
			return err;
		/* Its callers get their entries only once these are in place. */
		err = add_exits(batch, &call.caller, &sites) ?: flush(batch);
		if (!err)
			err = tail_calls_define(&placement->tail_calls, index, &sites);
		if (err == -E2BIG)
			placement->untimed = call.caller.name;
		else if (err)
			return err;
		if (sites.import_count)
			expect_dependencies(batch->work, batch->source);
	}
	return 0;
}

static bool is_sought(const struct work *work, size_t index)
{
	return is_wanted(work, work->placement->tail_calls.list.items[index].caller.group);
}

static int seek_tail_calls(struct work *work, struct source *source)
{
	const struct tail_calls *calls = &work->placement->tail_calls;
	struct batch batch = { .work = work, .source = source };
	union progress progress = progress_of(work, source);
	int err = 0;

	if (source->is_unreadable || progress.calls_sought >= calls->list.count)
		return 0;
	for (; !err && progress.calls_sought < calls->list.count; progress.calls_sought++) {
		if (is_sought(work, progress.calls_sought))
			err = open_source(source)
				      ?: place_definitions(&batch, progress.calls_sought);
	}
	VEC_FREE(batch.offsets);
	if (!err && source->elf && elf_file_has_stalled(source->elf))
		err = -ETIMEDOUT;
	if (!source->is_probed) {
		elf_file_free(source->elf);
		source->elf = NULL;
	}
	return err ? set_aside(work, source, err)
		   : map_set(&work->placement->files, source->key, progress.value);
}

/* Exits go first, so that no entry is left without its own. Each step may add sources. */
static int place_sources(struct work *work)
{
	const struct tail_calls *calls = &work->placement->tail_calls;
	size_t sought = 0;
	int err = 0;

	for (size_t i = 0; !(err = err ?: work->err) && i < work->sources.count; i++)
		err = place_exits(work, work->sources.items[i]);
	while (!err && sought < calls->list.count) {
		sought = calls->list.count;
		for (size_t i = 0; !(err = err ?: work->err) && i < work->sources.count; i++)
			err = seek_tail_calls(work, work->sources.items[i]);
	}
	/* The HAL last, so that whatever explains a send is live by the time one is seen. */
	for (int is_hal = 0; is_hal < 2; is_hal++) {
		for (size_t i = 0; !(err = err ?: work->err) && i < work->sources.count; i++) {
			if (is_named(work->sources.items[i]->name, HAL_LIBRARY) == is_hal)
				err = place_entries(work, work->sources.items[i]);
		}
	}
	VEC_FOR(source, work->sources) {
		elf_file_free((*source)->elf);
		free((*source)->name);
		free((*source)->path);
		free(*source);
	}
	VEC_FREE(work->sources);
	return err;
}

int placement_add_expected(struct placement *placement, const struct programs *programs,
			   const struct probe_plan *plan, const char *root)
{
	struct work work = { placement, programs, plan, root, { 0 }, 0 };

	placement->thread = placement->pid;
	vendor_files_visit(root, 0, add_expected, &work);
	return place_sources(&work);
}

static int add_mapped(struct placement *placement, const struct programs *programs,
		      const struct probe_plan *plan, const struct maps *maps)
{
	struct work work = { placement, programs, plan, NULL, { 0 }, 0 };
	char path[MAPPING_PATH_SIZE];

	VEC_FOR(mapping, maps->mappings) {
		mapping_path(maps, mapping, path);
		add_source(&work, mapping->path, path, mapping->device,
			   hash_mix(hash_mix(0, mapping->device), mapping->inode));
	}
	return place_sources(&work);
}

static int take_fds(struct placement *placement, fd_list *out)
{
	int err = 0;

	for (int group = 0; group < PLACEMENT_GROUPS; group++) {
		VEC_FOR(fd, placement->fds[group])
			err = err ?: VEC_PUSH(*out, *fd);
		VEC_FREE(placement->fds[group]);
		map_free(&placement->sites[group]);
	}
	return err;
}

/* The kernel drops a process's breakpoints once the thread that they were placed for has gone. */
static int move_to_live_thread(struct placement *placement, const struct programs *programs,
			       const struct probe_plan *plan, const struct maps *maps)
{
	bool has_links = placement->thread == placement->pid && kernel_has_uprobe_links();
	fd_list old = { 0 };
	int err = take_fds(placement, &old);

	map_free(&placement->files);
	tail_calls_free(&placement->tail_calls);
	/* A link fires on until then, and would double the new probes. It is quick to close. */
	if (has_links) {
		address_locks_close(placement->pid, &old);
		async_close_wait();
	}
	placement->thread = maps->thread;
	placement->is_orphaned = false;
	err = err ?: add_mapped(placement, programs, plan, maps);
	address_locks_close(placement->pid, &old);
	return err;
}

int placement_add_mapped(struct placement *placement, const struct programs *programs,
			 const struct probe_plan *plan, const struct maps *maps)
{
	placement->is_stalled = false;
	/* A process that is ending has none. */
	if (!maps->mappings.count)
		return 0;
	if (placement->is_orphaned)
		return move_to_live_thread(placement, programs, plan, maps);
	placement->thread = placement->thread ?: maps->thread;
	return add_mapped(placement, programs, plan, maps);
}

const char *placement_untimed(const struct placement *placement)
{
	VEC_FOR(call, placement->tail_calls.list) {
		if (!call->is_found && needs_exits(&call->caller) &&
		    !placement->removed[call->caller.group])
			return call->caller.name;
	}
	return placement->untimed;
}

void placement_remove(struct placement *placement, int group)
{
	placement->removed[group] = true;
	map_free(&placement->sites[group]);
	address_locks_close(placement->pid, &placement->fds[group]);
}

int placement_restore(struct placement *placement, const struct programs *programs,
		      const struct probe_plan *plan, unsigned groups)
{
	struct map files = placement->files;
	struct probe_plan only = *plan;
	struct maps maps;
	int err = maps_read(placement->pid, &maps);

	for (int group = 0; group < PLACEMENT_GROUPS; group++) {
		if (groups >> group & 1)
			placement->removed[group] = false;
		else if (group < SYMBOL_GROUPS)
			only.skips[group] = true;
	}
	placement->is_stalled |= err == -ETIMEDOUT;
	/* Go through the files again, without forgetting which are done for the other groups. */
	placement->files = (struct map){ 0 };
	if (!err) {
		err = add_mapped(placement, programs, &only, &maps);
		maps_free(&maps);
	}
	map_free(&placement->files);
	/* The next try must go through them all. */
	if (placement->is_stalled)
		map_free(&files);
	placement->files = files;
	return err == -ENOMEM ? err : 0;
}

void placement_free(struct placement *placement)
{
	for (int group = 0; group < PLACEMENT_GROUPS; group++)
		placement_remove(placement, group);
	if (placement->thread)
		address_locks_forget(placement->pid);
	map_free(&placement->files);
	tail_calls_free(&placement->tail_calls);
}
