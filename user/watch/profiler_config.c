#include "user/watch/profiler_config.h"

#include <math.h>
#include <strings.h>

#include "user/record/usage.h"
#include "user/watch/json_text.h"

#define SHOWN_VALUE_BYTES 60
#define MAX_WARNINGS 50
/* cJSON keeps a double, and may print only 15 of its digits. */
#define LEAST_ROUNDED_NUMBER 1e15

const char profiler_config_default[] = "{\n"
				       "    \"activities\": [\"CPU\", \"NPU\"],\n"
				       "    \"prof_dir\": \"./\",\n"
				       "    \"analyse\": false,\n"
				       "    \"async_mode\": false,\n"
				       "    \"record_shapes\": false,\n"
				       "    \"profile_memory\": false,\n"
				       "    \"with_stack\": false,\n"
				       "    \"with_flops\": false,\n"
				       "    \"with_modules\": false,\n"
				       "    \"active\": 1,\n"
				       "    \"warmup\": 0,\n"
				       "    \"start_step\": 0,\n"
				       "    \"is_rank\": false,\n"
				       "    \"rank_list\": [],\n"
				       "    \"experimental_config\": {\n"
				       "        \"profiler_level\": \"Level0\",\n"
				       "        \"aic_metrics\": \"AiCoreNone\",\n"
				       "        \"l2_cache\": false,\n"
				       "        \"op_attr\": false,\n"
				       "        \"gc_detect_threshold\": null,\n"
				       "        \"data_simplification\": true,\n"
				       "        \"record_op_args\": false,\n"
				       "        \"export_type\": [\"text\"],\n"
				       "        \"msprof_tx\": false,\n"
				       "        \"mstx\": false,\n"
				       "        \"host_sys\": [],\n"
				       "        \"mstx_domain_include\": [],\n"
				       "        \"mstx_domain_exclude\": [],\n"
				       "        \"sys_io\": false,\n"
				       "        \"sys_interconnection\": false\n"
				       "    }\n"
				       "}\n";

/* Keys are taken out of `object` as they are read, so what is left at the end is unknown. */
struct reader {
	cJSON *object;
	cJSON *value; /* the last one taken */
	struct config_listener listener;
	unsigned warnings;
	int err;
};

/* As in Python, the last of a repeated key counts. NULL if it is missing. */
static const cJSON *take(struct reader *reader, const char *key)
{
	cJSON *found;

	cJSON_Delete(reader->value);
	reader->value = NULL;
	while ((found = cJSON_DetachItemFromObjectCaseSensitive(reader->object, key))) {
		cJSON_Delete(reader->value);
		reader->value = found;
	}
	return reader->value;
}

static void warn_of(struct reader *reader, const cJSON *value, const char *what, const char *detail)
{
	struct sentence sentence = { 0 };
	char *shown;

	if (reader->warnings++ >= MAX_WARNINGS)
		return;
	shown = cJSON_PrintUnformatted(value);
	say(&sentence, "%s: %.*s %s%s", reader->value->string, SHOWN_VALUE_BYTES,
	    shown ? shown : "its value", what, detail);
	reader->listener.warn(reader->listener.context, sentence.text);
	cJSON_free(shown);
}

static void invalid(struct reader *reader, const cJSON *value, const char *remedy)
{
	warn_of(reader, value, "is not valid; ", remedy);
}

static void impossible(struct reader *reader, const cJSON *value, const char *reason)
{
	warn_of(reader, value, "is impossible from outside the job: ", reason);
}

static bool take_flag(struct reader *reader, const char *key)
{
	const cJSON *value = take(reader, key);

	if (value && !cJSON_IsBool(value))
		invalid(reader, value, "give true or false, without quotes. The default is used");
	return value && cJSON_IsTrue(value);
}

static bool is_whole(const cJSON *value, int least)
{
	return cJSON_IsNumber(value) && value->valuedouble >= least &&
	       value->valuedouble <= INT32_MAX && value->valuedouble == floor(value->valuedouble);
}

static int64_t take_number(struct reader *reader, const char *key, int least, int fallback)
{
	const cJSON *value = take(reader, key);
	struct sentence remedy = { 0 };

	if (!value || is_whole(value, least))
		return value ? (int64_t)value->valuedouble : fallback;
	say(&remedy, "give a whole number from %d on. The default, %d, is used", least, fallback);
	invalid(reader, value, remedy.text);
	return fallback;
}

/* The first item of the key's list, or NULL. */
static const cJSON *take_list(struct reader *reader, const char *key)
{
	const cJSON *value = take(reader, key);

	if (value && !cJSON_IsArray(value))
		invalid(reader, value, "give a list in square brackets. The default is used");
	return value && cJSON_IsArray(value) ? value->child : NULL;
}

/* Its position in `names`, which ends with NULL; or -1, after a warning. */
static int choose(struct reader *reader, const cJSON *value, const char *const *names,
		  const char *instead)
{
	struct sentence remedy = { 0 };

	for (int i = 0; names[i]; i++) {
		if (cJSON_IsString(value) && strcasecmp(value->valuestring, names[i]) == 0)
			return i;
		say(&remedy, "%s%s", !i ? "give " : names[i + 1] ? ", " : " or ", names[i]);
	}
	say(&remedy, ". %s", instead);
	invalid(reader, value, remedy.text);
	return -1;
}

