package s3

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
)

func TestOutputOfACredentialProcessIsNotQuoted(t *testing.T) {
	if os.Getenv("AS_CREDENTIAL_PROCESS") != "" {
		fmt.Println(`{"SecretAccessKey": "hunter2"`)
		return
	}
	t.Setenv("AS_CREDENTIAL_PROCESS", "1")
	_, err := processcreds.NewProviderCommand(processcreds.NewCommandBuilderFunc(func(ctx context.Context) (*exec.Cmd, error) {
		return exec.CommandContext(ctx, os.Args[0], "-test.run="+t.Name()), nil
	})).Retrieve(t.Context())
	if text := credentialsError(err).Error(); strings.Contains(text, "hunter2") || !strings.Contains(text, "credential_process") {
		t.Errorf("got %s", text)
	}
}
