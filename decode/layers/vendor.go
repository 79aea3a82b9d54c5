package layers

// GeneralInfo gives the hardware and firmware versions of a Mellanox device, as
// vendstat -N does. Dates and times are in binary-coded decimal.
//
//mad:layout mlnx.generalinfo 128
//mad:attribute 0x0017 Mellanox
type GeneralInfo struct {
	BaseLayer
	HWRevision         uint16   `bits:"0+16" is:"hex"`
	DeviceID           uint16   `bits:"16+16" is:"hex"`
	Uptime             uint32   `bits:"224+32"` // In seconds.
	FWMajor            uint8    `bits:"264+8"`
	FWMinor            uint8    `bits:"272+8"`
	FWSubMinor         uint8    `bits:"280+8"`
	FWBuildID          uint32   `bits:"288+32" is:"hex"`
	FWMonth            uint8    `bits:"320+8" is:"hex"`
	FWDay              uint8    `bits:"328+8" is:"hex"`
	FWYear             uint16   `bits:"336+16" is:"hex"`
	FWHour             uint16   `bits:"368+16" is:"hex"`
	PSID               [16]byte `bits:"384+128" is:"text"`
	INIFileVersion     uint32   `bits:"512+32"`
	FWExtendedMajor    uint32   `bits:"544+32"` // InfiniScale III has its software version here instead.
	FWExtendedMinor    uint32   `bits:"576+32"`
	FWExtendedSubMinor uint32   `bits:"608+32"`
	SWMajor            uint8    `bits:"776+8"`
	SWMinor            uint8    `bits:"784+8"`
	SWSubMinor         uint8    `bits:"792+8"`
}

// ConfigSpaceAccess reads or writes words in a Mellanox device's configuration
// space. This is the layout of mode 2, which vendstat uses.
//
//mad:layout mlnx.configspace 216
//mad:attribute 0x0050 Mellanox
type ConfigSpaceAccess struct {
	BaseLayer
	Record [18]ConfigSpaceRecord `bits:"0+96" index:"Record"`
}

// ConfigSpaceRecord is one word of a ConfigSpaceAccess.
//
//mad:layout mlnx.configspace 12
type ConfigSpaceRecord struct {
	Address uint32 `bits:"0+32" is:"hex"`
	Data    uint32 `bits:"32+32" is:"hex"`
	Mask    uint32 `bits:"64+32" is:"hex"`
}

// CounterGroupInfo says which counter groups an InfiniScale IV switch offers.
//
//mad:layout mlnx.countergroupinfo 12
//mad:attribute 0x0090 Mellanox
type CounterGroupInfo struct {
	BaseLayer
	NumCounterGroups uint8     `bits:"24+8"`
	GroupMask        [2]uint32 `bits:"32+32" is:"hex" index:"Group"`
}

// ConfigCounterGroup chooses what an InfiniScale IV switch's counter groups count.
//
//mad:layout mlnx.configcountergroup 12
//mad:attribute 0x0091 Mellanox
type ConfigCounterGroup struct {
	BaseLayer
	Group0Select uint8 `bits:"56+8"`
	Group1Select uint8 `bits:"88+8"`
}

// Ping is ibping's message. The response names the host.
//
//mad:layout ibping 216
//mad:attribute 0x0000 Ping
type Ping struct {
	BaseLayer
	Host [216]byte `bits:"0+1728" is:"text,identifying"`
}

// SysStatPing is ibsysstat's ping. It has no data.
//
//mad:layout sysstat.ping 0
//mad:attribute 0x0010 SysStat
type SysStatPing struct {
	BaseLayer
}

// HostInfo is ibsysstat's query for a host's name.
//
//mad:layout sysstat.hostinfo 216
//mad:attribute 0x0011 SysStat
type HostInfo struct {
	BaseLayer
	Host [216]byte `bits:"0+1728" is:"text,identifying"`
}

// CPUInfo is ibsysstat's query for a host's processors.
//
//mad:layout sysstat.cpuinfo 216
//mad:attribute 0x0012 SysStat
type CPUInfo struct {
	BaseLayer
	Text [216]byte `bits:"0+1728" is:"text,identifying"`
}
