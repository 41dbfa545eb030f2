#include "user/cli/values.h"
#include "user/commands/commands.h"

int command_doctor(int argc, char **argv)
{
	(void)argc;
	usage_error("`%s` is not built yet", argv[0]);
}
