package local

// hasWriter cannot tell: macOS answers only through a C library.
func hasWriter(string) (open, known bool) { return false, false }
