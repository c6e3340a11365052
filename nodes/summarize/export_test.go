package summarize

// MaxBytes lets tests spill after every block.
var MaxBytes = &maxBytes
