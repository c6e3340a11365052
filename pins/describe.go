package pins

import "fmt"

// Describe says in a few words what a value is, for a log line or a notice.
func Describe(in Value) string {
	switch v := in.(type) {
	case *FileInfo:
		return fmt.Sprintf("file %s, %d bytes", v.RelativePath, v.Size)
	case *FileList:
		return fmt.Sprintf("%d files", len(v.Files))
	case *FileStream:
		return "stream " + v.Name
	case *Records:
		return fmt.Sprintf("%d rows of %s", v.Len(), v.Schema.Name)
	case *Error:
		return v.Message
	}
	return "reached"
}
