#include "tests/sim/driver/tree.h"

#include "tests/sim/driver/procfs.h"

enum kind {
	ROOT = 1,
	DEV,
	PROC,
	TRS_CORE,
	TRS_CHAN,
	PROCESSES,
	PROCESS, /* owner: the process; item: its serial */
	DEVICE, /* owner: the device */
	INSTANCES,
	INSTANCE, /* as DEVICE */
	MANAGER,
	SUMMARY_READS, /* the simulator's own */
	QUEUE_LIST, /* as DEVICE */
	SUMMARY, /* as PROCESS */
	CHANNEL, /* owner: the device; item: the queue */
};

static const struct {
	const char *name;
	enum kind parent, kind;
} fixed_entries[] = {
	{ "dev", ROOT, DEV },
	{ "davinci_manager", DEV, MANAGER },
	{ "proc", ROOT, PROC },
	{ "trs_core", PROC, TRS_CORE },
	{ "trs_chan", PROC, TRS_CHAN },
	{ "proc", TRS_CORE, PROCESSES },
	{ "ts_inst", TRS_CORE, INSTANCES },
	{ "summary_reads", ROOT, SUMMARY_READS },
};

static uint64_t make_node(enum kind kind, uint32_t owner, uint32_t item)
{
	return kind | owner << 8 | (uint64_t)item << 16;
}

static enum kind kind_of(uint64_t node)
{
	return node & 0xff;
}

static uint32_t owner_of(uint64_t node)
{
	return node >> 8 & 0xff;
}

static uint32_t item_of(uint64_t node)
{
	return node >> 16;
}

void tree_list(const struct model *model, uint64_t folder, tree_visitor *visit, void *context)
{
	enum kind kind = kind_of(folder);
	char name[64];

	for (size_t i = 0; i < sizeof(fixed_entries) / sizeof(fixed_entries[0]); i++)
		if (fixed_entries[i].parent == kind)
			visit(context, fixed_entries[i].name, fixed_entries[i].kind);
	if (kind == INSTANCE)
		visit(context, "hw_sq", make_node(QUEUE_LIST, owner_of(folder), 0));
	if (kind == PROCESS)
		visit(context, "summary", make_node(SUMMARY, owner_of(folder), item_of(folder)));
	for (uint32_t id = 1; kind == PROCESSES && id <= MAX_PROCESSES; id++) {
		const struct process *process = &model->processes[id];

		if (!process->pid)
			continue;
		snprintf(name, sizeof(name), "%d-%u-dev-%u", process->pid, process->serial,
			 process->device);
		visit(context, name, make_node(PROCESS, id, process->serial));
	}
	for (uint32_t id = 0; (kind == TRS_CHAN || kind == INSTANCES) && id < model->device_count;
	     id++) {
		snprintf(name, sizeof(name), "dev%u-ts0", id);
		visit(context, name, make_node(kind == TRS_CHAN ? DEVICE : INSTANCE, id, 0));
	}
	for (uint32_t id = 0; kind == DEVICE && id < MAX_QUEUES; id++) {
		if (!model->queues[owner_of(folder)][id].process)
			continue;
		snprintf(name, sizeof(name), "chan%u-rts", CHANNEL_OF(id));
		visit(context, name, make_node(CHANNEL, owner_of(folder), id));
	}
}

struct stat tree_stat(uint64_t node)
{
	struct stat status = { .st_ino = node, .st_nlink = 1, .st_mode = S_IFDIR | 0555 };

	if (kind_of(node) >= MANAGER)
		status.st_mode = S_IFREG | (tree_is_manager(node) ? 0666 : 0444);
	return status;
}

bool tree_is_stable(uint64_t node)
{
	return kind_of(node) != PROCESS;
}

bool tree_is_manager(uint64_t node)
{
	return kind_of(node) == MANAGER;
}

bool tree_exists(const struct model *model, uint64_t node)
{
	if (kind_of(node) == SUMMARY)
		return model->processes[owner_of(node)].serial == item_of(node);
	return kind_of(node) != CHANNEL || model->queues[owner_of(node)][item_of(node)].process;
}

void tree_write_text(struct model *model, uint64_t node, FILE *out)
{
	if (kind_of(node) == SUMMARY)
		procfs_write_summary(model, owner_of(node), out);
	else if (kind_of(node) == SUMMARY_READS)
		fprintf(out, "%u\n", procfs_summary_reads);
	else if (kind_of(node) == QUEUE_LIST)
		procfs_write_queue_list(model, owner_of(node), out);
	else if (kind_of(node) == CHANNEL)
		procfs_write_channel(model, owner_of(node), item_of(node), out);
}
