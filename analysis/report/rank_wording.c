#include "analysis/report/rank_wording.h"

#include <ctype.h>
#include <inttypes.h>

#include "analysis/support/text.h"
#include "hal/abi/collectives.h"

#define NAMED_RANKS 8

struct sentence word_rank(const struct rank *rank)
{
	const struct job *job = rank->findings->job;
	const char *host = trace_property(job->trace, PROPERTY_HOST);
	struct sentence sentence = { 0 };

	if (rank->number >= 0)
		say(&sentence, "rank %d (", rank->number);
	else if (job->host_devices.count)
		say(&sentence, "NPU %u (rank unknown, ", job->host_devices.items[0]);
	else
		say(&sentence, "a job (rank unknown, ");
	say(&sentence, "pid %u%s%.64s)", job->pid, host ? " on " : "", host ? host : "");
	return sentence;
}

struct sentence word_reason_culprit(const struct rank *rank, const struct reason *reason)
{
	struct sentence sentence = { 0 };
	char culprit[CULPRIT_SIZE];

	if (!reason->is_host)
		return sentence;
	culprit_describe(rank->findings->job, &reason->slice, culprit);
	if (!culprit[0] || reason->cause == CAUSE_HOST_CODE)
		return word_culprit(rank->findings, reason->cause);
	say(&sentence, "%s", culprit);
	return sentence;
}

struct sentence word_reason(const struct rank *rank, const struct reason *reason)
{
	struct sentence sentence = { 0 }, culprit = word_reason_culprit(rank, reason);

	if (reason->is_host)
		say(&sentence, "its host starves its NPU, by %s%s%s", cause_name(reason->cause),
		    culprit.length ? ": " : "", culprit.text);
	else
		say(&sentence, "more device work, or a slower NPU; the delay is not host-bound");
	return sentence;
}

struct sentence word_group(const struct rank_group *group)
{
	struct words late = percent_words(group->late_share);
	struct sentence sentence = { 0 };
	size_t count = group->members.count;

	if (group->outcome == GROUP_SLOW_RANK) {
		say(&sentence, "Slow rank: %s", word_rank(group->slowest).text);
		if (group->slow_count > 1)
			say(&sentence, ", with %zu more about as slow,", group->slow_count - 1);
		say(&sentence,
		    " keeps the others waiting for an estimated %s of the time (%zu ranks "
		    "compared).",
		    percent_words(group->slowest->late_share).text, count);
	} else if (group->outcome == GROUP_TAKING_TURNS) {
		say(&sentence,
		    "No one slow rank: %zu ranks take turns at being late, which keeps the rest "
		    "waiting for an estimated %s of the time.",
		    count, late.text);
	} else {
		say(&sentence, "No slow rank among %zu that run the same operators.", count);
		if (group->wait_share - group->late_share >= VERDICT_THRESHOLD)
			say(&sentence, " All spend about %s of the time in communication.",
			    percent_words(group->wait_share).text);
	}
	return sentence;
}

static void say_collective(struct sentence *sentence, const struct job *job,
			   const struct span *call)
{
	const char *type = hccl_type_name(call->element_type),
		   *group = job_group_name(job, call->arguments[1]);

	say(sentence, "%s", call_name(job->trace, call->code));
	if (call->arguments[0])
		say(sentence, " (count %" PRIu64 ")", call->arguments[0]);
	if (type)
		say(sentence, " of %s", type);
	if (group)
		say(sentence, " in %s", group);
}

static struct sentence word_disagreement(const struct hang *hang)
{
	const struct rank *waiter = hang->waiter, *other = hang->dissenter;
	struct sentence sentence = { 0 };

	if (!waiter)
		return sentence;
	say(&sentence, "%s waits in ", word_rank(waiter).text);
	say_collective(&sentence, waiter->findings->job, &waiter->progress->head_call);
	say(&sentence, ", but %s of that group ", word_rank(other).text);
	if (other->standstill == STILL_IN_COLLECTIVE) {
		say(&sentence, "is in ");
		say_collective(&sentence, other->findings->job, &other->progress->head_call);
	} else {
		say(&sentence, "has not reached it");
	}
	return sentence;
}

struct sentence word_standstill(const struct rank *rank)
{
	static const char *const states[] = {
		[STILL_UNKNOWN] = "its queues were not seen",
		[STILL_IN_OLD_TASK] = "its NPU is in a task whose submission was not seen",
		[STILL_IN_OTHER_TASK] = "its NPU is stuck in a task that is no collective",
		[STILL_EMPTY] = "its NPU is idle, as its host sends nothing",
		[STILL_EXITED] = "it has exited",
	};
	const struct span *call = rank_last_collective(rank);
	const struct trace *trace = rank->findings->job->trace;
	struct sentence sentence = { 0 };

	if (rank->standstill == STILL_IN_COLLECTIVE)
		say(&sentence, "its NPU has waited %s in ",
		    duration_words((double)(trace->last_ns - rank->progress->head_since_ns)).text);
	else
		say(&sentence, "%s; %s", states[rank->standstill],
		    call ? "its host last called " : "no collective was seen");
	if (call)
		say_collective(&sentence, rank->findings->job, call);
	return sentence;
}

static bool are_in_one_collective(const struct hang *hang)
{
	const struct span *first = &hang->members.items[0]->progress->head_call;

	VEC_FOR(member, hang->members) {
		if ((*member)->standstill != STILL_IN_COLLECTIVE ||
		    (*member)->progress->head_call.code != first->code)
			return false;
	}
	return true;
}

static void say_missing(struct sentence *sentence, const struct hang *hang)
{
	size_t named = 0;

	VEC_FOR(member, hang->members) {
		if ((*member)->is_missing && named++ < NAMED_RANKS)
			say(sentence, "%s%s", named > 1 ? ", " : "", word_rank(*member).text);
	}
	if (named > NAMED_RANKS)
		say(sentence, " and %zu more", named - NAMED_RANKS);
	say(sentence, " %s missing: in no collective, while the rest %s.",
	    named == 1 ? "is" : "are", hang->is_certain ? "are stuck" : "wait");
}

struct sentence word_hang(const struct hang *hang)
{
	int64_t absent = hang->members.items[0]->world_size - (int64_t)hang->members.count;
	struct sentence sentence = { 0 }, disagreement = word_disagreement(hang);

	if (hang->is_certain)
		say(&sentence, "Hang: ");
	else
		say(&sentence, "Possible hang, with %s: ",
		    word_stall(hang->members.items[0]->findings->still_ns).text);
	if (hang->missing)
		say_missing(&sentence, hang);
	else if (hang->waiter)
		say(&sentence, "the ranks disagree.");
	else if (are_in_one_collective(hang))
		say(&sentence, "every rank below has reached its collective, so %s.",
		    absent > 0 || hang->members.count == 1
			    ? "they wait for communication or a peer"
			    : "look at the network, or for arguments that differ");
	else
		say(&sentence, "no rank is shown to be missing; compare where each is.");
	if (hang->waiter)
		say(&sentence, " %c%s.", toupper((unsigned char)*disagreement.text),
		    disagreement.text + 1);
	if (absent > 0)
		say(&sentence,
		    " %" PRId64 " of the job's %" PRId64
		    " ranks %s not recorded, or still at work; record all ranks.",
		    absent, hang->members.items[0]->world_size, absent == 1 ? "was" : "were");
	return sentence;
}
