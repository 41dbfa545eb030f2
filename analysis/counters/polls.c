/* Turns polled values into series, less those that cannot be believed. */
#include <math.h>

#include "analysis/counters/reading.h"

#define KIB 1024.0
#define MIB (KIB * KIB)
#define MOST_BYTES 4e12
/* A value speaks for the time since the one before, unless polls were missed in between. */
#define MOST_PERIODS 4
/* The driver may answer from a store that is this old. */
#define STALE_NS (300 * NS_PER_MS)
#define LONGEST_PERIOD_NS (60 * NS_PER_S)

static const struct meaning {
	const char *name;
	double unit, least, most;
	bool is_core_share; /* these read 0 while anybody profiles the device */
} meanings[POLLED_QUANTITIES] = {
	[POLLED_AICORE_PERCENT] = { COUNTER_AICORE, 1, 0, 100, true },
	[POLLED_VECTOR_PERCENT] = { COUNTER_VECTOR, 1, 0, 100, true },
	[POLLED_CUBE_PERCENT] = { COUNTER_CUBE, 1, 0, 100, true },
	[POLLED_NPU_PERCENT] = { COUNTER_NPU, 1, 0, 100, true },
	[POLLED_AICPU_PERCENT] = { COUNTER_AICPU, 1, 0, 100, false },
	[POLLED_HBM_BANDWIDTH_PERCENT] = { COUNTER_HBM_BANDWIDTH, 1, 0, 100, false },
	[POLLED_DDR_BANDWIDTH_PERCENT] = { COUNTER_DDR_BANDWIDTH, 1, 0, 100, false },
	[POLLED_HBM_USED] = { COUNTER_HBM_USED, MIB, 0, MOST_BYTES, false },
	[POLLED_HBM_TOTAL] = { COUNTER_HBM_TOTAL, MIB, 1, MOST_BYTES, false },
	[POLLED_DDR_USED_MIB] = { COUNTER_DDR_USED, MIB, 0, MOST_BYTES, false },
	[POLLED_DDR_TOTAL_MIB] = { COUNTER_DDR_TOTAL, MIB, 1, MOST_BYTES, false },
	[POLLED_AICORE_MHZ] = { COUNTER_AICORE_MHZ, 1, 1, 10000, false },
	[POLLED_HBM_MHZ] = { "hbm_mhz", 1, 0, 20000, false },
	[POLLED_DECIWATTS] = { COUNTER_POWER, 0.1, 0, 3000, false },
	[POLLED_CELSIUS] = { COUNTER_TEMPERATURE, 1, -60, 150, false },
	[POLLED_PROCESS_BYTES] = { COUNTER_PROCESS_MEMORY, 1, 0, MOST_BYTES, false },
	[POLLED_NIC_TX_BYTES] = { COUNTER_NIC_TX, 1, 0, INFINITY, false },
	[POLLED_NIC_RX_BYTES] = { COUNTER_NIC_RX, 1, 0, INFINITY, false },
	[POLLED_NIC_TX_PACKETS] = { COUNTER_NIC_TX_PACKETS, 1, 0, INFINITY, false },
	[POLLED_NIC_RX_PACKETS] = { COUNTER_NIC_RX_PACKETS, 1, 0, INFINITY, false },
	[POLLED_PAUSES_SENT] = { COUNTER_PAUSES_SENT, 1, 0, INFINITY, false },
	[POLLED_PAUSES_RECEIVED] = { COUNTER_PAUSES_RECEIVED, 1, 0, INFINITY, false },
	[POLLED_ROCE_TX_PACKETS] = { COUNTER_ROCE_TX_PACKETS, 1, 0, INFINITY, false },
	[POLLED_ROCE_RX_PACKETS] = { COUNTER_ROCE_RX_PACKETS, 1, 0, INFINITY, false },
	[POLLED_ROCE_TX_ERRORS] = { COUNTER_ROCE_TX_ERRORS, 1, 0, INFINITY, false },
	[POLLED_ROCE_RX_ERRORS] = { COUNTER_ROCE_RX_ERRORS, 1, 0, INFINITY, false },
	[POLLED_NOTICES_SENT] = { "roce_tx_congestion_notices_per_s", 1, 0, INFINITY, false },
	[POLLED_NOTICES_RECEIVED] = { "roce_rx_congestion_notices_per_s", 1, 0, INFINITY, false },
	[POLLED_ROCE_RETRIES] = { COUNTER_ROCE_RETRIES, 1, 0, INFINITY, false },
};

struct polls {
	struct device_reading *reading;
	uint32_t answered, nonzero; /* a bit for each quantity */
	uint32_t doubted;
	struct interval extent;
	const struct stored_record *last;
	bool saw_garbage;
	struct running_total {
		uint64_t time_ns;
		int64_t value;
	} totals[POLLED_QUANTITIES];
};

typedef void visitor(struct polls *polls, const struct stored_record *poll,
		     const struct polled_value *polled, double value);

