/* The device queries of libascend_hal.so. */
#include "tests/sim/management/gauges.h"

#define QUESTION(module, type) ((module) << 8 | (type))

int drvGetDevNum(uint32_t *count)
{
	*count = rig_device_count();
	return FINISH(rig_physical_id(0), ANSWER_OK, count);
}

int drvGetDevIDs(uint32_t *ids, uint32_t room)
{
	for (uint32_t i = 0; i < room && i < (uint32_t)rig_device_count(); i++)
		ids[i] = i;
	return FINISH(0, ANSWER_OK, ids);
}

int drvDeviceGetPhyIdByIndex(uint32_t id, uint32_t *physical)
{
	*physical = rig_physical_id((int)id);
	return FINISH(rig_physical_id((int)id), ANSWER_OK, physical);
}

int halGetChipInfo(unsigned id, struct chip_names *names)
{
	return FINISH(rig_physical_id((int)id), gauge_names(names), names);
}

bool halSupportFeature(uint32_t id, int feature)
{
	return rig_physical_id((int)id) >= 0 && feature == 7 && rig_setting("expanded_ids", 0);
}

static enum answer get_info(int device, int module, int type, int64_t *value)
{
	enum answer answer = ANSWER_OK;
	unsigned percent = 0;

	switch (QUESTION(module, type)) {
	case QUESTION(0, 1):
		*value = rig_chip_id() << 8 | 0x10001;
		break;
	case QUESTION(0, 13):
	case QUESTION(0, 14):
		*value = (int64_t)(type == 13 ? rig_syscnt(now_ns()) : rig_device_ns(now_ns()));
		return rig_setting("has_clocks", 1) ? ANSWER_OK : ANSWER_UNSUPPORTED;
	case QUESTION(0, 25):
		*value = rig_syscnt_khz();
		return rig_setting("has_syscnt_khz", 1) ? ANSWER_OK : ANSWER_UNSUPPORTED;
	case QUESTION(4, 3):
	case QUESTION(7, 3):
		*value = gauge_cores(module == 7);
		break;
	case QUESTION(4, 4):
		*value = 1800;
		break;
	case QUESTION(6, 9):
		*value = gauge_pci_bus(device) << 8;
		break;
	case QUESTION(1, 23):
	case QUESTION(4, 23):
	case QUESTION(7, 23):
		answer = gauge_utilization(device,
					   module == 1	 ? 3
					   : module == 4 ? 2
							 : 12,
					   &percent);
		*value = percent;
		break;
	default:
		return ANSWER_UNSUPPORTED;
	}
	return answer;
}

int halGetDeviceInfo(uint32_t id, int32_t module, int32_t type, int64_t *value)
{
	int device = rig_physical_id((int)id);

	return FINISH(device, get_info(device, module, type, value), value);
}
