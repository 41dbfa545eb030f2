/* DCMI: the family that takes a card and a chip, and the 950's, which takes a logical id. */
#include <stdio.h>

#include "hal/live/polling.h"

#define MAX_CHIPS_ON_A_CARD 8
/* The list fails as a whole if one of its processes has just ended. */
#define PROCESS_LIST_TRIES 3

static int (*dcmi_init)(void);
static int (*dcmi_get_card_list)(int *count, int *cards, int room);
static int (*dcmi_get_device_id_in_card)(int card, int *chips, int *mcu, int *cpu);
static int (*dcmi_get_device_logic_id)(int *logical, int card, int chip);
static int (*dcmi_get_device_phyid_from_logicid)(unsigned logical, unsigned *physical);
static int (*dcmi_get_device_chip_info)(int, int, struct chip_info *);
static int (*dcmi_get_device_pcie_info_v2)(int, int, struct pcie_info *);
static int (*dcmi_get_device_utilization_rate)(int, int, int type, unsigned *);
static int (*dcmi_get_device_multi_utilization_rate)(int, int, struct multi_utilization *);
static int (*dcmi_get_device_hbm_info)(int, int, struct hbm_info *);
static int (*dcmi_get_device_memory_info_v3)(int, int, struct ddr_info *);
static int (*dcmi_get_device_frequency)(int, int, int type, unsigned *);
static int (*dcmi_get_device_power_info)(int, int, int *);
static int (*dcmi_get_device_temperature)(int, int, int *);
static int (*dcmi_get_device_resource_info)(int, int, struct process_memory *, int *count);
static int (*dcmi_get_netdev_pkt_stats_info)(int, int, int port, uint64_t *);

static int (*dcmiv2_init)(void);
static int (*dcmiv2_get_device_list)(int *devices, int *count, int room);
static int (*dcmiv2_get_chip_phy_id_by_dev_id)(int, unsigned *physical);
static int (*dcmiv2_get_device_chip_info)(int, struct chip_info *);
static int (*dcmiv2_get_device_pcie_info)(int, struct pcie_info *);
static int (*dcmiv2_get_device_utilization_rate)(int, int type, unsigned *);
static int (*dcmiv2_get_device_hbm_info)(int, struct hbm_info *);
static int (*dcmiv2_get_device_frequency)(int, int type, unsigned *);
static int (*dcmiv2_get_device_power_info)(int, int *);
static int (*dcmiv2_get_device_temperature)(int, int *);
static int (*dcmiv2_get_device_proc_mem_info)(int, struct process_memory *, int *count);
static int (*dcmiv2_get_netdev_pkt_stats_info)(int, int port, uint64_t *);

static bool is_second_family;

#define ASK(npu, first, second, ...)                                                               \
	(is_second_family ? VENDOR_CALL(second, (npu)->identity.logical_id, __VA_ARGS__)           \
			  : VENDOR_CALL(first, (npu)->card, (npu)->chip, __VA_ARGS__))

static void resolve(void *library)
{
	VENDOR_RESOLVE(library, dcmi_init);
	VENDOR_RESOLVE(library, dcmi_get_card_list);
	VENDOR_RESOLVE(library, dcmi_get_device_id_in_card);
	VENDOR_RESOLVE(library, dcmi_get_device_logic_id);
	VENDOR_RESOLVE(library, dcmi_get_device_phyid_from_logicid);
	VENDOR_RESOLVE(library, dcmi_get_device_chip_info);
	VENDOR_RESOLVE(library, dcmi_get_device_pcie_info_v2);
	VENDOR_RESOLVE(library, dcmi_get_device_utilization_rate);
	VENDOR_RESOLVE(library, dcmi_get_device_multi_utilization_rate);
	VENDOR_RESOLVE(library, dcmi_get_device_hbm_info);
	VENDOR_RESOLVE(library, dcmi_get_device_memory_info_v3);
	VENDOR_RESOLVE(library, dcmi_get_device_frequency);
	VENDOR_RESOLVE(library, dcmi_get_device_power_info);
	VENDOR_RESOLVE(library, dcmi_get_device_temperature);
	VENDOR_RESOLVE(library, dcmi_get_device_resource_info);
	VENDOR_RESOLVE(library, dcmi_get_netdev_pkt_stats_info);
	VENDOR_RESOLVE(library, dcmiv2_get_netdev_pkt_stats_info);
	VENDOR_RESOLVE(library, dcmiv2_init);
	VENDOR_RESOLVE(library, dcmiv2_get_device_list);
	VENDOR_RESOLVE(library, dcmiv2_get_chip_phy_id_by_dev_id);
	VENDOR_RESOLVE(library, dcmiv2_get_device_chip_info);
	VENDOR_RESOLVE(library, dcmiv2_get_device_pcie_info);
	VENDOR_RESOLVE(library, dcmiv2_get_device_utilization_rate);
	VENDOR_RESOLVE(library, dcmiv2_get_device_hbm_info);
	VENDOR_RESOLVE(library, dcmiv2_get_device_frequency);
	VENDOR_RESOLVE(library, dcmiv2_get_device_power_info);
	VENDOR_RESOLVE(library, dcmiv2_get_device_temperature);
	VENDOR_RESOLVE(library, dcmiv2_get_device_proc_mem_info);
}

