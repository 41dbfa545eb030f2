#include "hal/abi/kernels.h"

#define NAME_IN(names, number)                                                                     \
	((number) < sizeof(names) / sizeof(*(names)) ? (names)[number] : NULL)

const char *core_type_name(uint32_t core)
{
	static const char *const names[] = {
		"AI_CORE", "AI_CPU",	"AI_VECTOR_CORE", "WRITE_BACK", "MIX_AIC",
		"MIX_AIV", "FFTS_PLUS", "DSA_SQE",	  "DVPP",	"COMMUNICATION",
	};

	return core == CORE_MIX ? "MIX" : NAME_IN(names, core);
}

/* clang-format off */
const char *tensor_type_name(uint32_t type)
{
	static const char *const names[] = {
		[0] = "FLOAT", "FLOAT16", "INT8", "INT32", "UINT8",
		[6] = "INT16", "UINT16", "UINT32", "INT64", "UINT64", "DOUBLE", "BOOL", "STRING",
		[16] = "COMPLEX64", "COMPLEX128",
		[27] = "DT_BF16", "DT_UNDEFINED", "DT_INT4", "DT_UINT1", "DT_INT2", "DT_UINT2",
		"DT_COMPLEX32", "DT_HIFLOAT8", "DT_FLOAT8_E5M2", "DT_FLOAT8_E4M3FN", "DT_FLOAT8_E8M0",
		"DT_FLOAT6_E3M2", "DT_FLOAT6_E2M3", "DT_FLOAT4_E2M1", "DT_FLOAT4_E1M2",
	};

	return NAME_IN(names, type);
}

const char *tensor_format_name(uint32_t format)
{
	static const char *const names[] = {
		[0] = "NCHW", "NHWC", "ND", "NC1HWC0", "FRACTAL_Z",
		[12] = "NC1HWC0_C04", "FRACTAL_Z_C04",
		[16] = "HWCN",
		[27] = "NDHWC",
		[29] = "FRACTAL_NZ", "NCDHW", "DHWCN", "NDC1HWC0", "FRACTAL_Z_3D",
		[47] = "NCL",
		[50] = "FRACTAL_NZ_C0_16", "FRACTAL_NZ_C0_32",
	};

	return format == FORMAT_ABSENT ? "NULL" : NAME_IN(names, format);
}
/* clang-format on */

uint64_t profiling_id(const char *text)
{
	uint32_t high = 0, low = 0;

	for (; *text; text++) {
		high = high * 29 + (uint8_t)*text;
		low = low * 131 + (uint8_t)*text;
	}
	return (uint64_t)high << 32 | low;
}
