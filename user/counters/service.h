/* The inside of a helper process. Its main thread never calls the vendor, so it can always end. */
#pragma once

#include <pthread.h>

#include "hal/live/polling.h"
#include "user/counters/protocol.h"

/* What a live reader needs to make sense of the rest is sent again this often. */
#define REPEAT_NS NS_PER_S

/* The hidden command. */
int service_main(void);

/* The two jobs of a helper. Each returns when its threads have. */
void poller_run(const struct helper_orders *orders);
void collector_run(const struct helper_orders *orders);

/* For those jobs, from any thread. */

bool service_start_thread(void *(*run)(void *), void *argument, pthread_t *thread);
/* Of the devices, those that the recorder has asked about. */
size_t service_count_chosen(const struct npu_list *npus);
/* Runs a thread for each chosen device, and waits for them. */
void service_for_each(struct npu_list *npus, void *(*run)(void *npu));
/* Has all threads stop, as when the recorder asks for it. */
void service_stop(void);
/* Sleeps. False, and at once, if the helper is to stop. */
bool service_rest(uint64_t ns);
/* Waits until the recorder wants the device's channels. False if the helper is to stop. */
bool service_await_device(uint16_t device);

void service_send(struct device_record record, const void *data, size_t size);
void service_send_identity(const struct npu *npu);
void service_say(uint16_t message, const char *format, ...) PRINTF_LIKE(2, 3);
