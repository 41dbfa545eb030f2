/* libdrvdsmi_host.so */
#include <string.h>

#include "tests/sim/management/gauges.h"

struct question {
	uint32_t owner_type, owner, resource;
};

struct reply {
	uint32_t size;
	void *buffer;
};

int dsmi_get_device_count(int *count)
{
	*count = rig_device_count();
	return FINISH(rig_physical_id(0), ANSWER_OK, count);
}

int dsmi_list_device(int *ids, int count)
{
	for (int i = 0; i < count; i++)
		ids[i] = i;
	return FINISH(0, ANSWER_OK, ids);
}

int dsmi_get_phyid_from_logicid(unsigned id, unsigned *physical)
{
	*physical = rig_physical_id((int)id);
	return FINISH(rig_physical_id((int)id), ANSWER_OK, physical);
}

int dsmi_get_chip_info(int id, struct chip_names *names)
{
	return FINISH(rig_physical_id(id), gauge_names(names), names);
}

int dsmi_get_device_utilization_rate(int id, int type, unsigned *percent)
{
	return FINISH(rig_physical_id(id), gauge_utilization(rig_physical_id(id), type, percent),
		      percent);
}

int dsmi_get_device_frequency(int id, int type, unsigned *mhz)
{
	return FINISH(rig_physical_id(id), gauge_frequency(type, mhz), mhz);
}

int dsmi_get_device_temperature(int id, int *celsius)
{
	*celsius = gauge_celsius(rig_physical_id(id));
	return FINISH(rig_physical_id(id), ANSWER_OK, celsius);
}

int dsmi_get_device_power_info(int id, uint16_t *deciwatts)
{
	*deciwatts = gauge_deciwatts();
	return FINISH(rig_physical_id(id), ANSWER_OK, deciwatts);
}

int dsmi_get_hbm_info(int id, struct hbm *hbm)
{
	return FINISH(rig_physical_id(id), gauge_hbm(1024, hbm), hbm);
}

int dsmi_get_resource_info(unsigned id, const struct question *question, struct reply *reply)
{
	struct user users[MAX_PROCESSES];
	int device = rig_physical_id((int)id), count = gauge_users(device, users);
	uint32_t size = 0;

	for (int i = 0; i < count && question->owner_type == 2; i++) {
		if (question->resource == 8 && size + sizeof(int32_t) <= reply->size) {
			memcpy((char *)reply->buffer + size, &users[i].pid, sizeof(int32_t));
			size += sizeof(int32_t);
		} else if (question->resource == 9 && question->owner == (uint32_t)users[i].pid) {
			size = sizeof(uint64_t);
			memcpy(reply->buffer, &users[i].bytes, size);
		}
	}
	reply->size = size;
	return FINISH(device, size || question->resource == 8 ? ANSWER_OK : ANSWER_FAILED,
		      &reply->size);
}
