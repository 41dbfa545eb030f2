/* The channels of PCIe and HCCS. */
#include "analysis/counters/channel.h"

/* Many times what any link can carry. */
#define MOST_BYTES_PER_S 5e12

struct link {
	struct channel_reading *channel;
	uint64_t previous_ns;
	struct hccs_totals previous;
};

static struct interval advance(struct link *link, uint64_t device_ns)
{
	uint64_t time_ns = channel_time(link->channel, DEVICE_CLOCK_MONOTONIC, device_ns);
	struct interval extent = channel_since(link->channel, link->previous_ns, time_ns);

	link->previous_ns = time_ns;
	return extent;
}

static void add_rate(struct link *link, const char *name, struct interval extent, double rate)
{
	if (extent.end_ns && rate > MOST_BYTES_PER_S)
		link->channel->bad_records++;
	else
		channel_add(link->channel, name, WHOLE_DEVICE, extent, rate);
}

static void take_pcie(void *context, const uint8_t *record)
{
	static const char *const names[PCIE_FLOWS] = {
		"pcie_tx_p_bytes_per_s",   "pcie_tx_np_bytes_per_s", "pcie_tx_cpl_bytes_per_s",
		"pcie_tx_latency_ns",	   "pcie_rx_p_bytes_per_s",  "pcie_rx_np_bytes_per_s",
		"pcie_rx_cpl_bytes_per_s",
	};
	struct link *link = context;
	struct pcie_sample sample;
	bool has_values = pcie_sample_decode(record, &sample);
	struct interval extent = advance(link, sample.time_ns);
	double means[PCIE_FLOWS];

	if (!has_values)
		return;
	for (int flow = 0; flow < PCIE_FLOWS; flow++)
		means[flow] = sample.flows[flow].mean * (flow == PCIE_TX_LATENCY ? 1 : 1e6);
	/* Requests to read carry no payload. */
	add_rate(link, COUNTER_PCIE_H2D, extent,
		 means[PCIE_RX_POSTED] + means[PCIE_RX_COMPLETIONS]);
	add_rate(link, COUNTER_PCIE_D2H, extent,
		 means[PCIE_TX_POSTED] + means[PCIE_TX_COMPLETIONS]);
	for (int flow = 0; flow < PCIE_FLOWS; flow++)
		add_rate(link, names[flow], extent, means[flow]);
}

void read_pcie_channel(struct channel_reading *channel)
{
	channel_walk(channel, take_pcie, &(struct link){ .channel = channel });
}

static void take_hccs(void *context, const uint8_t *line)
{
	struct link *link = context;
	struct hccs_totals totals, before = link->previous;
	struct interval extent;

	if (!hccs_totals_decode((const char *)line, &totals))
		return;
	extent = advance(link, totals.time_ns);
	link->previous = totals;
	if (totals.sent < before.sent || totals.received < before.received)
		return;
	add_rate(link, COUNTER_HCCS_TX, extent,
		 (double)(totals.sent - before.sent) / seconds_of(extent));
	add_rate(link, COUNTER_HCCS_RX, extent,
		 (double)(totals.received - before.received) / seconds_of(extent));
}

void read_hccs_channel(struct channel_reading *channel)
{
	channel_walk(channel, take_hccs, &(struct link){ .channel = channel });
}
