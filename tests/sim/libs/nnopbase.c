#include "tests/sim/libs/cann.h"

static _Thread_local struct op_executor *current_executor;

/* Like the vendor's, this notes in thread-local state which operator is being launched. */
void InitL2Phase2Context(const char *name, struct op_executor *executor)
{
	executor->name_hash = strlen(name);
	current_executor = executor;
	while (*name)
		current_executor->name_hash = current_executor->name_hash * 31 + (uint8_t)*name++;
}