static int list_card(int card, struct npu_list *npus)
{
	int chips = 0, mcu, cpu;
	int result = VENDOR_CALL(dcmi_get_device_id_in_card, card, &chips, &mcu, &cpu);

	for (int chip = 0; !result && chip < MIN(chips, MAX_CHIPS_ON_A_CARD); chip++) {
		unsigned physical = UINT_MAX;
		int logical = -1;
		struct npu *npu;

		result = VENDOR_CALL(dcmi_get_device_logic_id, &logical, card, chip);
		if (!result)
			result =
				VENDOR_CALL(dcmi_get_device_phyid_from_logicid, logical, &physical);
		npu = result ? NULL : npu_list_add(npus, physical, logical);
		if (npu) {
			npu->card = card;
			npu->chip = chip;
		}
	}
	return result;
}

static int list_by_logical_id(int logical, struct npu_list *npus)
{
	unsigned physical = UINT_MAX;
	int result = VENDOR_CALL(dcmiv2_get_chip_phy_id_by_dev_id, logical, &physical);

	if (!result)
		npu_list_add(npus, physical, logical);
	return result;
}

static int list(void *library, struct npu_list *npus)
{
	int ids[MAX_CARDS] = { 0 }, count = 0, result;

	resolve(library);
	result = VENDOR_CALL(dcmi_init, );
	is_second_family = vendor_lacks_support(result) && dcmiv2_init;
	if (is_second_family)
		result = VENDOR_CALL(dcmiv2_init, );
	if (!result)
		result = is_second_family
				 ? VENDOR_CALL(dcmiv2_get_device_list, ids, &count, MAX_CARDS)
				 : VENDOR_CALL(dcmi_get_card_list, &count, ids, MAX_CARDS);
	if (result)
		return result;
	for (int i = 0; i < MIN(count, MAX_CARDS); i++)
		result = is_second_family ? list_by_logical_id(ids[i], npus)
					  : list_card(ids[i], npus);
	return result;
}

static int get_frequency(const struct npu *npu, int type, unsigned *mhz)
{
	return ASK(npu, dcmi_get_device_frequency, dcmiv2_get_device_frequency, type, mhz);
}

static void describe(struct npu *npu)
{
	struct chip_info chip = { 0 };
	struct pcie_info pcie = { 0 };
	unsigned mhz = 0;

	if (!ASK(npu, dcmi_get_device_chip_info, dcmiv2_get_device_chip_info, &chip))
		npu_set_name(npu, &chip);
	if (!ASK(npu, dcmi_get_device_pcie_info_v2, dcmiv2_get_device_pcie_info, &pcie) &&
	    pcie.bus <= 0xff && pcie.slot <= 0x1f && pcie.function <= 7)
		snprintf(npu->identity.pci, sizeof(npu->identity.pci), "%04x:%02x:%02x.%u",
			 pcie.domain & 0xfffff, pcie.bus, pcie.slot, pcie.function);
	if (!get_frequency(npu, FREQUENCY_AICORE_RATED, &mhz))
		npu->identity.rated_mhz = (int32_t)mhz;
}

static int ask_utilization(struct npu *npu, const struct query *query, struct poll_round *round)
{
	unsigned percent = 0;
	int result = ASK(npu, dcmi_get_device_utilization_rate, dcmiv2_get_device_utilization_rate,
			 query->type, &percent);

	return round_add(round, result, query->quantity, percent);
}

static int ask_cube(struct npu *npu, const struct query *query, struct poll_round *round)
{
	struct multi_utilization all = { 0 };
	int result;

	if (is_second_family)
		return ask_utilization(npu, query, round);
	result = VENDOR_CALL(dcmi_get_device_multi_utilization_rate, npu->card, npu->chip, &all);
	npu->has_multi_utilization |= !result && (all.cube || all.vector || all.aicore || all.npu);
	return npu->has_multi_utilization ? round_add(round, result, query->quantity, all.cube)
					  : result;
}

