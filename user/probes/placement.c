#include "user/probes/placement.h"

#include <stdio.h>
#include <sys/stat.h>

#include "analysis/support/map.h"
#include "analysis/support/text.h"
#include "user/probes/sites.h"
#include "user/process/proc_files.h"

/* Probing one file. */
struct work {
	struct placement *placement;
	const struct programs *programs;
	struct elf_file *elf;
	const char *path;
	struct map placed; /* several functions may share an instruction */
};

/* Offsets that wait to be attached together, which is much quicker than one by one. */
struct batch {
	const char *role;
	int group;
	VEC(uint64_t) offsets;
};

static int flush(struct work *work, struct batch *batch)
{
	struct placement *placement = work->placement;
	struct uprobe_target target = { work->path, placement->pid, batch->offsets.items,
					batch->offsets.count };
	int err = target.count ? programs_attach(work->programs, batch->role, &target,
						 &placement->fds[batch->group])
			       : 0;

	VEC_FREE(batch->offsets);
	if (err && err != -ESRCH && !placement->refusal)
		placement->refusal = err;
	return err == -ENOMEM ? err : 0;
}

static int add_offset(struct work *work, struct batch *batch, const char *role, int group,
		      uint64_t offset)
{
	uint64_t *placed =
		map_insert(&work->placed, hash_mix(hash_bytes(role, strlen(role)), offset));

	if (!placed)
		return -ENOMEM;
	if ((*placed)++)
		return 0;
	if (batch->role && (batch->group != group || strcmp(batch->role, role) != 0) &&
	    flush(work, batch))
		return -ENOMEM;
	batch->role = role;
	batch->group = group;
	return VEC_PUSH(batch->offsets, offset);
}

/* `symbols` ends with a NULL name. Exits go first, so that no entry is left without its own. */
static int place(struct work *work, const struct vendor_symbol *symbols, const bool *skips,
		 bool exits)
{
	struct placement *placement = work->placement;
	struct batch batch = { 0 };
	int err = 0;

	for (const struct vendor_symbol *symbol = symbols; !err && symbol->name; symbol++) {
		int group = symbol->group;
		struct probe_sites sites;

		if ((group < SYMBOL_GROUPS && skips[group]) || placement->removed[group] ||
		    probe_sites_find(work->elf, symbol->name, symbol->arguments, &sites))
			continue;
		/* Ioctls time the runtime's copies and allocations well enough. */
		if (symbol->exit_role && !(sites.exit_count && sites.exits_complete) &&
		    (group != GROUP_CALLS || !text_starts_with(symbol->name, "rt")))
			placement->untimed = symbol->name;
		if (symbol->exit_role && !sites.exit_count)
			continue;
		for (size_t i = 0; exits && symbol->exit_role && !err && i < sites.exit_count; i++)
			err = add_offset(work, &batch, symbol->exit_role, group, sites.exits[i]);
		if (exits)
			continue;
		err = add_offset(work, &batch, symbol->entry_role, group, sites.entry);
		placement->symbols[group] += group != GROUP_SENDS || !symbol->exit_role;
		if (group == GROUP_SENDS && !symbol->exit_role)
			placement->single_steps[strcmp(symbol->entry_role, "task_send") == 0
							? ROUTE_TASK_SEND
							: ROUTE_MESSAGE_SEND] =
				!sites.entry_emulated;
	}
	return flush(work, &batch) ? -ENOMEM : err;
}

static int place_both(struct work *work, const struct vendor_symbol *symbols, const bool *skips)
{
	int err = place(work, symbols, skips, true);

	return err ? err : place(work, symbols, skips, false);
}

