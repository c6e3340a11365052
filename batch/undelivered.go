package batch

// Delivery is a Step on a source file that also puts the file somewhere.
type Delivery interface {
	// IsDelivered reports whether nothing is left to put anywhere.
	IsDelivered() bool
}
