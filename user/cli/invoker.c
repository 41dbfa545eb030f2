#include "user/cli/invoker.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/trace/trace.h"
#include "user/cli/messages.h"
#include "user/cli/sudo_environment.h"

static enum environment_origin origin;
static word_list environment;

void invoker_find_environment(int argc, char *const *argv)
{
	origin = sudo_environment_find(argc, argv, &environment);
}

const char *invoker_variable(const char *name)
{
	size_t length = strlen(name);

	if (origin != ENVIRONMENT_RECOVERED)
		return getenv(name);
	for (char **variable = environment.items; *variable; variable++) {
		if (strncmp(*variable, name, length) == 0 && (*variable)[length] == '=')
			return *variable + length + 1;
	}
	return NULL;
}

void invoker_check_environment(const char *what)
{
	if (origin == ENVIRONMENT_OF_SHELL)
		warn_user("%s gets the environment of the shell or script that sudo started, and "
			  "not yours; for yours, put msprof-bpf straight after sudo, without -i or "
			  "-s",
			  what);
	else if (origin == ENVIRONMENT_LOST)
		warn_user(
			"%s gets sudo's environment, without your PATH and LD_LIBRARY_PATH, as no "
			"process of sudo's is left to read yours from; set them in the command, "
			"as in --application 'source set_env.sh && venv/bin/python train.py'",
			what);
}

static bool find_invoker(uid_t *user, gid_t *group)
{
	int64_t user_id = property_number(getenv("SUDO_UID"), -1);
	int64_t group_id = property_number(getenv("SUDO_GID"), user_id);

	*user = user_id;
	*group = group_id;
	return geteuid() == 0 && user_id > 0 && user_id < UINT32_MAX && group_id >= 0 &&
	       group_id < UINT32_MAX;
}

int invoker_own(int fd)
{
	uid_t user;
	gid_t group;

	return find_invoker(&user, &group) && fchown(fd, user, group) ? -errno : 0;
}

bool invoker_trusts(uid_t owner)
{
	uid_t user;
	gid_t group;

	return owner == 0 || owner == geteuid() || (find_invoker(&user, &group) && owner == user);
}

static int drop_root(void)
{
	const struct passwd *account;
	uid_t user;
	gid_t group;

	if (!find_invoker(&user, &group))
		return 0;
	account = getpwuid(user);
	if (account ? initgroups(account->pw_name, group) : setgroups(0, NULL))
		return -errno;
	if (setgid(group) || setuid(user))
		return -errno;
	if (account && (setenv("HOME", account->pw_dir, 1) || setenv("USER", account->pw_name, 1) ||
			setenv("LOGNAME", account->pw_name, 1)))
		return -errno;
	return 0;
}

int invoker_become(void)
{
	int err = drop_root();

	/* Not before: looking up an account loads libraries, which read variables. */
	if (!err && origin == ENVIRONMENT_RECOVERED)
		environ = environment.items;
	return err;
}
