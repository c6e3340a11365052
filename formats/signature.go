package formats

import "bytes"

// signatureBytes reaches past the mark of a tar file.
const signatureBytes = 512

// binaryKind says what a file is and what to do with it, if its first bytes show it not to be text.
func binaryKind(head []byte) string {
	at := func(offset int, marks ...string) bool {
		for _, mark := range marks {
			if len(head) >= offset && bytes.HasPrefix(head[offset:], []byte(mark)) {
				return true
			}
		}
		return false
	}
	const unzip, workbook = "; put an Unzip node before the decoder", "; read it with ExcelDecoder"
	switch {
	case at(0, "PK\x03\x04") && at(30, "[Content_Types].xml", "_rels/", "xl/", "docProps/"), at(0, "\xd0\xcf\x11\xe0"):
		return "an Excel workbook or another Office file" + workbook
	case at(0, "PK\x03\x04") && at(30, "mimetypeapplication/vnd.oasis"):
		return "an OpenDocument file" + workbook
	case at(0, "PK\x03\x04", "PK\x05\x06", "PK\x07\x08"):
		return "a zip archive" + unzip
	case at(0, "\x1f\x8b"):
		return "compressed with gzip" + unzip
	case at(0, "\x28\xb5\x2f\xfd"):
		return "compressed with zstd" + unzip
	case at(0, "BZh") && at(4, "1AY&SY"):
		return "compressed with bzip2" + unzip
	case at(257, "ustar\x00", "ustar  \x00"):
		return "a tar archive" + unzip
	case at(0, "7z\xbc\xaf", "Rar!\x1a", "\xfd7zXZ"):
		return "a 7z, RAR or xz archive, which no node opens; ask for a zip or gzip file"
	case at(0, "PAR1\x15"):
		return "a Parquet file; read it with ParquetDecoder"
	case at(0, "SQLite format 3\x00"):
		return "an SQLite database; read it with ReadTable"
	case at(0, "%PDF-", "\x89PNG", "\xff\xd8\xff"):
		return "a PDF or image file, which no decoder reads; leave it out with FileNamePattern"
	// A binary message starts with a session key or a signature (tag, length, version), or is compressed.
	case bytes.HasPrefix(bytes.TrimLeft(head, "\ufeff \r\n"), []byte("-----BEGIN PGP ")),
		at(0, "\x84", "\x8c", "\x90", "\xc1", "\xc3", "\xc4") && at(2, "\x03", "\x04", "\x05", "\x06") && !at(1, "\x03", "\x05"),
		at(0, "\x85", "\xc1") && at(3, "\x03", "\x06"), at(0, "\xa3\x01", "\xa3\x02", "\xa3\x03"):
		return "an OpenPGP message; put a Decrypt node before the decoder"
	}
	return ""
}

// Syntax is a kind of text that its first characters give away.
type Syntax int

// The syntaxes.
const (
	Plain Syntax = iota // none of the others
	JSON
	XML
	HTML
)

// SyntaxOf tells the syntax of a text from its start.
func SyntaxOf(head []byte) Syntax {
	// Without white space and letter case, few beginnings remain.
	start := bytes.ToLower(bytes.Join(bytes.Fields(head[:min(len(head), signatureBytes)]), nil))
	has := func(prefix string) bool { return bytes.HasPrefix(start, []byte(prefix)) }
	switch {
	case has("<!doctypehtml"), has("<html"), has("<table><tr"), has("<tableborder"):
		return HTML
	case has("<?xml"), has("<!--"), has("<!doctype"),
		has("<") && (bytes.Contains(start, []byte("</")) || bytes.Contains(start, []byte("/>")) || bytes.Contains(start, []byte("xmlns"))):
		return XML
	case has(`{"`), has("[{"), has(`["`), has("[["), string(start) == "[]", string(start) == "{}":
		return JSON
	}
	return Plain
}
