/* The NPU's network, and the host's curves. */
#include <inttypes.h>
#include <math.h>

#include "analysis/counters/words.h"
#include "analysis/job/curves.h"
#include "analysis/job/network.h"
#include "analysis/report/parts.h"
#include "analysis/report/wrap.h"
#include "analysis/verdict/device_figures.h"

static struct sentence word_burst(const struct network *network, const struct network_burst *burst)
{
	struct sentence sentence = { 0 };

	say(&sentence,
	    "Step %" PRId64 " had about %s, and waited %s for communication, against the usual %s.",
	    burst->step->index, word_trouble(burst->trouble).text,
	    duration_words((double)burst->step->communication_ns).text,
	    duration_words(network->usual_wait_ns).text);
	return sentence;
}

int network_print(const struct findings *findings, FILE *out)
{
	struct network network;
	int err = network_find(findings, &network);
	struct sentence trouble = word_trouble(network.total);

	if (err || isnan(network.total.retries))
		return err;
	fprintf(out, "\nNetwork: %s out, %s in; %s\n",
		counter_words(COUNTER_NIC_TX,
			      job_counter(findings, COUNTER_NIC_TX, &findings->covered))
			.text,
		counter_words(COUNTER_NIC_RX,
			      job_counter(findings, COUNTER_NIC_RX, &findings->covered))
			.text,
		trouble.length ? trouble.text : "hardly any retries, pause frames or errors");
	for (size_t i = 0; i < MOST_BURSTS && network.bursts[i].step; i++)
		print_wrapped(out, "", 2, word_burst(&network, &network.bursts[i]).text);
	if (trouble.length && findings->communication_ns)
		print_wrapped(out, "", 2,
			      "That slows collectives. Retries mean lost packets, and pause frames "
			      "a congested switch: check the link with `hccn_tool -link_stat`, and "
			      "that HCCL_RDMA_TC and HCCL_RDMA_SL match the switch's PFC.");
	return 0;
}

static void write_trouble(struct network_trouble trouble, struct json_out *json)
{
	json_number(json, "roce_retries", round(trouble.retries));
	json_number(json, "pause_frames", round(trouble.pause_frames));
	json_number(json, "roce_errors", round(trouble.errors));
}

int network_write_json(const struct findings *findings, struct json_out *json)
{
	struct network network;
	int err = network_find(findings, &network);

	if (err || isnan(network.total.retries))
		return err;
	json_open(json, "network", '{');
	write_trouble(network.total, json);
	json_open(json, "bursts", '[');
	for (const struct network_burst *burst = network.bursts;
	     burst < network.bursts + MOST_BURSTS && burst->step; burst++) {
		json_open(json, NULL, '{');
		json_integer(json, "step", burst->step->index);
		write_trouble(burst->trouble, json);
		json_text(json, "summary", word_burst(&network, burst).text);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
	return 0;
}

static double peak_of(const struct findings *findings, const struct series *series)
{
	double peak = NAN;

	VEC_FOR(range, findings->covered)
		peak = fmax(peak, series_peak(series, *range));
	return peak;
}

int usage_print(const struct findings *findings, FILE *out)
{
	size_t shown = 0;

	VEC_FOR(series, findings_curves(findings)->series) {
		if (!curve_is_usage(series))
			continue;
		if (!shown++)
			fprintf(out, "\n%-34s %11s %11s\n", "The host and the job", "mean", "most");
		fprintf(out, "  %-32s %11s %11s\n", series->name,
			counter_words(series->name, series_mean_over(series, &findings->covered))
				.text,
			counter_words(series->name, peak_of(findings, series)).text);
	}
	return 0;
}

int usage_write_json(const struct findings *findings, struct json_out *json)
{
	if (!findings->job->trace->gauges.count)
		return 0;
	json_open(json, "host_usage", '{');
	VEC_FOR(series, findings_curves(findings)->series) {
		if (!curve_is_usage(series))
			continue;
		json_open(json, series->name, '{');
		json_number(json, "mean", series_mean_over(series, &findings->covered));
		json_number(json, "max", peak_of(findings, series));
		json_close(json, '}');
	}
	json_close(json, '}');
	return 0;
}
