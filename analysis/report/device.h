/* The parts of a report on where the device's time goes, and who launched its work. */
#pragma once

#include "analysis/support/json_out.h"
#include "analysis/verdict/findings.h"

/* `only` names the one operator to show, or is NULL. */
void device_print_operators(const struct findings *findings, const char *only, FILE *out);
void device_print_advice(const struct findings *findings, FILE *out);
void device_print_flops(const struct findings *findings, FILE *out);
void device_print_callers(const struct findings *findings, const char *name, FILE *out);
void device_print_modules(const struct findings *findings, FILE *out);

/* These add to the open object of a job, and of one of its operators. */
void device_write_json(const struct findings *findings, const char *only, struct json_out *json);
void device_write_callers(const struct findings *findings, const char *name, struct json_out *json);
