package field

import "github.com/madcap-ib/madcap/decode/layers"

// namesOnly has the attributes whose IDs are public and whose layouts are not.
var namesOnly = map[layers.Class]map[layers.AttributeID]string{
	layers.ClassSMP: {
		0x001d: "VendorSpecificMadsTable",
		0x001e: "HierarchyInfo",
		0x0032: "CableInfo",
		0xff50: "MellanoxConfigSpaceAccess",
		0xff52: "MellanoxRegisterAccess",
	},
	layers.ClassSA: {
		0x003c: "HierarchyInfoRecord",
		0x003d: "CableInfoRecord",
	},
	layers.ClassBM: {
		0x0002: "Notice",
		0x0010: "BKeyInfo",
		0x0020: "WriteVPD",
		0x0021: "ReadVPD",
		0x0022: "ResetIBML",
		0x0023: "SetModulePMControl",
		0x0024: "GetModulePMControl",
		0x0025: "SetUnitPMControl",
		0x0026: "GetUnitPMControl",
		0x0027: "SetIOCPMControl",
		0x0028: "GetIOCPMControl",
		0x0029: "SetModuleState",
		0x002a: "SetModuleAttention",
		0x002b: "GetModuleStatus",
		0x002c: "IB2IBML",
		0x002d: "IB2CME",
		0x002e: "IB2MME",
		0x002f: "OEM",
	},
	layers.ClassDevMgt: {0x0002: "Notice"},
	layers.ClassCM: {
		0x001b: "SAP",
		0x001c: "SPR",
	},
	layers.ClassMellanox: {
		0x0012: "SoftwareReset",
		0x0013: "ExtendedPortInfo",
		0x0051: "RegisterAccess",
	},
	layers.ClassCC: {0x0002: "Notice"},
}

func namedAttributes() []*Attribute {
	var named []*Attribute
	for class, names := range namesOnly {
		for id, name := range names {
			named = append(named, &Attribute{Class: class, ID: id, Name: name})
		}
	}
	return named
}
