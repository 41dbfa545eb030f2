#include "user/watch/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "analysis/capture/file.h"
#include "user/cli/messages.h"
#include "user/cli/private_files.h"
#include "user/watch/safe_paths.h"

#define MAX_NAME_TRIES 100
#define LINE_SIZE (2 * STORE_NAME_SIZE)

/* An inode's number is soon given to another file, so the size and the time must match too. */
struct entry {
	uint64_t inode, bytes;
	uint64_t modified_ns; /* 0 for a draft */
	char name[STORE_NAME_SIZE];
};

/* Oldest first. It is locked while it is open, as several `watch`es may share a folder. */
struct ledger {
	FILE *file;
	VEC(struct entry) entries;
};

struct hidden_name {
	char text[STORE_NAME_SIZE + sizeof("..partial")];
};

static struct hidden_name hide(const char *name)
{
	struct hidden_name hidden;

	snprintf(hidden.text, sizeof(hidden.text), ".%s.partial", name);
	return hidden;
}

static bool parse_entry(char *line, struct entry *entry)
{
	entry->inode = strtoull(line, &line, 10);
	entry->bytes = strtoull(line, &line, 10);
	entry->modified_ns = strtoull(line, &line, 10);
	line += *line == ' ';
	snprintf(entry->name, sizeof(entry->name), "%.*s", (int)strcspn(line, "\n"), line);
	return entry->name[0] && !strchr(entry->name, '/');
}

static int ledger_open(const struct store *store, struct ledger *ledger)
{
	int fd = safe_open_own_file(store->folder, STORE_LEDGER), err = 0;
	char line[LINE_SIZE];
	struct entry entry;

	*ledger = (struct ledger){ 0 };
	if (fd < 0)
		return fd;
	/* A file system without locks still serves one `watch` well. */
	flock(fd, LOCK_EX);
	ledger->file = fdopen(fd, "r+");
	if (!ledger->file) {
		close(fd);
		return -ENOMEM;
	}
	while (!err && fgets(line, sizeof(line), ledger->file))
		err = parse_entry(line, &entry) ? VEC_PUSH(ledger->entries, entry) : 0;
	return err;
}

/* Writes it back unless `err` is set, and returns the first error. */
static int ledger_close(struct ledger *ledger, int err)
{
	if (!err && fseek(ledger->file, 0, SEEK_SET))
		err = -errno;
	VEC_FOR(entry, ledger->entries) {
		if (!err)
			fprintf(ledger->file, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n",
				entry->inode, entry->bytes, entry->modified_ns, entry->name);
	}
	if (!err && (fflush(ledger->file) || ftruncate(fileno(ledger->file), ftell(ledger->file))))
		err = -errno;
	if (ledger->file)
		fclose(ledger->file);
	VEC_FREE(ledger->entries);
	return err;
}

static uint64_t modified_ns(const struct stat *status)
{
	return status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec;
}

