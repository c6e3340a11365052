package store_test

import (
	"reflect"
	"testing"

	"github.com/flowrun/flowrun/store"
)

func TestDataLakeAddresses(t *testing.T) {
	for _, l := range []store.Location{
		{RemotePath: "abfss://files@lake.dfs.core.windows.net/in/2027"},
		{RemotePath: "ABFS://files@lake.dfs.core.windows.net/in/2027"},
		{RemotePath: "abfss://files/in/2027", UserName: "lake"},
		{TransferProtocol: store.Azure, SasURI: "https://lake.dfs.core.windows.net/files/in/2027?sig=x"},
	} {
		got, err := l.Resolve()
		want := store.Location{TransferProtocol: store.Azure, Endpoint: "https://lake.blob.core.windows.net", Bucket: "files", RemotePath: "/in/2027"}
		if err != nil || !reflect.DeepEqual(got.Place(), want) {
			t.Errorf("%s%s gave %+v, %v", l.RemotePath, l.SasURI, got.Place(), err)
		}
	}
}

func TestS3OptionsAreChecked(t *testing.T) {
	for want, l := range map[string]store.Location{
		"":                     {ServerSideEncryption: "aws:kms", KMSKeyID: "key", ACL: "bucket-owner-full-control "},
		"ServerSideEncryption": {ServerSideEncryption: "SSE-S3"},
		"KmsKeyId":             {ServerSideEncryption: "AES256", KMSKeyID: "key"},
		"Acl":                  {ACL: "BucketOwnerFullControl"},
		"SessionToken":         {SessionToken: "token"},
	} {
		l.RemotePath = "s3://files/in"
		got := ""
		l.Check(func(setting, _ string) { got += setting })
		if got != want {
			t.Errorf("reported %q, want %q", got, want)
		}
	}
}
