package sdk

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"sync"
)

// In Wasm, encoding/json is as slow over the fields that it ignores as over those that it reads, and a plugin reads
// little of a node or a pod. So a plain scan first cuts out the members for which the type has no field.

// member is a key that a struct may read, and its type.
type member struct {
	key    []byte
	goType reflect.Type
}

// membersByType holds a []member for each struct that has been met.
var membersByType sync.Map

var unmarshaler = reflect.TypeFor[json.Unmarshaler]()

// prune gives JSON from which encoding/json reads the same into that type. The text must be valid, as the host's is.
func prune(text []byte, goType reflect.Type) []byte {
	p := pruner{text: text}
	p.value(goType)
	return p.kept
}

type pruner struct {
	text, kept []byte
	next       int
}

func (p *pruner) value(goType reflect.Type) {
	for goType != nil && goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	first := p.peek()
	switch {
	case goType == reflect.TypeFor[Unread]() && first != 'n':
		p.skip()
		p.kept = append(p.kept, "{}"...)
	case first == '{' && goType != nil && goType.Kind() == reflect.Struct && !readsItself(goType):
		p.object(membersOf(goType))
	case first == '[' && goType != nil && goType.Kind() == reflect.Slice && !readsItself(goType):
		p.list(goType.Elem())
	default:
		p.kept = append(p.kept, p.skip()...)
	}
}

func (p *pruner) object(members []member) {
	p.keepByte()
	start := len(p.kept)
	for p.peek() == '"' {
		key := p.skip()
		p.pass(':')
		if goType, isRead := find(members, key[1:len(key)-1]); isRead {
			if len(p.kept) > start {
				p.kept = append(p.kept, ',')
			}
			p.kept = append(append(p.kept, key...), ':')
			p.value(goType)
		} else {
			p.skip()
		}
		p.pass(',')
	}
	p.keepByte()
}

func (p *pruner) list(item reflect.Type) {
	for p.keepByte(); p.peek() != ']'; p.keepByte() {
		if p.value(item); p.peek() != ',' {
			break
		}
	}
	p.keepByte()
}

// peek passes white space, and gives the byte after it, or 0 at the end.
func (p *pruner) peek() byte {
	for ; p.next < len(p.text); p.next++ {
		if p.text[p.next] > ' ' {
			return p.text[p.next]
		}
	}
	return 0
}

func (p *pruner) pass(separator byte) {
	if p.peek() == separator {
		p.next++
	}
}

func (p *pruner) keepByte() {
	p.kept = append(p.kept, p.peek())
	p.next++
}

// skip passes one value and returns it. It calls nothing, since calls are what costs in Wasm.
func (p *pruner) skip() []byte {
	p.peek()
	text, end, depth := p.text, p.next, 0
scan:
	for ; end < len(text); end++ {
		switch text[end] {
		case '"':
			for end++; end < len(text) && text[end] != '"'; end++ {
				if text[end] == '\\' {
					end++
				}
			}
			if depth == 0 {
				end++
				break scan
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				break scan
			}
		case ',':
			if depth == 0 {
				break scan
			}
		}
	}
	start := p.next
	p.next = end
	return text[start:end]
}

// find gives no type where it is not sure, so that the value is kept whole. Like encoding/json, it ignores case.
func find(members []member, key []byte) (goType reflect.Type, isRead bool) {
	if bytes.IndexByte(key, '\\') >= 0 {
		return nil, true
	}
	for _, member := range members {
		if bytes.EqualFold(member.key, key) {
			if isRead {
				return nil, true
			}
			goType, isRead = member.goType, true
		}
	}
	return goType, isRead
}

func readsItself(goType reflect.Type) bool { return reflect.PointerTo(goType).Implements(unmarshaler) }

func membersOf(structure reflect.Type) []member {
	if members, isKnown := membersByType.Load(structure); isKnown {
		return members.([]member)
	}
	members := collectMembers(structure, map[reflect.Type]bool{})
	membersByType.Store(structure, members)
	return members
}

func collectMembers(structure reflect.Type, seen map[reflect.Type]bool) (members []member) {
	seen[structure] = true
	for index := range structure.NumField() {
		field := structure.Field(index)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if field.Anonymous && name == "" && inner.Kind() == reflect.Struct && !seen[inner] {
			members = append(members, collectMembers(inner, seen)...)
		}
		if name == "" {
			name = field.Name
		}
		members = append(members, member{key: []byte(name), goType: field.Type})
	}
	return members
}
