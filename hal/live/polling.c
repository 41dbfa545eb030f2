#include "hal/live/polling.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PCI_DEVICES "/sys/bus/pci/devices/"
#define HUAWEI 0x19e5

const struct polling *polling_of(enum polled_backend backend)
{
	return backend == BACKEND_DCMI	 ? &dcmi_polling
	       : backend == BACKEND_DSMI ? &dsmi_polling
					 : &hal_polling;
}

bool polling_open(const struct polling *polling, const char *root, struct npu_list *npus,
		  char why[VENDOR_TEXT_SIZE])
{
	void *library = vendor_open(root, polling->library, why);
	int result;

	npus->count = 0;
	if (!library)
		return false;
	result = polling->list(library, npus);
	/* One broken card must not hide the others. */
	if (npus->count)
		return true;
	if (result)
		vendor_explain(result, why);
	else
		snprintf(why, VENDOR_TEXT_SIZE, "it lists no device with a possible id");
	return false;
}

static double pci_number(const char *address, const char *name)
{
	char path[PATH_MAX], text[32];
	double number = -1;
	FILE *file;

	snprintf(path, sizeof(path), PCI_DEVICES "%s/%s", address, name);
	file = fopen(path, "re");
	if (!file)
		return -1;
	if (fgets(text, sizeof(text), file))
		number = strtod(text, NULL);
	fclose(file);
	return number;
}

/* The HAL gives an address without its domain. */
static void find_domain(struct device_identity *identity)
{
	char pattern[PATH_MAX];
	const char *address = NULL;
	size_t matches = 0;
	glob_t found;

	snprintf(pattern, sizeof(pattern), PCI_DEVICES "*:%s", identity->pci);
	if (glob(pattern, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (pci_number(basename(found.gl_pathv[i]), "vendor") == HUAWEI) {
			address = basename(found.gl_pathv[i]);
			matches++;
		}
	}
	if (matches == 1)
		snprintf(identity->pci, sizeof(identity->pci), "%s", address);
	globfree(&found);
}

void npu_locate(struct npu *npu)
{
	struct device_identity *identity = &npu->identity;
	double transfers, lanes;

	if (!identity->pci[0])
		return;
	if (strchr(identity->pci, ':') == strrchr(identity->pci, ':'))
		find_domain(identity);
	identity->numa_node = (int32_t)pci_number(identity->pci, "numa_node");
	transfers = pci_number(identity->pci, "current_link_speed");
	lanes = pci_number(identity->pci, "current_link_width");
	/* Below 8 GT/s a byte takes ten bits; from there on, hardly more than eight. */
	if (transfers > 0 && lanes > 0)
		identity->pcie_mb_per_s =
			(int32_t)(transfers * lanes * 1000 / (transfers < 8 ? 10 : 8.125));
}

struct npu *npu_list_add(struct npu_list *npus, uint32_t physical_id, int logical_id)
{
	struct npu *npu = &npus->items[npus->count];

	if (physical_id > MAX_DEVICE_ID || logical_id < 0)
		return NULL;
	for (size_t i = 0; i < npus->count; i++) {
		if (npus->items[i].id == physical_id)
			return NULL;
	}
	*npu = (struct npu){ .id = physical_id, .identity = UNKNOWN_IDENTITY };
	npu->identity.logical_id = logical_id;
	npus->count++;
	return npu;
}

void npu_set_name(struct npu *npu, const struct chip_info *info)
{
	memcpy(npu->identity.name, info->name, sizeof(npu->identity.name) - 1);
}

static void add(struct poll_round *round, struct polled_value value)
{
	value.start_us = (round->query_ns - round->start_ns) / NS_PER_US;
	value.end_us = (monotonic_ns() - round->start_ns) / NS_PER_US;
	if (round->count < ARRAY_SIZE(round->values))
		round->values[round->count++] = value;
}

int round_add(struct poll_round *round, int result, enum polled_quantity quantity, int64_t value)
{
	if (!result)
		add(round, (struct polled_value){ .quantity = quantity, .value = value });
	return result;
}

int round_add_hbm(struct poll_round *round, int result, const struct hbm_info *info)
{
	/* Chips without HBM may answer with zeros. */
	if (result || !info->size)
		return result;
	round_add(round, 0, POLLED_HBM_TOTAL, (int64_t)info->size);
	round_add(round, 0, POLLED_HBM_USED, (int64_t)info->used);
	return round_add(round, 0, POLLED_HBM_MHZ, info->mhz);
}

void round_add_process(struct poll_round *round, int32_t pid, uint64_t bytes)
{
	add(round, (struct polled_value){
			   .quantity = POLLED_PROCESS_BYTES, .pid = pid, .value = (int64_t)bytes });
}
