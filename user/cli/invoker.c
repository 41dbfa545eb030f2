#include "user/cli/invoker.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/trace/trace.h"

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

int invoker_become(void)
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
