/* The recorder's handle on a helper process. Nothing here waits longer than it is told to. */
#pragma once

#include "user/counters/protocol.h"

struct helper;

struct helper_packet {
	struct device_record record;
	char data[MAX_PACKET_DATA + 1]; /* a NUL follows it */
	size_t size;
};

int helper_start(const struct helper_orders *orders, struct helper **out);
void helper_ask_for_device(struct helper *helper, uint16_t device);
void helper_ask_to_stop(struct helper *helper);
/* 1 for a packet; 0 if none came before `deadline_ns`; -EPIPE once the helper is done or dead. */
int helper_receive(struct helper *helper, uint64_t deadline_ns, struct helper_packet *packet);

/* If a call has lasted `patience_ns`, says so in a phrase. */
bool helper_is_stuck(const struct helper *helper, uint64_t patience_ns, char why[VENDOR_TEXT_SIZE]);
/* After -EPIPE: if it did not end of its own accord, says so in a phrase. */
bool helper_has_crashed(struct helper *helper, char why[VENDOR_TEXT_SIZE]);

/* Accepts NULL. A helper that may hold channels gets a few seconds to release them, on the side. */
void helper_free(struct helper *helper);
