/* libdcmi.so, with both families. Card ids have holes, and never equal the logical ids. */
#include <string.h>

#include "tests/sim/management/gauges.h"

#define LISTED_PROCESSES 64
#define PACKET_BYTES 4096

struct pcie {
	uint32_t words[16];
};

struct ddr {
	uint64_t words[14];
};

struct multi {
	uint32_t words[12];
};

static bool is_started;

static enum answer family(bool second)
{
	return (rig_chip_id() >= 15) == second ? ANSWER_OK : ANSWER_UNSUPPORTED;
}

static int chips_per_card(void)
{
	return (int)rig_setting("chips_per_card", 1);
}

static int logical_of(int card, int chip)
{
	return is_started && card % 2 && chip < chips_per_card()
		       ? card / 2 * chips_per_card() + chip
		       : -1;
}

static int at(int card, int chip)
{
	return rig_physical_id(logical_of(card, chip));
}

static int by_id(int logical)
{
	return is_started ? rig_physical_id(logical) : -1;
}

static enum answer get_pcie(int device, struct pcie *pcie)
{
	*pcie = (struct pcie){ { 0x19e5, 0x19e5, 0xd802, 0x3000, 0, gauge_pci_bus(device) } };
	return ANSWER_OK;
}

/* As the vendor's does, it writes twice the entries that its manual speaks of. */
static enum answer get_users(int device, struct user *users, int *count)
{
	static _Thread_local unsigned calls;

	memset(users, 0, LISTED_PROCESSES * sizeof(*users));
	*count = gauge_users(device, users);
	return rig_setting("process_list_flaps", 0) && ++calls % 2 ? ANSWER_FAILED : ANSWER_OK;
}

int dcmi_init(void)
{
	is_started = family(false) == ANSWER_OK;
	return rig_finish(__func__, rig_model() ? 0 : -1, family(false), NULL, 0);
}

int dcmi_get_card_list(int *count, int *cards, int room)
{
	*count = rig_device_count() / chips_per_card();
	for (int i = 0; i < *count && i < room; i++)
		cards[i] = 2 * i + 1;
	return FINISH(0, family(false), count);
}

int dcmi_get_device_id_in_card(int card, int *chips, int *mcu, int *cpu)
{
	*chips = *mcu = chips_per_card();
	*cpu = -1;
	return FINISH(at(card, 0), ANSWER_OK, chips);
}

int dcmi_get_device_logic_id(int *logical, int card, int chip)
{
	*logical = logical_of(card, chip);
	return FINISH(at(card, chip), ANSWER_OK, logical);
}

int dcmi_get_device_phyid_from_logicid(unsigned logical, unsigned *physical)
{
	*physical = by_id((int)logical);
	return FINISH(by_id((int)logical), ANSWER_OK, physical);
}

int dcmi_get_device_chip_info(int card, int chip, struct chip_names *names)
{
	return FINISH(at(card, chip), gauge_names(names), names);
}

int dcmi_get_device_pcie_info_v2(int card, int chip, struct pcie *pcie)
{
	return FINISH(at(card, chip), get_pcie(at(card, chip), pcie), pcie);
}

int dcmi_get_device_utilization_rate(int card, int chip, int type, unsigned *percent)
{
	return FINISH(at(card, chip), gauge_utilization(at(card, chip), type, percent), percent);
}

/* Firmware that lacks the query succeeds with zeros. */
int dcmi_get_device_multi_utilization_rate(int card, int chip, struct multi *all)
{
	*all = (struct multi){ 0 };
	if (rig_setting("cube_percent", 0))
		all->words[0] = (uint32_t)rig_setting("cube_percent", 0);
	return FINISH(at(card, chip), rig_chip_id() == 5 ? ANSWER_OK : ANSWER_UNSUPPORTED, all);
}

int dcmi_get_device_hbm_info(int card, int chip, struct hbm *hbm)
{
	return FINISH(at(card, chip), gauge_hbm(MIB, hbm), hbm);
}

int dcmi_get_device_memory_info_v3(int card, int chip, struct ddr *ddr)
{
	*ddr = (struct ddr){ { 49152, 49152 - (uint64_t)rig_setting("used_mib", 20480) } };
	return FINISH(at(card, chip), rig_chip_id() <= 4 ? ANSWER_OK : ANSWER_UNSUPPORTED, ddr);
}

