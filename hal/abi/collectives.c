#include "hal/abi/collectives.h"

#include <string.h>

static const struct {
	const char *name;
	unsigned size;
} types[] = {
	{ NULL, 0 },	 { "INT8", 1 },	   { "INT16", 2 },   { "INT32", 4 },   { "FP16", 2 },
	{ "FP32", 4 },	 { "INT64", 8 },   { "UINT64", 8 },  { "UINT8", 1 },   { "UINT16", 2 },
	{ "UINT32", 4 }, { "FP64", 8 },	   { "BFP16", 2 },   { "INT128", 16 }, { NULL, 0 },
	{ "HIF8", 1 },	 { "FP8E4M3", 1 }, { "FP8E5M2", 1 }, { "FP8E8M0", 1 },
};

const char *hccl_type_name(unsigned type)
{
	return type < sizeof(types) / sizeof(*types) ? types[type].name : NULL;
}

unsigned hccl_type_size(unsigned type)
{
	return hccl_type_name(type) ? types[type].size : 0;
}

bool is_usual_group_name(const char *name)
{
	return strncmp(name, "group_name_", strlen("group_name_")) == 0 ||
	       strcmp(name, "hccl_world_group") == 0;
}
