#include "hal/abi/ioctls.h"

#include <string.h>

#define NO_FIELDS -1, -1, -1
#define DIRECTIONS 4

static const struct ioctl_command commands[] = {
	{ "TRS_SQCQ_SEND", 0x40405813, IOCTL_SEND, NO_FIELDS },
	{ "TRS_SQCQ_RECV", 0xC0485814, IOCTL_WAIT, NO_FIELDS },
	{ "TRS_SQCQ_QUERY", 0xC0345812, IOCTL_OTHER, NO_FIELDS },
	{ "TRS_RES_ID_ALLOC", 0xC02C5800, IOCTL_OTHER, NO_FIELDS },
	{ "TRS_RES_ID_FREE", 0x402C5801, IOCTL_OTHER, NO_FIELDS },
	{ "TRS_RES_ID_CFG", 0x402C580A, IOCTL_OTHER, NO_FIELDS },
	{ "TRS_HW_INFO_QUERY", 0xC020580C, IOCTL_OTHER, NO_FIELDS },
	{ "TRS_SQCQ_ALLOC", 0xC060580F, IOCTL_OTHER, NO_FIELDS },
	{ "TRS_SQCQ_FREE", 0x40345810, IOCTL_OTHER, NO_FIELDS },
	{ "TRS_SQCQ_CONFIG", 0x40345811, IOCTL_OTHER, NO_FIELDS },
	{ "TRS_DMA_DESC_CREATE", 0xC040581D, IOCTL_OTHER, NO_FIELDS },
	{ "TRS_STREAM_TASK_FILL", 0xC018581F, IOCTL_OTHER, NO_FIELDS },
	{ "TRS_SQ_SWITCH_STREAM", 0xC0105820, IOCTL_OTHER, NO_FIELDS },
	/* SVM v2: 910B and A3. */
	{ "SVM_ALLOC", 0x41584D03, IOCTL_ALLOC, 16, 24, -1 },
	{ "SVM_FREE_PAGES", 0x41584D04, IOCTL_FREE, 16, -1, -1 },
	{ "SVM_MEMCPY", 0xC1584D05, IOCTL_COPY, 16, 32, 44 },
	{ "SVM_MEMCPY2D", 0xC1584D06, IOCTL_COPY, NO_FIELDS },
	{ "SVM_MEMCPY_BATCH", 0x41584D41, IOCTL_COPY, NO_FIELDS },
	{ "SVM_ASYNC_MEMCPY", 0xC1584D07, IOCTL_OTHER, NO_FIELDS },
	{ "SVM_ASYNC_MEMCPY_RESULT", 0xC1584D08, IOCTL_COPY, NO_FIELDS },
	{ "SVM_SUBMIT_CONVERTED_COPY", 0x41584D09, IOCTL_OTHER, NO_FIELDS },
	{ "SVM_WAIT_CONVERTED_COPY", 0x41584D0A, IOCTL_COPY, NO_FIELDS },
	{ "SVM_CONVERT_ADDR", 0xC1584D0B, IOCTL_OTHER, 24, -1, -1 },
	{ "SVM_DESTROY_ADDR", 0x41584D0C, IOCTL_OTHER, NO_FIELDS },
	{ "SVM_DESTROY_ADDR_BATCH", 0x41584D10, IOCTL_OTHER, NO_FIELDS },
	{ "SVM_ADVISE", 0x41584D0D, IOCTL_OTHER, 16, 24, -1 },
	{ "SVM_PREFETCH", 0x41584D0E, IOCTL_COPY, 16, 24, -1 },
	{ "SVM_MEMSET8", 0xC1584D0F, IOCTL_OTHER, NO_FIELDS },
	{ "SVM_TRANSLATE", 0xC1584D11, IOCTL_OTHER, NO_FIELDS },
	{ "SVM_MEM_CREATE", 0xC1584D32, IOCTL_ALLOC, NO_FIELDS },
	{ "SVM_MEM_RELEASE", 0xC1584D33, IOCTL_FREE, NO_FIELDS },
	{ "SVM_MEM_MAP", 0x41584D34, IOCTL_ALLOC, NO_FIELDS },
	{ "SVM_MEM_UNMAP", 0xC1584D35, IOCTL_FREE, NO_FIELDS },
	/* SVM v3: 950. */
	{ "SVM_ASYNC_COPY_SUBMIT", 0xC038550A, IOCTL_COPY, 8, 16, -1 },
	{ "SVM_ASYNC_COPY_SUBMIT_2D", 0xC038550B, IOCTL_COPY, NO_FIELDS },
	{ "SVM_ASYNC_COPY_SUBMIT_BATCH", 0xC038550C, IOCTL_COPY, NO_FIELDS },
	{ "SVM_ASYNC_COPY_WAIT", 0x4010550D, IOCTL_COPY, NO_FIELDS },
	{ "SVM_DMA_DESC_CONVERT", 0xC0585514, IOCTL_OTHER, NO_FIELDS },
	{ "SVM_DMA_DESC_SUBMIT", 0x40385516, IOCTL_OTHER, NO_FIELDS },
	{ "SVM_DMA_DESC_WAIT", 0x40305517, IOCTL_COPY, NO_FIELDS },
	{ "SVM_DMA_DESC_DESTROY", 0x40305518, IOCTL_OTHER, NO_FIELDS },
	{ "SVM_MPL_POPULATE", 0x4048551E, IOCTL_ALLOC, 0, 8, -1 },
	{ "SVM_MPL_DEPOPULATE", 0x4040551F, IOCTL_FREE, NO_FIELDS },
};

const struct ioctl_command *ioctl_find(uint32_t number)
{
	for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++) {
		if (commands[i].number == number)
			return &commands[i];
	}
	return NULL;
}

static bool read_field(const void *argument, size_t size, int at, void *out, size_t width)
{
	if (at < 0 || (size_t)at + width > size)
		return false;
	memcpy(out, (const char *)argument + at, width);
	return true;
}

struct ioctl_fields ioctl_decode(const struct ioctl_command *command, const void *argument,
				 size_t size)
{
	struct ioctl_fields fields = { .direction = -1 };
	uint32_t direction;

	read_field(argument, size, command->address_at, &fields.address, sizeof(fields.address));
	read_field(argument, size, command->bytes_at, &fields.bytes, sizeof(fields.bytes));
	if (read_field(argument, size, command->direction_at, &direction, sizeof(direction)) &&
	    direction < DIRECTIONS)
		fields.direction = (int)direction;
	return fields;
}

static bool is_one_of(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names) != 0)
		names++;
	return *names;
}

bool is_driver_node_name(const char *path)
{
	static const char *const nodes[] = {
		"davinci_manager",
		"davinci_manager_docker",
		"npu_device_cust",
		"hisi_hdc",
		"devmm_svm",
		"event_sched",
		NULL,
	};
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	size_t stem = strlen("davinci");

	if (strncmp(name, "davinci", stem) == 0 && name[stem] &&
	    !name[stem + strspn(name + stem, "0123456789")])
		return true;
	return is_one_of(name, nodes);
}

bool is_driver_major_name(const char *name)
{
	static const char *const majors[] = {
		"hisi_davinci_intf", "devdrv-cdev", "vdevdrv-cdev", "hisi_hdc",
		"devmm_svm",	     "event_sched", NULL,
	};

	return is_one_of(name, majors);
}
