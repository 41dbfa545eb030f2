#include "analysis/ranks/collectives.h"

#include <math.h>

#include "analysis/ranks/ranks.h"
#include "hal/abi/collectives.h"

#define MOST_TOTALS 1024

struct collective_total *collectives_total(struct collectives *collectives, const struct job *job,
					   const struct span *call)
{
	struct collective_total added = { call->code, call->arguments[1],
					  .element_type = call->element_type };

	VEC_FOR(total, collectives->totals) {
		if (total->call == added.call && total->communicator == added.communicator)
			return total;
	}
	added.group = job_group_name(job, added.communicator);
	return collectives->totals.count == MOST_TOTALS || VEC_PUSH(collectives->totals, added)
		       ? NULL
		       : VEC_LAST(collectives->totals);
}

double collective_call_bytes(const struct span *call)
{
	return hccl_type_size(call->element_type)
		       ? (double)call->arguments[0] * hccl_type_size(call->element_type)
		       : NAN;
}

void collective_count(struct collective_total *total, const struct span *call)
{
	total->count++;
	total->bytes += collective_call_bytes(call);
	total->element_type = total->element_type == call->element_type ? total->element_type : 0;
}

double collective_elapsed_ns(const struct collectives *collectives,
			     const struct collective_total *total)
{
	return collectives->known_ns ? total->head_ns * collectives->scale : NAN;
}

double collective_wait_ns(const struct collectives *collectives,
			  const struct collective_total *total)
{
	return collectives->known_ns ? total->exposed_ns * collectives->scale : NAN;
}

/* The most that they may have taken, given so many samples. */
static double longest_ns(const struct collectives *collectives, double head_ns)
{
	return collectives->known_ns
		       ? collectives->scale * (head_ns + 3 * sqrt(head_ns * collectives->cell_ns) +
					       5 * collectives->cell_ns)
		       : NAN;
}

double collective_least_bandwidth(const struct collectives *collectives,
				  const struct collective_total *total)
{
	return total->bytes * NS_PER_S / longest_ns(collectives, total->head_ns);
}

static bool is_in(const struct collective_total *total, const char *group)
{
	return total->group && strcmp(total->group, group) == 0;
}

bool collectives_use(const struct collectives *collectives, const char *group)
{
	VEC_FOR(total, collectives->totals) {
		if (is_in(total, group))
			return true;
	}
	return false;
}

/* Two jobs on one host give their groups the same names. */
static bool has_room_for(const struct named_group *group, const struct rank *rank)
{
	VEC_FOR(member, group->members) {
		if (member->rank->launch != rank->launch ||
		    (rank->number >= 0 && member->rank->number == rank->number))
			return false;
	}
	return rank->world_size != 1;
}

static int join(struct named_group *group, const struct rank *rank)
{
	const struct collectives *collectives = &rank->progress->collectives;
	struct group_member member = { rank, 0 };
	double bytes = 0, head_ns = 0;
	uint64_t calls = 0;

	VEC_FOR(total, collectives->totals) {
		if (!is_in(total, group->name))
			continue;
		member.wait_ns += collective_wait_ns(collectives, total);
		bytes += total->bytes;
		head_ns += total->head_ns;
		calls += total->count;
		group->is_point_to_point &= call_is_point_to_point(total->call);
	}
	if (!group->members.count) {
		group->calls = calls;
		group->bytes = bytes;
	}
	group->least_bandwidth =
		fmax(group->least_bandwidth, bytes * NS_PER_S / longest_ns(collectives, head_ns));
	return VEC_PUSH(group->members, member);
}

static int place(named_groups *groups, const struct rank *rank, const char *name)
{
	VEC_FOR(group, *groups) {
		if (strcmp(group->name, name) != 0)
			continue;
		if (VEC_BACK(group->members).rank == rank)
			return 0;
		if (has_room_for(group, rank))
			return join(group, rank);
	}
	if (VEC_PUSH(*groups, (struct named_group){ name, .least_bandwidth = NAN,
						    .is_point_to_point = true }))
		return -ENOMEM;
	return join(&VEC_BACK(*groups), rank);
}

static int by_name(const void *a, const void *b)
{
	const struct named_group *first = a, *second = b;

	return strverscmp(first->name, second->name)
		       ?: COMPARE(first->members.items[0].rank, second->members.items[0].rank);
}

int named_groups_form(struct ranks *ranks)
{
	int err = 0;

	VEC_FOR(rank, ranks->all) {
		VEC_FOR(total, rank->progress->collectives.totals) {
			if (!err && total->group)
				err = place(&ranks->named_groups, rank, total->group);
		}
	}
	if (!err)
		VEC_SORT(ranks->named_groups, by_name);
	return err;
}

void named_groups_free(named_groups *groups)
{
	VEC_FOR(group, *groups)
		VEC_FREE(group->members);
	VEC_FREE(*groups);
}

/* Megatron and its kin give neighbouring ranks the tensors, and every nth the data. */
const char *named_group_role(const struct named_group *group)
{
	const struct rank *first = group->members.items[0].rank;
	int64_t count = (int64_t)group->members.count;

	if (group->is_point_to_point)
		return "pipeline";
	if (count < 2 || first->number < 0 || count >= first->world_size)
		return NULL;
	return VEC_BACK(group->members).rank->number - first->number == count - 1 ? "tensor"
										  : "data";
}
