package s3

import (
	"cmp"
	"maps"
	"net/http"
	"strings"

	"github.com/flowrun/flowrun/store"
)

const (
	encryptionHeader = "X-Amz-Server-Side-Encryption"
	payerHeader      = "X-Amz-Request-Payer"
)

// creationHeaders returns what the settings add to each request that creates an object.
func creationHeaders(l store.Location) http.Header {
	header := http.Header{}
	encryption, key := strings.TrimSpace(l.ServerSideEncryption), strings.TrimSpace(l.KMSKeyID)
	if key != "" {
		encryption = cmp.Or(encryption, "aws:kms")
	}
	for name, value := range map[string]string{encryptionHeader: encryption, encryptionHeader + "-Aws-Kms-Key-Id": key, "X-Amz-Acl": strings.TrimSpace(l.ACL)} {
		if value != "" {
			header.Set(name, value)
		}
	}
	return header
}

// withCreationHeaders adds the settings' headers to header.
func (b *bucket) withCreationHeaders(header http.Header) http.Header {
	maps.Copy(header, b.creation)
	return header
}

// missingRight says what may cure a 403, since S3 seldom does.
func missingRight(r *http.Request) string {
	var needs string
	switch query := r.URL.Query(); {
	case query.Has("list-type"):
		needs = "s3:ListBucket"
	case query.Has("tagging"):
		needs = "s3:GetObjectTagging"
	case r.Method == http.MethodGet, r.Method == http.MethodHead:
		needs = "s3:GetObject, and with a KMS key kms:Decrypt"
	case r.Method == http.MethodDelete:
		needs = "s3:DeleteObject"
	case query.Has("uploadId"):
		needs = "s3:PutObject, and with a KMS key kms:Decrypt"
	case r.Header.Get("X-Amz-Acl") != "":
		needs = "s3:PutObject, s3:PutObjectAcl, and any ServerSideEncryption or KmsKeyId that the bucket's policy demands"
	default:
		needs = "s3:PutObject, and any ServerSideEncryption, KmsKeyId or Acl that the bucket's policy demands"
	}
	if r.Header.Get(payerHeader) == "" {
		needs += " (and RequesterPays, if the bucket is of that kind)"
	}
	return "this needs " + needs
}
