package fabric_test

import (
	"os"
	"strconv"

	"github.com/madcap-ib/madcap/internal/testing/simfabric"
	"github.com/madcap-ib/madcap/internal/testing/testenv"
)

// scenario is one kind of fault.
type scenario struct {
	name string
	// seed is the one that an ordinary test run uses. With two SMs it is odd, for the
	// tap's time-outs: an OpenSM that is starting may drop a request, and the other then waits.
	seed   uint64
	inject func(*lab)
}

var scenarios = []scenario{
	{"healthy", 1, healthy},
	{"flap", 2, func(l *lab) { l.bringUp(); flap(l, l.anyLink()) }},
	{"down", 2, down},
	{"lost-switch", 2, lostSwitch},
	{"lossy-trunk", 1, func(l *lab) { lossy(l, l.trunk()) }},
	{"lossy-host", 2, func(l *lab) { lossy(l, l.linkOf(l.host())) }},
	{"lost-responses", 2, lostResponses},
	{"two-lossy", 1, func(l *lab) { lossy(l, l.anyLink(), l.anyLink()) }},
	{"lossy-and-flap", 1, lossyAndFlap},
	{"silent-host", 2, silentHost},
	{"ignored-attribute", 1, ignoredAttribute},
	{"never-active", 1, neverActive},
	{"counters", 2, counters},
	{"handover", 1, handover},
	{"failover", 1, failover},
	{"conflict", 3, conflict},
	{"sm-cut-off", 1, smCutOff},
	{"only-sm-cut-off", 1, onlySMCutOff},
	{"duplicate-guid", 2, duplicateGUID},
	{"duplicate-lid", 1, duplicateLID},
	{"moved-cable", 2, movedCable},
	{"sa-storm", 1, saStorm},
	{"no-sm", 2, noSM},
}

func healthy(l *lab) {
	l.bringUp()
	l.startStandby()
	l.check(l.SetCounter(l.trunk().A, "PortCounters.SymbolErrorCounter", 900))
	l.exercise(5)
	l.run("iblinkinfo")
	l.run("sminfo")
	l.run("ibqueryerrors", "--clear-errors")
	l.run("ibqueryerrors")
}

func flap(l *lab, link simfabric.Link) {
	for range l.between(2, 4) {
		l.change(func() error { return l.Unlink(link.B) })
		l.run("ibqueryerrors")
		l.change(func() error { return l.Relink(link.B) })
	}
	l.expect("link-flap %s", bothEnds(link))
}

func down(l *lab) {
	l.bringUp()
	link, lids := l.anyLink(), l.lids()
	l.check(l.Unlink(link.B))
	l.run("smpquery", "nodeinfo", lids[link.A.Node])
	l.change(func() error { return nil })
	l.run("smpquery", "nodeinfo", lids[link.A.Node])
	severity := "error"
	if l.random.IntN(2) == 0 {
		severity = "warning"
		l.change(func() error { return l.Relink(link.B) })
	}
	l.expect("%s link-down %s", severity, bothEnds(link))
}

// lostSwitch pulls every cable of a spine.
func lostSwitch(l *lab) {
	l.bringUp()
	links := l.topology.LinksOf("spine0" + strconv.Itoa(l.between(1, 2)))
	ends := ""
	l.change(func() error {
		for _, link := range links {
			l.check(l.Unlink(link.B))
			ends += " " + bothEnds(link)
		}
		return nil
	})
	if len(links) > 2 {
		l.expect("error link-down %s", ends)
		return
	}
	for _, link := range links {
		l.expect("error link-down %s", bothEnds(link))
	}
}

// lossy makes one random end of each link drop packets.
func lossy(l *lab, links ...simfabric.Link) {
	var receivers []simfabric.Port
	for _, link := range links {
		if l.random.IntN(2) == 0 {
			link.A, link.B = link.B, link.A
		}
		receivers = append(receivers, link.A)
		l.expect("lossy-link %s > %s", named(link.A), named(link.B))
	}
	l.bringUp()
	lose(l, receivers...)
}

