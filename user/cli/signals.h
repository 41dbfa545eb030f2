/* SIGINT, SIGTERM and SIGHUP ask a command to finish what it has. */
#pragma once

#include <stdbool.h>

void signals_catch(void);
/* For a child that never asks: SIGINT and SIGTERM end it again. */
void signals_release(void);
bool stop_requested(void);
