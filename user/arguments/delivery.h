#pragma once

#include <argp.h>

/* --export, --on-ready and the metadata. Its input is a struct delivery_options. */
extern const struct argp delivery_argp;
