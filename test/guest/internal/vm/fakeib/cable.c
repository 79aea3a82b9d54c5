// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The data path: carries each MAD to its destination, logs it and injects faults.
 *
 * Files in debugfs, under fakeib/:
 *   drop       lose the next N sends on the cable
 *   fail       complete the next N sends with an error, sending nothing
 *   hold       while 1, report no completions, so that the send queues fill up
 *   wire       the first WIRE_LOG_SIZE sends, as struct wire_record
 *   sent       the number of sends
 *   delivered  how many of them reached a receive buffer
 */
#include <linux/debugfs.h>
#include <linux/io.h>
#include <linux/vmalloc.h>
#include <rdma/ib_pack.h>

#include "fakeib.h"

#define WIRE_LOG_SIZE 16384
#define PERMISSIVE_LID 0xffff
#define PKEY_BASE_MASK 0x7fff
#define GRH_NEXT_HEADER_BTH 0x1b

enum fate { FATE_DELIVERED, FATE_DROPPED, FATE_FAILED, FATE_NO_RECEIVER };

/* One send, in host byte order. WireMAD in fakeib.go mirrors it. */
struct wire_record {
	u8 from, qp, sl, fate;
	u16 slid, dlid, pkey;
	u8 mad[IB_MGMT_MAD_SIZE];
};

/* Guards all queues, the faults and the log. */
static DEFINE_SPINLOCK(lock);
static u32 drop, fail, sent, delivered;
static bool hold;
static struct debugfs_blob_wrapper wire_log;
static struct dentry *debug_dir;

/* Without an IOMMU a DMA address is physical. It may be that of a bounce buffer. */
static void *dma_memory(u64 addr)
{
	return phys_to_virt(addr);
}

static bool has_completions(const struct fake_cq *cq)
{
	return !hold && cq->head != cq->tail;
}

static void notify(struct fake_cq *cq)
{
	if (cq->armed && has_completions(cq)) {
		cq->armed = false;
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
	}
}

static void complete_work(struct ib_cq *ibcq, const struct ib_wc *wc)
{
	struct fake_cq *cq = to_fake(cq, ibcq);

	cq->ring[cq->tail++ % FAKE_QUEUE_DEPTH] = *wc;
	notify(cq);
}

int fake_poll_cq(struct ib_cq *ibcq, int max, struct ib_wc *wc)
{
	struct fake_cq *cq = to_fake(cq, ibcq);
	unsigned long irq;
	int n = 0;

	spin_lock_irqsave(&lock, irq);
	while (n < max && has_completions(cq))
		wc[n++] = cq->ring[cq->head++ % FAKE_QUEUE_DEPTH];
	spin_unlock_irqrestore(&lock, irq);
	return n;
}

int fake_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct fake_cq *cq = to_fake(cq, ibcq);
	unsigned long irq;
	bool missed;

	spin_lock_irqsave(&lock, irq);
	cq->armed = true;
	missed = (flags & IB_CQ_REPORT_MISSED_EVENTS) && has_completions(cq);
	spin_unlock_irqrestore(&lock, irq);
	return missed;
}

static void plug_qp(struct ib_qp *qp, struct fake_qp *value)
{
	spin_lock_irq(&lock);
	to_fake(dev, qp->device)->qp[qp->qp_num] = value;
	spin_unlock_irq(&lock);
}

int fake_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	if (attr->qp_type != IB_QPT_SMI && attr->qp_type != IB_QPT_GSI)
		return -EOPNOTSUPP;
	qp->qp_num = attr->qp_type == IB_QPT_GSI;
	plug_qp(qp, to_fake(qp, qp));
	return 0;
}

int fake_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	plug_qp(qp, NULL);
	return 0;
}

int fake_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct fake_qp *qp = to_fake(qp, ibqp);
	unsigned long irq;

	spin_lock_irqsave(&lock, irq);
	for (; wr; wr = wr->next)
		qp->ring[qp->tail++ % FAKE_QUEUE_DEPTH] = (struct fake_buffer){ wr->wr_cqe, wr->sg_list->addr };
	spin_unlock_irqrestore(&lock, irq);
	return 0;
}

static bool owns_lid(const struct fake_dev *dev, u16 lid)
{
	return lid >> fake_lmc(dev) == be16_to_cpu(dev->port.lid) >> fake_lmc(dev);
}

static struct fake_dev *destination(struct fake_dev *from, u16 dlid)
{
	struct fake_dev *peer = fake_devs[!from->index];

	if (dlid == PERMISSIVE_LID)
		return peer;
	if (owns_lid(from, dlid))
		return from;
	return peer && owns_lid(peer, dlid) ? peer : NULL;
}

static u16 pkey_index(const struct fake_dev *dev, u16 pkey)
{
	u16 i;

	for (i = 0; i < FAKE_PKEYS; i++)
		if (!((be16_to_cpu(dev->pkeys[i]) ^ pkey) & PKEY_BASE_MASK))
			return i;
	return 0;
}

