/*
 * The records that the probes emit, the recorder adds to and a capture stores.
 * Every number here is stored: add new ones, never renumber. See docs/capture-format.md.
 *
 * An event that covers a stretch of time is stamped with its end, so one record tells all of it.
 * Fields called `name`, `file` or `text` hold ids from EVENT_STRING, and stacks the id of their
 * innermost EVENT_FRAME. The two share one series of ids, in which 0 is "none".
 */
#pragma once

#include <linux/types.h>

enum event_kind {
	/* From the probes. */
	EVENT_SEND = 1,
	EVENT_RING_FULL = 2,
	EVENT_CALL = 3,
	EVENT_MARK = 4,
	EVENT_IOCTL = 5, /* data: the first bytes of the argument, at exit */
	EVENT_SYSCALL = 6,
	EVENT_YIELDS = 7,
	EVENT_OFF_CPU = 8,
	EVENT_CPU_RUN = 9,
	EVENT_INTERRUPT = 10,
	EVENT_SAMPLE = 11,
	EVENT_PYTHON = 12, /* only in version 1, where EVENT_STACK is now */
	EVENT_TASK_NEW = 13,
	EVENT_TASK_EXEC = 14, /* from the probe, data: its new name */
	EVENT_TASK_EXIT = 15,
	/* From the probes, for the recorder alone. */
	EVENT_OPERATOR_CALL = 16, /* data: the name */
	EVENT_FILE_OPEN = 17, /* data: the path */
	EVENT_FILE_CLOSE = 18,
	EVENT_CODE_MAPPED = 19,
	/* From the recorder. */
	EVENT_STRING = 20, /* data: the text */
	EVENT_PROPERTY = 21, /* of the job `pid`, or of the capture if that is 0 */
	EVENT_NOTE = 22, /* likewise */
	EVENT_JOB = 23,
	EVENT_THREAD = 24,
	EVENT_OPERATOR = 25,
	EVENT_QUEUE = 26,
	EVENT_THROTTLE = 27,
	EVENT_LOST = 28,
	EVENT_STEP = 29,
	EVENT_IDLE_ODDS = 30,
	EVENT_PYTHON_RUNTIME = 31,
	EVENT_DEVICE = 32, /* device counters; data: see hal/ */
	EVENT_JOB_DEVICE = 33,
	EVENT_POLL =
		34, /* for the recorder alone: a thread blocks on the pollfd that is `unread` */
	EVENT_COVERAGE = 35,
	EVENT_FRAME = 36,
	EVENT_STACK = 37, /* from the probes; data: see python_state.h */
	EVENT_PYTHON_THREAD = 38, /* `thread.name` is what Python calls it */
	EVENT_PEER = 40, /* a process that shares what this one spins on */
	EVENT_FAULT = 41, /* a major fault is over */
	EVENT_SOCKET = 42, /* for the recorder alone. Data: the sockaddr that it was connected to */
	EVENT_FOLLOWED_STEP = 43, /* one that the recorder followed between and through bursts */
	EVENT_EXECUTOR = 44, /* for the recorder alone. Data: a name */
	EVENT_ARGUMENT = 45, /* likewise. Data: a tensor's dimensions, a text or a list */
	EVENT_KERNEL = 46, /* data: its tensors; see hal/abi/kernels.h */
	EVENT_LAUNCH = 47, /* the next kernel of the steps that were probed deeply */
	EVENT_GRAPH_KERNEL = 48,
	EVENT_GRAPH = 49,
	EVENT_DEVICE_TIME = 50,
	EVENT_GAUGE = 51, /* of a job, or of the host. Data: see hal/abi/gauges.h */
	EVENT_TENSOR = 52, /* of the steps that were probed deeply. Data: a struct tensor_life */
	EVENT_GROUP = 53, /* the name of a communicator */
	EVENT_ALLOCATION = 54, /* for the recorder alone. Data: a struct pool_totals */
	EVENT_DATASET = 55, /* likewise: `executor.address` is an operator of a dataset */
	EVENT_KINDS,
};

