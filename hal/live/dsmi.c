/* DSMI, which DCMI wraps. It takes logical ids and needs no start. */
#include "hal/live/polling.h"

static int (*dsmi_get_device_count)(int *count);
static int (*dsmi_list_device)(int *devices, int count);
static int (*dsmi_get_phyid_from_logicid)(unsigned logical, unsigned *physical);
static int (*dsmi_get_chip_info)(int, struct chip_info *);
static int (*dsmi_get_device_utilization_rate)(int, int type, unsigned *);
static int (*dsmi_get_device_frequency)(int, int type, unsigned *);
static int (*dsmi_get_device_temperature)(int, int *);
static int (*dsmi_get_device_power_info)(int, uint16_t *);
static int (*dsmi_get_hbm_info)(int, struct hbm_info *);
static int (*dsmi_get_resource_info)(unsigned, struct resource_query *, struct resource_answer *);

#define ASK(npu, function, ...) VENDOR_CALL(function, (npu)->identity.logical_id, __VA_ARGS__)

static int list(void *library, struct npu_list *npus)
{
	int ids[MAX_CARDS] = { 0 }, count = 0, result;

	VENDOR_RESOLVE(library, dsmi_get_device_count);
	VENDOR_RESOLVE(library, dsmi_list_device);
	VENDOR_RESOLVE(library, dsmi_get_phyid_from_logicid);
	VENDOR_RESOLVE(library, dsmi_get_chip_info);
	VENDOR_RESOLVE(library, dsmi_get_device_utilization_rate);
	VENDOR_RESOLVE(library, dsmi_get_device_frequency);
	VENDOR_RESOLVE(library, dsmi_get_device_temperature);
	VENDOR_RESOLVE(library, dsmi_get_device_power_info);
	VENDOR_RESOLVE(library, dsmi_get_hbm_info);
	VENDOR_RESOLVE(library, dsmi_get_resource_info);
	result = VENDOR_CALL(dsmi_get_device_count, &count);
	count = MIN(count, MAX_CARDS);
	if (!result && count > 0)
		result = VENDOR_CALL(dsmi_list_device, ids, count);
	if (result)
		return result;
	for (int i = 0; i < count; i++) {
		unsigned physical = UINT_MAX;

		result = VENDOR_CALL(dsmi_get_phyid_from_logicid, ids[i], &physical);
		if (!result)
			npu_list_add(npus, physical, ids[i]);
	}
	return result;
}

static void describe(struct npu *npu)
{
	struct chip_info chip = { 0 };
	unsigned mhz = 0;

	/* Only the HAL has the PCI address. Its calls do nothing unless it is loaded. */
	hal_polling.describe(npu);
	if (!ASK(npu, dsmi_get_chip_info, &chip))
		npu_set_name(npu, &chip);
	if (!ASK(npu, dsmi_get_device_frequency, FREQUENCY_AICORE_RATED, &mhz))
		npu->identity.rated_mhz = (int32_t)mhz;
}

static int ask_typed(struct npu *npu, const struct query *query, struct poll_round *round)
{
	unsigned value = 0;
	int result = query->quantity == POLLED_AICORE_MHZ
			     ? ASK(npu, dsmi_get_device_frequency, query->type, &value)
			     : ASK(npu, dsmi_get_device_utilization_rate, query->type, &value);

	return round_add(round, result, query->quantity, value);
}

static int ask_hbm(struct npu *npu, const struct query *query, struct poll_round *round)
{
	struct hbm_info info = { 0 };

	(void)query;
	return round_add_hbm(round, ASK(npu, dsmi_get_hbm_info, &info), &info);
}

static int ask_power(struct npu *npu, const struct query *query, struct poll_round *round)
{
	uint16_t deciwatts = 0;
	int result = ASK(npu, dsmi_get_device_power_info, &deciwatts);

	return round_add(round, result, query->quantity, deciwatts);
}

static int ask_temperature(struct npu *npu, const struct query *query, struct poll_round *round)
{
	int celsius = 0;
	int result = ASK(npu, dsmi_get_device_temperature, &celsius);

	return round_add(round, result, query->quantity, celsius);
}

static int ask_processes(struct npu *npu, const struct query *query, struct poll_round *round)
{
	int32_t pids[MAX_LISTED_PROCESSES] = { 0 };
	struct resource_query asked = { .owner_type = OWNER_PROCESS, .resource = RESOURCE_PIDS };
	struct resource_answer listed = { .size = sizeof(pids), .buffer = pids };
	int result = ASK(npu, dsmi_get_resource_info, &asked, &listed);
	size_t values_before = round->count;

	(void)query;
	asked.resource = RESOURCE_BYTES;
	for (size_t i = 0; !result && i < MIN(listed.size, sizeof(pids)) / sizeof(*pids); i++) {
		uint64_t bytes = 0;
		struct resource_answer held = { .size = sizeof(bytes), .buffer = &bytes };

		asked.owner = pids[i];
		/* One that fails has ended meanwhile. */
		if (pids[i] > 0 && !ASK(npu, dsmi_get_resource_info, &asked, &held))
			round_add_process(round, pids[i], bytes);
	}
	round->query_was_in_vain = asked.owner > 0 && round->count == values_before;
	return result;
}

const struct polling dsmi_polling = {
	.name = "DSMI",
	.library = DSMI_LIBRARY,
	.list = list,
	.describe = describe,
	.queries =
		(const struct query[]){
			{ ask_typed, POLLED_AICORE_PERCENT, UTILIZATION_AICORE },
			{ ask_typed, POLLED_VECTOR_PERCENT, UTILIZATION_VECTOR },
			{ ask_typed, POLLED_NPU_PERCENT, UTILIZATION_NPU },
			{ ask_typed, POLLED_AICPU_PERCENT, UTILIZATION_AICPU },
			{ ask_typed, POLLED_HBM_BANDWIDTH_PERCENT, UTILIZATION_HBM_BANDWIDTH },
			{ ask_typed, POLLED_DDR_BANDWIDTH_PERCENT, UTILIZATION_DDR_BANDWIDTH },
			{ ask_hbm, POLLED_HBM_USED, 0 },
			{ ask_typed, POLLED_AICORE_MHZ, FREQUENCY_AICORE },
			{ ask_power, POLLED_DECIWATTS, 0 },
			{ ask_temperature, POLLED_CELSIUS, 0 },
			{ ask_processes, POLLED_PROCESS_BYTES, 0 },
			{ 0 },
		},
};