static void visit(struct polls *polls, visitor *take)
{
	VEC_FOR(stored, polls->reading->records) {
		struct polled_value polled;

		for (size_t at = 0;
		     stored->record.type == RECORD_POLL && at + sizeof(polled) <= stored->size;
		     at += sizeof(polled)) {
			const struct meaning *meaning;
			double value;

			memcpy(&polled, stored->data + at, sizeof(polled));
			if (polled.quantity >= POLLED_QUANTITIES)
				continue;
			meaning = &meanings[polled.quantity];
			value = (double)polled.value * meaning->unit;
			if (stored->record.code == BACKEND_DSMI &&
			    (polled.quantity == POLLED_HBM_USED ||
			     polled.quantity == POLLED_HBM_TOTAL))
				value /= KIB;
			if (value < meaning->least || value > meaning->most ||
			    polled.pid > INT32_MAX)
				polls->saw_garbage = true;
			else
				take(polls, stored, &polled, value);
		}
	}
}

static void survey(struct polls *polls, const struct stored_record *poll,
		   const struct polled_value *polled, double value)
{
	uint64_t profiled_ns = polls->reading->profiled_ns;

	if (polled->quantity >= POLLED_NIC_TX_BYTES)
		return;
	polls->answered |= 1U << polled->quantity;
	if (!meanings[polled->quantity].is_core_share || !profiled_ns ||
	    poll->record.start_ns > profiled_ns + STALE_NS)
		polls->nonzero |= (uint32_t)(value != 0) << polled->quantity;
	if (!polls->last)
		polls->extent.start_ns = poll->record.start_ns;
	polls->extent.end_ns = poll->record.end_ns;
	polls->last = poll;
}

static void doubt(struct polls *polls)
{
	struct device_reading *reading = polls->reading;
	uint32_t cores = 0, bandwidth = 1U << POLLED_HBM_BANDWIDTH_PERCENT;

	for (int quantity = 0; quantity < POLLED_QUANTITIES; quantity++)
		cores |= (uint32_t)meanings[quantity].is_core_share << quantity;
	/* So it reads in a virtual machine. */
	if (polls->nonzero & cores && !(polls->nonzero & bandwidth))
		polls->doubted |= bandwidth;
	/* Which channels zero the utilisation is not known, except that those of the cores do. */
	if (reading->samples_cores || (reading->profiled_ns && !(polls->nonzero & cores))) {
		polls->doubted |= cores;
	} else if (polls->answered & cores && !(polls->nonzero & cores) &&
		   reading_saw_launch(reading, polls->extent)) {
		polls->doubted |= cores;
		reading_note(reading,
			     "The polled utilisation of NPU %u stayed at 0 while kernels were "
			     "launched, as it does under another profiler, so it is left out.",
			     reading->device->id);
	}
}

/* A total that falls was cleared, as `hccn_tool` can do. */
static void keep_rate(struct polls *polls, const struct polled_value *polled, uint64_t at_ns)
{
	struct running_total *last = &polls->totals[polled->quantity];

	if (last->time_ns && last->time_ns < at_ns && last->value <= polled->value)
		reading_add(
			polls->reading, meanings[polled->quantity].name, WHOLE_DEVICE,
			ORIGIN_POLLED,
			(struct counter_value){ last->time_ns, at_ns,
						(double)(polled->value - last->value) * NS_PER_S /
							(double)(at_ns - last->time_ns) });
	*last = (struct running_total){ at_ns, polled->value };
}

static void keep(struct polls *polls, const struct stored_record *poll,
		 const struct polled_value *polled, double value)
{
	struct device_reading *reading = polls->reading;
	const char *name = meanings[polled->quantity].name;
	int64_t part =
		polled->quantity == POLLED_PROCESS_BYTES ? (int64_t)polled->pid : WHOLE_DEVICE;
	uint64_t period_ns = MIN((uint64_t)poll->record.value, LONGEST_PERIOD_NS);
	uint64_t at_ns = poll->record.start_ns +
			 ((uint64_t)polled->start_us + polled->end_us) * NS_PER_US / 2;
	const struct series *series = device_series_part(reading->device, name, part);
	struct counter_value kept = { at_ns - MIN(at_ns, period_ns), at_ns, value };

	if (polls->doubted >> polled->quantity & 1)
		return;
	if (polled->quantity >= POLLED_NIC_TX_BYTES) {
		keep_rate(polls, polled, at_ns);
		return;
	}
	if (series && series->values.count) {
		uint64_t previous_ns = series->values.items[series->values.count - 1].end_ns;

		if (previous_ns + MOST_PERIODS * period_ns >= at_ns)
			kept.start_ns = previous_ns;
	}
	/* The last one also stands for the rest of the recording, if that is short. */
	if (poll == polls->last)
		kept.end_ns = MAX(at_ns, MIN(reading->trace->last_ns, at_ns + period_ns));
	reading_add(reading, name, part, ORIGIN_POLLED, kept);
}

void read_polls(struct device_reading *reading)
{
	struct polls polls = { .reading = reading };

	visit(&polls, survey);
	doubt(&polls);
	visit(&polls, keep);
	if (polls.saw_garbage)
		reading_note(reading, "The driver's library gave impossible values for some polled "
				      "counters; those are left out.");
}