// lose runs traffic while ports drop packets, and reads the counters afterwards.
func lose(l *lab, receivers ...simfabric.Port) {
	for _, port := range receivers {
		percent := l.between(20, 50)
		l.Logf("%s drops %d%%", port, percent)
		l.check(l.SetLoss(port, percent))
	}
	l.exercise(16)
	l.change(func() error {
		for _, port := range receivers {
			l.check(l.SetLoss(port, 0))
		}
		return nil
	})
	l.run("ibqueryerrors")
	// The master sees no counters, and so not the receiving end.
	l.offMaster = true
}

// lostResponses drops what a host sends, which is only responses, and reads no counters.
func lostResponses(l *lab) {
	l.bringUp()
	link := l.linkOf(l.host())
	l.check(l.SetLoss(link.B, l.between(30, 50)))
	for range 12 {
		l.sweepAndAsk()
	}
	l.expect("lossy-link %s", bothEnds(link))
}

// sweepAndAsk has the SM and the master's own tools walk the fabric once.
func (l *lab) sweepAndAsk() {
	l.check(l.sm.StartSweep())
	_, _ = l.Fabric.Run(l.master, "ibnetdiscover")
}

func lossyAndFlap(l *lab) {
	l.bringUp()
	flapping, bad := l.trunk(), l.linkOf(l.host())
	l.check(l.SetLoss(bad.A, l.between(25, 40)))
	for range 3 {
		l.check(l.Unlink(flapping.B))
		l.exercise(3)
		l.check(l.Relink(flapping.B))
		l.exercise(3)
	}
	l.change(func() error { return l.SetLoss(bad.A, 0) })
	l.expect("link-flap %s", bothEnds(flapping))
	l.expect("lossy-link %s", bothEnds(bad))
	l.offMaster = true
}

func silentHost(l *lab) {
	l.bringUp()
	host := l.host()
	link := l.linkOf(host)
	l.check(l.SetLoss(link.A, 100))
	for range 4 {
		l.sweepAndAsk()
	}
	l.expect("no-response %s %s", host, named(link.B))
}

func ignoredAttribute(l *lab) {
	l.bringUp()
	host := l.host()
	const nodeDescription = 0x10
	_, err := l.Console("Error %s 100 %d", l.linkOf(host).A, nodeDescription)
	l.check(err)
	for range 4 {
		l.sweepAndAsk()
	}
	l.expect("no-response %s", host)
}

// neverActive plugs in a host whose agent does not answer.
func neverActive(l *lab) {
	link := l.linkOf(l.host())
	l.check(l.Unlink(link.B))
	l.bringUp()
	l.check(l.SetLoss(link.A, 100))
	l.check(l.Relink(link.B))
	for range 4 {
		l.sweepAndAsk()
	}
	l.expect("port-not-active %s", named(link.B))
}

func counters(l *lab) {
	l.bringUp()
	rising, constant := l.anyLink().A, l.anyLink().B
	counter := []string{"SymbolErrorCounter", "PortRcvErrors", "LinkErrorRecoveryCounter", "PortXmitDiscards"}[l.random.IntN(4)]
	l.check(l.SetCounter(constant, "PortCounters.LinkDownedCounter", 7))
	for poll := range uint64(3) {
		l.check(l.SetCounter(rising, "PortCounters."+counter, 20*poll))
		l.run("ibqueryerrors")
	}
	l.expect("counter-rising %s", named(rising))
	l.offMaster = true
}

func handover(l *lab) {
	l.bringUp()
	host := l.host()
	// A handover that comes while the new SM is still discovering leaves both on standby,
	// until its polls run out.
	sm := l.startSM(host, append(eagerPolling, "sm_priority 10")...)
	l.awaitTakeover(host, sm)
	l.expect("sm-handover %s > %s", l.master, host)
}

func failover(l *lab) {
	l.bringUp()
	host, standby := l.startStandby(eagerPolling...)
	if l.random.IntN(2) == 0 {
		l.sm.Kill()
	} else {
		l.sm.Stop()
	}
	l.awaitTakeover(host, standby)
	l.expect("sm-failover %s > %s", l.master, host)
	l.master = host
}

