package sdk

import (
	"strings"
	"structs"
	"unsafe"
)

// What crosses to and from the host lies outside Go's heap, and is never freed, since an instance serves one call.
//
// The heap would not do. The WASI adapter asks for memory while the runtime is still starting. And the host asks at
// moments when a component may call no import, while any allocation from the heap may start a collection, which reads
// the clock.

// address is a place in the instance's memory. Go's own pointers are twice as wide.
type address = uint32

const (
	// alignment is the widest that the host or the adapter asks for.
	alignment  = 16
	chunkBytes = 256 << 10
)

// unused is what is left of the latest chunk.
var unused struct{ start, size uint32 }

// sbrk takes whole pages that the collector will never see. It is the first thing to work in the runtime.
//
//go:linkname sbrk runtime.sbrk
func sbrk(size uintptr) unsafe.Pointer

func allocate(size uint32) address {
	size = (size + alignment - 1) &^ (alignment - 1)
	if size >= chunkBytes/4 {
		return takePages(size)
	}
	if size >= unused.size {
		unused.start, unused.size = takePages(chunkBytes), chunkBytes
	}
	unused.start, unused.size = unused.start+size, unused.size-size
	return unused.start - size
}

func takePages(size uint32) address {
	pages := sbrk(uintptr(size))
	if pages == nil {
		panic("out of memory")
	}
	return address(uintptr(pages))
}

//go:wasmexport cabi_realloc
func reallocate(old address, oldSize, _, size uint32) address {
	fresh := allocate(size)
	if kept := min(oldSize, size); kept > 0 {
		copy(span{start: fresh, length: kept}.bytes(), span{start: old, length: kept}.bytes())
	}
	return fresh
}

// at views the memory at an address as a T, which holds no Go pointer.
func at[T any](place address) *T { return (*T)(unsafe.Add(nil, place)) }

// put copies a value to where the host can read it, or write over it.
func put[T any](value T) address {
	place := allocate(uint32(unsafe.Sizeof(value)))
	*at[T](place) = value
	return place
}

// span is a string or a list.
type span struct {
	_      structs.HostLayout
	start  address
	length uint32
}

// tagged is an option, a result or a variant: the number of its case, and that case's value.
type tagged[T any] struct {
	_     structs.HostLayout
	tag   uint8
	value T
}

// The tags of an option's value and of a result's error. The other case of each is 0.
const (
	tagSome  = 1
	tagError = 1
)

// wideValueOffset is where the value of every case lies, in a variant of which some case holds a u64.
const wideValueOffset = 8

func items[T any](list span) []T { return unsafe.Slice(at[T](list.start), list.length) }

func putItems[T any](values []T) span {
	var item T
	list := span{start: allocate(uint32(len(values)) * uint32(unsafe.Sizeof(item))), length: uint32(len(values))}
	copy(items[T](list), values)
	return list
}

// putText mends text that is not UTF-8, which a Go string may be and the host would trap on.
func putText(text string) span { return putItems([]byte(strings.ToValidUTF8(text, "\uFFFD"))) }

func (s span) bytes() []byte { return items[byte](s) }

func (s span) text() string { return string(s.bytes()) }

// documents views a list of strings.
func (s span) documents() [][]byte {
	documents := make([][]byte, s.length)
	for index, document := range items[span](s) {
		documents[index] = document.bytes()
	}
	return documents
}
