/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The classic ib_mad tracepoints. The kernel fills them in itself, so they are
 * right whatever its layout, and only they have a send's destination. But they
 * hold no more of a MAD than its common header.
 *
 * A classic program leaves its entry in a per-CPU slot. The raw program of the
 * same tracepoint, which was attached later and so runs next, picks it up.
 */
#pragma once

#define MAX_TRACE_SIZE 128

/* Offsets of the fields in an entry, from the tracepoint's format file. */
struct trace_format {
	__u8 size;
	__u8 base_version, mgmt_class, class_version, method;
	__u8 status, class_specific, tid, attr_id, attr_mod;
	__u8 dev_index, port_num, qp_num, sl, lid, remote_qp, length;
	__u8 max_retries, retries_left;
};

const volatile struct trace_format send_format = {}, receive_format = {};

/* A send from an interrupt can come between the two halves of another slot. */
enum slot { SLOT_SEND, SLOT_DEFERRED_SEND, SLOT_RECEIVE, SLOT_COUNT };

struct trace {
	__u8 entry[MAX_TRACE_SIZE];
	__u64 fresh;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SLOT_COUNT);
	__type(key, __u32);
	__type(value, struct trace);
} traces SEC(".maps");

#define TRACE_FIELD(type, trace, offset) (*(const type *)&(trace)->entry[offset])

static __always_inline int keep_trace(__u32 slot, const void *entry, __u8 size)
{
	struct trace *trace = bpf_map_lookup_elem(&traces, &slot);

	if (trace && size <= MAX_TRACE_SIZE)
		trace->fresh = !bpf_probe_read_kernel(trace->entry, size, entry);
	return 1; /* 0 would hide the event from perf and other tracers */
}

/* Returns NULL if the classic program is not attached or was skipped. */
static __always_inline const struct trace *take_trace(__u32 slot)
{
	struct trace *trace = bpf_map_lookup_elem(&traces, &slot);

	if (!trace || !trace->fresh)
		return NULL;
	trace->fresh = false;
	return trace;
}

static __always_inline void route_from_trace(struct route *route, const struct trace *trace,
					     const volatile struct trace_format *format)
{
	route->device = TRACE_FIELD(__u32, trace, format->dev_index);
	route->port = TRACE_FIELD(__u8, trace, format->port_num);
	route->qp = TRACE_FIELD(__u32, trace, format->qp_num);
	route->sl = TRACE_FIELD(__u8, trace, format->sl);
	route->remote_lid = TRACE_FIELD(__u32, trace, format->lid);
	/* The receive tracepoint keeps only 16 of the 24 bits. */
	route->remote_qp = TRACE_FIELD(__u16, trace, format->remote_qp);
	route->pkey_index = UNKNOWN_PKEY_INDEX;
}

/*
 * Reports whether a header that was read through a pointer equals the traced
 * one. If not, the pointer was wrong, and the header is replaced.
 */
static __always_inline bool verify_header(struct mad_header *header, const struct trace *trace,
					  const volatile struct trace_format *format)
{
	struct mad_header traced = {
		.base_version = TRACE_FIELD(__u8, trace, format->base_version),
		.mgmt_class = TRACE_FIELD(__u8, trace, format->mgmt_class),
		.class_version = TRACE_FIELD(__u8, trace, format->class_version),
		.method = TRACE_FIELD(__u8, trace, format->method),
		.status = TRACE_FIELD(__be16, trace, format->status),
		.class_specific = TRACE_FIELD(__be16, trace, format->class_specific),
		.tid = TRACE_FIELD(__be64, trace, format->tid),
		.attr_id = TRACE_FIELD(__be16, trace, format->attr_id),
		.attr_mod = TRACE_FIELD(__be32, trace, format->attr_mod),
	};

	if (same_common_header(header, &traced))
		return true;
	*header = traced;
	return false;
}

static __always_inline void copy_common_header(struct record *record, const struct mad_header *header)
{
	__builtin_memcpy(record->mad, header, MAD_COMMON_HEADER_SIZE);
	record->captured = MAD_COMMON_HEADER_SIZE;
}
