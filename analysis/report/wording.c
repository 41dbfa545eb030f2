#include "analysis/report/wording.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/job/network.h"
#include "analysis/report/culprit.h"
#include "analysis/support/text.h"

/* Between the starved shares of the kept steps and of all: with another verdict, and with the same.
 */
#define NOTABLE_CROSSING 0.04
#define NOTABLE_DIFFERENCE 0.15

static void say_extent(struct sentence *sentence, const struct findings *findings)
{
	if (findings->step_source == STEPS_NONE)
		say(sentence, "%s", duration_words((double)findings->active_ns).text);
	else
		say(sentence, "a %s step", duration_words(findings->mean_step_ns).text);
}

struct sentence name_device(const struct device_share *share)
{
	struct sentence sentence = { 0 };

	if (!share)
		say(&sentence, "NPU");
	else if (share->id >= 0)
		say(&sentence, "NPU %d", share->id);
	else
		say(&sentence, "the job's NPU %u", share->device);
	return sentence;
}

/* The kept steps are a sample, which may be unlike the rest. */
static void say_other_steps(struct sentence *sentence, const struct findings *findings)
{
	struct seen seen = findings_seen(findings);
	double difference = fabs(seen.starved_fraction - findings->starved_fraction);
	bool crosses = (seen.starved_fraction >= VERDICT_THRESHOLD) !=
		       (findings->starved_fraction >= VERDICT_THRESHOLD);

	if (seen.steps > (int64_t)findings->steps.count &&
	    difference >= (crosses ? NOTABLE_CROSSING : NOTABLE_DIFFERENCE))
		say(sentence, "; but %sstarved for %s of all %" PRId64 " steps seen",
		    crosses && seen.starved_fraction >= VERDICT_THRESHOLD ? "host-bound, " : "",
		    percent_words(seen.starved_fraction).text, seen.steps);
}

struct sentence word_stall(uint64_t still_ns)
{
	struct sentence sentence = { 0 };

	say(&sentence, "no progress for the last %s", duration_words((double)still_ns).text);
	return sentence;
}

struct sentence word_verdict(const struct findings *findings)
{
	struct words starved = percent_words(findings->starved_fraction);
	struct words waiting = percent_words((double)findings->communication_ns /
					     (double)MAX(findings->active_ns, 1));
	struct sentence sentence = { 0 };

	switch (findings->verdict) {
	case VERDICT_HOST_BOUND:
		say(&sentence, "host-bound, %s starved for %s%s of ",
		    name_device(findings->focus).text,
		    findings->basis != BASIS_SYNCS ? ""
		    : findings->starved_low > 0	   ? "at least "
						   : "a guessed ",
		    starved.text);
		break;
	case VERDICT_DEVICE_BOUND:
		say(&sentence, "device-bound, %s starved for only %s of ",
		    name_device(findings->focus).text, starved.text);
		break;
	case VERDICT_COMMUNICATION:
		say(&sentence, "bound by communication or a peer, NPU in collectives for %s of ",
		    waiting.text);
		break;
	case VERDICT_WAITING_FOR_PEER:
		say(&sentence, "waiting for a peer, NPU in collectives for %s of ", waiting.text);
		break;
	case VERDICT_IDLE:
		say(&sentence, "idle: the job submits nothing, and nothing is pending on the NPU");
		if (findings->active_ns)
			say(&sentence, "; %s", word_stall(findings->still_ns).text);
		return sentence;
	case VERDICT_STUCK:
		say(&sentence, "stuck: work is pending on the NPU, but none finishes");
		return sentence;
	default:
		if (findings->state == PROGRESS_STALLED &&
		    findings->queues.end_state == END_PENDING) {
			say(&sentence, "unknown: %s; the pending work may be long, or stuck",
			    word_stall(findings->still_ns).text);
			return sentence;
		}
		if (findings->is_silent && findings->state == PROGRESS_UNKNOWN) {
			say(&sentence,
			    "unknown: the job submits nothing, and may be idle or stuck");
			return sentence;
		}
		if (findings->maybe_no_work_ns * 2 > (double)findings->starved_ns) {
			say(&sentence,
			    "unknown: if its long waits were for requests, %s was starved for %s, "
			    "and otherwise for %s of ",
			    name_device(findings->focus).text,
			    percent_words(findings_starved_if_paused(findings)).text, starved.text);
			break;
		}
		say(&sentence, "unknown, %s starved for between %s and %s of ",
		    name_device(findings->focus).text, percent_words(findings->starved_low).text,
		    percent_words(findings->starved_high).text);
	}
	say_extent(&sentence, findings);
	say_other_steps(&sentence, findings);
	if (findings->state > PROGRESS_WORKING)
		say(&sentence, "; %s", word_stall(findings->still_ns).text);
	return sentence;
}

