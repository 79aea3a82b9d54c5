package layers

// IOUnitInfo says which slots of an I/O unit hold a controller.
//
//mad:layout iounitinfo 132
//mad:attribute 0x0010 DevMgt
type IOUnitInfo struct {
	BaseLayer
	ChangeID       uint16    `bits:"0+16"`
	MaxControllers uint8     `bits:"16+8"`
	DiagDeviceID   bool      `bits:"30+1"`
	OptionROM      bool      `bits:"31+1"`
	ControllerList [128]byte `bits:"32+1024"` // Four bits a slot: 0 empty, 1 installed, 15 no such slot.
}

// IOControllerProfile describes the controller in the slot that the modifier names.
//
//mad:layout iocontrollerprofile 128
//mad:attribute 0x0011 DevMgt
type IOControllerProfile struct {
	BaseLayer
	GUID                     GUID     `bits:"0+64"`
	VendorID                 OUI      `bits:"64+24"`
	DeviceID                 uint32   `bits:"96+32" is:"hex"`
	DeviceVersion            uint16   `bits:"128+16" is:"hex"`
	SubsystemVendorID        OUI      `bits:"160+24"`
	SubsystemID              uint32   `bits:"192+32" is:"hex"`
	IOClass                  uint16   `bits:"224+16" is:"hex"`
	IOSubclass               uint16   `bits:"240+16" is:"hex"`
	Protocol                 uint16   `bits:"256+16" is:"hex"`
	ProtocolVersion          uint16   `bits:"272+16"`
	SendMessageDepth         uint16   `bits:"320+16"`
	RDMAReadDepth            uint8    `bits:"344+8"`
	SendMessageSize          uint32   `bits:"352+32"`
	RDMATransferSize         uint32   `bits:"384+32"`
	ControllerOperationsMask uint8    `bits:"416+8" is:"hex"`
	ServiceEntries           uint8    `bits:"432+8"`
	IDString                 [64]byte `bits:"512+512" is:"text"`
}

// ServiceEntries lists up to four services of a controller. The modifier has
// the slot in its high half, then the last entry and the first.
//
//mad:layout serviceentries 192
//mad:attribute 0x0012 DevMgt
type ServiceEntries struct {
	BaseLayer
	Entry [4]ServiceEntry `bits:"0+384" index:"Entry" first:"m&0xff"`
}

// ServiceEntry is one service in ServiceEntries.
//
//mad:layout serviceentries 48
type ServiceEntry struct {
	ServiceName [40]byte  `bits:"0+320" is:"text"`
	ServiceID   ServiceID `bits:"320+64"`
}

// DiagnosticTimeout says how long a controller's self-test may take.
//
//mad:layout diagnostictimeout 4
//mad:attribute 0x0020 DevMgt
type DiagnosticTimeout struct {
	BaseLayer
	MaxDiagTime uint32 `bits:"0+32"`
}

// PrepareToTest readies a controller for its self-test. It has no data.
//
//mad:layout preparetotest 0
//mad:attribute 0x0021 DevMgt
type PrepareToTest struct {
	BaseLayer
}

// TestDeviceOnce runs a controller's self-test. It has no data.
//
//mad:layout testdeviceonce 0
//mad:attribute 0x0022 DevMgt
type TestDeviceOnce struct {
	BaseLayer
}

// TestDeviceLoop repeats a controller's self-test. It has no data.
//
//mad:layout testdeviceloop 0
//mad:attribute 0x0023 DevMgt
type TestDeviceLoop struct {
	BaseLayer
}

// DiagCode is the result of a controller's self-test.
//
//mad:layout diagcode 4
//mad:attribute 0x0024 DevMgt
type DiagCode struct {
	BaseLayer
	DiagCode uint16 `bits:"0+16" is:"hex"`
}
