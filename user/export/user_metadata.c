#include "user/export/user_metadata.h"

#include "analysis/support/text.h"
#include "analysis/trace/metadata.h"
#include "user/cli/messages.h"

#define MAX_CHARACTERS 4096
#define MAX_TOTAL_KIB 50

static size_t count_characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

static size_t size_of(const struct metadata_entry *entry)
{
	return strlen(entry->property) - strlen(PROPERTY_METADATA_PREFIX) + strlen(entry->json);
}

static void free_entry(struct metadata_entry *entry)
{
	free(entry->property);
	free(entry->json);
}

/* Returns 0 if it has taken over the entry. */
static int keep(struct user_metadata *metadata, const char *key, struct metadata_entry entry)
{
	struct metadata_entry *earlier = NULL;
	size_t total = size_of(&entry);

	VEC_FOR(known, metadata->entries) {
		if (strcmp(known->property, entry.property) == 0)
			earlier = known;
		else
			total += size_of(known);
	}
	if (total > MAX_TOTAL_KIB << 10)
		return -E2BIG;
	if (!earlier)
		return VEC_PUSH(metadata->entries, entry);
	warn_user("metadata '%.40s' is given again; the last value counts", key);
	free_entry(earlier);
	*earlier = entry;
	return 0;
}

static int add(struct user_metadata *metadata, const char *key, const char *value, bool is_json)
{
	char *printable = text_printable(key, strlen(key));
	struct metadata_entry entry = { 0 };
	int err = (is_json ? metadata_from_json : metadata_from_text)(value, &entry.json);

	if (!printable || asprintf(&entry.property, PROPERTY_METADATA_PREFIX "%s", printable) < 0) {
		entry.property = NULL;
		err = -ENOMEM;
	}
	if (!err)
		err = keep(metadata, key, entry);
	if (err)
		free_entry(&entry);
	free(printable);
	return err;
}

int user_metadata_add(struct user_metadata *metadata, const char *key, const char *value,
		      bool is_json)
{
	int err = 0;

	if (count_characters(key) > MAX_CHARACTERS || count_characters(value) > MAX_CHARACTERS)
		warn_user("metadata '%.40s' is skipped: keep its key and its value to %d "
			  "characters each",
			  key, MAX_CHARACTERS);
	else if (strcmp(key, METADATA_VARIABLES) == 0 || strcmp(key, METADATA_OWN) == 0)
		warn_user("metadata '%s' is skipped: the export fills it in; choose another key",
			  key);
	else
		err = add(metadata, key, value, is_json);
	if (err == -EINVAL)
		warn_user("metadata '%.40s' is skipped: '%.40s' is not JSON; mend it, or give it "
			  "as plain text",
			  key, value);
	if (err == -E2BIG)
		warn_user("metadata '%.40s' is skipped: keep all metadata to %d KiB", key,
			  MAX_TOTAL_KIB);
	return err == -ENOMEM ? err : 0;
}

void user_metadata_store(const struct user_metadata *metadata, struct journal *journal)
{
	/* journal_property() would cut the longest values. */
	VEC_FOR(entry, metadata->entries) {
		struct event event = { .kind = EVENT_PROPERTY };

		event.property.name = journal_text(journal, entry->property);
		event.property.text = journal_text(journal, entry->json);
		journal_add(journal, &event, NULL);
	}
}

void user_metadata_free(struct user_metadata *metadata)
{
	VEC_FOR(entry, metadata->entries)
		free_entry(entry);
	VEC_FREE(metadata->entries);
}