static int place_user_probe(struct work *work, const struct probe_plan *plan, size_t number)
{
	bool is_step = number == USER_PROBES;
	int group = is_step ? GROUP_STEP : GROUP_TIMED;
	size_t before = work->placement->symbols[group];
	char role[32];
	struct vendor_symbol symbols[2] = { {
		.name = is_step ? plan->step.symbol : plan->timed[number].symbol,
		.group = group,
		.entry_role = is_step ? "step_probe" : role,
		.exit_role = is_step ? NULL : "call_exit",
	} };
	int err;

	snprintf(role, sizeof(role), "user_%zu", number);
	err = place_both(work, symbols, plan->skips);
	if (work->placement->symbols[group] > before)
		work->placement->user_probes_placed |= 1U << number;
	return err;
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

/* A bit for each of the user's probes that is in this file, as in `user_probes_placed`. */
static uint32_t user_probes_in(const struct probe_plan *plan, const char *name)
{
	uint32_t wanted =
		plan->step.text && is_named(name, plan->step.library) ? 1U << USER_PROBES : 0;

	for (size_t i = 0; i < plan->timed_count; i++)
		wanted |= (uint32_t)is_named(name, plan->timed[i].library) << i;
	return wanted;
}

static int place_file(struct work *work, const struct probe_plan *plan, const char *name)
{
	uint32_t wanted = user_probes_in(plan, name);
	int err = elf_file_open(work->path, &work->elf);

	if (err)
		return err == -ENOMEM ? err : 0;
	if (is_vendor_library(name))
		err = place_both(work, vendor_symbols, plan->skips);
	for (size_t number = 0; !err && number <= USER_PROBES; number++) {
		if (wanted >> number & 1)
			err = place_user_probe(work, plan, number);
	}
	work->placement->placed_ns = monotonic_ns();
	elf_file_free(work->elf);
	map_free(&work->placed);
	return err;
}

int placement_add_file(struct placement *placement, const struct programs *programs,
		       const struct probe_plan *plan, const char *name, const char *open_path)
{
	struct work work = { .placement = placement, .programs = programs, .path = open_path };
	struct stat status;
	uint64_t identity;

	if ((!is_vendor_library(name) && !user_probes_in(plan, name)) || stat(open_path, &status))
		return 0;
	identity = hash_mix(hash_mix(0, status.st_dev), status.st_ino);
	VEC_FOR(file, placement->files) {
		if (*file == identity)
			return 0;
	}
	return VEC_PUSH(placement->files, identity) ? -ENOMEM : place_file(&work, plan, name);
}

int placement_add_mapped(struct placement *placement, const struct programs *programs,
			 const struct probe_plan *plan, const struct maps *maps)
{
	char path[MAPPING_PATH_SIZE];
	int err = 0;

	/* The HAL last, so that whatever explains a send is live by the time one is seen. */
	for (int is_hal = 0; is_hal < 2; is_hal++) {
		VEC_FOR(mapping, maps->mappings) {
			if (err || mapping_is(mapping, HAL_LIBRARY) != is_hal)
				continue;
			mapping_path(maps, mapping, path);
			err = placement_add_file(placement, programs, plan, mapping->path, path);
		}
	}
	return err;
}

void placement_remove(struct placement *placement, int group)
{
	placement->removed[group] = true;
	close_on_the_side(&placement->fds[group]);
}

int placement_restore(struct placement *placement, const struct programs *programs,
		      enum symbol_group group)
{
	__typeof__(placement->files) files = placement->files;
	struct probe_plan plan = { 0 };
	struct maps maps;
	int err = maps_read(placement->pid, &maps);

	if (err)
		return err == -ENOMEM ? err : 0;
	for (enum symbol_group other = 0; other < SYMBOL_GROUPS; other++)
		plan.skips[other] = other != group;
	placement->removed[group] = false;
	/* Go through the files again, without forgetting which are done for the other groups. */
	memset(&placement->files, 0, sizeof(placement->files));
	err = placement_add_mapped(placement, programs, &plan, &maps);
	VEC_FREE(placement->files);
	placement->files = files;
	maps_free(&maps);
	return err;
}

void placement_free(struct placement *placement)
{
	for (int group = 0; group < PLACEMENT_GROUPS; group++)
		placement_remove(placement, group);
	VEC_FREE(placement->files);
}
