/* What this host supports. Nothing here changes a device or a setting. */
#pragma once

#include "user/record/recorder.h"

enum check_result {
	CHECK_OK,
	CHECK_GAP, /* recording works, with less */
	CHECK_FATAL,
	CHECK_UNTRIED,
};

struct check {
	const char *name;
	enum check_result result;
	char *finding;
	const char *cost, *remedy; /* of a gap */
};

typedef VEC(struct check) check_list;

/* A failure to allocate drops the check. */
void check_add(check_list *checks, struct check check, const char *finding_format, ...)
	PRINTF_LIKE(3, 4);
const char *check_result_name(enum check_result result);
void checks_free(check_list *checks);

void check_kernel(check_list *checks);
void check_counters(const struct recorder_options *options, check_list *checks);
void check_driver(const struct recorder_options *options, check_list *checks);
