#include <inttypes.h>
#include <math.h>

#include "analysis/counters/words.h"
#include "analysis/report/parts.h"
#include "analysis/report/ranks.h"
#include "analysis/support/sentence.h"
#include "hal/abi/collectives.h"

#define SHOWN_COLLECTIVES 12
#define SHOWN_GROUPS 32
#define SHOWN_MEMBERS 8

static struct words time_words(double ns)
{
	return isnan(ns) ? (struct words){ "?" } : duration_words(ns);
}

static double hidden_share(const struct collective_total *total)
{
	return 1 - total->exposed_ns / total->head_ns;
}

int collectives_print(const struct findings *findings, FILE *out)
{
	const struct collectives *all = &findings->progress->collectives;
	size_t shown = 0;

	VEC_FOR(total, all->totals) {
		if (!total->count || shown++ >= SHOWN_COLLECTIVES)
			continue;
		if (shown == 1)
			fprintf(out,
				"\nCollectives, with estimated times\n  %7s %10s %9s %7s %12s  "
				"%s\n",
				"calls", "bytes", "waited", "hidden", "at least", "name");
		fprintf(out, "  %7" PRIu64 " %10s %9s %7s %12s  %s%s%s\n", total->count,
			counter_words("_bytes", total->bytes).text,
			time_words(collective_wait_ns(all, total)).text,
			counter_words("_ratio", hidden_share(total)).text,
			counter_words("_bytes_per_s", collective_least_bandwidth(all, total)).text,
			call_name(findings->job->trace, total->call), total->group ? " in " : "",
			total->group ?: "");
	}
	if (shown > SHOWN_COLLECTIVES)
		fprintf(out, "  and %zu more; --json lists all\n", shown - SHOWN_COLLECTIVES);
	return 0;
}

static void write_mode(const struct job *job, struct json_out *json)
{
	if (!job_property(job, PROPERTY_PARALLEL_MODE))
		return;
	json_open(json, "parallel_strategy", '{');
	json_text(json, "mode", job_property(job, PROPERTY_PARALLEL_MODE));
	json_if_known(json, "devices",
		      property_number(job_property(job, PROPERTY_PARALLEL_DEVICES), -1));
	json_if_known(json, "pipeline_stages",
		      property_number(job_property(job, PROPERTY_PIPELINE_STAGES), -1));
	json_close(json, '}');
}

int collectives_write_json(const struct findings *findings, struct json_out *json)
{
	const struct collectives *all = &findings->progress->collectives;

	write_mode(findings->job, json);
	json_open(json, "collectives", '[');
	VEC_FOR(total, all->totals) {
		if (!total->count)
			continue;
		json_open(json, NULL, '{');
		json_text(json, "name", call_name(findings->job->trace, total->call));
		json_text(json, "group", total->group);
		json_text(json, "type", hccl_type_name(total->element_type));
		json_integer(json, "count", (int64_t)total->count);
		json_whole(json, "bytes", total->bytes);
		json_whole(json, "wait_ns", collective_wait_ns(all, total));
		json_whole(json, "elapsed_ns", collective_elapsed_ns(all, total));
		json_number(json, "hidden_fraction", hidden_share(total));
		json_whole(json, "least_bytes_per_s", collective_least_bandwidth(all, total));
		json_close(json, '}');
	}
	json_close(json, ']');
	return 0;
}

static struct sentence word_members(const struct named_group *group)
{
	struct sentence sentence = { 0 };

	for (size_t i = 0; i < MIN(group->members.count, SHOWN_MEMBERS); i++) {
		const struct rank *rank = group->members.items[i].rank;

		say(&sentence, rank->number >= 0 ? "%s%d" : "%spid %d", i ? "," : "",
		    rank->number >= 0 ? rank->number : (int)rank->findings->job->pid);
	}
	if (group->members.count > SHOWN_MEMBERS)
		say(&sentence, " and %zu more", group->members.count - SHOWN_MEMBERS);
	return sentence;
}

void groups_print(const struct ranks *ranks, FILE *out)
{
	const struct job *job =
		ranks && ranks->all.count ? ranks->all.items[0].findings->job : NULL;

	if (!job || !trace_property(job->trace, PROPERTY_PARALLEL_STRATEGY))
		return;
	if (job_property(job, PROPERTY_PARALLEL_MODE))
		fprintf(out,
			"\nMindSpore's parallel mode is %s; devices: %s, pipeline stages: %s\n",
			job_property(job, PROPERTY_PARALLEL_MODE),
			job_property(job, PROPERTY_PARALLEL_DEVICES) ?: "?",
			job_property(job, PROPERTY_PIPELINE_STAGES) ?: "?");
	if (!ranks->named_groups.count) {
		fprintf(out, "\nNo collective was seen in a group whose name could be read.\n");
		return;
	}
	fprintf(out,
		"\nGroups, with the role that their ranks suggest\n  %-18s %-9s %7s %10s %12s  "
		"%s\n",
		"name", "role", "calls", "bytes", "at least", "recorded ranks");
	for (size_t i = 0; i < MIN(ranks->named_groups.count, SHOWN_GROUPS); i++) {
		const struct named_group *group = &ranks->named_groups.items[i];

		fprintf(out, "  %-18s %-9s %7" PRIu64 " %10s %12s  %s\n", group->name,
			named_group_role(group) ?: "-", group->calls,
			counter_words("_bytes", group->bytes).text,
			counter_words("_bytes_per_s", group->least_bandwidth).text,
			word_members(group).text);
	}
	if (ranks->named_groups.count > SHOWN_GROUPS)
		fprintf(out, "  and %zu more; --json lists all\n",
			ranks->named_groups.count - SHOWN_GROUPS);
}

void groups_write_json(const struct ranks *ranks, struct json_out *json)
{
	json_open(json, "groups", '[');
	VEC_FOR(group, ranks->named_groups) {
		json_open(json, NULL, '{');
		json_text(json, "name", group->name);
		json_text(json, "likely_role", named_group_role(group));
		json_integer(json, "count", (int64_t)group->calls);
		json_whole(json, "bytes", group->bytes);
		json_whole(json, "least_bytes_per_s", group->least_bandwidth);
		json_open(json, "ranks", '[');
		VEC_FOR(member, group->members) {
			rank_open_json(json, NULL, member->rank);
			json_whole(json, "wait_ns", member->wait_ns);
			json_close(json, '}');
		}
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
}
