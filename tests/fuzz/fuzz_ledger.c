/* Whatever the ledger of `watch` says, a file that it does not describe exactly is never deleted.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "tests/fuzz/fuzz.h"
#include "user/watch/store.h"

#define BYSTANDER "notes.txt"

static char folder[] = "/tmp/msprof-fuzz-XXXXXX";
static struct store store;

static void write_file(const char *name, const void *data, size_t size)
{
	int fd = openat(store.folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	close(fd);
}

static void remove_folder(void)
{
	unlinkat(store.folder, BYSTANDER, 0);
	unlinkat(store.folder, STORE_LEDGER, 0);
	rmdir(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!store.path) {
		REQUIRE(mkdtemp(folder) && store_open(&store, folder, 1) == 0);
		REQUIRE(atexit(remove_folder) == 0);
	}
	/* Its time is new in every run, so the fuzzer cannot learn it. */
	write_file(BYSTANDER, "notes", strlen("notes"));
	write_file(STORE_LEDGER, data, size);
	REQUIRE(store_tidy(&store) == 0);
	REQUIRE(faccessat(store.folder, BYSTANDER, F_OK, 0) == 0);
	return 0;
}
