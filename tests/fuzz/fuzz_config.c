#include "tests/fuzz/fuzz.h"
#include "user/watch/profiler_config.h"

static void check_warning(void *context, const char *sentence)
{
	(void)context;
	if (!*sentence)
		abort();
}

static bool is_usable(const struct profiler_config *config)
{
	return (config->cpu || config->npu) && (config->exports_text || config->exports_db) &&
	       config->active >= 1 && config->warmup >= 0 && config->start_step >= NEXT_STEP &&
	       config->pmu_group < PMU_GROUPS && (!config->prof_dir || *config->prof_dir);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct profiler_config config;
	struct sentence why = { 0 };
	int err = profiler_config_parse((const char *)data, size,
					(struct config_listener){ check_warning, NULL }, &config,
					&why);

	if (err ? !why.length : !is_usable(&config))
		abort();
	profiler_config_free(&config);
	return 0;
}
