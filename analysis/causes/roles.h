/* What a thread is to a job, as far as its name and its family tell. */
#pragma once

#include "analysis/trace/trace.h"

/* ksoftirqd or a threaded IRQ handler, which do an interrupt's work as a task. */
bool serves_interrupts(const struct trace *trace, const struct thread *thread);
bool is_kernel_thread(const struct trace *trace, const struct thread *thread);
/* Of msprof-bpf. */
bool is_recorder(const struct trace *trace, const struct thread *thread);
bool is_loader(const struct trace *trace, const struct thread *thread);
bool is_compiler(const struct trace *trace, const struct thread *thread);
/* torch_npu's thread that frees launch parameters, and polls for them without rest. */
bool is_release_thread(const struct trace *trace, const struct thread *thread);
/* Of a process that the job or its launcher started, directly or not. */
bool is_kin(const struct trace *trace, const struct thread *thread);
/* Of such a process that was started and also ended during the recording. */
bool is_command(const struct trace *trace, const struct thread *thread);
