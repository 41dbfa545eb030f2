/* The names and folders that the driver shows: dev/ and proc/. */
#pragma once

#include <stdio.h>
#include <sys/stat.h>

#include "tests/sim/device/model.h"

/* A node is its inode number. The root is 1. */
typedef void tree_visitor(void *context, const char *name, uint64_t node);

void tree_list(const struct model *model, uint64_t folder, tree_visitor *visit, void *context);
struct stat tree_stat(uint64_t node);
/* Whether the name means the same node whenever it exists, so that the kernel may cache it. */
bool tree_is_stable(uint64_t node);
bool tree_is_manager(uint64_t node);
/* False once the process or queue behind a file has gone. */
bool tree_exists(const struct model *model, uint64_t node);
void tree_write_text(struct model *model, uint64_t node, FILE *out);
