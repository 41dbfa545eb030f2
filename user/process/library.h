/* Where the symbols of a library are in one process. */
#pragma once

#include "user/process/elf_file.h"

#define MAX_STATICS 12

/* Each gives 0 for what is not there. */
uint64_t library_symbol(pid_t pid, const char *library, const char *symbol);
/* The first few addresses that a function refers to: its static variables are among them. */
void library_statics(pid_t pid, const char *library, const char *function,
		     uint64_t out[MAX_STATICS]);
