/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Recording a MAD that is sent, and what later becomes of it. */
#pragma once

/*
 * What is known of a send at one hook and needed at a later one. Retries run in
 * a kernel worker, and the address handle is gone by the time of a time-out.
 */
struct send {
	/* Work requests reuse addresses, so these say which MAD the entry is for. */
	__be64 tid;
	__be16 attr_id;
	__u8 method;

	bool transmitted; /* "route" and "retry" are set */
	bool cancelled;
	__u16 retry;
	struct route route;
	struct process sender;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, __u64); /* the work request's address */
	__type(value, struct send);
} sends SEC(".maps");

/* The result of this CPU's latest rdma_query_ah. */
struct destination {
	__u64 ah;
	struct grh grh;
	bool has_grh;
	__u8 path_bits;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct destination);
} destinations SEC(".maps");

/* The kernel sends MADs of its own only from workqueues. */
static __always_inline void current_process(struct process *process)
{
	static const char worker[] = "kworker/";
	bool is_worker = true;

	bpf_get_current_comm(process->comm, sizeof(process->comm));
	for (unsigned int i = 0; i < sizeof(worker) - 1; i++)
		is_worker &= process->comm[i] == worker[i];
	if (is_worker)
		*process = (struct process){};
	else
		process->pid = bpf_get_current_pid_tgid() >> 32;
}

static __noinline void remember_send(const struct ib_mad_send_wr_private *wr, const struct mad_header *header)
{
	struct send send = { .tid = header->tid, .attr_id = header->attr_id, .method = header->method };
	struct send *earlier = bpf_map_lookup_elem(&sends, &wr);

	current_process(&send.sender);
	/* The address has mostly been used before, and replacing an entry costs more. */
	if (earlier)
		*earlier = send;
	else
		bpf_map_update_elem(&sends, &wr, &send, BPF_ANY);
}

static __always_inline struct send *find_send(const struct ib_mad_send_wr_private *wr, const struct mad_header *header)
{
	struct send *send = bpf_map_lookup_elem(&sends, &wr);

	if (send && send->tid == header->tid && send->attr_id == header->attr_id && send->method == header->method)
		return send;
	return NULL;
}

/* Returns the address of the work request's MAD, and reads its header. */
static __always_inline const void *read_header(struct mad_header *header, const struct ib_mad_send_wr_private *wr)
{
	const void *mad = BPF_CORE_READ(wr, send_buf.mad);

	bpf_probe_read_kernel(header, sizeof(*header), mad);
	return mad;
}

/* Needs BTF, and gives no destination LID: address handles are the driver's. */
static __always_inline void route_from_request(struct route *route, const struct ib_mad_send_wr_private *wr)
{
	const struct ib_mad_agent *agent = BPF_CORE_READ(wr, send_buf.mad_agent);

	route->device = BPF_CORE_READ(agent, device, index);
	route->port = BPF_CORE_READ(agent, port_num);
	route->qp = BPF_CORE_READ(agent, qp, qp_num);
	route->remote_qp = BPF_CORE_READ(wr, send_wr.remote_qpn);
	route->pkey_index = BPF_CORE_READ(wr, send_wr.pkey_index);
}

/* Adds what the classic tracepoint lacks: P_Key, path bits and GRH. */
static __always_inline void complete_route(struct route *route, const struct ib_mad_send_wr_private *wr)
{
	const struct ib_ah *ah = BPF_CORE_READ(wr, send_wr.ah);
	const struct ib_gid_attr *source;

	if (settings.has_btf) {
		struct destination *destination = only_entry(&destinations);

		if (destination && destination->ah == (__u64)ah) {
			destination->ah = 0;
			route->path_bits = destination->path_bits;
			route->has_grh = destination->has_grh;
			if (!route->has_grh)
				ah = NULL;
			else
				route->grh = destination->grh;
		}
	} else if (ah != BPF_CORE_READ(wr, send_buf.ah) || route->remote_qp != BPF_CORE_READ(wr, send_wr.remote_qpn)) {
		return;
	}
	route->pkey_index = BPF_CORE_READ(wr, send_wr.pkey_index);
	source = ah ? BPF_CORE_READ(ah, sgid_attr) : NULL;
	if (source && BPF_CORE_READ(source, device) == BPF_CORE_READ(ah, device)) {
		route->has_grh = true;
		bpf_core_read(route->grh.sgid, sizeof(route->grh.sgid), &source->gid);
	}
}

/* Records one transmission: a first send, a retry, an RMPP segment or an ACK. */
static __always_inline void record_send(enum slot slot, const struct ib_mad_send_wr_private *wr)
{
	const struct trace *trace = take_trace(slot);
	struct mad_header header;
	struct route route = {};
	struct record *record;
	struct send *send;
	const void *mad = read_header(&header, wr);
	bool verified = true;
	__u16 retry;

	if (trace) {
		if (!settings.has_btf)
			verified = verify_header(&header, trace, &send_format);
		route_from_trace(&route, trace, &send_format);
		route.remote_qp = TRACE_FIELD(__u32, trace, send_format.remote_qp);
		retry = TRACE_FIELD(int, trace, send_format.max_retries) -
			TRACE_FIELD(int, trace, send_format.retries_left);
	} else if (settings.has_btf) {
		route_from_request(&route, wr);
		retry = BPF_CORE_READ(wr, max_retries) - BPF_CORE_READ(wr, retries_left);
	} else {
		count_drop(UNKNOWN_DEVICE, 0);
		return;
	}
	if (!wants_port(&route) || !wants_header(&header))
		return;
	if (verified)
		complete_route(&route, wr);

	send = find_send(wr, &header);
	if (!send) {
		remember_send(wr, &header);
		send = find_send(wr, &header);
	}
	if (send) {
		send->transmitted = true;
		send->route = route;
		send->retry = retry;
	}

	if (!wants_status(&header))
		return;
	record = begin_record(KIND_SENT, &route);
	if (!record)
		return;
	record->retry = retry;
	if (send)
		record->sender = send->sender;
	if (verified)
		copy_sent_mad(record, wr, mad, &header);
	else
		copy_common_header(record, &header);
	submit_record(record);
}

/*
 * Records a send at a hook that is not a transmission. Without BTF, an entry
 * with the same transaction ID proves that the MAD's address was read right.
 */
static __always_inline void record_outcome(enum kind kind, const struct ib_mad_send_wr_private *wr, __u32 error)
{
	struct mad_header header;
	struct route route = {};
	struct record *record;
	const void *mad = read_header(&header, wr);
	const struct send *send = find_send(wr, &header);

	if (!wants_header(&header) || (kind == KIND_TIMEOUT && send && send->cancelled))
		return;
	if (send && send->transmitted)
		route = send->route;
	else if (settings.has_btf)
		route_from_request(&route, wr);
	else
		return;
	if (!wants_port(&route))
		return;
	record = begin_record(kind, &route);
	if (!record)
		return;
	record->error = error;
	if (send) {
		record->sender = send->sender;
		record->retry = send->retry;
	}
	copy_sent_mad(record, wr, mad, &header);
	submit_record(record);
}