/* What a recording observes of a job. Each is a bit in a mask. */
enum event_source {
	SOURCE_SENDS = 1 << 0,
	SOURCE_SYNCS = 1 << 1,
	SOURCE_CALLS = 1 << 2, /* copies, allocations, compiles, replays and collectives */
	SOURCE_NAMES = 1 << 3,
	SOURCE_MARKS = 1 << 4,
	SOURCE_USER_PROBES = 1 << 5,
	SOURCE_SCHEDULER = 1 << 6,
	SOURCE_STACKS = 1 << 7,
	SOURCE_QUEUES = 1 << 8,
	SOURCE_SYSCALLS = 1 << 9,
};

#define EVENT_SOURCES 10

enum coverage_reason {
	COVERAGE_OBSERVED = 0,
	COVERAGE_NOT_ASKED = 1,
	COVERAGE_UNAVAILABLE = 2, /* a symbol is missing, or the kernel refused */
	COVERAGE_RATIONED = 3, /* for its cost */
};

enum call_id {
	CALL_STREAM_SYNC = 1, /* stream */
	CALL_EVENT_SYNC = 2,
	CALL_DEVICE_SYNC = 3,
	CALL_COPY = 4, /* bytes, direction */
	CALL_ALLOC = 5, /* bytes */
	CALL_FREE = 6, /* address */
	CALL_REPLAY = 7, /* graph */
	CALL_COMPILE = 8,
	CALL_FEED = 9,
	CALL_RANGE = 10, /* result: the id of the range that the mark before opened */
	CALL_STEP_PROBE = 11,
	CALL_ALL_REDUCE = 12, /* the collectives: COLLECTIVE_ELEMENTS(), communicator */
	CALL_REDUCE_SCATTER = 13,
	CALL_ALL_GATHER = 14,
	CALL_BROADCAST = 15,
	CALL_SEND = 16,
	CALL_RECEIVE = 17,
	CALL_ALL_TO_ALL = 18,
	CALL_SEND_RECEIVE = 19,
	CALL_REDUCE = 20,
	CALL_SCATTER = 21,
	CALL_ALL_GATHER_V = 22,
	CALL_REDUCE_SCATTER_V = 23,
	CALL_ALL_TO_ALL_V = 24,
	CALL_LAST_COLLECTIVE = CALL_ALL_TO_ALL_V,
	CALL_USER = 32, /* --probe number N is CALL_USER + N */
};

#define USER_PROBES 8

/* A count, below 1 + HCCL's number for the type. That byte is 0 where the type is not known. */
#define COLLECTIVE_TYPE_SHIFT 56
#define COLLECTIVE_COUNT_MASK ((1ULL << COLLECTIVE_TYPE_SHIFT) - 1)
#define COLLECTIVE_ELEMENTS(count, type)                                                           \
	(((__u64)(type) + 1) << COLLECTIVE_TYPE_SHIFT | ((count)&COLLECTIVE_COUNT_MASK))

/* System calls by what they wait for, since their numbers differ between architectures. */
enum syscall_class {
	SYSCALL_NONE = 0,
	SYSCALL_OTHER = 1,
	SYSCALL_READ = 2,
	SYSCALL_WRITE = 3,
	SYSCALL_FILE = 4, /* any other call on a descriptor, such as fsync */
	SYSCALL_PATH = 5,
	SYSCALL_OPEN = 6,
	SYSCALL_CLOSE = 7,
	SYSCALL_POLL = 8,
	SYSCALL_SELECT = 9,
	SYSCALL_EPOLL = 10,
	SYSCALL_SLEEP = 11,
	SYSCALL_FUTEX = 12,
	SYSCALL_YIELD = 13,
	SYSCALL_IOCTL = 14,
	SYSCALL_MMAP = 15,
	SYSCALL_MEMORY = 16,
	SYSCALL_WAIT_CHILD = 17,
	SYSCALL_UNSEEN = 18, /* it began before the probes, and could not be read */
	SYSCALL_CONNECT = 19,
	SYSCALL_ACCEPT = 20,
	SYSCALL_FORK = 21,
};

