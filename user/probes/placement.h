/* The uprobes of one process. */
#pragma once

#include "analysis/support/map.h"
#include "hal/abi/symbols.h"
#include "user/probes/programs.h"
#include "user/probes/tail_calls.h"
#include "user/process/maps.h"

/* A function that the user named, as LIBRARY:SYMBOL. */
struct user_probe {
	const char *text;
	char *library;
	const char *symbol;
};

struct probe_plan {
	bool skips[SYMBOL_GROUPS];
	struct user_probe timed[USER_PROBES];
	size_t timed_count;
	struct user_probe step; /* its text is NULL if there is none */
};

/* After the vendor's groups come the user's. */
enum {
	GROUP_TIMED = SYMBOL_GROUPS,
	GROUP_STEP,
	PLACEMENT_GROUPS
};

struct placement {
	pid_t pid;
	pid_t thread; /* that the kernel ties the probes to; 0 before the first */
	bool is_orphaned; /* the owner sets this when that thread exits */
	bool wants_ranges; /* GROUP_RANGES is left out until then */
	bool is_stalled; /* some file gave no answer, so add them again later */
	fd_list fds[PLACEMENT_GROUPS];
	bool removed[PLACEMENT_GROUPS]; /* and not to be placed in further files */
	size_t symbols[PLACEMENT_GROUPS]; /* that were found and probed */
	uint32_t user_probes_placed; /* bit N: timed[N]; bit USER_PROBES: the step probe */
	bool single_steps[2]; /* by enum send_route: no cheap instruction was found in that call */
	const char *untimed; /* see placement_untimed() */
	uint64_t placed_ns; /* when the last probe was placed */
	int refusal; /* the kernel's first, as -errno */
	struct map files; /* how far each has come */
	struct map sites[PLACEMENT_GROUPS]; /* that have a probe: functions may share one */
	struct tail_calls tail_calls;
};

/* Probes the libraries under `root`, before the process maps them. Returns 0 or -ENOMEM. */
int placement_add_expected(struct placement *placement, const struct programs *programs,
			   const struct probe_plan *plan, const char *root);
/* Probes what is not probed yet in the files that it maps. Returns 0 or -ENOMEM. */
int placement_add_mapped(struct placement *placement, const struct programs *programs,
			 const struct probe_plan *plan, const struct maps *maps);
/* Returns 0 or -errno, as probe_sites_find() does. */
int placement_find_sites(struct elf_file *elf, const struct vendor_symbol *symbol,
			 struct probe_sites *out);
/* A call with an end that no probe or ioctl would show, or NULL. */
const char *placement_untimed(const struct placement *placement);
void placement_remove(struct placement *placement, int group);
/* Brings back groups that were removed, a bit for each. */
int placement_restore(struct placement *placement, const struct programs *programs,
		      const struct probe_plan *plan, unsigned groups);
void placement_free(struct placement *placement);