static void take_activities(struct reader *reader, struct profiler_config *config)
{
	for (const cJSON *item = take_list(reader, "activities"); item; item = item->next) {
		int choice = choose(reader, item, (const char *const[]){ "CPU", "NPU", NULL },
				    "It is left out");

		config->cpu |= choice == 0;
		config->npu |= choice == 1;
	}
	if (!config->cpu && !config->npu)
		config->cpu = config->npu = true;
}

static void take_folder(struct reader *reader, struct profiler_config *config)
{
	const cJSON *value = take(reader, config->is_mindspores ? "prof_path" : "prof_dir");

	if (value && (!cJSON_IsString(value) || !value->valuestring[0]))
		invalid(reader, value, "give a path in quotes. The default, \"./\", is used");
	else if (value && value->valuestring[0] == '~')
		invalid(reader, value,
			"give the home folder's full path. The default, \"./\", is used");
	else if (value && !(config->prof_dir = strdup(value->valuestring)))
		reader->err = -ENOMEM;
}

static void take_ranks(struct reader *reader, struct profiler_config *config)
{
	config->is_rank = take_flag(reader, "is_rank");
	for (const cJSON *item = take_list(reader, "rank_list"); item; item = item->next) {
		if (!is_whole(item, 0))
			invalid(reader, item, "give whole numbers from 0 on. It is left out");
		else if (VEC_PUSH(config->ranks, item->valueint))
			reader->err = -ENOMEM;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): cJSON limits the depth */
static void warn_of_long_numbers(struct reader *reader, const cJSON *value)
{
	for (; value; value = value->next) {
		if (cJSON_IsNumber(value) && fabs(value->valuedouble) >= LEAST_ROUNDED_NUMBER)
			warn_of(reader, value, "may have been rounded; ",
				"put it in quotes to keep every digit");
		warn_of_long_numbers(reader, value->child);
	}
}

static void take_metadata(struct reader *reader, struct profiler_config *config)
{
	if (cJSON_IsObject(take(reader, "metadata"))) {
		warn_of_long_numbers(reader, reader->value);
		config->metadata = reader->value;
		reader->value = NULL;
	} else if (reader->value) {
		invalid(reader, reader->value, "give an object. It is left out");
	}
}

static void take_level(struct reader *reader, struct profiler_config *config)
{
	const char *const levels[] = { config->is_mindspores ? "LevelNone" : "Level_none", "Level0",
				       "Level1", "Level2", NULL };
	const cJSON *value = take(reader, "profiler_level");
	int choice = value ? choose(reader, value, levels, "The default, Level0, is used") : -1;

	config->level = choice < 0 ? 0 : choice - 1;
	if (config->level > 0)
		warn_of(reader, value, "gives shapes and the device's counters; ",
			"counters for each operator are impossible from outside the job");
	else if (config->level < 0)
		impossible(reader, value, "steps are found in the launches, so those are kept too");
}

static void take_metrics(struct reader *reader, struct profiler_config *config)
{
	const char *names[PMU_GROUPS + 1] = { "AiCoreNone" };
	const cJSON *value = take(reader, "aic_metrics");
	int choice = PMU_NONE;

	for (enum pmu_group group = PMU_PIPE; group < PMU_GROUPS; group++)
		names[group] = pmu_group_name(group);
	if (value)
		choice = choose(reader, value, names,
				config->level > 0 ? "PipeUtilization is used" : "None is used");
	if (config->level > 0)
		config->pmu_group = choice < 0 ? PMU_PIPE : (enum pmu_group)choice;
	else if (choice > 0)
		warn_of(reader, value, "is left out: ", "it needs profiler_level Level1 or Level2");
	if (!take_flag(reader, "l2_cache") || config->pmu_group == PMU_L2_CACHE)
		return;
	if (config->pmu_group)
		warn_of(reader, reader->value, "is left out: ",
			"the cores count one group at a time, and aic_metrics names another");
	else
		config->pmu_group = PMU_L2_CACHE;
}

static void take_export_types(struct reader *reader, struct profiler_config *config)
{
	const cJSON *value = take(reader, "export_type");

	for (const cJSON *item = value && cJSON_IsArray(value) ? value->child : value; item;
	     item = item->next) {
		int choice = choose(reader, item, (const char *const[]){ "text", "db", NULL },
				    "The default, text, is used");

		config->exports_text |= choice != 1;
		config->exports_db |= choice == 1;
	}
	config->exports_text |= !config->exports_db;
}

static void take_domains(struct reader *reader, const char *key, struct sentence *domains)
{
	for (const cJSON *item = take_list(reader, key); item; item = item->next) {
		if (cJSON_IsString(item))
			say(domains, "%s,", item->valuestring);
		else
			invalid(reader, item, "give names in quotes. It is left out");
	}
}

static void take_host_keys(struct reader *reader, struct profiler_config *config)
{
	const cJSON *value = take(reader, "gc_detect_threshold");

	if (value && !cJSON_IsNull(value) && (!cJSON_IsNumber(value) || value->valuedouble < 0))
		invalid(reader, value,
			"give null or a number from 0 on. The default, null, is used");
	else if (value && !cJSON_IsNull(value))
		impossible(reader, value,
			   "collections are sampled, so they count whatever their length");
	for (const cJSON *item = take_list(reader, "host_sys"); item; item = item->next) {
		int part = choose(reader, item, usage_names, "It is left out");

		config->usage_parts |= part >= 0 && 1 << part <= USAGE_NETWORK ? 1U << part : 0;
	}
	take_domains(reader, "mstx_domain_include", &config->included_domains);
	take_domains(reader, "mstx_domain_exclude", &config->excluded_domains);
}

static void finish(struct reader *reader)
{
	cJSON *unknown = reader->object ? reader->object->child : NULL;

	cJSON_Delete(reader->value);
	for (reader->value = unknown; reader->value; reader->value = reader->value->next)
		warn_of(reader, reader->value, "is ignored: ", "there is no such key here");
}

static void take_sources(struct reader *reader, struct profiler_config *config)
{
	take_level(reader, config);
	take_metrics(reader, config);
	take_export_types(reader, config);
	take_host_keys(reader, config);
	config->sys_interconnection = take_flag(reader, "sys_interconnection");
	config->sys_io = take_flag(reader, "sys_io");
	config->op_attr = take_flag(reader, "op_attr");
	config->op_attr |= take_flag(reader, "record_op_args");
	/* Marks are always kept, and an export has no intermediate files to delete. */
	take_flag(reader, "mstx");
	take_flag(reader, "msprof_tx");
	take_flag(reader, "data_simplification");
}

static void take_torch_keys(struct reader *outer, struct profiler_config *config)
{
	struct reader reader = { .listener = outer->listener };

	config->active = take_number(outer, "active", 1, 1);
	config->warmup = take_number(outer, "warmup", 0, 0);
	config->start_step = take_number(outer, "start_step", NEXT_STEP, 0);
	take_ranks(outer, config);
	take_metadata(outer, config);
	if (cJSON_IsObject(take(outer, "experimental_config")))
		reader.object = outer->value;
	else if (outer->value)
		invalid(outer, outer->value, "give an object. The defaults are used");
	take_sources(&reader, config);
	finish(&reader);
}

/* It counts steps from 1, includes the last, and means never by -1. */
static void take_mindspore_keys(struct reader *reader, struct profiler_config *config)
{
	int64_t first = take_number(reader, "start_step", -1, -1);
	int64_t last = take_number(reader, "stop_step", -1, -1);

	config->is_off = first < 1 || last < first;
	if (config->is_off && first != -1 && reader->value)
		invalid(reader, reader->value,
			"give a start_step from 1 on, and a stop_step that is not before it. No "
			"capture is taken");
	config->start_step = first - 1;
	config->active = last - first + 1;
	take(reader, "analyse_mode");
	take_flag(reader, "is_valid");
	take_sources(reader, config);
}

/* The two frameworks give the file one name. Only torch_npu nests its keys. */
static bool is_mindspores(const cJSON *object)
{
	static const char *const own_keys[] = { "stop_step", "analyse_mode", "prof_path" };
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(own_keys); i++)
		found |= cJSON_HasObjectItem(object, own_keys[i]);
	return found && !cJSON_HasObjectItem(object, "experimental_config") &&
	       !cJSON_HasObjectItem(object, "active");
}

