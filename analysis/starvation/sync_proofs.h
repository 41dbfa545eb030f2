/* What a returning sync and a full ring prove. */
#pragma once

#include "analysis/starvation/starvation.h"

/* Both fill an empty layer. */
int prove_busy_from_waits(const struct job *job, evidence_list *layer);
int prove_idle_from_syncs(const struct job *job, evidence_list *layer);
