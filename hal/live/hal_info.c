/* The HAL's device queries: the last resort for polling, and what the channels need to know. */
#include <stdio.h>

#include "hal/abi/symbols.h"
#include "hal/live/polling.h"

static int (*drvGetDevNum)(uint32_t *count);
static int (*drvGetDevIDs)(uint32_t *devices, uint32_t room);
static int (*drvDeviceGetPhyIdByIndex)(uint32_t logical, uint32_t *physical);
static int (*halGetChipInfo)(unsigned, struct chip_info *);
static int (*halGetDeviceInfo)(uint32_t, int32_t module, int32_t type, int64_t *);
static bool (*halSupportFeature)(uint32_t, int feature);

static int list(void *library, struct npu_list *npus)
{
	uint32_t ids[MAX_CARDS] = { 0 }, count = 0;
	int result;

	VENDOR_RESOLVE(library, drvGetDevNum);
	VENDOR_RESOLVE(library, drvGetDevIDs);
	VENDOR_RESOLVE(library, drvDeviceGetPhyIdByIndex);
	VENDOR_RESOLVE(library, halGetChipInfo);
	VENDOR_RESOLVE(library, halGetDeviceInfo);
	VENDOR_RESOLVE(library, halSupportFeature);
	result = VENDOR_CALL(drvGetDevNum, &count);
	if (!result)
		result = VENDOR_CALL(drvGetDevIDs, ids, MAX_CARDS);
	if (result)
		return result;
	for (size_t i = 0; i < MIN(count, MAX_CARDS); i++) {
		uint32_t physical = UINT32_MAX;

		result = VENDOR_CALL(drvDeviceGetPhyIdByIndex, ids[i], &physical);
		if (!result)
			npu_list_add(npus, physical, (int)ids[i]);
	}
	return result;
}

int hal_device_info(const struct npu *npu, enum info_module module, enum info_type type,
		    int64_t *value)
{
	return VENDOR_CALL(halGetDeviceInfo, npu->identity.logical_id, module, type, value);
}

static int32_t number(const struct npu *npu, enum info_module module, enum info_type type)
{
	int64_t value = -1;

	if (hal_device_info(npu, module, type, &value) || value < 0 || value > INT32_MAX)
		return -1;
	return (int32_t)value;
}

static void describe(struct npu *npu)
{
	struct device_identity *identity = &npu->identity;
	int32_t address = number(npu, MODULE_PCIE, INFO_PCI_ID);
	struct chip_info chip = { 0 };
	int64_t version = 0;

	if (!VENDOR_CALL(halGetChipInfo, identity->logical_id, &chip))
		npu_set_name(npu, &chip);
	if (address >= 0 && address <= UINT16_MAX)
		snprintf(identity->pci, sizeof(identity->pci), "%02x:%02x.%d", address >> 8,
			 address >> 3 & 0x1f, address & 7);
	if (!hal_device_info(npu, MODULE_SYSTEM, INFO_VERSION, &version))
		identity->chip_id = (int32_t)(version >> 8 & 0xff);
	identity->cube_cores = number(npu, MODULE_AICORE, INFO_CORES);
	identity->vector_cores = number(npu, MODULE_VECTOR, INFO_CORES);
	identity->rated_mhz = number(npu, MODULE_AICORE, INFO_RATED_MHZ);
	identity->syscnt_khz = number(npu, MODULE_SYSTEM, INFO_SYSCNT_KHZ);
	identity->expands_stream_ids =
		VENDOR_CALL(halSupportFeature, identity->logical_id, FEATURE_EXPANDED_STREAMS) > 0;
}

static int ask_utilization(struct npu *npu, const struct query *query, struct poll_round *round)
{
	int64_t percent = 0;
	int result = hal_device_info(npu, query->type, INFO_UTILIZATION, &percent);

	return round_add(round, result, query->quantity, percent);
}

const struct polling hal_polling = {
	.name = "the HAL",
	.library = HAL_LIBRARY,
	.list = list,
	.describe = describe,
	.queries =
		(const struct query[]){
			{ ask_utilization, POLLED_AICORE_PERCENT, MODULE_AICORE },
			{ ask_utilization, POLLED_VECTOR_PERCENT, MODULE_VECTOR },
			{ ask_utilization, POLLED_AICPU_PERCENT, MODULE_AICPU },
			{ 0 },
		},
};