enum file_type {
	FILE_UNKNOWN = 0,
	FILE_REGULAR = 1, /* also terminals and other devices */
	FILE_PIPE = 2,
	FILE_SOCKET = 3,
	FILE_EVENTFD = 4,
	FILE_EPOLL = 5,
	FILE_DRIVER = 6,
};

enum socket_role {
	SOCKET_UNKNOWN = 0, /* or one of a pair */
	SOCKET_SERVER = 1, /* it listens or was accepted; or an epoll set with such a one */
	SOCKET_CLIENT = 2,
	SOCKET_NEW_CLIENT = 3, /* it was connected just before */
};

enum send_route {
	ROUTE_TASK_SEND = 0,
	ROUTE_MESSAGE_SEND = 1,
	ROUTE_IOCTL = 2
};
enum mark_type {
	MARK_POINT = 0,
	MARK_RANGE_START = 1,
	MARK_RANGE_END = 2,
	MARK_FRAMEWORK = 3, /* the start of a record_function */
	MARK_CUE = 4, /* `range`: an enum cue_kind, below the hash of a graph */
	/* For the recorder alone. */
	MARK_DOMAIN = 5, /* one is being made */
	MARK_FUNCTION_START = 6, /* a record_function whose end is probed too */
	MARK_FUNCTION_END = 7,
};
/* What MindSpore has just begun. */
enum cue_kind {
	CUE_BACKWARD = 1,
	CUE_BATCH = 2,
	CUE_GRAPH = 3,
	CUE_KINDS = 4
};
enum allocation_moment {
	ALLOCATION_REPORTED, /* by torch_npu, with the totals after it */
	ALLOCATION_ASKED, /* of MindSpore's pool, with the total before it */
	ALLOCATION_GIVEN,
	ALLOCATION_RETURNED, /* with the total before it */
};
enum executor_moment {
	EXECUTOR_CACHED, /* an aclnn call. `address`: its entry; `words`: that one's hash and key */
	EXECUTOR_BUILT, /* an aclnn call with `number` launchers, which follow */
	EXECUTOR_UNKNOWN, /* an aclnn call with neither */
	EXECUTOR_LAUNCHER, /* `address`: its vtable; `words[0]`: its name; `number`: its type */
	EXECUTOR_WALKED, /* no launcher or argument was left out */
	EXECUTOR_TYPED, /* the arguments of a generated operator follow */
	EXECUTOR_GENERATED, /* that one, at `address`, now runs */
	EXECUTOR_DESCRIBED, /* the last argument is from now on the description at `address` */
	EXECUTOR_SINGLE, /* an aclop call with `number` descriptions, which follow */
	EXECUTOR_ENQUEUED, /* the framework has been asked for an operator; a stack follows */
	EXECUTOR_PUSHED, /* the task at `address` goes to MindSpore's next stage; a stack follows */
	EXECUTOR_TAKEN, /* that task now runs; 0: none does */
};
enum launch_phase {
	PHASE_UNKNOWN = 0,
	PHASE_FORWARD = 1,
	PHASE_BACKWARD = 2,
	PHASE_OPTIMIZER = 3,
	PHASE_OTHER = 4,
	PHASES
};
enum device_time_kind {
	TIME_OF_TASKS = 0, /* `subject`: a hash of their kind */
	TIME_IN_GRAPH = 1, /* `subject`: the graph; `detail`: its queue, then the head */
	TIME_OF_STATE = 2, /* `subject`: the enum device_state */
};
enum operator_moment {
	OPERATOR_NAMED = 0, /* an aclnn call, which goes on to run its executor */
	OPERATOR_SINGLE = 1, /* an aclop call */
	OPERATOR_GENERATED = 2, /* no name, but the address that it returns to */
	OPERATOR_RETURNED = 3, /* from either of those two */
	OPERATOR_EXECUTED = 4, /* the executor has returned */
};
enum interrupt_type {
	INTERRUPT_NONE = 0,
	INTERRUPT_HARD = 1,
	INTERRUPT_SOFT = 2,
	INTERRUPT_TIMER = 3
};
enum frame_kind {
	FRAME_PYTHON = 0,
	FRAME_NATIVE = 1,
	FRAME_KERNEL = 2,
	FRAME_MODULE = 3 /* "Linear_3"; in place of a file, its name in its parent */
};
enum python_moment {
	PYTHON_AT_SAMPLE = 0,
	PYTHON_AT_WAIT = 1,
	PYTHON_BEFORE_WAIT = 2, /* not stored */
	PYTHON_AT_LAUNCH = 3 /* likewise */
};

