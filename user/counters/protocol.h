/*
 * Between the recorder and a helper process, which alone loads vendor libraries.
 *
 * They share a socket and a board. The helper sends packets of a struct device_record and its
 * data. The recorder sends the 16-bit id of each device whose channels it wants. When it stops
 * sending, or dies, the helper releases what it holds and ends.
 */
#pragma once

#include "hal/abi/device_records.h"
#include "hal/live/vendor.h"
#include "user/counters/options.h"

#define HELPER_COMMAND "counters-helper"
/* It maps the HAL, and only the start of this name tells other recorders that it is no job. */
#define HELPER_NAME "msprof-bpf-npu"
#define HELPER_SOCKET_FD 0
#define HELPER_BOARD_FD 3
#define MAX_PACKET_DATA 32768

/* Packets that are not stored. Their data is a text, without its NUL. */
enum {
	MESSAGE_TROUBLE = 0x100, /* some counters are lost; a sentence that says which and why */
	MESSAGE_GIVES_UP, /* all are; a phrase that says why */
};

struct helper_orders {
	char root[PATH_MAX];
	struct counter_options options;
	bool opens_channels; /* else it polls */
	enum polled_backend backend;
};

struct helper_board {
	struct helper_orders orders;
	struct vendor_call calls[1 + 2 * (MAX_DEVICE_ID + 1)]; /* one for each thread */
};
