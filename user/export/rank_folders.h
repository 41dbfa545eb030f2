/* The vendor's folder for each rank. */
#pragma once

#include "user/export/export.h"
#include "user/export/outputs.h"

/* Tells its failures. */
int rank_folders_write(struct session *session, const struct folder *parent,
		       const struct export_request *request);
