package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/cli"
	"github.com/madcap-ib/madcap/internal/field"
)

// resolveSelection turns the names and expressions in the filter flags into o.selection.
func (o *options) resolveSelection() error {
	header := &o.selection.Header
	class, err := numberOrName(o.class, 8, valueNames("mad.class"))
	if err != nil {
		return cli.Usagef("--class: %w", err)
	}
	header.Class = uint8(class)
	oui, err := numberOrName(ouiNumber(o.oui), 24, valueNames("vendor.oui"))
	if err != nil {
		return cli.Usagef("--oui: %w", err)
	}
	header.OUI = uint32(oui)
	attribute, err := numberOrName(o.attribute, 16, attributeNames(layers.Class(class)))
	if err != nil {
		return cli.Usagef("--attr: %w", err)
	}
	header.Attribute = uint16(attribute)
	return nil
}

func valueNames(fieldName string) (names []field.Name) {
	for _, f := range field.Lookup(fieldName) {
		names = append(names, f.Names...)
	}
	return names
}

func attributeNames(class layers.Class) (names []field.Name) {
	for _, attribute := range field.Attributes() {
		if class == 0 || attribute.Class == class || class.IsSMP() && attribute.Class.IsSMP() {
			names = append(names, field.Name{Value: uint64(attribute.ID), Name: attribute.Name})
		}
	}
	return names
}

// ouiNumber rewrites the forms 00:02:c9 and 00-02-c9 as a number.
func ouiNumber(text string) string {
	if digits := strings.NewReplacer(":", "", "-", "").Replace(text); len(text) == 8 && len(digits) == 6 {
		return "0x" + digits
	}
	return text
}

func numberOrName(text string, bits int, names []field.Name) (uint64, error) {
	if text == "" {
		return 0, nil
	}
	if number, err := strconv.ParseUint(text, 0, bits); err == nil {
		return number, nil
	}
	for _, name := range names {
		if strings.EqualFold(name.Name, text) {
			return name.Value, nil
		}
	}
	return 0, fmt.Errorf("%q is neither a known name nor a number up to %#x", text, uint64(1)<<bits-1)
}
