/* What stays in libascendcl.so in every release: versions, and descriptions for aclop. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/libs/cann.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define VERSION_BYTES 128
#define CORES 24

ACCEPTED(aclInit)
ACCEPTED(aclFinalize)
ACCEPTED(aclAppLog)

const char *aclGetRecentErrMsg(void)
{
	return "";
}

/* The version's text is the first member of the vendor's struct. */
int aclsysGetCANNVersion(int package, char *version)
{
	snprintf(version, VERSION_BYTES, "%s", CANN_VERSION);
	return 0;
}

int aclsysGetVersionStr(const char *package, char *version)
{
	return aclsysGetCANNVersion(0, version);
}

int aclGetDeviceCapability(uint32_t device, int what, int64_t *value)
{
	*value = CORES;
	return 0;
}

/* Infinities and NaNs, bfloat16 and run-time compiling are all there. */
int aclGetCannAttributeList(const int **attributes, size_t *count)
{
	static const int all[] = { 0, 1, 2 };

	*attributes = all;
	*count = sizeof(all) / sizeof(all[0]);
	return 0;
}

int aclGetCannAttribute(int attribute, int32_t *value)
{
	*value = 1;
	return 0;
}

#define OPAQUE(create, destroy, ...)                                                               \
	handle create(__VA_ARGS__)                                                                 \
	{                                                                                          \
		return session_alloc(1);                                                           \
	}                                                                                          \
	int destroy(handle object)                                                                 \
	{                                                                                          \
		free(object);                                                                      \
		return 0;                                                                          \
	}

OPAQUE(aclCreateTensorDesc, aclDestroyTensorDesc, uint32_t type, int rank, const int64_t *dims,
       uint32_t format)
OPAQUE(aclCreateDataBuffer, aclDestroyDataBuffer, void)
OPAQUE(aclopCreateAttr, aclopDestroyAttr, void)
