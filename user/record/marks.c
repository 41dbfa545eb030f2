#include <stdio.h>

#include "hal/abi/frameworks.h"
#include "user/record/state.h"

/* Ends that were lost leave their starts behind. */
#define MOST_OPEN 65536
#define MOST_DOMAINS 4096
#define DEFAULT_DOMAIN "default"
#define LEFT_OUT (1ULL << 32)
#define OF_FUNCTION (1ULL << 32)

struct open_range {
	uint64_t start_ns;
	uint64_t domain;
	enum mark_type type;
	char text[EVENT_NAME_SIZE];
};

static bool is_listed(const char *list, const char *name)
{
	for (size_t length; *(list += strspn(list, ", ")); list += length) {
		length = strcspn(list, ",");
		if (strncmp(list, name, strlen(name)) == 0 &&
		    strspn(list + strlen(name), " ") == length - strlen(name))
			return true;
	}
	return false;
}

/* As for the vendor, a list of domains to include overrules one to exclude. */
static uint64_t domain_named(struct recorder *recorder, const char *name)
{
	const struct domain_filter *filter = &recorder->options->domains;
	bool is_wanted = filter->included ? is_listed(filter->included, name)
					  : !filter->excluded || !is_listed(filter->excluded, name);
	uint32_t text =
		strcmp(name, DEFAULT_DOMAIN) ? journal_lasting_text(&recorder->journal, name) : 0;

	return is_wanted ? text : LEFT_OUT;
}

static uint64_t domain_of(struct recorder *recorder, struct process *process, uint32_t handle)
{
	const struct domain_filter *filter = &recorder->options->domains;
	struct marks *marks = &process->marks;
	char name[32];

	if (!handle)
		return domain_named(recorder, DEFAULT_DOMAIN);
	if (map_find(&marks->domains, handle) || marks->domains.count >= MOST_DOMAINS)
		return map_get(&marks->domains, handle);
	snprintf(name, sizeof(name), "domain %u", ++marks->unnamed_domains);
	if (filter->included || filter->excluded)
		journal_warning(
			&recorder->journal, process->pid,
			"An mstx domain was made before we attached, or its text could not "
			"be read. So its name is unknown and its marks are kept, whatever the "
			"filters say. To see domains being made, use `record -- COMMAND`.");
	journal_check(&recorder->journal, map_set(&marks->domains, handle,
						  journal_lasting_text(&recorder->journal, name)));
	return map_get(&marks->domains, handle);
}

static struct open_range *take_out(struct map *ranges, uint64_t key)
{
	struct open_range *range = map_pointer(ranges, key);

	map_remove(ranges, key);
	return range;
}

static void free_ranges(struct map *ranges)
{
	MAP_FOR(slot, *ranges)
		free(map_pointer(ranges, slot->key));
	map_free(ranges);
}

static void put(struct journal *journal, struct map *ranges, uint64_t key, struct open_range *range)
{
	free(take_out(ranges, key));
	if (ranges->count == MOST_OPEN)
		free_ranges(ranges);
	if (range && map_set(ranges, key, (uintptr_t)range) == 0)
		return;
	free(range);
	journal_check(journal, -ENOMEM);
}

static void begin(struct recorder *recorder, struct marks *marks, const struct event *event,
		  uint64_t domain, const char *text)
{
	struct open_range *range = malloc(sizeof(*range));

	if (range) {
		*range = (struct open_range){ event->time_ns, domain, event->mark.type, "" };
		snprintf(range->text, sizeof(range->text), "%s", text);
	}
	put(&recorder->journal, &marks->starts, event->tid, range);
}

bool marks_take_id(struct recorder *recorder, struct process *process, const struct event *call)
{
	struct marks *marks = &process->marks;
	struct open_range *range = take_out(&marks->starts, call->tid);
	bool is_stored = range && range->type != MARK_DOMAIN && !(range->domain & LEFT_OUT);

	if (range && range->type != MARK_DOMAIN) {
		put(&recorder->journal, &marks->open,
		    (range->type == MARK_FUNCTION_START ? OF_FUNCTION : 0) | call->call.result,
		    range);
		return is_stored;
	}
	if (range && range->text[0] && marks->domains.count < MOST_DOMAINS)
		journal_check(&recorder->journal, map_set(&marks->domains, call->call.result,
							  domain_named(recorder, range->text)));
	free(range);
	return false;
}

/* Autograd ends a RecordFunction of its own for each node, and ours is ended twice. */
static struct open_range *take_function(struct marks *marks, struct event *event)
{
	uint32_t address = event->mark.range;
	struct open_range *range;

	event->mark.range = address - RECORD_FUNCTION_AT;
	range = take_out(&marks->open, OF_FUNCTION | event->mark.range);
	if (range)
		return range;
	event->mark.range = address - OLDER_RECORD_FUNCTION_AT;
	return take_out(&marks->open, OF_FUNCTION | event->mark.range);
}

static bool end(struct recorder *recorder, struct process *process, struct event *event)
{
	struct open_range *range = event->mark.type == MARK_FUNCTION_END
					   ? take_function(&process->marks, event)
					   : take_out(&process->marks.open, event->mark.range);
	/* Its end may have passed between bursts, and this one be another's. */
	bool is_stored = range && !(range->domain & LEFT_OUT) &&
			 !(process->arming.resting & SOURCE_MARKS &&
			   range->start_ns < process->arming.rest.end_ns);

	if (is_stored) {
		event->mark.type = MARK_RANGE_END;
		event->mark.text = journal_text(&recorder->journal, range->text);
		event->mark.domain = range->domain;
		event->mark.duration_ns = MAX(event->time_ns - range->start_ns, 1);
	}
	free(range);
	return is_stored;
}

/* The probe for the ends is hit for each node of a backward pass, so only such a job gets it. */
static void probe_ranges(struct recorder *recorder, struct process *process)
{
	if (process->placement.wants_ranges || !process->is_job ||
	    arming_rests(process, SOURCE_MARKS, monotonic_ns()))
		return;
	process->placement.wants_ranges = true;
	journal_check(&recorder->journal,
		      placement_restore(&process->placement, recorder->programs,
					&recorder->options->plan, 1U << GROUP_RANGES));
}

bool marks_take(struct recorder *recorder, struct process *process, struct event *event,
		const char *text)
{
	uint64_t domain = 0;

	switch (event->mark.type) {
	case MARK_CUE:
		return true;
	case MARK_RANGE_END:
	case MARK_FUNCTION_END:
		return end(recorder, process, event);
	case MARK_DOMAIN:
		begin(recorder, &process->marks, event, 0, text);
		return false;
	case MARK_FRAMEWORK:
		if (!is_builtin_range(text))
			probe_ranges(recorder, process);
		if (!is_optimizer_step(text))
			return false;
		break;
	default:
		domain = event->mark.type == MARK_FUNCTION_START
				 ? journal_lasting_text(&recorder->journal, FUNCTION_DOMAIN)
				 : domain_of(recorder, process, event->mark.domain);
		if (event->mark.type == MARK_POINT)
			break;
		begin(recorder, &process->marks, event, domain, text);
		event->mark.type = MARK_RANGE_START;
	}
	if (domain & LEFT_OUT)
		return false;
	event->mark.domain = domain;
	event->mark.text = journal_text(&recorder->journal, text);
	return true;
}

void marks_free(struct marks *marks)
{
	free_ranges(&marks->starts);
	free_ranges(&marks->open);
	map_free(&marks->domains);
}
