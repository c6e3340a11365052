package pins

// Records is a read-only block of rows under one named schema.
type Records struct{}

// TypeName implements Value.
func (*Records) TypeName() string { return "Records" }
