package main

import (
	"fmt"
	"strings"
)

// writePortable writes the table type, the bounds-checking methods of Set, and each kernel in plain Go.
func writePortable(f *file, programs []*program) {
	f.line("import \"math\"\n\n// lanewise holds one instruction set's kernels.\ntype lanewise struct {")
	for _, p := range programs {
		f.line("%s func(%s)", p.field(), p.parameters())
	}
	f.line("}")
	writeTable(f, "Portable", programs)
	for _, p := range programs {
		writeMethod(f, p)
		writeGo(f, p)
	}
}

func writeTable(f *file, set string, programs []*program) {
	f.line("\nvar lanewise%s = lanewise{", set)
	for _, p := range programs {
		f.line("%s: %[1]s%s,", p.field(), set)
	}
	f.line("}")
}

// counts gives the name of a kernel's first argument and the expression for its number of panels.
func (p *program) counts() (argument, panels string) {
	if p.shaped() {
		return "shape", "shape.Panels"
	}
	return "panels", "panels"
}

func writeMethod(f *file, p *program) {
	arguments, panels := p.counts()
	f.line("\n// %s %s\nfunc (s *Set) %[1]s(%[3]s) {", p.name, p.doc, p.parameters())
	for _, o := range p.operands {
		switch o.kind {
		case matrix:
			f.line("_ = %s[shape.last()]", o.name)
		case series:
			f.line("_ = %s[shape.Units-1]", o.name)
		case vector:
			f.line("_ = %s[%s*Lanes-1]", o.name, panels)
		}
		arguments += ", " + o.name
	}
	f.line("s.%s(%s)\n}", p.field(), arguments)
}

func writeGo(f *file, p *program) {
	_, panels := p.counts()
	f.line("\nfunc %sPortable(%s) {\nfor i := range %s*Lanes {", p.field(), p.parameters(), panels)
	for i, in := range p.code {
		args := make([]string, len(in.args))
		for j, arg := range in.args {
			args[j] = fmt.Sprintf("v%d", arg)
		}
		switch in.code {
		case opConstant:
			f.line("v%d := uint32(%#x)", i, in.bits)
		case opLoad:
			f.line("v%d := %s(%s)", i, conversions[in.operand.element].in, goPlace(in.operand))
		case opStore:
			f.line("%s = %s(%s)", goPlace(in.operand), conversions[in.operand.element].out, args[0])
		case opVariable:
			f.line("v%d := %s", i, args[0])
		case opSet:
			f.line("%s = %s", args[0], args[1])
		case opLoop:
			f.line("for unit := range shape.Units {\nat := i/Lanes*shape.Stride + unit*Lanes + i%%Lanes")
		case opEnd:
			f.line("}")
		default:
			if in.isShift() {
				args = append(args, fmt.Sprint(in.bits))
			}
			f.line("v%d := %s(%s)", i, in.code, strings.Join(args, ", "))
		}
	}
	f.line("}\n}")
}

// conversions take an element type to and from a lane's bits.
var conversions = map[string]struct{ in, out string }{
	"float32": {"math.Float32bits", "math.Float32frombits"},
	"int32":   {"uint32", "int32"},
	"uint32":  {"", ""},
}

func goPlace(o *operand) string {
	return o.name + map[operandKind]string{matrix: "[at]", vector: "[i]", series: "[unit]"}[o.kind]
}