int dcmi_get_device_frequency(int card, int chip, int type, unsigned *mhz)
{
	return FINISH(at(card, chip), gauge_frequency(type, mhz), mhz);
}

int dcmi_get_device_power_info(int card, int chip, int *deciwatts)
{
	*deciwatts = gauge_deciwatts();
	return FINISH(at(card, chip), ANSWER_OK, deciwatts);
}

int dcmi_get_device_temperature(int card, int chip, int *celsius)
{
	*celsius = gauge_celsius(at(card, chip));
	return FINISH(at(card, chip), ANSWER_OK, celsius);
}

int dcmi_get_device_resource_info(int card, int chip, struct user *users, int *count)
{
	return FINISH(at(card, chip), get_users(at(card, chip), users, count), count);
}

int dcmiv2_init(void)
{
	is_started = family(true) == ANSWER_OK;
	return rig_finish(__func__, rig_model() ? 0 : -1, family(true), NULL, 0);
}

int dcmiv2_get_device_list(int *devices, int *count, int room)
{
	*count = rig_device_count();
	for (int i = 0; i < *count && i < room; i++)
		devices[i] = i;
	return FINISH(0, family(true), count);
}

int dcmiv2_get_chip_phy_id_by_dev_id(int id, unsigned *physical)
{
	*physical = by_id(id);
	return FINISH(by_id(id), ANSWER_OK, physical);
}

int dcmiv2_get_device_chip_info(int id, struct chip_names *names)
{
	memset(names, 0, 132);
	return FINISH(by_id(id), gauge_names(names), names);
}

int dcmiv2_get_device_pcie_info(int id, struct pcie *pcie)
{
	return FINISH(by_id(id), get_pcie(by_id(id), pcie), pcie);
}

int dcmiv2_get_device_utilization_rate(int id, int type, unsigned *percent)
{
	return FINISH(by_id(id), gauge_utilization(by_id(id), type, percent), percent);
}

int dcmiv2_get_device_hbm_info(int id, struct hbm *hbm)
{
	return FINISH(by_id(id), gauge_hbm(MIB, hbm), hbm);
}

int dcmiv2_get_device_frequency(int id, int type, unsigned *mhz)
{
	return FINISH(by_id(id), gauge_frequency(type, mhz), mhz);
}

int dcmiv2_get_device_power_info(int id, int *deciwatts)
{
	*deciwatts = gauge_deciwatts();
	return FINISH(by_id(id), ANSWER_OK, deciwatts);
}

int dcmiv2_get_device_temperature(int id, int *celsius)
{
	*celsius = gauge_celsius(by_id(id));
	return FINISH(by_id(id), ANSWER_OK, celsius);
}

int dcmiv2_get_device_proc_mem_info(int id, struct user *users, int *count)
{
	return FINISH(by_id(id), get_users(by_id(id), users, count), count);
}

struct port {
	uint64_t totals[58];
};

/* The port carries a gigabyte a second each way. Its trouble is what a job has written down. */
static enum answer get_port(int device, struct port *port)
{
	uint64_t now = now_ns();

	*port = (struct port){ 0 };
	port->totals[168 / 8] = port->totals[200 / 8] = now;
	port->totals[160 / 8] = port->totals[192 / 8] = now / PACKET_BYTES;
	port->totals[264 / 8] = port->totals[240 / 8] = now / PACKET_BYTES;
	port->totals[336 / 8] = rig_count("roce_retries", device);
	port->totals[88 / 8] = rig_count("pause_frames", device);
	return rig_model()->chip != CHIP_310P ? ANSWER_OK : ANSWER_UNSUPPORTED;
}

int dcmi_get_netdev_pkt_stats_info(int card, int chip, int number, struct port *port)
{
	return FINISH(at(card, chip), number ? ANSWER_FAILED : get_port(at(card, chip), port),
		      port);
}

int dcmiv2_get_netdev_pkt_stats_info(int id, int number, struct port *port)
{
	return FINISH(by_id(id), number ? ANSWER_FAILED : get_port(by_id(id), port), port);
}
