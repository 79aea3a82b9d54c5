/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What the programs share with the Go side: settings, the filter, and the ring
 * of records with its loss counts. record.go mirrors these structures.
 */
#pragma once

#define UNKNOWN_DEVICE 0xffffffff
#define UNKNOWN_PKEY_INDEX 0xffff

/* Constant once loaded, so the verifier removes the branches not taken. */
struct settings {
	__u32 attachment;
	__u32 device;
	__u32 oui;
	__u32 ring_size;
	__u16 attr_id;
	__u8 port;
	__u8 mgmt_class;
	__u8 class_version;
	bool one_device;
	bool errors_only;
	bool has_btf;
};

const volatile struct settings settings = {};

/* Device indexes start again when ib_core is reloaded, hence "attachment". */
struct port_id {
	__u32 attachment;
	__u32 device;
	__u32 port;
};

/* Where a MAD came from or went to, seen from the local port. */
struct route {
	__u32 device;
	__u32 remote_qp;
	__u16 remote_lid;
	__u16 pkey_index;
	__u8 port;
	__u8 qp;
	__u8 sl;
	__u8 path_bits;
	struct grh grh;
	bool has_grh;
};

struct process {
	__u32 pid;
	char comm[16];
};

enum kind {
	KIND_SENT,
	KIND_RECEIVED,
	KIND_INVALID,
	KIND_LOCAL_SENT,
	KIND_LOCAL_RECEIVED,
	KIND_TIMEOUT,
	KIND_REFUSED,
	KIND_FAILED,
};

struct record {
	/* First, so that the verifier can bound a copy into the middle of it. */
	__u8 mad[MAD_SIZE];
	__u64 time;
	__u64 drops; /* on this port, before this record */
	struct route route;
	struct process sender;
	__u32 attachment;
	__u32 error; /* errno for KIND_REFUSED, completion status for KIND_FAILED */
	__u16 length;
	__u16 captured; /* bytes of "mad" that were written */
	__u16 retry;
	__u8 kind;
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096); /* set by the loader */
	__type(value, struct record);
} records SEC(".maps");

/* Starts and stops all programs at one instant. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} running SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} total_drops SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, struct port_id);
	__type(value, __u64);
} port_drops SEC(".maps");

static __always_inline bool wants_port(const struct route *route)
{
	return (!settings.one_device || settings.device == route->device) &&
	       (!settings.port || settings.port == route->port);
}

static __always_inline __u32 oui_of(const struct mad_header *header)
{
	if (header->mgmt_class < CLASS_FIRST_WITH_OUI || header->mgmt_class > CLASS_LAST_WITH_OUI)
		return 0;
	return bpf_ntohl(header->rmpp.oui) & 0xffffff;
}

static __always_inline bool has_header_filter(void)
{
	return settings.mgmt_class || settings.class_version || settings.attr_id || settings.oui;
}

/* All of the filter but errors_only, which a send may come to match later. */
static __always_inline bool wants_header(const struct mad_header *header)
{
	return (!settings.mgmt_class || settings.mgmt_class == header->mgmt_class) &&
	       (!settings.class_version || settings.class_version == header->class_version) &&
	       (!settings.attr_id || settings.attr_id == bpf_ntohs(header->attr_id)) &&
	       (!settings.oui || settings.oui == oui_of(header));
}

static __always_inline bool wants_status(const struct mad_header *header)
{
	__u16 status = bpf_ntohs(header->status);

	if (header->mgmt_class == CLASS_DIRECTED_ROUTE)
		status &= ~DIRECTION_RETURNING;
	return !settings.errors_only || status;
}

static __always_inline void *only_entry(void *map)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(map, &zero);
}

static __always_inline bool is_running(void)
{
	__u32 *value = only_entry(&running);

	return value && *value;
}

static __noinline void count_drop(__u32 device, __u8 port)
{
	struct port_id id = { settings.attachment, device, port };
	__u64 zero = 0, *count, *total = only_entry(&total_drops);

	if (!total || !is_running())
		return;
	bpf_map_update_elem(&port_drops, &id, &zero, BPF_NOEXIST);
	count = bpf_map_lookup_elem(&port_drops, &id);
	if (count)
		__sync_fetch_and_add(count, 1);
	__sync_fetch_and_add(total, 1);
}

static __always_inline __u64 drops_so_far(const struct route *route)
{
	struct port_id id = { settings.attachment, route->device, route->port };
	__u64 *count, *total = only_entry(&total_drops);

	if (!total || !*total)
		return 0;
	count = bpf_map_lookup_elem(&port_drops, &id);
	return count ? *count : 0;
}

/* Reserves a record, which the caller must submit, or counts it as lost. */
static __always_inline struct record *begin_record(enum kind kind, const struct route *route)
{
	struct record *record;

	if (!is_running())
		return NULL;
	record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);
	if (!record) {
		count_drop(route->device, route->port);
		return NULL;
	}
	record->time = bpf_ktime_get_ns();
	record->drops = drops_so_far(route);
	record->route = *route;
	record->sender = (struct process){};
	record->attachment = settings.attachment;
	record->error = 0;
	record->length = MAD_SIZE;
	record->retry = 0;
	record->kind = kind;
	return record;
}

/*
 * A wake-up costs the sender an interrupt and a share of a context switch, so the
 * reader comes by its own clock unless the ring is filling. Past half it is awake.
 */
static __always_inline void submit_record(struct record *record)
{
	__u64 used = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA);
	bool filling = used > settings.ring_size / 8 && used <= settings.ring_size / 2;

	bpf_ringbuf_submit(record, filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}
