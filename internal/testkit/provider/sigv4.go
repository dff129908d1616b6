package provider

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Made-up AWS credentials. The upstream knows this secret for every key id.
const (
	AWSKeyID  = "AKIDMADEUP"
	AWSSecret = "made-up-secret"
)

// ErrSignature is the refusal of a request whose AWS signature does not fit it.
var ErrSignature = errors.New("the request signature we calculated does not match the signature you provided")

var signatureHeader = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=[^/]+/([^,]+), ?SignedHeaders=([^,]+), ?Signature=(\w+)$`)

// SignAWS returns the headers with which a client signs a POST, as pairs of name and value.
func SignAWS(keyID, secret, service, address string, body []byte) []string {
	target, _ := url.Parse(address) // a bad one fails when it is called
	date := time.Now().UTC().Format("20060102T150405Z")
	r := &http.Request{Method: http.MethodPost, URL: target, Host: target.Host, Header: http.Header{"X-Amz-Date": {date}}}
	scope, signed := date[:8]+"/us-east-1/"+service+"/aws4_request", "host;x-amz-date"
	return []string{"X-Amz-Date", date, "Authorization", fmt.Sprintf(
		"AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s", keyID, scope, signed, signature(r, body, secret, scope, signed))}
}

// checkSignature verifies a request that claims an AWS signature.
func checkSignature(r *http.Request, body []byte) error {
	claim := r.Header.Get("Authorization")
	if !strings.HasPrefix(claim, "AWS4-") {
		return nil
	}
	match := signatureHeader.FindStringSubmatch(claim)
	if match == nil || match[3] != signature(r, body, AWSSecret, match[1], match[2]) {
		return ErrSignature
	}
	return nil
}

// signature follows AWS's description of Signature Version 4.
func signature(r *http.Request, body []byte, secret, scope, signed string) string {
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	var query []string
	for _, name := range slices.Sorted(maps.Keys(r.URL.Query())) {
		for _, value := range slices.Sorted(slices.Values(r.URL.Query()[name])) {
			query = append(query, escape(name)+"="+escape(value))
		}
	}
	// The path is escaped a second time.
	lines := []string{r.Method, strings.Join(each(strings.Split(r.URL.EscapedPath(), "/"), escape), "/"), strings.Join(query, "&")}
	for name := range strings.SplitSeq(signed, ";") {
		value := strings.Join(r.Header.Values(name), ",")
		if name == "host" {
			value = r.Host
		}
		lines = append(lines, name+":"+strings.Join(strings.Fields(value), " "))
	}
	lines = append(lines, "", signed, fmt.Sprintf("%x", sha256.Sum256(body)))
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(strings.Join(lines, "\n"))))

	key := []byte("AWS4" + secret)
	for _, text := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", key)
}
