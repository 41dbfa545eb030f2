/* The AI Cores' samples, added up over the cores of each type. */
#include <math.h>

#include "analysis/counters/channel.h"

#define MOST_HZ 1e10

struct core_totals {
	size_t cores;
	double busy;
	struct pmu_share shares[PMU_METRICS];
};

struct cores {
	struct channel_reading *channel;
	const struct pmu_program *programs[PMU_CORES];
	struct sample_round round;
	struct core_totals totals[PMU_CORES];
	double hz, busiest;
};

static void add_metrics(struct cores *cores, enum pmu_core type, struct interval extent)
{
	const struct pmu_metric *metrics = cores->programs[type]->metrics;

	for (size_t i = 0; metrics[i].names[type]; i++) {
		const struct pmu_metric *metric = &metrics[i];
		struct pmu_share share = cores->totals[type].shares[i];

		channel_add(cores->channel, metric->names[type], WHOLE_DEVICE, extent,
			    share.amount / (metric->basis == PER_SECOND ? seconds_of(extent)
									: share.base));
	}
}

static void end_round(struct cores *cores)
{
	struct channel_reading *channel = cores->channel;
	struct interval extent = round_end(&cores->round);

	for (int type = 0; type < PMU_CORES; type++) {
		const struct core_totals *totals = &cores->totals[type];

		if (!totals->cores)
			continue;
		channel_add(channel, type == PMU_CORE_CUBE ? COUNTER_AICORE : COUNTER_VECTOR,
			    WHOLE_DEVICE, extent, 100 * totals->busy / (double)totals->cores);
		add_metrics(cores, type, extent);
	}
	if (channel->id != CHANNEL_VECTOR_CORE && isfinite(cores->hz))
		channel_add(channel, COUNTER_BUSIEST_CORE, WHOLE_DEVICE, extent,
			    100 * cores->busiest);
	memset(cores->totals, 0, sizeof(cores->totals));
	cores->busiest = 0;
}

/* A throttled core has fewer cycles to spend. NaN if no frequency is known. */
static double frequency_during(const struct device *device, struct interval extent)
{
	double mhz = series_mean(device_series(device, COUNTER_AICORE_MHZ), extent);

	if (isnan(mhz) && device->identity.rated_mhz > 0)
		mhz = device->identity.rated_mhz;
	return mhz * 1e6;
}

static void count_events(struct cores *cores, const struct core_sample *sample)
{
	const struct pmu_program *program = cores->programs[sample->type];

	for (size_t i = 0; program->metrics[i].names[0]; i++) {
		const struct pmu_metric *metric = &program->metrics[i];
		struct pmu_share share =
			pmu_evaluate(program, metric, sample->counts, sample->cycles, cores->hz);
		bool is_shared =
			strcmp(metric->names[PMU_CORE_CUBE], metric->names[PMU_CORE_VECTOR]) == 0;
		struct pmu_share *total =
			&cores->totals[is_shared ? PMU_CORE_CUBE : sample->type].shares[i];

		total->amount += share.amount;
		total->base += share.base;
	}
}

static void take_sample(void *context, const uint8_t *record)
{
	struct cores *cores = context;
	struct channel_reading *channel = cores->channel;
	struct core_sample sample;
	struct interval extent;
	uint64_t time_ns;
	double busy;

	if (!core_sample_decode(channel->chip, channel->id, record, &sample))
		return;
	time_ns = channel_time(channel,
			       channel->chip->model == MODEL_950 ? DEVICE_CLOCK_SYSCNT
								 : DEVICE_CLOCK_MONOTONIC,
			       sample.time);
	if (!time_ns)
		return;
	if (cores->round.has[sample.core])
		end_round(cores);
	extent = round_enter(&cores->round, channel, sample.core, time_ns);
	if (cores->round.keys == 1)
		cores->hz = frequency_during(channel->reading->device, extent);
	if (!extent.end_ns)
		return;
	if ((double)sample.cycles > MOST_HZ * seconds_of(extent)) {
		channel->bad_records++;
		cores->round.extent = (struct interval){ 0 };
	}
	busy = (double)sample.cycles / cores->hz / seconds_of(extent);
	busy = busy > 1 ? 1 : busy;
	cores->totals[sample.type].cores++;
	cores->totals[sample.type].busy += busy;
	cores->busiest = fmax(cores->busiest, busy);
	count_events(cores, &sample);
}

void read_core_channel(struct channel_reading *channel)
{
	struct cores cores = { .channel = channel };

	for (int type = 0; type < PMU_CORES; type++) {
		cores.programs[type] = pmu_program(channel->chip, channel->setup.variant, type);
		if (!cores.programs[type])
			return;
	}
	channel_walk(channel, take_sample, &cores);
	end_round(&cores);
}
