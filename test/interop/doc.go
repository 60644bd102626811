// Package interop tests Nitrogen against programs that others wrote, and from
// outside its checkout. `make interop` installs what it needs and runs it.
package interop
