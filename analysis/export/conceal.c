#include "analysis/export/conceal.h"

#include <stdio.h>

#include "analysis/ranks/ranks.h"
#include "analysis/support/sentence.h"
#include "analysis/support/text.h"

/* Of the starved time, and of all time. A smaller culprit is no finding. */
#define NEEDED_OF_STARVED 0.01
#define NEEDED_OF_ALL 0.001
#define HIDDEN "(hidden)"

struct veil {
	struct session *session;
	struct trace *trace;
	bool hides_all;
	struct map spared_texts, spared_threads;
	struct map numbers; /* by the hash of a name, so that it has one alias in all captures */
	struct map counts; /* by noun */
	uint32_t unused_id;
	int err; /* sticks */
};

static void spare(struct veil *veil, struct map *spared, uint32_t id)
{
	veil->err = veil->err ?: map_set(spared, id, true);
}

static void spare_slice(struct veil *veil, const struct slice *slice)
{
	if (slice->subject_type == SUBJECT_TEXT)
		spare(veil, &veil->spared_texts, slice->subject);
	if (slice->subject_type == SUBJECT_THREAD)
		spare(veil, &veil->spared_threads, slice->subject);
	spare(veil, &veil->spared_threads, slice->peer);
}

static void spare_blames(struct veil *veil, const struct findings *findings,
			 const struct blame_table *table)
{
	VEC_FOR(blame, table->blames) {
		if (blame->ns >= NEEDED_OF_STARVED * (double)findings->starved_ns &&
		    blame->ns >= NEEDED_OF_ALL * (double)findings->active_ns)
			spare_slice(veil, &blame->slice);
	}
}

static void spare_findings(struct veil *veil, const struct findings *findings)
{
	spare_blames(veil, findings, &findings->culprits);
	spare_blames(veil, findings, &findings->behind);
	SPOOL_FOR(step, findings->steps) {
		if (step->slow)
			spare_slice(veil, &step->longest_delay);
	}
	VEC_FOR(wait, findings->waits) {
		spare_slice(veil, &wait->why);
		spare(veil, &veil->spared_texts, (uint32_t)wait->absence.object);
	}
	VEC_FOR(group, veil->session->ranks->groups) {
		VEC_FOR(step, group->late_steps) {
			if (step->rank->findings == findings)
				spare_slice(veil, &step->reason.slice);
		}
	}
}

static struct sentence alias_of(struct veil *veil, const char *noun, const char *name)
{
	uint64_t kind = hash_bytes(noun, strlen(noun)),
		 key = hash_mix(kind, hash_bytes(name, strlen(name)));
	uint64_t number = map_get(&veil->numbers, key);
	struct sentence alias = { 0 };

	if (!number) {
		number = map_get(&veil->counts, kind) + 1;
		veil->err = veil->err ?: map_set(&veil->counts, kind, number) ?: map_set(&veil->numbers, key, number);
	}
	say(&alias, "%s-%u", noun, (unsigned)number);
	return alias;
}

static void put_text(struct veil *veil, uint32_t id, const char *text)
{
	char *old = map_pointer(&veil->trace->texts, id), *copy = strdup(text);

	if (copy && !map_set(&veil->trace->texts, id, (uintptr_t)copy)) {
		free(old);
		return;
	}
	free(copy);
	veil->err = -ENOMEM;
}

/* For what shares its text with others, as a stranger called "python" does with the job. */
static uint32_t add_text(struct veil *veil, const char *text)
{
	while (map_find(&veil->trace->texts, veil->unused_id))
		veil->unused_id--;
	put_text(veil, veil->unused_id, text);
	return veil->unused_id;
}

static void rename_stranger(struct veil *veil, struct map *aliases, uint32_t *name)
{
	if (*name && !map_find(aliases, *name))
		veil->err =
			veil->err
				?: map_set(aliases, *name,
					   add_text(veil, alias_of(veil, "process",
								   trace_text(veil->trace, *name))
								  .text));
	*name = (uint32_t)map_get(aliases, *name);
}

static bool is_stranger(const struct veil *veil, const struct thread *thread)
{
	if (!thread->pid || thread->flags & THREAD_OF_KERNEL ||
	    trace_job(veil->trace, thread->pid) || map_find(&veil->spared_threads, thread->index))
		return false;
	VEC_FOR(job, veil->trace->jobs) {
		if (thread_works_for(thread, *job))
			return veil->hides_all && thread->flags & THREAD_OF_PEER &&
			       thread->parent_pid != (*job)->pid;
	}
	return true;
}

static void conceal_threads(struct veil *veil)
{
	struct map aliases = { 0 };

	VEC_FOR(item, veil->trace->threads) {
		struct thread *thread = *item;

		if (!is_stranger(veil, thread))
			continue;
		rename_stranger(veil, &aliases, &thread->name);
		rename_stranger(veil, &aliases, &thread->process_name);
		thread->python_name = 0;
	}
	map_free(&aliases);
}

static bool names_place(const char *text)
{
	return *text == '/' || text_starts_with(text, "socket ");
}

