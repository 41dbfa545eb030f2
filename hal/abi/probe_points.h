/*
 * The vendor's functions whose calls and marks are recorded. Each row gives both a BPF program, in
 * bpf/calls.bpf.h, and the symbols that it is placed on, in symbols.c.
 *
 * POINT(program, group, shape, id, first, second, symbols...)
 *   shape          TIMED, INSTANT, MARK, or RANGE for a mark whose result is needed
 *   id             an enum call_id; for the last two shapes, an enum mark_type
 *   first, second  what is stored: ARG64(position), ARG32(position) or NO_ARG; for a collective,
 *                  ELEMENTS(position of the count, that of the type)
 *   symbols        up to three. The acl calls forward to the rt ones, so one layer sees both
 */
#pragma once

/* clang-format off */
#define PROBE_POINTS(POINT) \
	POINT(stream_sync, GROUP_SYNCS, TIMED, CALL_STREAM_SYNC, ARG64(0), NO_ARG, \
	      "rtStreamSynchronize", "rtStreamSynchronizeWithTimeout", "rtsStreamSynchronize") \
	POINT(event_sync, GROUP_SYNCS, TIMED, CALL_EVENT_SYNC, NO_ARG, NO_ARG, \
	      "rtEventSynchronize", "rtEventSynchronizeWithTimeout", "rtsEventSynchronize") \
	POINT(device_sync, GROUP_SYNCS, TIMED, CALL_DEVICE_SYNC, NO_ARG, NO_ARG, \
	      "rtDeviceSynchronize", "rtDeviceSynchronizeWithTimeout", "rtsDeviceSynchronize") \
	POINT(copy, GROUP_CALLS, TIMED, CALL_COPY, ARG64(3), ARG32(4), "rtMemcpy") \
	POINT(allocate, GROUP_CALLS, TIMED, CALL_ALLOC, ARG64(1), NO_ARG, "rtMalloc") \
	POINT(release, GROUP_CALLS, TIMED, CALL_FREE, ARG64(0), NO_ARG, "rtFree") \
	POINT(replay, GROUP_CALLS, INSTANT, CALL_REPLAY, ARG64(0), NO_ARG, "rtModelExecute") \
	POINT(compile, GROUP_CALLS, TIMED, CALL_COMPILE, NO_ARG, NO_ARG, \
	      "aclopCompile", "aclopCompileAndExecute", "aclopCompileAndExecuteV2") \
	POINT(feed, GROUP_CALLS, TIMED, CALL_FEED, NO_ARG, NO_ARG, "acltdtSendTensor") \
	POINT(all_reduce, GROUP_CALLS, TIMED, CALL_ALL_REDUCE, ELEMENTS(2, 3), ARG64(5), \
	      "HcclAllReduce") \
	POINT(reduce_scatter, GROUP_CALLS, TIMED, CALL_REDUCE_SCATTER, ELEMENTS(2, 3), ARG64(5), \
	      "HcclReduceScatter") \
	POINT(all_gather, GROUP_CALLS, TIMED, CALL_ALL_GATHER, ELEMENTS(2, 3), ARG64(4), \
	      "HcclAllGather") \
	POINT(broadcast, GROUP_CALLS, TIMED, CALL_BROADCAST, ELEMENTS(1, 2), ARG64(4), \
	      "HcclBroadcast") \
	POINT(peer_send, GROUP_CALLS, TIMED, CALL_SEND, ELEMENTS(1, 2), ARG64(4), \
	      "HcclSend") \
	POINT(peer_receive, GROUP_CALLS, TIMED, CALL_RECEIVE, ELEMENTS(1, 2), ARG64(4), \
	      "HcclRecv") \
	POINT(all_to_all, GROUP_CALLS, TIMED, CALL_ALL_TO_ALL, ELEMENTS(1, 2), ARG64(6), \
	      "HcclAlltoAll") \
	POINT(reduce, GROUP_CALLS, TIMED, CALL_REDUCE, ELEMENTS(2, 3), ARG64(6), \
	      "HcclReduce") \
	POINT(scatter, GROUP_CALLS, TIMED, CALL_SCATTER, ELEMENTS(2, 3), ARG64(5), \
	      "HcclScatter") \
	POINT(all_gather_v, GROUP_CALLS, TIMED, CALL_ALL_GATHER_V, ELEMENTS(1, 5), ARG64(6), \
	      "HcclAllGatherV") \
	POINT(reduce_scatter_v, GROUP_CALLS, TIMED, CALL_REDUCE_SCATTER_V, ELEMENTS(4, 5), ARG64(7), \
	      "HcclReduceScatterV") \
	POINT(all_to_all_v, GROUP_CALLS, TIMED, CALL_ALL_TO_ALL_V, NO_ARG, ARG64(8), \
	      "HcclAlltoAllV") \
	POINT(all_to_all_vc, GROUP_CALLS, TIMED, CALL_ALL_TO_ALL_V, NO_ARG, ARG64(5), \
	      "HcclAlltoAllVC") \
	POINT(send_receive, GROUP_CALLS, TIMED, CALL_SEND_RECEIVE, ARG64(1), ARG64(2), \
	      "HcclBatchSendRecv") \
	POINT(mark, GROUP_MARKS, MARK, MARK_POINT, ARG64(0), NO_ARG, "mstxMarkA") \
	POINT(range_start, GROUP_MARKS, RANGE, MARK_RANGE_START, ARG64(0), NO_ARG, \
	      "mstxRangeStartA") \
	POINT(range_end, GROUP_MARKS, MARK, MARK_RANGE_END, ARG64(0), NO_ARG, "mstxRangeEnd") \
	POINT(domain_create, GROUP_MARKS, RANGE, MARK_DOMAIN, ARG64(0), NO_ARG, \
	      "mstxDomainCreateA") \
	POINT(domain_mark, GROUP_MARKS, MARK, MARK_POINT, ARG64(1), ARG64(0), "mstxDomainMarkA") \
	POINT(domain_start, GROUP_MARKS, RANGE, MARK_RANGE_START, ARG64(1), ARG64(0), \
	      "mstxDomainRangeStartA") \
	POINT(domain_end, GROUP_MARKS, MARK, MARK_RANGE_END, ARG64(1), NO_ARG, "mstxDomainRangeEnd")
/* clang-format on */
