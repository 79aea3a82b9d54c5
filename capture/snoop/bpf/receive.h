/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Recording a MAD that arrived. */
#pragma once

/* Room for a copy of a completion. One read costs less than one for each field. */
struct completion_room {
	__u64 words[16];
};

static __always_inline const struct ib_wc *copy_completion(struct completion_room *room, const struct ib_wc *wc)
{
	bpf_probe_read_kernel(room, at_most(bpf_core_type_size(struct ib_wc), sizeof(*room)), wc);
	return (const void *)room;
}

/* Takes a copy of the completion. The adapter writes any GRH just before the MAD. */
static __always_inline void route_from_completion(struct route *route, const struct ib_wc *copy, const void *mad)
{
	route->remote_qp = copy->src_qp;
	route->pkey_index = copy->pkey_index;
	route->path_bits = copy->dlid_path_bits;
	route->has_grh = copy->wc_flags & IB_WC_GRH;
	if (route->has_grh)
		bpf_probe_read_kernel(&route->grh, sizeof(route->grh), mad - sizeof(struct grh));
}

static __always_inline bool completion_matches(const struct ib_wc *copy, const struct route *traced, __u32 byte_len)
{
	return copy->byte_len == byte_len && (__u16)copy->slid == traced->remote_lid &&
	       (__u16)copy->src_qp == traced->remote_qp && copy->sl == traced->sl;
}

/* Buffers are reused, so what follows a short MAD is left from an earlier one. */
static __always_inline void submit_received(enum kind kind, const struct route *route, const void *mad, __u32 byte_len)
{
	__u64 length = byte_len > sizeof(struct grh) ? byte_len - sizeof(struct grh) : 0;
	struct mad_header header = {};
	struct record *record;

	if (has_header_filter() || settings.errors_only)
		bpf_probe_read_kernel(&header, at_most(length, sizeof(header)), mad);
	if (!wants_header(&header) || !wants_status(&header))
		return;
	record = begin_record(kind, route);
	if (!record)
		return;
	record->length = length;
	record->captured = at_most(length, MAD_SIZE);
	bpf_probe_read_kernel(record->mad, at_most(length, MAD_SIZE), mad);
	submit_record(record);
}

static __always_inline void record_receive(enum kind kind, const struct ib_mad_qp_info *qp_info,
					   const struct ib_wc *wc, const void *mad)
{
	const struct ib_mad_port_private *port = BPF_CORE_READ(qp_info, port_priv);
	struct route route = {
		.device = BPF_CORE_READ(port, device, index),
		.port = BPF_CORE_READ(port, port_num),
	};
	struct completion_room room;

	if (!wants_port(&route))
		return;
	wc = copy_completion(&room, wc);
	route.qp = BPF_CORE_READ(qp_info, qp, qp_num);
	route.remote_lid = wc->slid;
	route.sl = wc->sl;
	route_from_completion(&route, wc, mad);
	submit_received(kind, &route, mad, wc->byte_len);
}

static __always_inline void record_receive_without_btf(const struct ib_wc *wc, const void *mad)
{
	const struct trace *trace = take_trace(SLOT_RECEIVE);
	struct mad_header header;
	struct route route = {};
	struct completion_room room;
	struct record *record;
	__u32 byte_len;

	if (!trace) {
		count_drop(UNKNOWN_DEVICE, 0);
		return;
	}
	route_from_trace(&route, trace, &receive_format);
	if (!wants_port(&route))
		return;
	byte_len = TRACE_FIELD(__u32, trace, receive_format.length);
	bpf_probe_read_kernel(&header, sizeof(header), mad);
	if (verify_header(&header, trace, &receive_format)) {
		wc = copy_completion(&room, wc);
		if (completion_matches(wc, &route, byte_len))
			route_from_completion(&route, wc, mad);
		submit_received(KIND_RECEIVED, &route, mad, byte_len);
		return;
	}
	if (!wants_header(&header) || !wants_status(&header))
		return;
	record = begin_record(KIND_RECEIVED, &route);
	if (!record)
		return;
	copy_common_header(record, &header);
	submit_record(record);
}