#define OFF_CPU_UNPAIRED 0x1 /* the kernel skipped a switch or the wake-up */
#define OFF_CPU_OPEN 0x2 /* still off the CPU when the recording ended */
#define OFF_CPU_DEEP 0x4 /* an uninterruptible sleep */
#define OFF_CPU_SOFTIRQ 0x8 /* woken from a softirq, so perhaps not on the waker's behalf */
#define OFF_CPU_FROZEN 0x10 /* for most of the time that it was blocked, its cgroup was frozen */
#define OFF_CPU_LOOPBACK 0x20 /* on a socket whose peer is on this host */
#define OFF_CPU_NETWORK 0x40 /* on one whose peer has any other address */
#define SPIN_YIELDS 0x1
#define SPIN_POLLS 0x2 /* polls and reads that gave nothing at once */
#define SPIN_NAPS 0x4
#define THREAD_OF_KERNEL 0x1
#define THREAD_OF_PEER 0x2 /* it is watched only because a job waited for its process */
#define CALL_OPEN 0x1 /* still in the call when the recording ended or its probe went */
#define QUEUE_ENDS_SWEEP 0x1 /* the last of the job's queues to be read in this round */
#define QUEUE_FORWARDED 0x2 /* uio_t: a kernel worker moves tasks to the hardware */
#define QUEUE_PARKED 0x4 /* looks like a loaded graph, which is pending for ever */
#define QUEUE_SWEEP_PARTIAL 0x8 /* some queue that may hold work could not be read */
#define QUEUE_FREED 0x10 /* no reading: the driver no longer lists it */
/* Between bursts, the task that its place in the step suggests for the queue's head. */
#define QUEUE_AT_WORK 0x20
#define QUEUE_AT_WAIT 0x40
#define QUEUE_AT_COLLECTIVE 0x80
#define QUEUE_AT_ANY (QUEUE_AT_WORK | QUEUE_AT_WAIT | QUEUE_AT_COLLECTIVE)
#define SAMPLE_ABOVE_RUNTIME 0x1 /* in code that calls the runtime, so not waiting in it */
#define TASK_HEADER_UNREAD 0xffffffffffffffffULL
#define DEVICE_UNKNOWN 0xffff
#define NO_FD 0xffffffffU

#define EVENT_NAME_SIZE 96
#define EVENT_PATH_SIZE 192
#define EVENT_ADDRESS_SIZE 112
#define FAULT_DELAY_NS 1000000 /* EVENT_FAULT follows its wait within this time */
#define EVENT_COMM_SIZE 16
#define EVENT_IOCTL_BYTES 48
#define EVENT_ARGUMENT_SIZE 64
#define QUEUED_UNKNOWN 0xffffffffU
#define EVENT_KERNEL_FRAMES 32
#define EVENT_MAX_DATA 65536
#define SAMPLE_HZ 199
#define THRIFTY_SAMPLE_HZ 97 /* beside a job whose sends are dear already */

