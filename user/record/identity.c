#include "user/record/identity.h"

#include <stdio.h>

#include "analysis/trace/properties.h"
#include "hal/abi/symbols.h"
#include "user/process/environment.h"
#include "user/process/proc_files.h"

#define FIRST_INTERVAL_NS (100 * NS_PER_MS)
#define LAST_INTERVAL_NS (10 * NS_PER_S)

struct reading {
	struct identity *identity;
	struct journal *journal;
	pid_t pid;
	int rank, rank_id;
};

static void store(const struct reading *reading, const char *name, const char *value)
{
	uint64_t key = hash_bytes(name, strlen(name)), hash = hash_bytes(value, strlen(value));
	const uint64_t *stored = map_find(&reading->identity->stored, key);

	if (!reading->journal || (stored && *stored == hash))
		return;
	journal_property(reading->journal, reading->pid, name, "%s", value);
	journal_check(reading->journal, map_set(&reading->identity->stored, key, hash));
}

static int take_variable(void *context, const char *name, const char *value)
{
	struct reading *reading = context;
	char property[64];

	if (strcmp(name, "RANK") == 0)
		reading->rank = rank_from_variables(value, NULL);
	if (strcmp(name, "RANK_ID") == 0)
		reading->rank_id = rank_from_variables(NULL, value);
	snprintf(property, sizeof(property), PROPERTY_ENV_PREFIX "%s", name);
	store(reading, property, value);
	return 0;
}

bool identity_is_due(const struct identity *identity)
{
	return monotonic_ns() >= identity->read_ns + identity->interval_ns;
}

void identity_read(struct identity *identity, pid_t pid, struct journal *journal)
{
	struct reading reading = { identity, journal, pid, -1, -1 };
	struct process_status status;

	identity->read_ns = monotonic_ns();
	identity->interval_ns =
		MIN(MAX(2 * identity->interval_ns, FIRST_INTERVAL_NS), LAST_INTERVAL_NS);
	/* One that is ending has lost its title. */
	if (journal && process_status_read(pid, &status) == 0 &&
	    !(status.is_exiting && identity->stored.count)) {
		process_complete_name(pid, status.name);
		store(&reading, PROPERTY_NAME, status.name);
	}
	environment_read(pid, identity->environ_at, vendor_variables, take_variable, &reading);
	identity->rank = reading.rank >= 0 ? reading.rank : reading.rank_id;
}

void identity_free(struct identity *identity)
{
	map_free(&identity->stored);
}