static int read_config(struct reader *reader, struct profiler_config *config)
{
	config->is_mindspores = is_mindspores(reader->object);
	take_activities(reader, config);
	take_folder(reader, config);
	config->analyse = take_flag(reader, "analyse");
	/* Nothing that we do blocks the job. */
	take_flag(reader, "async_mode");
	config->with_stack = take_flag(reader, "with_stack");
	config->record_shapes = take_flag(reader, "record_shapes");
	config->record_shapes |= take_flag(reader, "with_flops");
	config->with_modules = take_flag(reader, "with_modules");
	config->profile_memory = take_flag(reader, "profile_memory");
	config->data_process = take_flag(reader, "data_process");
	config->parallel_strategy = take_flag(reader, "parallel_strategy");
	if (config->is_mindspores)
		take_mindspore_keys(reader, config);
	else
		take_torch_keys(reader, config);
	finish(reader);
	return reader->err;
}

int profiler_config_parse(const char *bytes, size_t size, struct config_listener listener,
			  struct profiler_config *out, struct sentence *why)
{
	struct reader reader = { .listener = listener };
	int err = json_object_parse(bytes, size, &reader.object, why);

	*out = (struct profiler_config){ 0 };
	if (!err)
		err = read_config(&reader, out);
	cJSON_Delete(reader.object);
	return err;
}

void profiler_config_free(struct profiler_config *config)
{
	free(config->prof_dir);
	cJSON_Delete(config->metadata);
	VEC_FREE(config->ranks);
}