/* `file` fields hold a descriptor until the recorder replaces it with its name. */
struct event {
	__u64 time_ns; /* CLOCK_MONOTONIC */
	__u32 pid;
	__u32 tid;
	__u16 kind;
	__u16 cpu;
	__u32 data_size; /* bytes that follow the record */
	union {
		struct {
			__u64 header; /* bytes 0 to 7 of the first task */
			__u32 address[3]; /* bytes 32 to 43 */
			__u8 subtype; /* byte 8 */
			__u8 route : 4;
			__u8 chip : 4; /* enum chip_family */
			__u16 entries; /* ring slots taken */
			__u16 device; /* as the job numbers it */
			__u16 queue;
			__u32 name; /* only for a task with no address; ROUTE_IOCTL: first its fd */
		} send;
		/* EVENT_RING_FULL and EVENT_YIELDS, whose end is known only afterwards. */
		struct {
			__u64 duration_ns, ended_ago_ns;
			__u32 file; /* the last that was polled */
			__u8 kinds; /* SPIN_*; 0 in early captures, which held only yields */
			__u8 file_type, socket_role;
		} streak;
		struct {
			__u64 duration_ns;
			__u64 arguments[2];
			__u32 result;
			__u16 id, flags;
		} call;
		struct {
			__u32 type, text, range;
			__u32 domain; /* from the probe, its handle; 0 for the default one */
			__u64 duration_ns; /* at the end of a range; 0 if its start was not seen */
		} mark;
		struct {
			__u64 caller;
			__u32 moment;
		} operator_call;
		/* Beside a mark, operator call, open or poll: where the probe could not read. */
		struct {
			__u64 others[3];
			__u64 address; /* not stored */
		} unread;
		/* EVENT_IOCTL and EVENT_SYSCALL. */
		struct {
			__u64 duration_ns;
			__u32 command;
			__s32 result;
			__u32 file;
			__u8 class, file_type;
		} syscall;
		/* Blocked, then runnable, then back on `cpu`. */
		struct {
			__u64 blocked_ns;
			__u64 object; /* a futex's address; else the file, with an ioctl's command
					 or the socket_role above it */
			__u32 runnable_ns; /* with `runnable_high` above it */
			__u32 waker; /* 0: a timer or a device */
			__u32 rival; /* who had the CPU meanwhile */
			__u8 class, file_type, flags, runnable_high;
		} off_cpu;
		/* `tid` held `cpu` while a watched thread waited for it. Data: its name. */
		struct {
			__u64 duration_ns;
		} cpu_run;
		struct {
			__u64 duration_ns; /* short ones are summed */
			__u32 type, number, name;
		} interrupt;
		/* From the probe, data: kernel frames, innermost first. */
		struct {
			__u64 address; /* in user space; not stored */
			__u32 name, kernel_stack, flags;
			__u32 file; /* with `class`: of a system call that no tracepoint saw */
			__u16 syscalls, switches; /* since the thread's last sample; not stored */
			__u8 class;
		} sample;
		/* Of the thread's sample with this time, or of all its waits that end in this span.
		 */
		struct {
			__u64 duration_ns; /* of the call or system call */
			__u32 frame, moment;
			__u32 collecting; /* 0, or 1 + the generation, or PYTHON_ANY_GENERATION */
		} stack;
		/* Data: the function's name, and then that of its file. */
		struct {
			__u32 id, caller;
			__u32 name_size, line, kind;
		} frame;
		struct {
			__u32 moment, collecting;
			__u32 python_stack; /* a text */
		} python;
		struct {
			__u32 parent_pid;
		} task;
		struct {
			__u32 fd, is_accepted;
		} file;
		struct {
			__u64 address; /* not stored */
			__u32 file;
		} fault;
		struct {
			__u32 pid;
		} peer;
		struct {
			__u32 id;
		} string;
		struct {
			__u32 name, text;
		} property;
		struct {
			__u32 text;
		} note;
		struct {
			__u32 name, process_name;
			__u32 watched; /* 0: only its name is known */
			__u32 parent_pid; /* of its process; 0: unknown */
			__u64 since_ns; /* a peer's is watched from then on */
			__u32 flags;
		} thread;
		struct {
			__u64 address;
			__u32 name;
		} operator_name;
		struct {
			__u32 read_ns;
			__u16 device, queue;
			__u16 head, tail, depth, flags;
		} queue;
		/* A cgroup's throttled time grew by this much within the last `window_ns`. */
		struct {
			__u64 throttled_ns, window_ns;
			__u32 name;
		} throttle;
		struct {
			__u64 duration_ns, ended_ago_ns, count;
		} lost;
		/* A step that a schedule kept. */
		struct {
			__u64 start_ns, end_ns;
			__s64 index;
			__u32 source;
		} step;
		/* Its counts are 0 unless the tails showed it to be like the steps of a burst. */
		struct {
			__u64 start_ns, end_ns;
			__u32 submissions, launches, copies, source;
		} followed_step;
		/* What the steps around the kept ones taught; see analysis/starvation/odds.h. */
		struct {
			__u32 bin, idle_ppm, spread_ppm, samples;
		} idle_odds;
		struct {
			__u64 address, size;
		} python_runtime;
		struct {
			__u64 probed_ns; /* from when all its probes were live */
		} job;
		struct {
			__u32 host_device; /* as the driver's procfs numbers it */
		} job_device;
		/* These sources are observed from then on, or for this reason are not. */
		struct {
			__u64 since_ns; /* 0: all along */
			__u32 sources, reason;
		} coverage;
		struct {
			__u64 address, words[2];
			__u32 moment, number;
		} executor;
		/* See hal/abi/executors.h. For a list, `rank` is its length. */
		struct {
			__u64 owner; /* a generated operator's executor; else 0 */
			__u64 value;
			__u32 type, format, rank;
			__u8 list, kind;
		} argument;
		/* A job's ids count from 1. */
		struct {
			__u32 id, name, type, attributes, blocks;
			__u8 core, mix_ratio, is_hf32;
		} kernel;
		struct {
			__u64 address;
			__u32 name; /* of the operator */
			__u32 kernel, stack, module;
			__u32 queued_us; /* in the framework's task queue */
			__u8 phase, step; /* from 1; 0 if no step was found */
		} launch;
		struct {
			__u32 model, stream, task, kernel;
			__u32 name; /* of the operator */
		} graph_kernel;
		struct {
			__u64 handle;
			__u32 model;
		} graph;
		/* What the steps around the kept ones taught; see analysis/device/kinds.h. */
		struct {
			__u64 subject;
			__u32 sampled_us, all_us, cell_ns;
			__u32 detail, passes;
			__u16 tail;
			__u8 kind;
		} device_time;
		struct {
			__u32 kind, subject, parent, name;
		} gauge;
		struct {
			__u64 bytes;
			__u32 name; /* of the operator that it was made for */
			__u32 stack, module;
			__u8 phase, steps; /* how many whole ones were probed */
			__u8 born_step, freed_step; /* from 1; 0 is before them */
		} tensor;
		struct {
			__u64 communicator;
			__u32 name;
		} group;
		struct {
			__u64 address;
			__s64 bytes; /* negative for a free */
			__u64 pool; /* where MindSpore's totals were read */
			__u8 moment, is_workspace;
		} allocation;
		__u32 words[8];
	};
};

#define BYTES_UNKNOWN 0xffffffffffffffffULL

struct pool_totals {
	__u64 allocated, reserved, active, stream;
};

/* A time is 0 where it lies outside the steps that were probed. */
struct tensor_life {
	__u64 born_ns, freed_ns, reusable_ns;
	struct pool_totals at_birth, at_free;
};

#define PYTHON_ANY_GENERATION 255
