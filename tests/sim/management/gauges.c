#include "tests/sim/management/gauges.h"

#include <stdio.h>

/* The device's own averaging. */
#define WINDOW_NS (100 * MS)

enum answer gauge_names(struct chip_names *names)
{
	int chip = rig_chip_id();

	*names = (struct chip_names){ "Ascend", "", "V1" };
	snprintf(names->name, sizeof(names->name), "%s",
		 chip == 1   ? "910A"
		 : chip == 4 ? "310P3"
		 : chip == 5 ? "910B3"
			     : "950PR");
	return ANSWER_OK;
}

static double core_percent(int device, unsigned units, double share)
{
	uint64_t now = now_ns();

	if (device < 0 || rig_channel_is_held(device, 54) || rig_channel_is_held(device, 43))
		return 0;
	return 100 * share * rig_busy(device, units, now - WINDOW_NS, now);
}

enum answer gauge_utilization(int device, int type, unsigned *percent)
{
	double share = rig_setting("core_share", 1), value;
	bool is_split = rig_chip_id() >= 5;

	if (type == 2)
		value = rig_setting("aicore_percent",
				    core_percent(device,
						 is_split ? UNIT_CUBE : UNIT_CUBE | UNIT_VECTOR,
						 share));
	else if (type == 12 && is_split)
		value = rig_setting("vector_percent", core_percent(device, UNIT_VECTOR, share));
	else if (type == 13 && is_split && rig_setting("has_npu_percent", 1))
		value = core_percent(device, UNIT_CUBE | UNIT_VECTOR, 1);
	else if (type == 14 && rig_chip_id() >= 15)
		value = rig_setting("cube_percent", core_percent(device, UNIT_CUBE, share));
	else if (type == 3)
		value = rig_setting("aicpu_percent", 0);
	else if (type == (rig_chip_id() == 4 ? 5 : 10))
		value = rig_setting("bandwidth_percent", 12);
	else
		return ANSWER_UNSUPPORTED;
	*percent = (unsigned)(value + 0.5);
	return ANSWER_OK;
}

enum answer gauge_frequency(int type, unsigned *mhz)
{
	*mhz = type == 7 ? (unsigned)rig_setting("aicore_mhz", 1800) : 1800;
	return type == 7 || type == 9 ? ANSWER_OK : ANSWER_UNSUPPORTED;
}

enum answer gauge_hbm(uint64_t unit_bytes, struct hbm *hbm)
{
	if (rig_chip_id() == 4)
		return ANSWER_UNSUPPORTED;
	*hbm = (struct hbm){ 65536 * MIB / unit_bytes, 1600,
			     (uint64_t)rig_setting("used_mib", 20480) * MIB / unit_bytes, 50,
			     (uint32_t)rig_setting("bandwidth_percent", 12) };
	return ANSWER_OK;
}

int gauge_deciwatts(void)
{
	return (int)(10 * rig_setting("watts", 210.5));
}

int gauge_celsius(int device)
{
	return 40 + device;
}

int gauge_users(int device, struct user *users)
{
	int count = 0;

	for (int id = 1; device >= 0 && id <= MAX_PROCESSES; id++) {
		const struct process *process = &rig_model()->processes[id];

		if (process->pid && process->device == (uint32_t)device)
			users[count++] =
				(struct user){ process->pid,
					       (uint64_t)rig_setting("process_mib", 16384) * MIB };
	}
	return count;
}

int gauge_cores(bool vector)
{
	int chip = rig_chip_id();

	if (vector)
		return chip == 1 ? 0 : chip == 4 ? 7 : 48;
	return chip == 1 ? 32 : chip == 4 ? 8 : 24;
}