static bool is_unchanged(const struct store *store, const struct entry *entry)
{
	struct stat status;

	return fstatat(store->folder, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(status.st_mode) && status.st_ino == entry->inode &&
	       (uint64_t)status.st_size == entry->bytes &&
	       modified_ns(&status) == entry->modified_ns;
}

static bool exists(const struct store *store, const char *name)
{
	return faccessat(store->folder, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static int give_name(const struct store *store, struct entry *entry, int fd)
{
	struct hidden_name hidden = hide(entry->name);
	struct stat status;
	int err = 0;

	if (fstat(fd, &status))
		return -errno;
	if (renameat2(store->folder, hidden.text, store->folder, entry->name, RENAME_NOREPLACE))
		err = -errno;
	/* NFS has no such flag. */
	if (err == -EINVAL && !exists(store, entry->name))
		err = renameat(store->folder, hidden.text, store->folder, entry->name) ? -errno : 0;
	if (!err) {
		entry->bytes = status.st_size;
		entry->modified_ns = modified_ns(&status);
	}
	return err;
}

/* Returns whether the draft's entry is to stay. */
static bool rescue(const struct store *store, struct entry *entry)
{
	struct hidden_name hidden = hide(entry->name);
	int fd = openat(store->folder, hidden.text, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;
	bool stays = fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == entry->inode;

	if (stays && flock(fd, LOCK_EX | LOCK_NB) == 0 && give_name(store, entry, fd) == 0)
		warn_user("%s/%s was left by a `watch` that was killed; it holds what was written "
			  "until then",
			  store->path, entry->name);
	if (fd >= 0)
		close(fd);
	return stays;
}

static void enforce_limit(const struct store *store, struct ledger *ledger)
{
	const struct entry *newest = NULL;
	uint64_t total_bytes = 0;
	size_t kept = 0;

	VEC_FOR(entry, ledger->entries) {
		if (entry->modified_ns ? is_unchanged(store, entry) : rescue(store, entry))
			ledger->entries.items[kept++] = *entry;
	}
	ledger->entries.count = kept;
	VEC_FOR(entry, ledger->entries) {
		total_bytes += entry->bytes;
		if (entry->modified_ns && (!newest || entry->modified_ns >= newest->modified_ns))
			newest = entry;
	}
	kept = 0;
	VEC_FOR(entry, ledger->entries) {
		if (total_bytes <= store->limit_bytes || !entry->modified_ns || entry == newest ||
		    unlinkat(store->folder, entry->name, 0)) {
			ledger->entries.items[kept++] = *entry;
			continue;
		}
		total_bytes -= entry->bytes;
		progress("Deleted %s/%s to keep within --storage-limit.", store->path, entry->name);
	}
	ledger->entries.count = kept;
	if (total_bytes > store->limit_bytes)
		warn_user("the newest capture in %s is by itself over --storage-limit; raise it",
			  store->path);
}

int store_open(struct store *store, const char *path, uint64_t limit_bytes)
{
	struct sentence why = { 0 };

	*store = (struct store){ safe_open_folder(path, FOLDER_CREATE, &why), path, limit_bytes };
	if (store->folder < 0)
		return fail("cannot keep captures in %s: %s", path, why.text);
	if (faccessat(store->folder, ".", W_OK, AT_EACCESS))
		return fail("cannot keep captures in %s: %s; choose another place", path,
			    strerror(errno));
	return 0;
}

void store_close(struct store *store)
{
	if (store->folder >= 0)
		close(store->folder);
	store->folder = -1;
}

static int open_ledger_or_tell(const struct store *store, struct ledger *ledger)
{
	int err = ledger_open(store, ledger);

	if (err == -EPERM || err == -ELOOP || err == -EISDIR)
		return fail("%s/" STORE_LEDGER
			    " is not the plain, private file that `watch` makes; "
			    "remove it",
			    store->path);
	return err;
}

int store_tidy(struct store *store)
{
	struct ledger ledger;
	int err;

	if (!exists(store, STORE_LEDGER))
		return 0;
	err = open_ledger_or_tell(store, &ledger);
	if (!err)
		enforce_limit(store, &ledger);
	return ledger_close(&ledger, err);
}

static int create_draft(const struct store *store, const char *label, struct draft *draft)
{
	time_t now = time(NULL);
	char stamp[32], again[16] = "";

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime(&now));
	for (int try = 1; try < MAX_NAME_TRIES; try++) {
		snprintf(draft->name, sizeof(draft->name), "msprof-%s-%.32s%s" CAPTURE_SUFFIX,
			 stamp, label, again);
		snprintf(again, sizeof(again), "-%d", try + 1);
		if (exists(store, draft->name))
			continue;
		draft->fd = private_create_file_at(store->folder, hide(draft->name).text);
		if (draft->fd != -EEXIST)
			return MIN(draft->fd, 0);
	}
	return -EEXIST;
}

int store_begin(struct store *store, const char *label, struct draft *draft)
{
	struct entry entry = { 0 };
	struct ledger ledger;
	struct stat status;
	int err = open_ledger_or_tell(store, &ledger);

	draft->fd = -1;
	if (!err)
		err = create_draft(store, label, draft);
	if (!err && fstat(draft->fd, &status) == 0) {
		flock(draft->fd, LOCK_EX);
		entry.inode = status.st_ino;
		memcpy(entry.name, draft->name, sizeof(entry.name));
		err = VEC_PUSH(ledger.entries, entry);
	}
	err = ledger_close(&ledger, err);
	if (err && draft->fd >= 0)
		store_discard(store, draft);
	return err;
}

int store_publish(struct store *store, struct draft *draft)
{
	struct entry entry = { 0 }, *listed = &entry;
	struct ledger ledger;
	int err = open_ledger_or_tell(store, &ledger);

	/* If the ledger has been removed meanwhile, the capture still gets its name. */
	memcpy(entry.name, draft->name, sizeof(entry.name));
	VEC_FOR(each, ledger.entries) {
		if (!each->modified_ns && strcmp(each->name, draft->name) == 0)
			listed = each;
	}
	if (!err)
		err = give_name(store, listed, draft->fd);
	if (!err)
		enforce_limit(store, &ledger);
	err = ledger_close(&ledger, err);
	close(draft->fd);
	return err;
}

/* Its entry goes when the ledger is next tidied. */
void store_discard(struct store *store, struct draft *draft)
{
	unlinkat(store->folder, hide(draft->name).text, 0);
	close(draft->fd);
}
