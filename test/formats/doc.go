// Package formats tests that madcap and madview read every form of capture file
// alike, and say the same of the faulty ones.
package formats
