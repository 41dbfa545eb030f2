/* A process that drives several devices: a share for each, and the causes for the most starved. */
#pragma once

#include "analysis/verdict/findings.h"

int findings_list_devices(struct findings *findings);
/* Adds time of the window at hand to each device's total. */
int findings_add_to_devices(struct findings *findings, const interval_list *active);
/* Once all time is added. True if it chose a device, whose time is then to be attributed. */
bool findings_focus(struct findings *findings);
