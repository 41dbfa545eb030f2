/* Removing a probe waits for the kernel, often 100 ms. This does it on the side, in parallel. */
#pragma once

#include "analysis/support/vec.h"

typedef VEC(int) fd_list;

/* Takes over the descriptors and empties the list. */
void async_close(fd_list *fds);
/* Returns once every probe that was handed over is gone. */
void async_close_wait(void);
