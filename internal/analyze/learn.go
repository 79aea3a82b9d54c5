package analyze

const (
	attrNodeInfo                  = 0x11
	attrSwitchInfo                = 0x12
	attrPortInfo                  = 0x15
	attrPKeyTable                 = 0x16
	attrSLtoVLMappingTable        = 0x17
	attrVLArbitrationTable        = 0x18
	attrLinearForwardingTable     = 0x19
	attrPortInfoExtended          = 0x33
	attrMellanoxExtendedPortInfo  = 0xff90
	attrPortCounters              = 0x12
	attrPortSamplesResultExtended = 0x1e
	attrREQ                       = 0x10
	attrMRA                       = 0x11
	attrREJ                       = 0x12
	attrREP                       = 0x13
	attrRTU                       = 0x14
	attrDREQ                      = 0x15
	attrDREP                      = 0x16
	attrSIDRREQ                   = 0x17
	attrSIDRREP                   = 0x18
	attrLAP                       = 0x19
	attrAPR                       = 0x1a
)

func (a *Analyzer) learn(*message, *route)       {}
func (a *Analyzer) learnRecords(*message)        {}
func (a *Analyzer) chooseCounterLayout(*message) {}
