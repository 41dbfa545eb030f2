#pragma once

#include "bpf/state.h"

/* The class of each system call number on this architecture. */
void syscall_classes_fill(__u8 classes[SYSCALL_NUMBERS]);