func conflict(l *lab) {
	l.bringUp("sm_key 0x1111")
	host := l.host()
	sm := l.startSM(host, "sm_key 0x2222", "sm_priority "+strconv.Itoa(l.between(1, 10)))
	l.check(sm.WaitForLog(simfabric.SubnetUp, 1))
	if l.random.IntN(2) == 0 {
		l.check(l.sm.Sweep())
	}
	l.expect("sm-conflict %s %s", l.master, host)
	l.offMaster = true
}

func smCutOff(l *lab) {
	l.bringUp()
	host, standby := l.startStandby(eagerPolling...)
	link := l.linkOf(l.master)
	l.check(l.Unlink(link.B))
	l.awaitTakeover(host, standby)
	l.expect("sm-failover %s > %s", l.master, host)
	l.run("iblinkinfo")
	l.expect("link-down %s", bothEnds(link))
	l.offMaster = true
}

func onlySMCutOff(l *lab) {
	l.bringUp()
	link := l.linkOf(l.master)
	l.check(l.Unlink(link.B))
	l.check(l.sm.StartSweep())
	l.check(l.sm.WaitForLog("SM port is down", 1))
	l.run("sminfo")
	l.run("saquery")
	if l.random.IntN(2) == 0 {
		l.change(func() error { return l.Relink(link.B) })
	}
	l.expect("link-down %s", bothEnds(link))
}

func duplicateGUID(l *lab) {
	original, clone := l.host(), l.host()
	link := l.linkOf(clone)
	l.check(l.Unlink(link.B))
	l.bringUp()
	l.check(l.SetGUID(clone, l.topology.Node(original).GUID))
	l.check(l.Relink(link.B))
	for range 3 {
		l.sweepAndAsk()
	}
	l.change(func() error { return l.Unlink(link.B) })
	l.expect("duplicate-guid %s %s", named(l.linkOf(original).B), named(link.B))
}

func duplicateLID(l *lab) {
	l.bringUp()
	owner, intruder, lids := l.host(), l.host(), l.lids()
	lid, err := strconv.Atoi(lids[owner])
	l.check(err)
	l.check(l.SetLID(l.linkOf(intruder).A, lid))
	l.run("smpquery", "nodedesc", lids[intruder])
	l.change(func() error { return nil })
	l.expect("duplicate-lid %s:1 > %s:1", intruder, owner)
}

// movedCable swaps the cables of two hosts.
func movedCable(l *lab) {
	l.bringUp()
	a, b := l.linkOf(l.host()), l.linkOf(l.host())
	l.change(func() error {
		l.check(l.Unlink(a.A))
		l.check(l.Unlink(b.A))
		if _, err := l.Console("Link %s %s", a.A, b.B); err != nil {
			return err
		}
		_, err := l.Console("Link %s %s", b.A, a.B)
		return err
	})
	l.run("ibnetdiscover")
	l.expect("warning link-down %s", bothEnds(a))
	l.expect("warning link-down %s", bothEnds(b))
	if a.Rate != b.Rate {
		l.may = append(l.may, "link-degraded")
	}
}

// saStorm has osmtest ask for paths as fast as it can, until it is ended.
func saStorm(l *lab) {
	l.bringUp()
	host := l.host()
	size := func() int64 {
		info, err := os.Stat(l.file)
		l.check(err)
		return info.Size()
	}
	const someThousandMADs = 3 << 20
	before := size()
	flood := testenv.Start(l.T, l.Command(host, "osmtest", "-f", "f", "-s", "4"))
	testenv.WaitFor(l.T, "the storm", func() bool { return size() > before+someThousandMADs })
	_ = flood.Stop(os.Kill) // it reports being killed
	l.expect("sa-storm %s", host)
	l.offMaster = true
}

func noSM(l *lab) {
	l.run("ibnetdiscover")
	l.run("iblinkinfo")
	l.expect("port-not-active")
	l.offMaster = true
}
