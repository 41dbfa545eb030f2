/* The vendor's three ways to list and poll devices, behind one table. */
#pragma once

#include "hal/abi/device_records.h"
#include "hal/abi/management.h"
#include "hal/live/vendor.h"

struct npu {
	uint32_t id; /* physical; the logical one is in `identity` */
	int card, chip; /* DCMI's address */
	struct device_identity identity;
	bool has_multi_utilization; /* firmware without it answers with zeros */
};

struct npu_list {
	struct npu items[MAX_DEVICE_ID + 1];
	size_t count;
};

/* The values of one device at about one time. */
struct poll_round {
	uint64_t start_ns, query_ns;
	bool query_was_in_vain; /* its calls failed, though in a way that may be no fault */
	struct polled_value values[POLLED_QUANTITIES + MAX_LISTED_PROCESSES];
	size_t count;
};

/* One question to a device. It returns the vendor's result. */
struct query {
	int (*ask)(struct npu *npu, const struct query *query, struct poll_round *round);
	enum polled_quantity quantity;
	int type;
};

struct polling {
	const char *name, *library;
	/* Returns 0, or the result of the call that failed. */
	int (*list)(void *library, struct npu_list *npus);
	/* Asks what never changes. */
	void (*describe)(struct npu *npu);
	const struct query *queries; /* up to one with no `ask` */
	const struct query *network_queries; /* likewise, or NULL */
};

extern const struct polling dcmi_polling, dsmi_polling, hal_polling;

const struct polling *polling_of(enum polled_backend backend);
/* Loads the library and lists its devices. On failure says why. */
bool polling_open(const struct polling *polling, const char *root, struct npu_list *npus,
		  char why[VENDOR_TEXT_SIZE]);
/* Adds what sysfs knows of its PCI address. */
void npu_locate(struct npu *npu);

/* For the backends. */

/* NULL if the id is impossible or taken. */
struct npu *npu_list_add(struct npu_list *npus, uint32_t physical_id, int logical_id);
void npu_set_name(struct npu *npu, const struct chip_info *info);
/* These add what a call gave unless it failed, and return its result. */
int round_add(struct poll_round *round, int result, enum polled_quantity quantity, int64_t value);
int round_add_hbm(struct poll_round *round, int result, const struct hbm_info *info);
void round_add_process(struct poll_round *round, int32_t pid, uint64_t bytes);

/* halGetDeviceInfo, once hal_polling has listed the devices. */
int hal_device_info(const struct npu *npu, enum info_module module, enum info_type type,
		    int64_t *value);
