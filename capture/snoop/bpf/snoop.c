// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The snoop agent's hooks in ib_core. hooks_linux.go says where each one is
 * attached and what is missed without it.
 *
 * No program reads registers, so one object serves every little-endian 64-bit
 * machine. None attaches to ib_umad or another client of ib_core: that would pin
 * a module which a driver restart unloads while devices still exist.
 */
#include <stdbool.h>
#include <stddef.h>

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>

#include "kernel.h"
#include "mad.h"
#include "record.h"
#include "trace.h"
#include "receive.h"
#include "buffer.h"
#include "send.h"

char declared_license[] SEC("license") = "Dual MIT/GPL";

/* Lets a test tell that the committed object was built from these sources. */
const char built_from[] SEC("source_digest") = SOURCE_DIGEST;

/* Tracepoints. These work with or without BTF. */

SEC("tracepoint")
int trace_send(void *entry)
{
	return keep_trace(SLOT_SEND, entry, send_format.size);
}

SEC("tracepoint")
int trace_deferred_send(void *entry)
{
	return keep_trace(SLOT_DEFERRED_SEND, entry, send_format.size);
}

SEC("tracepoint")
int trace_receive(void *entry)
{
	return keep_trace(SLOT_RECEIVE, entry, receive_format.size);
}

/* (work request, qp_info) */
SEC("raw_tp")
int on_send(void **args)
{
	record_send(SLOT_SEND, args[0]);
	return 0;
}

/* (work request, qp_info), when a full queue drains or after a QP error. */
SEC("raw_tp")
int on_deferred_send(void **args)
{
	record_send(SLOT_DEFERRED_SEND, args[0]);
	return 0;
}

/* (work request, completion) */
SEC("raw_tp")
int on_send_done(void **args)
{
	const struct ib_wc *wc = args[1];
	enum ib_wc_status status = BPF_CORE_READ(wc, status);

	if (status == IB_WC_SUCCESS)
		return 0;
	/* A completion points into its work request, which confirms the layout. */
	if (settings.has_btf || (__u64)BPF_CORE_READ(wc, wr_cqe) - (__u64)args[0] < sizeof(struct ib_mad_send_wr_private))
		record_outcome(KIND_FAILED, args[0], status);
	return 0;
}

/* (qp_info, completion, MAD), after DMA is unmapped and before the hop pointer moves. */
SEC("raw_tp")
int on_receive(void **args)
{
	if (settings.has_btf)
		record_receive(KIND_RECEIVED, args[0], args[1], args[2]);
	else
		record_receive_without_btf(args[1], args[2]);
	return 0;
}

/* Function hooks. The kernel allows these only when ib_core has BTF. */

static __always_inline const struct ib_mad_send_wr_private *request_of(__u64 send_buf)
{
	return (const void *)send_buf - FIELD_OFFSET(struct ib_mad_send_wr_private, send_buf);
}

/* (address handle, attributes). The classic send tracepoints make this call. */
SEC("fexit/rdma_query_ah")
int on_query_ah(__u64 *args)
{
	const struct rdma_ah_attr *attr = (const void *)args[1];
	struct destination *destination = only_entry(&destinations);

	if (!destination)
		return 0;
	destination->ah = args[0];
	destination->path_bits = BPF_CORE_READ(attr, ib.src_path_bits);
	destination->has_grh = BPF_CORE_READ(attr, ah_flags) & IB_AH_GRH;
	if (destination->has_grh) {
		__u32 class_and_flow = BPF_CORE_READ(attr, grh.traffic_class) << 20 | BPF_CORE_READ(attr, grh.flow_label);

		destination->grh.version_class_flow = bpf_htonl(class_and_flow);
		destination->grh.hop_limit = BPF_CORE_READ(attr, grh.hop_limit);
		bpf_core_read(destination->grh.dgid, sizeof(destination->grh.dgid), &attr->grh.dgid);
	}
	return 0;
}

/*
 * (qp_info, buffer). After a valid MAD the kernel posts a new buffer. It posts
 * the same one again, still holding its own completion, only to discard the MAD.
 */
SEC("fentry/ib_mad_post_receive_mads")
int on_repost_buffer(__u64 *args)
{
	const struct ib_mad_private *buffer = (const void *)args[1];

	if (buffer && BPF_CORE_READ(buffer, header.wc.wr_cqe) == FIELD_ADDRESS(buffer, header.mad_list.cqe))
		record_receive(KIND_INVALID, (const void *)args[0], FIELD_ADDRESS(buffer, header.wc),
			       FIELD_ADDRESS(buffer, mad));
	return 0;
}

