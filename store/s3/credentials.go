package s3

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/logging"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/object"
)

const defaultRegion = "us-east-1"

// ambientConfig finds this machine's credentials and region as the AWS CLI does.
func ambientConfig(l store.Location, region string, client *object.Client) (aws.Config, error) {
	ctx, cancel := context.WithTimeout(context.Background(), l.Timeout())
	defer cancel()
	found, err := config.LoadDefaultConfig(ctx,
		config.WithDefaultRegion(cmp.Or(region, defaultRegion)), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(l.Timeout()).WithTransportOptions(client.ConfigureForTokens)),
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 4 * time.Minute }))
	if err != nil {
		return found, credentialsError(err)
	}
	return found, nil
}

func credentialsError(err error) error {
	if errors.As(err, new(*processcreds.ProviderError)) && strings.Contains(err.Error(), "process output:") {
		err = errors.New("the profile's credential_process printed no valid JSON") // the SDK quotes it, keys and all
	}
	return object.NoCredentials("UseAmbientCredentials, and that `aws sts get-caller-identity` works for this user", err)
}
