/* What stays in libascendcl.so in every release. */
#include "tests/sim/libs/cann.h"

const char *aclGetRecentErrMsg(void)
{
	return "";
}
