/* SIGINT, SIGTERM and SIGHUP ask a command to finish what it has. */
#pragma once

#include <stdbool.h>

void signals_catch(void);
bool stop_requested(void);
