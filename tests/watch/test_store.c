#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/watch/store.h"

#define CAPTURE_BYTES 1000
#define ROOM_FOR_TWO 2500

struct place {
	char *path;
	struct store store;
};

static int make_place(void **state)
{
	struct place *place = calloc(1, sizeof(*place));
	char pattern[] = P_tmpdir "/msprof-store-XXXXXX";

	*state = place;
	if (!place || !mkdtemp(pattern))
		return -1;
	place->path = realpath(pattern, NULL);
	return store_open(&place->store, place->path, ROOM_FOR_TWO);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static int remove_place(void **state)
{
	struct place *place = *state;
	int err = nftw(place->path, remove_entry, 2, FTW_DEPTH | FTW_PHYS);

	store_close(&place->store);
	free(place->path);
	free(place);
	return err;
}

static struct draft begin(struct store *store, const char *label, off_t bytes)
{
	struct draft draft;

	assert_int_equal(store_begin(store, label, &draft), 0);
	assert_int_equal(ftruncate(draft.fd, bytes), 0);
	return draft;
}

static struct draft save(struct store *store, const char *label, off_t bytes)
{
	struct draft draft = begin(store, label, bytes);

	assert_int_equal(store_publish(store, &draft), 0);
	return draft;
}

static bool has(const struct store *store, const char *name)
{
	return faccessat(store->folder, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static void put_file(const struct store *store, const char *name, off_t bytes)
{
	int fd = openat(store->folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

	assert_int_equal(ftruncate(fd, bytes), 0);
	assert_int_equal(futimens(fd, (struct timespec[]){ { 1, 0 }, { 1, 0 } }), 0);
	close(fd);
}

static void test_the_oldest_go_first_also_after_a_restart(void **state)
{
	struct place *place = *state;
	struct store *store = &place->store;
	struct draft first = save(store, "a", CAPTURE_BYTES),
		     second = save(store, "b", CAPTURE_BYTES), third;

	store_close(store);
	assert_int_equal(store_open(store, place->path, ROOM_FOR_TWO), 0);
	third = save(store, "c", CAPTURE_BYTES);
	assert_false(has(store, first.name));
	assert_true(has(store, second.name) && has(store, third.name));
	first = save(store, "large", ROOM_FOR_TWO + 1);
	assert_true(has(store, first.name));
	assert_false(has(store, second.name) || has(store, third.name));
}

static void test_only_its_own_files_are_deleted(void **state)
{
	static const char lookalike[] = "msprof-20200101-000000-starved.msbpf";
	struct store *store = &((struct place *)*state)->store;
	struct draft replaced = save(store, "a", CAPTURE_BYTES),
		     renamed = save(store, "b", CAPTURE_BYTES);

	put_file(store, lookalike, ROOM_FOR_TWO);
	unlinkat(store->folder, replaced.name, 0);
	put_file(store, replaced.name, CAPTURE_BYTES);
	renameat(store->folder, renamed.name, store->folder, "kept.msbpf");
	assert_int_equal(symlinkat("kept.msbpf", store->folder, renamed.name), 0);
	save(store, "large", ROOM_FOR_TWO);
	assert_true(has(store, lookalike) && has(store, replaced.name));
	assert_true(has(store, renamed.name) && has(store, "kept.msbpf"));
}

static void test_a_draft_is_rescued_only_once_its_writer_is_gone(void **state)
{
	struct store *store = &((struct place *)*state)->store;
	struct draft draft = begin(store, "a", CAPTURE_BYTES),
		     twin = save(store, "a", CAPTURE_BYTES);

	assert_string_not_equal(draft.name, twin.name);
	assert_false(has(store, draft.name));
	close(draft.fd);
	assert_int_equal(store_tidy(store), 0);
	assert_true(has(store, draft.name));
	save(store, "b", CAPTURE_BYTES);
	assert_false(has(store, draft.name));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_the_oldest_go_first_also_after_a_restart,
						make_place, remove_place),
		cmocka_unit_test_setup_teardown(test_only_its_own_files_are_deleted, make_place,
						remove_place),
		cmocka_unit_test_setup_teardown(
			test_a_draft_is_rescued_only_once_its_writer_is_gone, make_place,
			remove_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
