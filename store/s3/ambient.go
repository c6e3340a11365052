package s3

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
)

func fixed(credentials aws.Credentials) aws.CredentialsProvider {
	return aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return credentials, nil })
}

// ambient picks this machine's credentials in the SDK's order. The SDK's own chain is left out because it
// would cost every process milliseconds at start-up, and with it go profiles and single sign-on.
func ambient(client *http.Client) aws.CredentialsProvider {
	if id := os.Getenv("AWS_ACCESS_KEY_ID"); id != "" {
		return fixed(aws.Credentials{AccessKeyID: id, SecretAccessKey: os.Getenv("AWS_SECRET_ACCESS_KEY"), SessionToken: os.Getenv("AWS_SESSION_TOKEN")})
	}
	container := os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")
	if relative := os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); relative != "" {
		container = "http://169.254.170.2" + relative
	}
	var provider aws.CredentialsProvider
	switch {
	case os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		provider = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return webIdentity(client) })
	case container != "":
		provider = endpointcreds.New(container, func(o *endpointcreds.Options) {
			o.AuthorizationToken = os.Getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN")
			if file := os.Getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"); file != "" {
				o.AuthorizationTokenProvider = endpointcreds.TokenProviderFunc(func() (string, error) { return readToken(file) })
			}
		})
	default:
		provider = ec2rolecreds.New()
	}
	return aws.NewCredentialsCache(provider, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 4 * time.Minute })
}

func readToken(file string) (string, error) {
	token, err := os.ReadFile(file)
	return strings.TrimSpace(string(token)), err
}

// webIdentity trades a Kubernetes service account's token for the credentials of its role.
func webIdentity(client *http.Client) (aws.Credentials, error) {
	token, err := readToken(os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"))
	if err != nil {
		return aws.Credentials{}, err
	}
	region := cmp.Or(os.Getenv("AWS_REGION"), "us-east-1")
	reply, err := client.PostForm("https://sts."+region+"."+domain(region), url.Values{
		"Action": {"AssumeRoleWithWebIdentity"}, "Version": {"2011-06-15"}, "WebIdentityToken": {token},
		"RoleArn": {os.Getenv("AWS_ROLE_ARN")}, "RoleSessionName": {cmp.Or(os.Getenv("AWS_ROLE_SESSION_NAME"), "flowrun")},
	})
	if err != nil {
		return aws.Credentials{}, err
	}
	defer reply.Body.Close()
	var result struct {
		Code  string `xml:"Error>Code"`
		Given struct {
			ID                            string `xml:"AccessKeyId"`
			SecretAccessKey, SessionToken string
			Expiration                    time.Time
		} `xml:"AssumeRoleWithWebIdentityResult>Credentials"`
	}
	if err := xml.NewDecoder(reply.Body).Decode(&result); err != nil || result.Given.ID == "" {
		return aws.Credentials{}, fmt.Errorf("STS answered %s %s", reply.Status, result.Code)
	}
	given := result.Given
	return aws.Credentials{AccessKeyID: given.ID, SecretAccessKey: given.SecretAccessKey, SessionToken: given.SessionToken, CanExpire: true, Expires: given.Expiration}, nil
}
