#include "user/doctor/checks.h"

#include <stdarg.h>
#include <stdio.h>

#include "analysis/support/text.h"

void check_add(check_list *checks, struct check check, const char *finding_format, ...)
{
	char finding[2048];
	va_list arguments;

	va_start(arguments, finding_format);
	vsnprintf(finding, sizeof(finding), finding_format, arguments);
	va_end(arguments);
	check.finding = text_printable(finding, strlen(finding));
	if (check.result == CHECK_OK)
		check.cost = check.remedy = NULL;
	if (!check.finding || VEC_PUSH(*checks, check))
		free(check.finding);
}

const char *check_result_name(enum check_result result)
{
	static const char *const names[] = { "ok", "gap", "MISSING", "untried" };

	return names[result];
}

void checks_free(check_list *checks)
{
	VEC_FOR(check, *checks)
		free(check->finding);
	VEC_FREE(*checks);
}
