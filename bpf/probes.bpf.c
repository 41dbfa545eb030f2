/* All programs are one object, as they share their maps. */
#include "bpf/calls.bpf.h"
#include "bpf/frameworks.bpf.h"
#include "bpf/interrupts.bpf.h"
#include "bpf/lifetime.bpf.h"
#include "bpf/operators.bpf.h"
#include "bpf/samples.bpf.h"
#include "bpf/scheduler.bpf.h"
#include "bpf/sends.bpf.h"
#include "bpf/shapes.bpf.h"
#include "bpf/syscalls.bpf.h"

/* The kernel offers its tracing helpers only to programs under a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";
