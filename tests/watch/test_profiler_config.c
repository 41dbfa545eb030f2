#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <inttypes.h>

#include "user/watch/profiler_config.h"

#define DEFAULTS "cpu npu text 1 0 0"
#define EXPERIMENTAL(keys) "{\"experimental_config\": {" keys "}}"

static void collect(void *warnings, const char *sentence)
{
	say(warnings, "%s\n", sentence);
}

static struct sentence describe(const struct profiler_config *config)
{
	struct sentence words = { 0 };

	say(&words, "%s%s%s%s%" PRId64 " %" PRId64 " %" PRId64, config->cpu ? "cpu " : "",
	    config->npu ? "npu " : "", config->exports_text ? "text " : "",
	    config->exports_db ? "db " : "", config->active, config->warmup, config->start_step);
	if (config->prof_dir)
		say(&words, " in %s", config->prof_dir);
	if (config->pmu_group)
		say(&words, " %s", pmu_group_name(config->pmu_group));
	VEC_FOR(rank, config->ranks)
		say(&words, " rank %d", *rank);
	if (config->usage_parts)
		say(&words, " usage %u", config->usage_parts);
	if (config->included_domains.length)
		say(&words, " only %s", config->included_domains.text);
	say(&words, "%s%s%s", config->sys_io ? " sys_io" : "",
	    config->profile_memory ? " memory" : "", config->is_off ? " off" : "");
	say(&words, "%s%s", config->analyse ? " analyse" : "", config->metadata ? " metadata" : "");
	return words;
}

/* `expected` is NULL where it must be rejected, and `said` where nothing must be said. */
static void check(const char *bytes, size_t size, const char *expected, const char *said)
{
	struct sentence told = { 0 };
	struct profiler_config config;
	int err = profiler_config_parse(bytes, size, (struct config_listener){ collect, &told },
					&config, &told);

	if (expected ? err || strcmp(describe(&config).text, expected) != 0 : err != -EINVAL)
		fail_msg("%s: error %d, '%s'", bytes, err, describe(&config).text);
	if (said ? !strstr(told.text, said) : told.length > 0)
		fail_msg("%s: said '%s'", bytes, told.text);
	profiler_config_free(&config);
}

static void test_values(void **state)
{
	static const struct {
		const char *json, *expected, *said;
	} cases[] = {
		{ profiler_config_default, DEFAULTS " in ./", NULL },
		{ "{}", DEFAULTS, NULL },
		{ "\xef\xbb\xbf{\r\n\"active\": 3.0,\r\n\"warmup\": 2, \"start_step\": -1}\r\n",
		  "cpu npu text 3 2 -1", NULL },
		{ "{\"active\": 2, \"active\": 5}", "cpu npu text 5 0 0", NULL },
		{ "{\"active\": 0}", DEFAULTS, "active: 0 is not valid" },
		{ "{\"active\": \"3\"}", DEFAULTS, "The default, 1, is used" },
		{ "{\"active\": true}", DEFAULTS, "active: true is not valid" },
		{ "{\"warmup\": 1.5}", DEFAULTS, "warmup: 1.5" },
		{ "{\"start_step\": -2}", DEFAULTS, "from -1 on" },
		{ "{\"start_step\": 1e999}", DEFAULTS, "start_step" },
		{ "{\"activities\": [\"npu\", \"GPU\"]}", "npu text 1 0 0", "give CPU or NPU" },
		{ "{\"activities\": \"CPU\"}", DEFAULTS, "give a list" },
		{ "{\"prof_dir\": 3}", DEFAULTS, "prof_dir: 3" },
		{ "{\"analyse\": \"true\"}", DEFAULTS, "without quotes" },
		{ "{\"analyse\": true, \"metadata\": {}}", DEFAULTS " analyse metadata", NULL },
		{ "{\"metadata\": []}", DEFAULTS, "give an object" },
		{ "{\"rank_list\": [3, -1, \"4\", 5]}", DEFAULTS " rank 3 rank 5",
		  "rank_list: -1" },
		{ "{\"Active\": 3}", DEFAULTS, "Active: 3 is ignored" },
		{ "{\"experimental_config\": 1}", DEFAULTS, "give an object" },
		{ EXPERIMENTAL("\"export_type\": \"db\""), "cpu npu db 1 0 0", NULL },
		{ EXPERIMENTAL("\"export_type\": [\"db\", \"text\"]"), "cpu npu text db 1 0 0",
		  NULL },
		{ EXPERIMENTAL("\"export_type\": \"csv\""), DEFAULTS, "give text or db" },
		{ EXPERIMENTAL("\"aic_metrics\": \"Memory\""), DEFAULTS, "needs profiler_level" },
		{ EXPERIMENTAL("\"profiler_level\": \"Level2\", \"aic_metrics\": \"MemoryUB\""),
		  DEFAULTS " MemoryUB", "each operator are impossible" },
		{ EXPERIMENTAL("\"profiler_level\": \"Level1\", \"aic_metrics\": 7"),
		  DEFAULTS " PipeUtilization", "aic_metrics: 7 is not valid" },
		{ EXPERIMENTAL("\"l2_cache\": true, \"host_sys\": [\"cpu\"]"),
		  DEFAULTS " L2Cache usage 1", NULL },
		{ EXPERIMENTAL("\"host_sys\": [\"disk\", \"osrt\"]"), DEFAULTS " usage 4", NULL },
		{ EXPERIMENTAL("\"sys_io\": true"), DEFAULTS " sys_io", NULL },
		{ "{\"profile_memory\": true}", DEFAULTS " memory", NULL },
		{ "{\"start_step\": 10, \"stop_step\": 12, \"prof_path\": \"/x\", \"sys_io\": "
		  "true}",
		  "cpu npu text 3 0 9 in /x sys_io", NULL },
		{ "{\"start_step\": -1, \"stop_step\": -1}", "cpu npu text 1 0 -2 off", NULL },
		{ "{\"start_step\": 5, \"stop_step\": 4}", "cpu npu text 0 0 4 off",
		  "No capture is taken" },
		{ EXPERIMENTAL("\"gc_detect_threshold\": -1"), DEFAULTS, "is not valid" },
		{ EXPERIMENTAL("\"mstx_domain_include\": [\"a\", 2]"), DEFAULTS " only a,",
		  "give names in quotes" },
		{ "", NULL, "finish writing it" },
		{ "{\"active\": 3,\n", NULL, "finish writing it" },
		{ "{\n\"analyse\": True\n}", NULL, "line 2, near 'True'" },
		{ "{\"active\": 3,\n}\n", NULL,
		  "comma comes before the closing bracket at line 2" },
		{ "{\"rank_list\": [3,]}", NULL, "comma comes before" },
		{ "{} {}", NULL, "line 1" },
		{ "[]", NULL, "no JSON object" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check(cases[i].json, strlen(cases[i].json), cases[i].expected, cases[i].said);
}

static void test_encodings(void **state)
{
	(void)state;
	check("\xff\xfe{\0}\0", 6, DEFAULTS, NULL);
	check("\xfe\xff\0{\0}", 6, DEFAULTS, NULL);
	check("\xff\xfe{\0}", 5, NULL, "broken UTF-16");
	check("{\0}\0", 4, NULL, "save it as UTF-8");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_values),
		cmocka_unit_test(test_encodings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
