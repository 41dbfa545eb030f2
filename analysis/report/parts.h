/* The parts of a report on a job's tensors, collectives, data, ranges, network and host. */
#pragma once

#include "analysis/ranks/ranks.h"
#include "analysis/support/json_out.h"

/* Each leaves out what is not known, and returns 0 or -errno. */
typedef int part_printer(const struct findings *findings, FILE *out);
typedef int part_writer(const struct findings *findings, struct json_out *json);

part_printer memory_print, collectives_print, data_print, ranges_print, network_print, usage_print;
part_writer memory_write_json, collectives_write_json, data_write_json, ranges_write_json,
	network_write_json, usage_write_json;

/* The groups of all ranks, where --parallel-strategy asked for them. */
void groups_print(const struct ranks *ranks, FILE *out);
void groups_write_json(const struct ranks *ranks, struct json_out *json);

/* Why the slowest of one range was slow. */
int range_print(struct findings *findings, const struct range_total *range, FILE *out);
int range_write_json(struct findings *findings, const struct range_total *range,
		     struct json_out *json);
