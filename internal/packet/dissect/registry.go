package dissect

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/madcap-ib/madcap/internal/wire/field"
)

// entry is what one name stands for.
type entry struct {
	name     string
	computed *Field
	fields   []*field.Field
	layouts  []*field.Layout
	isAlias  bool
}

// layoutAliases are Wireshark's names for whole headers and attributes.
var layoutAliases = map[*field.Layout]string{
	field.LRH: "infiniband.lrh", field.GRH: "infiniband.grh", field.BTH: "infiniband.bth", field.DETH: "infiniband.deth",
	field.RDETH: "infiniband.rdeth", field.RETH: "infiniband.reth", field.AtomicETH: "infiniband.atomiceth",
	field.AETH: "infiniband.aeth", field.AtomicAckETH: "infiniband.atomicacketh",
	field.ClassPortInfo: "infiniband.classportinfo", field.PortCounters: "infiniband.portcounters",
	field.PortCountersExtended: "infiniband.portcounters_ext",
}

// registry maps each name to its entry.
var registry = sync.OnceValue(func() map[string]*entry {
	hasRegistry.Store(true)
	return findEntries(func(string) bool { return true })
})

var hasRegistry atomic.Bool

// entryOf returns nil for an unknown name. It makes no registry, as most runs
// need only a few of the thousands of names.
func entryOf(name string) *entry {
	if hasRegistry.Load() {
		return registry()[name]
	}
	return findEntries(func(other string) bool { return other == name })[name]
}

// findEntries returns the entries of some names. A computed field hides a wire field
// of the same name, and a field hides a layout.
func findEntries(isWanted func(name string) bool) map[string]*entry {
	entries := map[string]*entry{}
	var unwanted entry
	at := func(name string, isAlias bool) *entry {
		if !isWanted(name) {
			unwanted.fields, unwanted.layouts = unwanted.fields[:0], unwanted.layouts[:0]
			return &unwanted
		}
		if entries[name] == nil {
			entries[name] = &entry{name: name, isAlias: isAlias}
		}
		return entries[name]
	}
	for _, layout := range allLayouts {
		e := at(layout.Prefix, false)
		e.layouts = append(e.layouts, layout)
		if alias := layoutAliases[layout]; alias != "" {
			at(alias, true).layouts = []*field.Layout{layout}
		}
		for _, f := range layout.Fields {
			e := at(f.Name, false)
			e.fields = append(e.fields, f)
			for _, alias := range f.Aliases {
				e := at(alias, true)
				e.fields = append(e.fields, f)
			}
		}
	}
	for _, f := range computedFields() {
		at(f.Name, false).computed = f
		for _, alias := range f.Aliases {
			at(alias, true).computed = f
		}
	}
	return entries
}

// lookedUp holds the Field of each name that has been asked for.
var lookedUp sync.Map

// Lookup returns the field with this name or Wireshark alias, or nil. It
// forgives letter case and underscores: PortInfo.PortState will do.
func Lookup(name string) *Field {
	if known, ok := lookedUp.Load(name); ok {
		return known.(*Field)
	} else if name == "" {
		return nil
	}
	e := entryOf(name)
	if e == nil {
		if exact, ok := namesByFolded()[Fold(name)]; ok {
			return Lookup(exact)
		}
		return nil
	}
	fd := e.describe()
	if e.computed == nil {
		fd.wire = newWireSource(e.fields, e.wholeLayouts())
	}
	known, _ := lookedUp.LoadOrStore(name, fd)
	return known.(*Field)
}

var namesByFolded = sync.OnceValue(func() map[string]string {
	names := make(map[string]string, len(registry()))
	for _, name := range slices.Backward(FieldNames()) {
		names[Fold(name)] = name
	}
	return names
})

// Fold reduces the name of a field or value to what tells it from others.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// FieldNames returns every name that Lookup knows, aliases too, in sorted order.
var FieldNames = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(registry())) })

// Description says what a field is, for lists and completion.
type Description struct {
	Name    string
	Aliases []string
	// Type is "presence" for a kind of MAD, a header or an attribute.
	Type    string
	Summary string
	// Derived marks a field that only analysis can fill.
	Derived bool
	// Names are the values that have names, and Words the names whose values
	// depend on the class.
	Names []field.Name
	Words []string
}

// Describe returns what is known of a name among FieldNames.
func Describe(name string) Description {
	e := registry()[name]
	f := e.describe()
	d := Description{Name: f.Name, Aliases: f.Aliases, Type: f.Type.String(), Summary: cmp.Or(f.Doc, f.Label)}
	if f.Label != "" && f.Doc != "" && e.computed == nil {
		d.Summary = f.Label + ": " + f.Doc
	}
	if f.Label == "" {
		d.Type = "presence"
	}
	if d.Derived, d.Names = f.Derived, f.Names; f.words != nil && f.words.list != nil {
		d.Words = slices.Compact(slices.Sorted(slices.Values(f.words.list())))
	}
	return d
}

// IsAlias reports whether a name among FieldNames is Wireshark's rather than ours.
func IsAlias(name string) bool { return registry()[name].isAlias }

func (e *entry) wholeLayouts() []*field.Layout {
	if len(e.fields) > 0 {
		return nil
	}
	return e.layouts
}

// describe returns the entry's Field, not yet able to read from the wire.
func (e *entry) describe() *Field {
	if e.computed != nil {
		return e.computed
	}
	if layouts := e.wholeLayouts(); layouts != nil {
		return &Field{Name: e.name, Doc: layouts[0].Doc, Type: TypeBytes, Need: needOf(layouts[0]), DataOnly: isDataOnly(layouts[0])}
	}
	first := e.fields[0]
	f := &Field{
		Name: e.name, Label: first.Label, Doc: first.Doc, Type: typeOf(first), Hex: isHex(first),
		Names: first.Names, Need: needOf(first.Parent), words: vocabularies[first.Name],
		IsFlags: first.Kind == field.Flags, meaning: meaningOf(first), DataOnly: isDataOnly(first.Parent),
	}
	for _, wire := range e.fields {
		f.Secret = f.Secret || wire.Secret
		if wire.Kind.Numeric() {
			f.Bits = max(f.Bits, wire.Width)
		}
		for _, alias := range wire.Aliases {
			if !e.isAlias && !slices.Contains(f.Aliases, alias) {
				f.Aliases = append(f.Aliases, alias)
			}
		}
	}
	return f
}

func isDataOnly(layout *field.Layout) bool {
	return layout != field.DETH && slices.Contains(extendedLayouts[:], layout)
}

func isHex(f *field.Field) bool { return f.Hex || f.Kind == field.GUID || f.Kind == field.Flags }

// needOf says whether earlier frames help to find a layout: they tell the
// service that private data belongs to, and which counters a port reports.
func needOf(layout *field.Layout) Need {
	isPrivateData := zoneOf(layout) == zoneContents && !strings.HasPrefix(layout.Prefix, "trap")
	if isPrivateData || layout.Prefix == field.PortExtendedSpeedsCounters.Prefix {
		return NeedHistory
	}
	return NeedNothing
}
