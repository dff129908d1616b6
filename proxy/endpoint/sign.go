package endpoint

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"

	"winnow/internal/web/apierror"
)

// An AWS signature covers a request's host and body, and winnow changes both. So
// winnow has to sign each round itself.

const codeUnsigned = "aws_credentials"

func unsigned(cause error) error {
	return apierror.New(http.StatusForbidden, codeUnsigned, "the request cannot be signed for AWS: %v", cause)
}

// A claim holds the details of a client's own AWS signature. It is zero if the client
// did not sign its request.
type claim struct {
	keyID, region, service string
	// temporary means that the client's access key belongs to an AWS session, so each new
	// session has a different key.
	temporary bool
}

var claimPattern = regexp.MustCompile(`^AWS4-HMAC-SHA256 +Credential=([^/ ]+)/\d{8}/([a-z0-9-]+)/([a-z0-9-]+)/aws4_request\b`)

func claimOf(header http.Header) claim {
	match := claimPattern.FindStringSubmatch(header.Get("Authorization"))
	if match == nil {
		return claim{}
	}
	return claim{match[1], match[2], match[3], header.Get("X-Amz-Security-Token") != ""}
}

// awsHost finds the service and the region in the name of one of AWS's hosts,
// which may be a private endpoint.
var awsHost = regexp.MustCompile(`(?:^|\.)(bedrock-mantle|aws-external-anthropic|bedrock)(?:-runtime)?(?:-fips)?\.([a-z0-9-]+)\.(?:vpce\.)?(?:amazonaws\.com(?:\.cn)?|api\.aws)$`)

// A Signer signs requests with the credentials that AWS's SDK finds. It does not look
// for the credentials until a request needs them. It is safe for concurrent use.
type Signer struct {
	options []func(*awsconfig.LoadOptions) error
	signer  *v4.Signer

	mu sync.Mutex // guards what follows
	// config is nil until the SDK's settings have been loaded.
	config *aws.Config
	// forKey is the id of the key with which the client was signing when config was
	// loaded.
	forKey string
}

// NewSigner returns a signer. By default the signer finds its credentials through the
// process's environment. The options can name another source.
func NewSigner(options ...func(*awsconfig.LoadOptions) error) *Signer {
	return &Signer{options: options, signer: v4.NewSigner()}
}

// load returns the SDK's settings. The SDK renews credentials that have an expiry
// time, but never reads a file twice. So load reads the settings again when the client
// signs with a new key, which shows that the user has signed in again.
func (s *Signer) load(ctx context.Context, clientKey string) (*aws.Config, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.config == nil || s.forKey != clientKey {
		config, err := awsconfig.LoadDefaultConfig(ctx, s.options...)
		if err != nil {
			return nil, err
		}
		s.config, s.forKey = &config, clientKey
	}
	return s.config, nil
}

// forget makes the next request look for credentials again.
func (s *Signer) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.config = nil
}

// sign adds a signature to a request, which must have GetBody if it has a body. The
// argument "client" describes the client's own signature, which the new signature
// replaces. That argument is zero if the client did not sign.
func (s *Signer) sign(r *http.Request, client claim) error {
	config, credentials, err := s.credentials(r.Context(), client)
	if err != nil {
		s.forget()
		return unsigned(err)
	}
	sum := sha256.New()
	if r.GetBody != nil {
		// The body is in memory, so neither of these calls can fail.
		body, _ := r.GetBody()
		_, _ = io.Copy(sum, body)
	}
	service, region := cmp.Or(client.service, "bedrock"), cmp.Or(client.region, config.Region)
	if match := awsHost.FindStringSubmatch(r.URL.Hostname()); match != nil {
		service, region = match[1], match[2]
	}
	// Only AWS's own headers are signed, since a company's proxy may change the others.
	signed := &http.Request{Method: r.Method, URL: r.URL, Header: http.Header{}}
	for name, values := range r.Header {
		if strings.HasPrefix(name, "X-Amz") && len(values) > 0 {
			signed.Header[name] = values
		}
	}
	if region == "" {
		return unsigned(errors.New("the upstream's host name has no region; set AWS_REGION"))
	}
	if err := s.signer.SignHTTP(r.Context(), credentials, signed, hex.EncodeToString(sum.Sum(nil)), service, region, time.Now()); err != nil {
		return err
	}
	maps.Copy(r.Header, signed.Header)
	return nil
}

// credentials returns the credentials to sign with. It fails if their key is not the key
// with which the client signed, so that winnow does not act as someone else.
//
// There is one exception: the client's key is temporary, and winnow has fetched a
// temporary key of its own, as with SSO. Each program that fetches a key for a role gets
// a different key, so the two cannot be compared. winnow then signs with its own key.
func (s *Signer) credentials(ctx context.Context, client claim) (*aws.Config, aws.Credentials, error) {
	config, err := s.load(ctx, client.keyID)
	if err != nil {
		return nil, aws.Credentials{}, fmt.Errorf("reading AWS's settings: %w", err)
	}
	found, err := config.Credentials.Retrieve(ctx)
	fetched := found.SessionToken != "" && (found.CanExpire || found.Source == processcreds.ProviderName)
	switch {
	case err != nil:
		err = fmt.Errorf("the credentials are missing or have expired: %w", err)
	case client.keyID != "" && client.keyID != found.AccessKeyID && (!client.temporary || !fetched):
		err = errors.New("the agent signed with other credentials than winnow finds; set AWS_PROFILE or AWS_ACCESS_KEY_ID to those that the agent uses")
	}
	return config, found, err
}
