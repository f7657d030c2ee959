package crd

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// sources holds the type declarations of each package that has been read, by import path and name.
type sources map[string]map[string]*declaration

type declaration struct {
	comments comments
	file     *file
	expr     ast.Expr
	isAlias  bool
}

type file struct {
	packagePath string
	positions   *token.FileSet
	syntax      *ast.File
}

// comments are what is written above a type or a field.
type comments struct {
	description string
	markers     []marker
}

func (d *declaration) commentsOrNone() comments {
	if d == nil {
		return comments{}
	}
	return d.comments
}

func (c comments) has(names ...string) bool {
	return slices.ContainsFunc(c.markers, func(m marker) bool { return slices.Contains(names, m.name) })
}

// ordered puts the marker that sets the type first, as the others are read and checked by the type.
func (c comments) ordered() []marker {
	isType := func(m marker) bool { return m.name == "kubebuilder:validation:Type" }
	if index := slices.IndexFunc(c.markers, isType); index > 0 {
		return slices.Concat(c.markers[index:index+1], c.markers[:index], c.markers[index+1:])
	}
	return c.markers
}

// find gives nil for a name that is not declared at the top of its package.
func (s sources) find(packagePath, name string) (*declaration, error) {
	if _, isRead := s[packagePath]; !isRead && packagePath != "" {
		declarations, err := readPackage(packagePath)
		if err != nil {
			return nil, fmt.Errorf("cannot read the source of package %s: %w", packagePath, err)
		}
		s[packagePath] = declarations
	}
	return s[packagePath][name], nil
}

// trace follows a type's name through its aliases and definitions. Reflection knows no alias, so the search starts at
// the name in the source if that is one.
func (s sources) trace(t reflect.Type, in *file, expr ast.Expr) (chain []*declaration, err error) {
	next, err := s.find(in.resolve(expr))
	if err == nil && (next == nil || !next.isAlias) {
		name, _, _ := strings.Cut(t.Name(), "[")
		next, err = s.find(t.PkgPath(), name)
	}
	for ; next != nil && !slices.Contains(chain, next); next, err = s.find(next.file.resolve(next.expr)) {
		chain = append(chain, next)
	}
	return chain, err
}

// resolve gives the package and the name to which an expression refers, or nothing.
func (f *file) resolve(expr ast.Expr) (packagePath, name string) {
	switch expr := expr.(type) {
	case *ast.Ident:
		return f.packagePath, expr.Name
	case *ast.IndexExpr:
		return f.resolve(expr.X)
	case *ast.IndexListExpr:
		return f.resolve(expr.X)
	case *ast.SelectorExpr:
		for _, imported := range f.syntax.Imports {
			importPath, _ := strconv.Unquote(imported.Path.Value)
			localName := path.Base(importPath)
			if imported.Name != nil {
				localName = imported.Name.Name
			}
			if localName == fmt.Sprint(expr.X) {
				return importPath, expr.Sel.Name
			}
		}
	}
	return "", ""
}

// field finds a struct's field by its index.
func (f *file) field(expr ast.Expr, index int) (comments, ast.Expr) {
	structure, isStruct := expr.(*ast.StructType)
	if !isStruct {
		return comments{}, nil
	}
	after := structure.Fields.Opening
	for _, field := range structure.Fields.List {
		if index -= max(len(field.Names), 1); index < 0 {
			return f.commentsBetween(after, field.Pos(), field.Doc), field.Type
		}
		after = field.End()
	}
	return comments{}, nil
}

// commentsBetween takes markers from every comment since the previous declaration, as they are often set apart from the
// doc comment by an empty line.
func (f *file) commentsBetween(after, before token.Pos, doc *ast.CommentGroup) comments {
	var found comments
	for _, group := range f.syntax.Comments {
		if group.Pos() < after || group.End() > before || f.positions.Position(group.Pos()).Line == f.positions.Position(after).Line {
			continue
		}
		for _, comment := range group.List {
			if text, isMarker := strings.CutPrefix(strings.TrimLeft(comment.Text, "/ \t"), "+"); isMarker {
				found.markers = append(found.markers, parseMarker(text, f.positions.Position(comment.Pos())))
			}
		}
	}
	lines := slices.DeleteFunc(strings.Split(doc.Text(), "\n"), func(line string) bool { return strings.HasPrefix(line, "+") })
	// What follows a line of three hyphens is for the code's readers only.
	if end := slices.Index(lines, "---"); end >= 0 {
		lines = lines[:end]
	}
	found.description = strings.TrimSpace(strings.Join(lines, "\n"))
	return found
}

func readPackage(packagePath string) (map[string]*declaration, error) {
	pattern := packagePath
	if pattern == "main" {
		pattern = "."
	}
	listing, err := exec.Command("go", "list", "-find", "-json=Dir,GoFiles,Standard", pattern).Output()
	if failure := (*exec.ExitError)(nil); errors.As(err, &failure) {
		return nil, errors.New(strings.TrimSpace(string(failure.Stderr)))
	} else if err != nil {
		return nil, err
	}
	var listed struct {
		Dir     string
		GoFiles []string
		// The standard library's comments say nothing to a kind's users.
		Standard bool
	}
	if err := json.Unmarshal(listing, &listed); err != nil || listed.Standard {
		return nil, err
	}
	declarations, positions := map[string]*declaration{}, token.NewFileSet()
	for _, name := range listed.GoFiles {
		syntax, err := parser.ParseFile(positions, filepath.Join(listed.Dir, name), nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		(&file{packagePath: packagePath, positions: positions, syntax: syntax}).addTypes(declarations)
	}
	return declarations, nil
}

func (f *file) addTypes(declarations map[string]*declaration) {
	after := f.syntax.Name.End()
	for _, top := range f.syntax.Decls {
		if group, ok := top.(*ast.GenDecl); ok && group.Tok == token.TYPE {
			for _, spec := range group.Specs {
				spec := spec.(*ast.TypeSpec)
				doc := spec.Doc
				if !group.Lparen.IsValid() {
					doc = group.Doc
				}
				declarations[spec.Name.Name] = &declaration{f.commentsBetween(after, spec.Pos(), doc), f, spec.Type, spec.Assign.IsValid()}
				after = spec.End()
			}
		}
		after = top.End()
	}
}