static void conceal_places(struct veil *veil)
{
	VEC(uint32_t) ids = { 0 };

	MAP_FOR(slot, veil->trace->texts) {
		if (names_place(trace_text(veil->trace, (uint32_t)slot->key)) &&
		    !map_find(&veil->spared_texts, slot->key))
			veil->err = veil->err ?: VEC_PUSH(ids, (uint32_t)slot->key);
	}
	VEC_FOR(id, ids) {
		const char *text = trace_text(veil->trace, *id);

		put_text(veil, *id, alias_of(veil, *text == '/' ? "path" : "socket", text).text);
	}
	VEC_FREE(ids);
}

static void replace_note(struct veil *veil, char **note, const struct sentence *text)
{
	char *copy = strdup(text->text);

	if (!copy) {
		veil->err = -ENOMEM;
		return;
	}
	free(*note);
	*note = copy;
}

/* Replaces the words that are `name` or, without one, those that hold a path. */
static void conceal_in_notes(struct veil *veil, const char *name, const char *alias)
{
	VEC_FOR(note, veil->session->notes) {
		struct sentence text = { 0 };

		for (const char *at = *note; *at;) {
			size_t length = name && text_starts_with(at, name) ? strlen(name)
									   : strcspn(at, " (),;:");
			bool is_hidden =
				name ? length == strlen(name) && text_starts_with(at, name) &&
						strchr(" (),;:.", at[length])
				     : memchr(at, '/', length) ||
						memmem(at, length, ".msbpf", strlen(".msbpf"));

			length = MAX(length, 1);
			say(&text, "%.*s", is_hidden ? INT32_MAX : (int)length,
			    is_hidden ? alias : at);
			at += length;
		}
		replace_note(veil, note, &text);
	}
}

static const char *noun_of(const struct veil *veil, const char *property)
{
	static const char *const nouns[][2] = { { PROPERTY_HOST, "host" },
						{ PROPERTY_NAME, "job" },
						{ PROPERTY_CONTAINER, "container" },
						{ PROPERTY_POD, "pod" } };

	for (size_t i = 0; veil->hides_all && i < ARRAY_SIZE(nouns); i++) {
		if (strcmp(property, nouns[i][0]) == 0)
			return nouns[i][1];
	}
	return strcmp(property, PROPERTY_ENV_PREFIX "MASTER_ADDR") == 0 ? "address" : NULL;
}

static void conceal_properties(struct veil *veil, property_list *properties)
{
	VEC_FOR(property, *properties) {
		const char *name = trace_text(veil->trace, property->name);
		const char *value = trace_text(veil->trace, property->text),
			   *noun = noun_of(veil, name);

		if (noun && *value) {
			struct sentence alias = alias_of(veil, noun, value);

			conceal_in_notes(veil, value, alias.text);
			property->text = add_text(veil, alias.text);
		} else if (!veil->hides_all) {
			spare(veil, &veil->spared_texts, property->text);
		} else if (text_starts_with(name, "metadata.")) {
			property->text = add_text(veil, "\"" HIDDEN "\"");
		}
	}
}

static void conceal_folders(struct stacks *stacks)
{
	VEC_FOR(function, stacks->functions) {
		const char *slash =
			function->kind == FRAME_MODULE ? NULL : strrchr(function->file, '/');

		if (slash && function->is_own)
			memmove(function->file, slash + 1, strlen(slash));
	}
}

/* A range may be called "/v1/chat", and the findings point into that text. */
static void spare_ranges(struct veil *veil, const struct findings *findings)
{
	MAP_FOR(slot, veil->trace->texts) {
		const char *text = trace_text(veil->trace, (uint32_t)slot->key);

		if (names_place(text)) {
			for (int i = 0; i < USER_PROBES; i++) {
				if (findings->probes[i].name == text)
					spare(veil, &veil->spared_texts, (uint32_t)slot->key);
			}
			if (ranges_find(&findings->ranges, text))
				spare(veil, &veil->spared_texts, (uint32_t)slot->key);
		}
	}
}

static void conceal_capture(struct veil *veil, struct capture *capture)
{
	veil->trace = capture->trace;
	veil->unused_id = UINT32_MAX;
	VEC_FOR(findings, capture->jobs) {
		spare_ranges(veil, *findings);
		if (!veil->hides_all)
			spare_findings(veil, *findings);
	}
	conceal_properties(veil, &veil->trace->properties);
	VEC_FOR(job, veil->trace->jobs)
		conceal_properties(veil, &(*job)->properties);
	conceal_threads(veil);
	conceal_places(veil);
	if (veil->hides_all)
		conceal_folders(&veil->trace->stacks);
	map_free(&veil->spared_texts);
	map_free(&veil->spared_threads);
}

int session_conceal(struct session *session, enum concealment concealment)
{
	struct veil veil = { session, .hides_all = concealment == CONCEAL_ALL };

	if (concealment == CONCEAL_NONE)
		return 0;
	if (veil.hides_all)
		conceal_in_notes(&veil, NULL, HIDDEN);
	VEC_FOR(capture, session->captures)
		conceal_capture(&veil, *capture);
	map_free(&veil.numbers);
	map_free(&veil.counts);
	return veil.err;
}
