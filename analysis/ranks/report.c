#include "analysis/ranks/report.h"

void ranks_print(const struct session *session, FILE *out)
{
	(void)session, (void)out;
}

void ranks_write_json(const struct session *session, struct json_out *json)
{
	(void)session, (void)json;
}