static void write_grh(struct ib_grh *grh, const struct fake_dev *from, const struct ib_global_route *route)
{
	grh->version_tclass_flow = cpu_to_be32(6 << 28 | route->traffic_class << 20 | route->flow_label);
	grh->paylen = cpu_to_be16(IB_BTH_BYTES + IB_DETH_BYTES + IB_MGMT_MAD_SIZE + IB_ICRC_BYTES);
	grh->next_hdr = GRH_NEXT_HEADER_BTH;
	grh->hop_limit = route->hop_limit;
	grh->dgid = route->dgid;
	fake_gid(from, &grh->sgid);
}

/* Puts a MAD into the next receive buffer of its destination. */
static enum fate deliver(struct fake_dev *from, const struct wire_record *rec, const struct rdma_ah_attr *ah)
{
	struct fake_dev *to = destination(from, rec->dlid);
	struct fake_qp *qp = to ? to->qp[rec->qp] : NULL;
	struct fake_buffer *buffer;
	struct ib_grh *grh;
	struct ib_wc wc;

	if (!qp || qp->head == qp->tail)
		return FATE_NO_RECEIVER;
	buffer = &qp->ring[qp->head++ % FAKE_QUEUE_DEPTH];
	wc = (struct ib_wc){
		.wr_cqe = buffer->cqe,
		.qp = &qp->ib,
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(*grh) + IB_MGMT_MAD_SIZE,
		.src_qp = rec->qp,
		.slid = rec->slid,
		.sl = rec->sl,
		.dlid_path_bits = rec->dlid & (BIT(fake_lmc(to)) - 1),
		.pkey_index = pkey_index(to, rec->pkey),
		.port_num = 1,
	};
	grh = dma_memory(buffer->addr);
	if (ah->ah_flags & IB_AH_GRH) {
		write_grh(grh, from, &ah->grh);
		wc.wc_flags = IB_WC_GRH;
	}
	memcpy(grh + 1, rec->mad, IB_MGMT_MAD_SIZE);
	complete_work(qp->ib.recv_cq, &wc);
	delivered++;
	return FATE_DELIVERED;
}

static void gather(u8 *mad, const struct ib_send_wr *wr)
{
	u32 i, length, at = 0;

	for (i = 0; i < wr->num_sge; i++, at += length) {
		length = min(wr->sg_list[i].length, IB_MGMT_MAD_SIZE - at);
		memcpy(mad + at, dma_memory(wr->sg_list[i].addr), length);
	}
}

static void send_one(struct ib_qp *qp, const struct ib_ud_wr *wr)
{
	struct fake_dev *from = to_fake(dev, qp->device);
	const struct rdma_ah_attr *ah = &to_fake(ah, wr->ah)->attr;
	struct ib_wc wc = { .wr_cqe = wr->wr.wr_cqe, .qp = qp, .opcode = IB_WC_SEND };
	struct wire_record rec = {
		.from = from->index,
		.qp = qp->qp_num,
		.sl = ah->sl,
		.slid = be16_to_cpu(from->port.lid) | ah->ib.src_path_bits,
		.dlid = ah->ib.dlid,
		.pkey = be16_to_cpu(from->pkeys[wr->pkey_index % FAKE_PKEYS]),
	};

	if (rec.dlid == PERMISSIVE_LID)
		rec.slid = PERMISSIVE_LID;
	gather(rec.mad, &wr->wr);

	if (fail) {
		fail--;
		rec.fate = FATE_FAILED;
		wc.status = IB_WC_LOC_QP_OP_ERR;
	} else if (drop) {
		drop--;
		rec.fate = FATE_DROPPED;
	}
	complete_work(qp->send_cq, &wc);
	if (rec.fate == FATE_DELIVERED)
		rec.fate = deliver(from, &rec, ah);

	if (sent++ < WIRE_LOG_SIZE) {
		memcpy(wire_log.data + wire_log.size, &rec, sizeof(rec));
		wire_log.size += sizeof(rec);
	}
}

int fake_post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	unsigned long irq;

	spin_lock_irqsave(&lock, irq);
	for (; wr; wr = wr->next)
		send_one(qp, ud_wr(wr));
	spin_unlock_irqrestore(&lock, irq);
	return 0;
}

static int set_hold(void *unused, u64 value)
{
	int i;

	spin_lock_irq(&lock);
	hold = value;
	/* The MAD layer gives both QPs of a port one completion queue. */
	for (i = 0; i < FAKE_ADAPTERS; i++)
		if (fake_devs[i] && fake_devs[i]->qp[1])
			notify(to_fake(cq, fake_devs[i]->qp[1]->ib.send_cq));
	spin_unlock_irq(&lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(hold_fops, NULL, set_hold, "%llu\n");

int cable_init(void)
{
	wire_log.data = vmalloc(WIRE_LOG_SIZE * sizeof(struct wire_record));
	if (!wire_log.data)
		return -ENOMEM;
	debug_dir = debugfs_create_dir("fakeib", NULL);
	debugfs_create_u32("drop", 0600, debug_dir, &drop);
	debugfs_create_u32("fail", 0600, debug_dir, &fail);
	debugfs_create_file_unsafe("hold", 0200, debug_dir, NULL, &hold_fops);
	debugfs_create_blob("wire", 0400, debug_dir, &wire_log);
	debugfs_create_u32("sent", 0400, debug_dir, &sent);
	debugfs_create_u32("delivered", 0400, debug_dir, &delivered);
	return 0;
}

void cable_exit(void)
{
	debugfs_remove_recursive(debug_dir);
	vfree(wire_log.data);
}
