#include "user/cli/sudo_environment.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/support/text.h"
#include "user/process/proc_files.h"

#define MAX_ANCESTORS 64
#define TUNABLES "GLIBC_TUNABLES="

static void free_words(word_list *words)
{
	VEC_FOR(word, *words)
		free(*word);
	VEC_FREE(*words);
}

/* Takes over `word`, which is NULL if it could not be allocated. */
static int add_word(word_list *words, char *word)
{
	if (word && !VEC_PUSH(*words, word))
		return 0;
	free(word);
	return -ENOMEM;
}

static int read_words(pid_t pid, const char *name, word_list *out)
{
	char path[64], *word = NULL;
	size_t capacity = 0;
	int err = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	file = fopen(path, "re");
	if (!file)
		return -errno;
	while (!err && getdelim(&word, &capacity, '\0', file) > 0)
		err = add_word(out, strdup(word));
	if (!err && (!feof(file) || !out->count))
		err = -EIO;
	free(word);
	fclose(file);
	return err;
}

/* Also sudo-rs, and one that an upgrade has deleted. A name alone can be had by anybody. */
static bool is_sudo(pid_t pid)
{
	char link[64], program[PATH_MAX] = "";
	struct stat status;

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	return readlink(link, program, sizeof(program) - 1) > 0 &&
	       text_starts_with(basename(program), "sudo") && stat(link, &status) == 0 &&
	       status.st_uid == 0 && status.st_mode & S_ISUID;
}

/* With use_pty the nearest is sudo's monitor, a fork that shows the same as sudo itself. */
static pid_t find_sudo(void)
{
	struct process_status status;
	pid_t pid = getppid();

	for (int i = 0; i < MAX_ANCESTORS && pid > 0; i++, pid = status.parent) {
		if (is_sudo(pid))
			return pid;
		if (process_status_read(pid, &status))
			break;
	}
	return 0;
}

static bool is_shell_or_script(const char *word)
{
	static const char *const shells[] = { "sh",  "ash", "bash", "dash", "ksh",
					      "zsh", "csh", "tcsh", "fish" };
	char start[3] = "";
	struct stat status;

	for (size_t i = 0; i < ARRAY_SIZE(shells); i++) {
		if (strcmp(basename(word), shells[i]) == 0)
			return true;
	}
	if (stat(word, &status) == 0 && S_ISREG(status.st_mode))
		read_text_file(start, sizeof(start), "%s", word);
	return strcmp(start, "#!") == 0;
}

/* SUDO_COMMAND has the program's full path, and shows the shell that -i and -s put in front. */
static bool starts_with_shell(const char *command)
{
	char program[PATH_MAX];

	snprintf(program, sizeof(program), "%.*s", (int)strcspn(command, " "), command);
	return is_shell_or_script(program);
}

/* How many of sudo's words come before ours; 0 if its command line does not end with ours. */
static size_t count_words_before(const word_list *typed, int argc, char *const *argv)
{
	size_t before = typed->count - MIN(typed->count, (size_t)argc);

	if (!before || strcmp(basename(typed->items[before]), basename(argv[0])) != 0)
		return 0;
	for (int i = 1; i < argc; i++) {
		if (strcmp(typed->items[before + i], argv[i]) != 0)
			return 0;
	}
	return before;
}

static bool is_in_our_environment(const char *assignment)
{
	for (char **variable = environ; *variable; variable++) {
		if (strcmp(*variable, assignment) == 0)
			return true;
	}
	return false;
}

static int assign(word_list *variables, const char *assignment)
{
	size_t length = strcspn(assignment, "=") + 1, kept = 0;

	VEC_FOR(variable, *variables) {
		if (strncmp(*variable, assignment, length) == 0)
			free(*variable);
		else
			variables->items[kept++] = *variable;
	}
	variables->count = kept;
	return add_word(variables, strdup(assignment));
}

/* Before 2.39, glibc's loader may write a NUL over each colon in this one variable. */
static int rejoin_tunables(word_list *variables)
{
	for (size_t i = 1; i < variables->count;) {
		char **pair = &variables->items[i - 1], *joined;

		if (!text_starts_with(pair[0], TUNABLES) || !text_starts_with(pair[1], "glibc.")) {
			i++;
			continue;
		}
		if (asprintf(&joined, "%s:%s", pair[0], pair[1]) < 0)
			return -ENOMEM;
		free(pair[0]);
		free(pair[1]);
		pair[0] = joined;
		memmove((void *)(pair + 1), (void *)(pair + 2),
			(--variables->count - i) * sizeof(*pair));
	}
	return 0;
}

static enum environment_origin recover(pid_t sudo, const word_list *typed, size_t before,
				       word_list *out)
{
	int err;

	for (size_t i = 1; i < before; i++) {
		if (!strchr(typed->items[i], '=') && is_shell_or_script(typed->items[i]))
			return ENVIRONMENT_OF_SHELL;
	}
	err = read_words(sudo, "environ", out) ?: rejoin_tunables(out);
	/* `sudo A=b` and `sudo env A=b`. A word that only looks so has not reached us. */
	for (size_t i = 1; !err && i < before; i++) {
		if (is_in_our_environment(typed->items[i]))
			err = assign(out, typed->items[i]);
	}
	if (!err && !VEC_PUSH(*out, NULL))
		return ENVIRONMENT_RECOVERED;
	free_words(out);
	return ENVIRONMENT_LOST;
}

/* With no terminal to relay and no session to close, sudo becomes its command. */
static enum environment_origin judge_without_sudo(const char *command, char *const *argv)
{
	char ours[PATH_MAX];

	snprintf(ours, sizeof(ours), "%s %s", basename(argv[0]), argv[1]);
	return strstr(command, ours) && !starts_with_shell(command) ? ENVIRONMENT_LOST
								    : ENVIRONMENT_OURS;
}

enum environment_origin sudo_environment_find(int argc, char *const *argv, word_list *out)
{
	enum environment_origin origin = ENVIRONMENT_OURS;
	const char *command = getenv("SUDO_COMMAND");
	word_list typed = { 0 };
	size_t before;
	pid_t sudo;

	if (!command || geteuid() != 0 || argc < 2)
		return origin;
	sudo = find_sudo();
	if (!sudo || read_words(sudo, "cmdline", &typed))
		origin = judge_without_sudo(command, argv);
	else if ((before = count_words_before(&typed, argc, argv)))
		origin = starts_with_shell(command) ? ENVIRONMENT_OF_SHELL
						    : recover(sudo, &typed, before, out);
	free_words(&typed);
	return origin;
}
