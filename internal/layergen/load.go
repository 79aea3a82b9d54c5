package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// load reads and checks the handwritten files of a package. It goes by syntax
// alone, since the package does not compile until its code is generated.
func load(dir string) (*model, error) {
	decls, err := parseDeclarations(dir)
	if err != nil {
		return nil, err
	}
	m := &model{methods: map[string]bool{}}
	bodies := map[*layout]*ast.StructType{}
	for _, decl := range decls {
		if err := m.addDeclaration(decl, bodies); err != nil {
			return nil, err
		}
	}
	// Constants and fields may use types that a later file declares.
	for _, decl := range decls {
		if gen, ok := decl.(*ast.GenDecl); ok && gen.Tok == token.CONST {
			if err := m.addConstants(gen); err != nil {
				return nil, err
			}
		}
	}
	for _, l := range m.layouts {
		if err := m.addFields(l, bodies[l]); err != nil {
			return nil, err
		}
	}
	return m, m.check()
}

func parseDeclarations(dir string) ([]ast.Decl, error) {
	names, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	var decls []ast.Decl
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") || strings.HasSuffix(name, "_gen.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		decls = append(decls, file.Decls...)
	}
	if len(decls) == 0 {
		return nil, fmt.Errorf("no Go files in %s", dir)
	}
	return decls, nil
}

func (m *model) addDeclaration(decl ast.Decl, bodies map[*layout]*ast.StructType) error {
	if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv != nil {
		receiver := strings.TrimPrefix(types.ExprString(fn.Recv.List[0].Type), "*")
		m.methods[receiver+"."+fn.Name.Name] = true
	}
	gen, ok := decl.(*ast.GenDecl)
	if !ok || gen.Tok != token.TYPE {
		return nil
	}
	spec := gen.Specs[0].(*ast.TypeSpec)
	directives := directivesOf(gen.Doc)
	switch t := spec.Type.(type) {
	case *ast.Ident:
		if integerWidths[t.Name] != 0 {
			m.numbers = append(m.numbers, newNumber(spec.Name.Name, t.Name, directives))
		}
	case *ast.StructType:
		if len(directives) == 0 {
			return nil
		}
		l := &layout{name: spec.Name.Name, doc: oneLine(gen.Doc)}
		for name, args := range directives {
			if err := l.applyDirective(name, args); err != nil {
				return fmt.Errorf("%s: mad:%s: %w", l.name, name, err)
			}
		}
		m.layouts, bodies[l] = append(m.layouts, l), t
	}
	return nil
}

// directivesOf returns the arguments of each //mad: line, by its name.
func directivesOf(doc *ast.CommentGroup) map[string][]string {
	if doc == nil {
		return nil
	}
	directives := map[string][]string{}
	for _, comment := range doc.List {
		if d, ok := ast.ParseDirective(comment.Slash, comment.Text); ok && d.Tool == "mad" {
			directives[d.Name] = strings.Fields(d.Args)
		}
	}
	return directives
}

func oneLine(comment *ast.CommentGroup) string {
	return strings.Join(strings.Fields(comment.Text()), " ")
}

func newNumber(name, underlying string, directives map[string][]string) *number {
	n := &number{name: name, underlying: underlying, kind: "Uint"}
	_, n.hex = directives["hex"]
	if args, ok := directives["enum"]; ok {
		n.kind, n.hex = "Enum", slices.Contains(args, "hex")
	}
	if _, ok := directives["flags"]; ok {
		n.kind, n.hex = "Flags", true
	}
	return n
}

func (l *layout) applyDirective(name string, args []string) (err error) {
	switch {
	case name == "layout" && len(args) == 2:
		l.prefix = args[0]
		l.size, err = strconv.Atoi(args[1])
	case name == "wireshark" && len(args) == 1:
		l.wireshark = args[0]
	case name == "attribute" && len(args) >= 2:
		l.attribute = &attribute{name: l.name, classes: args[1:]}
		if as, ok := strings.CutPrefix(args[len(args)-1], "name="); ok {
			l.attribute.name, l.attribute.classes = as, args[1:len(args)-1]
		}
		l.attribute.id, err = strconv.ParseUint(args[0], 0, 16)
	case name == "trap" && len(args) > 0:
		l.traps = make([]uint64, len(args))
		for i := 0; i < len(args) && err == nil; i++ {
			l.traps[i], err = strconv.ParseUint(args[i], 0, 16)
		}
	default:
		err = errors.New("unknown directive, or wrong number of arguments")
	}
	return err
}

// addConstants takes a constant's trailing comment as the name of its value, or
// under mad:named as the name of an attribute.
func (m *model) addConstants(decl *ast.GenDecl) error {
	classes := directivesOf(decl.Doc)["named"]
	for _, spec := range decl.Specs {
		c := spec.(*ast.ValueSpec)
		if c.Type == nil || c.Comment == nil {
			continue
		}
		n := m.number(types.ExprString(c.Type))
		if (n == nil || n.kind == "Uint") && len(classes) == 0 {
			continue
		}
		result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, types.ExprString(c.Values[0]))
		if err != nil {
			return fmt.Errorf("%s: a named value must be written in literals: %w", c.Names[0], err)
		}
		v, _ := constant.Uint64Val(result.Value)
		if len(classes) > 0 {
			m.named = append(m.named, &attribute{v, oneLine(c.Comment), classes})
		} else {
			n.values = append(n.values, value{v, oneLine(c.Comment)})
		}
	}
	return nil
}