struct sentence word_job(const struct job *job)
{
	const char *name = job_property(job, PROPERTY_NAME),
		   *container = job_property(job, PROPERTY_CONTAINER);
	const char *pod = job_property(job, PROPERTY_POD);
	struct sentence sentence = { 0 };

	say(&sentence, "%s (pid %u", name ? name : "job", job->pid);
	if (job_rank(job) >= 0)
		say(&sentence, ", rank %d", job_rank(job));
	else
		say(&sentence, ", rank unknown");
	VEC_FOR(device, job->host_devices)
		say(&sentence, device == job->host_devices.items ? ", NPU %u" : "+%u", *device);
	if (container)
		say(&sentence, ", container %.12s", container);
	if (pod)
		say(&sentence, ", pod %s", pod);
	say(&sentence, ")");
	return sentence;
}

struct sentence word_where(const struct findings *findings, enum cause cause)
{
	const struct line_total *line = findings_first_line(findings, cause);
	struct sentence sentence = { 0 };
	char where[CULPRIT_SIZE];

	where_describe(findings->job, line ? line->stack : 0, where);
	say(&sentence, "%s", where);
	return sentence;
}

struct sentence word_slow_step(const struct findings *findings, const struct step *step)
{
	struct sentence sentence = { 0 };
	struct sentence trouble = word_trouble(
		network_trouble_in(findings, (struct interval){ step->start_ns, step->end_ns }));
	const struct step_kind *kind = &findings->kinds.items[step->kind];
	enum cause most = CAUSE_HOST_CODE;
	double most_ns = 0;

	for (int cause = 0; cause < CAUSE_NO_WORK; cause++) {
		double extra_ns = (double)step->host_ns[cause] - (double)kind->host_ns[cause];

		if (extra_ns > most_ns) {
			most_ns = extra_ns;
			most = cause;
		}
	}
	say(&sentence, "%s more %s", duration_words(most_ns).text, cause_name(most));
	if (step->longest_delay.cause == most && most != CAUSE_HOST_CODE)
		say_culprit(&sentence, ": %s", findings->job, &step->longest_delay);
	if (trouble.length)
		say(&sentence, "; about %s", trouble.text);
	if (step->submissions != kind->submissions)
		say(&sentence, "; %u submissions, not %u", step->submissions, kind->submissions);
	return sentence;
}

struct sentence word_last_wait(const struct findings *findings, const struct thread_wait *wait)
{
	static const char *const waits[] = {
		[SYSCALL_NONE] = "stopped, or in a page fault",
		[SYSCALL_READ] = "reading",
		[SYSCALL_WRITE] = "writing",
		[SYSCALL_FILE] = "in a call on",
		[SYSCALL_POLL] = "polling",
		[SYSCALL_SELECT] = "polling",
		[SYSCALL_EPOLL] = "polling",
		[SYSCALL_SLEEP] = "sleeping",
		[SYSCALL_FUTEX] = "waiting for a lock or condition",
		[SYSCALL_IOCTL] = "in an ioctl on",
		[SYSCALL_CONNECT] = "connecting",
		[SYSCALL_ACCEPT] = "waiting for a connection to",
		[SYSCALL_WAIT_CHILD] = "waiting for a child process",
	};
	const struct absence *last = &wait->absence;
	const struct job *job = findings->job;
	struct sentence sentence = { 0 };
	struct slice why = wait->why;

	if (wait->call.open)
		say(&sentence, "in %s for %s, ", call_name(job->trace, wait->call.code),
		    duration_words((double)(wait->call.end_ns - wait->call.start_ns)).text);
	if (!(last->flags & OFF_CPU_OPEN)) {
		say(&sentence, "running or polling");
		return sentence;
	}
	say(&sentence, "%s",
	    why.cause == CAUSE_GIL				    ? "waiting for the GIL"
	    : last->class < ARRAY_SIZE(waits) && waits[last->class] ? waits[last->class]
								    : "in a system call");
	if (last->class != SYSCALL_FUTEX && (uint32_t)last->object != NO_FD &&
	    (uint32_t)last->object)
		say(&sentence, " %s", trace_text(job->trace, (uint32_t)last->object));
	if (why.subject_type == SUBJECT_IOCTL)
		say_culprit(&sentence, " (%s)", job, &why);
	say(&sentence, ", for %s or more",
	    duration_words((double)(last->ready_ns - last->start_ns)).text);
	return sentence;
}
