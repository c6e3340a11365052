package azure

import (
	"context"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"golang.org/x/oauth2"

	"github.com/flowrun/flowrun/store/object"
)

type tokenFunc func() (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) { return f() }

// ambient returns a function that authorizes a request as the identity that Azure's default chain finds.
func ambient(client *http.Client) (func(*http.Request) error, error) {
	const remedy = "UseAmbientCredentials, and the AZURE_ variables or the managed identity"
	credential, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{
		ClientOptions:            azcore.ClientOptions{Transport: client},
		DisableInstanceDiscovery: true, // a private cloud's AZURE_AUTHORITY_HOST is unknown to the public one
	})
	if err != nil {
		return nil, object.NoCredentials(remedy, err)
	}
	// The chain would run the Azure CLI for every request, so we keep its token.
	tokens := oauth2.ReuseTokenSourceWithExpiry(nil, tokenFunc(func() (*oauth2.Token, error) {
		ctx, cancel := context.WithTimeout(context.Background(), client.Timeout)
		defer cancel()
		token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"https://storage.azure.com/.default"}})
		return &oauth2.Token{AccessToken: token.Token, Expiry: token.ExpiresOn}, err
	}), 4*time.Minute)
	return func(r *http.Request) error {
		token, err := tokens.Token()
		if err != nil {
			return object.NoCredentials(remedy, err)
		}
		token.SetAuthHeader(r)
		return nil
	}, nil
}
