/* Generated operators, as a vendor package has them. They never call InitL2Phase2Context. */
#include <err.h>

#include "tests/sim/libs/cann.h"

/* Like the generator's code, each checks the result, so its call is no tail jump. */
#define GENERATED(name)                                                                            \
	aclnn_operator name;                                                                       \
	int name(void *workspace, uint64_t bytes, struct op_executor *executor,                    \
		 struct stream *stream)                                                            \
	{                                                                                          \
		int result = NnopbaseRunWithWorkspace(executor, stream, workspace, bytes);         \
                                                                                                   \
		if (result)                                                                        \
			warnx("%s failed with %d", __func__, result);                              \
		return result;                                                                     \
	}

GENERATED(aclnnAddCustom)
GENERATED(aclnnRotaryCustom)
GENERATED(aclnnSwiGluCustom)

/* Built-in ones that are made the same way. */
GENERATED(aclnnRmsNorm)
GENERATED(aclnnRmsNormGrad)
GENERATED(aclnnRotaryPositionEmbedding)
GENERATED(aclnnRotaryPositionEmbeddingGrad)
GENERATED(aclnnSwiGlu)
GENERATED(aclnnSwiGluGrad)
