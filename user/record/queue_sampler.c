#include "user/record/queue_sampler.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <time.h>

#include "user/process/proc_files.h"
#include "user/record/job_queues.h"

/* Reading may take a tenth of the time. */
#define REST_FACTOR 9
#define MAX_INTERVAL_NS (100 * NS_PER_MS)
/* Who samples less often than this wants a low cost, so discovery gets rarer too. */
#define BRISK_INTERVAL_NS (4 * NS_PER_MS)
#define LIGHT_INTERVAL_NS (2 * NS_PER_MS)
#define QUICKENING 4
#define STOP_PATIENCE_S 2

struct request {
	enum {
		ADD_JOB,
		REMOVE_JOB,
		SAW_SEND,
		SAW_REPLAY,
		GO_LIGHT,
		GO_FULL
	} kind;
	pid_t pid;
	uint16_t device, queue;
};

typedef VEC(struct request) request_list;

struct queue_sampler {
	const char *procfs;
	struct merge *merge;
	uint64_t interval_ns;
	pthread_t thread;
	pthread_mutex_t lock;
	request_list requests;
	bool stops;
	atomic_bool is_quickened;
	/* The rest is the thread's own. */
	VEC(struct job_queues *) jobs;
	double sweep_ns; /* a running mean */
	unsigned seed;
};

static void serve(struct queue_sampler *sampler, const struct request *request)
{
	struct job_queues *added;

	VEC_FOR(job, sampler->jobs) {
		if (job_queues_pid(*job) != request->pid)
			continue;
		if (request->kind == SAW_SEND) {
			job_queues_saw_send(*job, request->device, request->queue);
		} else if (request->kind == SAW_REPLAY) {
			job_queues_saw_replay(*job);
		} else if (request->kind >= GO_LIGHT) {
			job_queues_set_light(*job, request->kind == GO_LIGHT);
		} else if (request->kind == REMOVE_JOB) {
			job_queues_free(*job);
			*job = sampler->jobs.items[--sampler->jobs.count];
		}
		return;
	}
	added = request->kind == ADD_JOB
			? job_queues_new(sampler->procfs, request->pid, sampler->merge)
			: NULL;
	if (added && VEC_PUSH(sampler->jobs, added))
		job_queues_free(added);
}

static bool serve_requests(struct queue_sampler *sampler)
{
	request_list requests;
	bool stops;

	pthread_mutex_lock(&sampler->lock);
	requests = sampler->requests;
	sampler->requests = (request_list){ 0 };
	stops = sampler->stops;
	pthread_mutex_unlock(&sampler->lock);
	VEC_FOR(request, requests)
		serve(sampler, request);
	VEC_FREE(requests);
	return !stops;
}

double queue_sampler_rest_ns(uint64_t asked_ns, double sweep_ns, bool is_light, bool is_quickened)
{
	uint64_t interval_ns = is_light	      ? MAX(asked_ns, LIGHT_INTERVAL_NS)
			       : is_quickened ? asked_ns / QUICKENING
					      : asked_ns;

	return MIN(MAX((double)interval_ns, sweep_ns * REST_FACTOR),
		   (double)MAX(MAX_INTERVAL_NS, asked_ns));
}

/* Jitter keeps the samples from falling in step with a periodic job. */
static void rest(struct queue_sampler *sampler, bool is_light)
{
	double mean_ns = queue_sampler_rest_ns(sampler->interval_ns, sampler->sweep_ns, is_light,
					       sampler->is_quickened);
	uint64_t ns = (uint64_t)(mean_ns * (0.5 + (double)rand_r(&sampler->seed) / RAND_MAX));

	nanosleep(&(struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) }, NULL);
}

static void *sample(void *context)
{
	struct queue_sampler *sampler = context;

	prctl(PR_SET_NAME, "msprof-queues");
	/* With slack, our timer would fire along with those of a job that polls. */
	prctl(PR_SET_TIMERSLACK, 1);
	while (serve_requests(sampler)) {
		bool is_light = true;
		uint64_t start_ns;

		VEC_FOR(job, sampler->jobs)
			job_queues_discover(*job, MAX(1, sampler->interval_ns / BRISK_INTERVAL_NS));
		start_ns = monotonic_ns();
		VEC_FOR(job, sampler->jobs) {
			job_queues_sweep(*job);
			is_light &= job_queues_are_light(*job);
		}
		/* One sweep that was preempted says little about the cost of reading. */
		sampler->sweep_ns +=
			(MIN((double)(monotonic_ns() - start_ns), 2 * sampler->sweep_ns + 1e5) -
			 sampler->sweep_ns) /
			16;
		rest(sampler, is_light);
	}
	return NULL;
}

int queue_sampler_start(const char *procfs, unsigned hz, struct merge *merge,
			struct queue_sampler **out)
{
	struct queue_sampler *sampler = calloc(1, sizeof(*sampler));
	int err;

	if (!sampler)
		return -ENOMEM;
	sampler->procfs = procfs;
	sampler->merge = merge;
	sampler->interval_ns = NS_PER_S / hz;
	sampler->seed = (unsigned)monotonic_ns();
	pthread_mutex_init(&sampler->lock, NULL);
	err = pthread_create(&sampler->thread, NULL, sample, sampler);
	if (err) {
		free(sampler);
		return -err;
	}
	*out = sampler;
	return 0;
}

bool queue_sampler_stop(struct queue_sampler *sampler)
{
	struct timespec deadline;

	if (!sampler)
		return true;
	pthread_mutex_lock(&sampler->lock);
	sampler->stops = true;
	pthread_mutex_unlock(&sampler->lock);
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += STOP_PATIENCE_S;
	if (pthread_timedjoin_np(sampler->thread, NULL, &deadline))
		return false;
	VEC_FOR(job, sampler->jobs)
		job_queues_free(*job);
	VEC_FREE(sampler->jobs);
	VEC_FREE(sampler->requests);
	pthread_mutex_destroy(&sampler->lock);
	free(sampler);
	return true;
}

void queue_sampler_move(struct queue_sampler *sampler, const cpu_set_t *cpus, size_t size)
{
	if (sampler)
		pthread_setaffinity_np(sampler->thread, size, cpus);
}

static int ask(struct queue_sampler *sampler, struct request request)
{
	int err;

	if (!sampler)
		return 0;
	pthread_mutex_lock(&sampler->lock);
	err = VEC_PUSH(sampler->requests, request);
	pthread_mutex_unlock(&sampler->lock);
	return err;
}

int queue_sampler_add(struct queue_sampler *sampler, pid_t pid)
{
	return ask(sampler, (struct request){ .kind = ADD_JOB, .pid = pid });
}

int queue_sampler_remove(struct queue_sampler *sampler, pid_t pid)
{
	return ask(sampler, (struct request){ .kind = REMOVE_JOB, .pid = pid });
}

int queue_sampler_saw_send(struct queue_sampler *sampler, pid_t pid, uint16_t device,
			   uint16_t queue)
{
	return ask(sampler, (struct request){ SAW_SEND, pid, device, queue });
}

int queue_sampler_set_light(struct queue_sampler *sampler, pid_t pid, bool is_light)
{
	return ask(sampler, (struct request){ .kind = is_light ? GO_LIGHT : GO_FULL, .pid = pid });
}

int queue_sampler_saw_replay(struct queue_sampler *sampler, pid_t pid)
{
	return ask(sampler, (struct request){ .kind = SAW_REPLAY, .pid = pid });
}

void queue_sampler_quicken(struct queue_sampler *sampler, bool is_quickened)
{
	if (sampler)
		sampler->is_quickened = is_quickened;
}