/* The routes of local SMPs by transaction ID, since a delivery names no device. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __be64);
	__type(value, struct route);
} local_routes SEC(".maps");

/* (send_buf, ...), in the sender's own context. */
SEC("fentry/ib_post_send_mad")
int on_post(__u64 *args)
{
	const struct ib_mad_send_wr_private *wr = request_of(args[0]);
	struct mad_header header;
	struct route route = {};

	read_header(&header, wr);
	if (!wants_header(&header))
		return 0;
	remember_send(wr, &header);
	if (!is_local_smp(&header))
		return 0;
	route_from_request(&route, wr);
	if (!wants_port(&route))
		return 0;
	route.remote_lid = PERMISSIVE_LID;
	bpf_map_update_elem(&local_routes, &header.tid, &route, BPF_ANY);
	if (wants_status(&header))
		record_outcome(KIND_LOCAL_SENT, wr, 0);
	return 0;
}

/* (recv_wc), when the receiver has read the MAD. Only local SMPs have no GRH area. */
SEC("fentry/ib_free_recv_mad")
int on_free_received(__u64 *args)
{
	const struct ib_mad_recv_wc *received = (const void *)args[0];
	const struct route *route;
	const void *mad;
	__be64 tid;

	if (BPF_CORE_READ(received, recv_buf.grh))
		return 0;
	mad = BPF_CORE_READ(received, recv_buf.mad);
	bpf_probe_read_kernel(&tid, sizeof(tid), mad + offsetof(struct mad_header, tid));
	route = bpf_map_lookup_elem(&local_routes, &tid);
	if (route)
		submit_received(KIND_LOCAL_RECEIVED, route, mad, sizeof(struct grh) + MAD_SIZE);
	return 0;
}

/* (send_buf, bad_send_buf) and the result. */
SEC("fexit/ib_post_send_mad")
int on_posted(__u64 *args)
{
	int result = args[2];

	if (result < 0)
		record_outcome(KIND_REFUSED, request_of(args[0]), -result);
	return 0;
}

/*
 * Time-outs have no tracepoint. timeout_sends hands each expired request to its
 * owner, which frees it. Cancelled requests, among them every answered CM
 * request, take the same path, so cancellations are noted to tell them apart.
 */

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64); /* pid_tgid */
	__type(value, bool);
} expiring_threads SEC(".maps");

/* (send_buf, timeout_ms) */
SEC("fentry/ib_modify_mad")
int on_modify(__u64 *args)
{
	const struct ib_mad_send_wr_private *wr = request_of(args[0]);
	struct mad_header header;
	struct send *send;

	if ((__u32)args[1])
		return 0;
	read_header(&header, wr);
	if (!find_send(wr, &header))
		remember_send(wr, &header);
	send = find_send(wr, &header);
	if (send)
		send->cancelled = true;
	return 0;
}

SEC("fentry/timeout_sends")
int on_expiry_begin(void *args)
{
	__u64 thread = bpf_get_current_pid_tgid();
	bool expiring = true;

	/* Until all programs are attached, on_expiry_end might not follow. */
	if (is_running())
		bpf_map_update_elem(&expiring_threads, &thread, &expiring, BPF_ANY);
	return 0;
}

SEC("fexit/timeout_sends")
int on_expiry_end(void *args)
{
	__u64 thread = bpf_get_current_pid_tgid();

	bpf_map_delete_elem(&expiring_threads, &thread);
	return 0;
}

/* (send_buf) */
SEC("fentry/ib_free_send_mad")
int on_free_sent(__u64 *args)
{
	const struct ib_mad_send_wr_private *wr = request_of(args[0]);
	__u64 thread = bpf_get_current_pid_tgid();

	if (!bpf_map_lookup_elem(&expiring_threads, &thread) || !BPF_CORE_READ(wr, send_buf.timeout_ms))
		return 0;
	/* Later kernels have no status, and a state that is the same for both. */
	if (bpf_core_field_exists(wr->status) && BPF_CORE_READ(wr, status) != IB_WC_SUCCESS)
		return 0;
	record_outcome(KIND_TIMEOUT, wr, 0);
	return 0;
}