static int ask_hbm(struct npu *npu, const struct query *query, struct poll_round *round)
{
	struct hbm_info info = { 0 };

	(void)query;
	return round_add_hbm(round,
			     ASK(npu, dcmi_get_device_hbm_info, dcmiv2_get_device_hbm_info, &info),
			     &info);
}

static int ask_ddr(struct npu *npu, const struct query *query, struct poll_round *round)
{
	struct ddr_info info = { 0 };
	int result = is_second_family ? VENDOR_MISSING
				      : VENDOR_CALL(dcmi_get_device_memory_info_v3, npu->card,
						    npu->chip, &info);

	if (!info.size_mib)
		return result;
	round_add(round, result, POLLED_DDR_TOTAL_MIB, (int64_t)info.size_mib);
	return round_add(round, result, query->quantity,
			 (int64_t)(info.size_mib - info.available_mib));
}

static int ask_frequency(struct npu *npu, const struct query *query, struct poll_round *round)
{
	unsigned mhz = 0;
	int result = get_frequency(npu, query->type, &mhz);

	return round_add(round, result, query->quantity, mhz);
}

static int ask_sensor(struct npu *npu, const struct query *query, struct poll_round *round)
{
	int value = 0;
	int result =
		query->quantity == POLLED_DECIWATTS
			? ASK(npu, dcmi_get_device_power_info, dcmiv2_get_device_power_info, &value)
			: ASK(npu, dcmi_get_device_temperature, dcmiv2_get_device_temperature,
			      &value);

	return round_add(round, result, query->quantity, value);
}

static int ask_processes(struct npu *npu, const struct query *query, struct poll_round *round)
{
	struct process_memory processes[MAX_LISTED_PROCESSES] = { 0 };
	int count = 0, result = -1;

	(void)query;
	for (int try = 0; result && try < PROCESS_LIST_TRIES; try++)
		result = ASK(npu, dcmi_get_device_resource_info, dcmiv2_get_device_proc_mem_info,
			     processes, &count);
	for (int i = 0; !result && i < MIN(count, MAX_LISTED_PROCESSES); i++)
		round_add_process(round, processes[i].pid, processes[i].bytes);
	return result;
}

static int ask_network(struct npu *npu, const struct query *query, struct poll_round *round)
{
	/* In bytes, in the order of enum polled_quantity. */
	static const unsigned offsets[] = { 168, 200, 160, 192, 16,  88, 264,
					    240, 272, 248, 296, 288, 336 };
	uint64_t totals[NETWORK_COUNTERS] = { 0 };
	int result = ASK(npu, dcmi_get_netdev_pkt_stats_info, dcmiv2_get_netdev_pkt_stats_info, 0,
			 totals);

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		round_add(round, result, query->quantity + i,
			  (int64_t)totals[offsets[i] / sizeof(*totals)]);
	return result;
}

/* The two link bandwidth calls are left out: they sleep, and one takes the PCIe sampler. */
const struct polling dcmi_polling = {
	.name = "DCMI",
	.library = DCMI_LIBRARY,
	.list = list,
	.describe = describe,
	.network_queries = (const struct query[]){ { ask_network, POLLED_NIC_TX_BYTES, 0 }, { 0 } },
	.queries =
		(const struct query[]){
			{ ask_utilization, POLLED_AICORE_PERCENT, UTILIZATION_AICORE },
			{ ask_utilization, POLLED_VECTOR_PERCENT, UTILIZATION_VECTOR },
			{ ask_utilization, POLLED_NPU_PERCENT, UTILIZATION_NPU },
			{ ask_cube, POLLED_CUBE_PERCENT, UTILIZATION_CUBE },
			{ ask_utilization, POLLED_AICPU_PERCENT, UTILIZATION_AICPU },
			{ ask_utilization, POLLED_HBM_BANDWIDTH_PERCENT,
			  UTILIZATION_HBM_BANDWIDTH },
			{ ask_utilization, POLLED_DDR_BANDWIDTH_PERCENT,
			  UTILIZATION_DDR_BANDWIDTH },
			{ ask_hbm, POLLED_HBM_USED, 0 },
			{ ask_ddr, POLLED_DDR_USED_MIB, 0 },
			{ ask_frequency, POLLED_AICORE_MHZ, FREQUENCY_AICORE },
			{ ask_sensor, POLLED_DECIWATTS, 0 },
			{ ask_sensor, POLLED_CELSIUS, 0 },
			{ ask_processes, POLLED_PROCESS_BYTES, 0 },
			{ 0 },
		},
};
