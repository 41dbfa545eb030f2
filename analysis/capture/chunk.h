/* Packs events into the compressed, checksummed chunks of docs/capture-format.md. */
#pragma once

#include "analysis/capture/sink.h"
#include "analysis/support/vec.h"

#define CHUNK_EVENTS 0x53545645 /* "EVTS" */
#define CHUNK_END 0x2e444e45 /* "END." */
#define CHUNK_MAX_BYTES (16U << 20)
#define CHUNK_MAX_KINDS 64

struct chunk_header {
	uint32_t type;
	uint32_t stored_size, packed_size; /* after and before zlib */
	uint32_t checksum; /* CRC-32 of the header, with this field 0, and the stored bytes */
	uint64_t first_ns, last_ns;
};

struct chunk {
	struct chunk_header header;
	unsigned char stored[];
};

struct chunk_packer;

struct chunk_packer *chunk_packer_new(void);
void chunk_packer_free(struct chunk_packer *packer); /* accepts NULL */
int chunk_packer_add(struct chunk_packer *packer, const struct event *event, const void *data);
/* Whether it should be sealed before more is added. */
bool chunk_packer_full(const struct chunk_packer *packer);
/* Empties the packer into a chunk that the caller frees; NULL if it held nothing. */
int chunk_packer_seal(struct chunk_packer *packer, struct chunk **out);

uint32_t chunk_checksum(const struct chunk *chunk);
/* Returns 0, -EBADMSG, -ENOMEM or what the sink returned. */
int chunk_unpack(const struct chunk *chunk, struct event_sink sink);

/* Its two halves, which may run on different threads. The caller frees or reuses `bytes`. */
struct inflated_chunk {
	VEC(unsigned char) bytes;
	uint64_t first_ns;
};

int chunk_inflate(const struct chunk *chunk, struct inflated_chunk *out);
int chunk_decode(const struct inflated_chunk *inflated, struct event_sink sink);
