/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Wire layouts from the InfiniBand Architecture Specification, volume 1. */
#pragma once

#define MAD_SIZE 256
#define MAD_COMMON_HEADER_SIZE 24
#define OPA_MAD_SIZE 2048

/* Classes put 0 to 28 bytes of their own after the RMPP header. */
#define RMPP_MIN_HEADER_SIZE 36
#define RMPP_MAX_HEADER_SIZE 64
#define RMPP_TYPE_DATA 1

#define CLASS_DIRECTED_ROUTE 0x81
#define CLASS_FIRST_WITH_OUI 0x30
#define CLASS_LAST_WITH_OUI 0x4f

#define DIRECTION_RETURNING 0x8000
#define PERMISSIVE_LID 0xffff

/* The first 40 bytes of a MAD, which is all that decisions are based on. */
struct mad_header {
	__u8 base_version;
	__u8 mgmt_class;
	__u8 class_version;
	__u8 method;
	__be16 status;
	union {
		__be16 class_specific;
		struct {
			__u8 hop_pointer;
			__u8 hop_count;
		};
	};
	__be64 tid;
	__be16 attr_id;
	__be16 reserved;
	__be32 attr_mod;
	union {
		struct {
			__u8 version;
			__u8 type;
			__be16 flags_and_status;
			__be32 segment_number;
			__be32 length;
			__be32 oui; /* in the low 24 bits, for vendor classes */
		} rmpp;
		struct {
			__be64 m_key;
			__be16 dr_slid;
			__be16 dr_dlid;
		} smp;
	};
};

struct grh {
	__be32 version_class_flow;
	__be16 payload_length;
	__u8 next_header;
	__u8 hop_limit;
	__u8 sgid[16];
	__u8 dgid[16];
};

static __always_inline bool same_common_header(const struct mad_header *a, const struct mad_header *b)
{
	return a->tid == b->tid && a->base_version == b->base_version && a->mgmt_class == b->mgmt_class &&
	       a->class_version == b->class_version && a->method == b->method && a->status == b->status &&
	       a->class_specific == b->class_specific && a->attr_id == b->attr_id && a->attr_mod == b->attr_mod;
}

/*
 * Whether an SMP that is about to be sent ends at this port (section 14.2.2).
 * The hop pointer moves by one unless the SMP is in a LID-routed part.
 */
static __always_inline bool is_local_smp(const struct mad_header *header)
{
	if (header->mgmt_class != CLASS_DIRECTED_ROUTE)
		return false;
	if (header->status & bpf_htons(DIRECTION_RETURNING))
		return header->hop_pointer == 0 || (header->hop_pointer == 1 && header->smp.dr_dlid == PERMISSIVE_LID);
	return header->hop_pointer == header->hop_count + 1 ||
	       (header->hop_pointer == header->hop_count && header->smp.dr_slid == PERMISSIVE_LID);
}
