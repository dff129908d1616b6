// Package secret recognises text that looks like a credential or a card number.
//
// It is a guard against pasting one by accident, and no proof that there is
// none. Text that only says where a credential is kept passes.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A detector's pattern captures a candidate, which real then judges.
type detector struct {
	kind    string
	hints   []string // lower case; one occurs in every match, which spares most texts the pattern
	pattern *regexp.Regexp
	real    func(candidate string) bool // nil accepts all
}

const (
	passwordWord = `(?:passw(?:or)?d|passphrase|pwd|[_.-]pass)`
	keyWord      = `(?:secret|token|credentials?|(?:api|access|account|secret|private|signing|auth|licen[cs]e|encryption|subscription)[ _-]?key)`
	assign       = `\\?["']?[ \t]*(?::=|=>|[:=])[ \t]*`
	quote        = "[\"'`]"
	word         = "([^\\s\"'`,;&\\\\]+)"
	spoken       = `(?:(?: (?:for|of|to|on)(?: \S+){1,4}?)? (?:is|was):?)?[ \t]+`
)

var (
	passwordHints = []string{"pass", "pwd"}
	keyHints      = []string{"secret", "token", "credential", "key"}
	re            = regexp.MustCompile
)

var detectors = []detector{
	{"a private key", []string{"private key"}, re(`(-----BEGIN [A-Z ]*PRIVATE KEY)`), nil},
	{"an API key", []string{"sk-", "k_live_", "k_test_", "gsk_", "xai-", "hf_", "npm_", "whsec_"},
		re(`\b(?:sk-|[sr]k_live_|[sr]k_test_|gsk_|xai-|hf_|npm_|whsec_)([\w-]{16,})`), issued},
	{"a GitHub or GitLab token", []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-"},
		re(`\b(?:gh[pousr]_|github_pat_|glpat-)([\w-]{20,})`), issued},
	{"an AWS access key", []string{"akia", "asia"}, re(`\b(AKIA[A-Z0-9]{16}|ASIA[A-Z]*[0-9][A-Z0-9]*)\b`),
		func(s string) bool { return len(s) == 20 }},
	{"a Google API key", []string{"aiza"}, re(`\b(AIza[\w-]{30,})`), nil},
	{"a Slack token", []string{"xox", "hooks.slack.com"}, re(`(?:\bxox[abeprs]-|hooks\.slack\.com/services/)([\w/-]{16,})`), issued},
	{"a JSON web token", []string{"eyj"}, re(`\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})`), nil},
	{"a password in a URL", []string{"://"}, re(`://[^\s:/@"']*:([^\s@/"']+)@`),
		func(s string) bool { return literal(s) && !portAndQuery.MatchString(s) }},
	{"a password in a connection string", []string{"@tcp("}, re(`\w:([^\s@:]+)@tcp\(`), literal},
	{"an Authorization header's value", []string{"bearer", "basic"}, re(`(?i)(?:\bbearer|authorization["']?: ?["']?basic)[ \t]+([\w.~+/=-]{8,})`), random},
	{"a signed URL", []string{"sig"}, re(`(?i)[?&](?:sig|x-amz-signature|x-goog-signature)=([\w%+/=-]{20,})`), random},
	{"a password", []string{"identified by"}, re(`(?i)\b(?:create user|alter user|grant) [^\n]{1,100} identified by '([^'\s]+)'`), literal},
	{"a password", passwordHints, re(`(?i)` + passwordWord + assign + `\\?` + quote + word + `\\?` + quote), literal},
	{"a password", passwordHints, re(`(?i)` + passwordWord + `=` + word), bareLiteral},
	{"a password", passwordHints, re(`(?i)` + passwordWord + `(?:` + assign + `|` + spoken + `)` + quote + `?` + word), passwordLike},
	{"a key or token", keyHints, re(`(?i)` + keyWord + `(?:` + assign + `|` + spoken + `)\\?` + quote + `?` + word), random},
}

// Find reports whether text holds something like a secret, and of what kind,
// such as "a password in a URL". The kind never quotes the text.
func Find(text string) (kind string, found bool) {
	if strings.Contains(text, "arn:") {
		text = secretsARN.ReplaceAllString(text, "")
	}
	lower := strings.ToLower(text)
	for _, d := range detectors {
		if !containsAny(lower, d.hints) {
			continue
		}
		for _, match := range d.pattern.FindAllStringSubmatch(text, -1) {
			if d.real == nil || d.real(match[1]) {
				return d.kind, true
			}
		}
	}
	if len(findCards(text)) > 0 {
		return "a card number", true
	}
	return "", false
}

// Remove masks card numbers, and drops each paragraph that seems to hold another secret.
func Remove(text string) string {
	holds := func(text string) bool {
		_, found := Find(text)
		return found
	}
	if !holds(text) {
		return text
	}
	text = strings.Join(slices.DeleteFunc(strings.Split(MaskCards(text), "\n\n"), holds), "\n\n")
	if holds(text) {
		return ""
	}
	return text
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

var (
	// A placeholder, a variable, a path, an address or an expression.
	reference = re(`^(?:[{<%\[(*~/:?…]|\.[./]|\$[{(]|\$[A-Za-z_]+[)}]?$|\$[A-Z_][A-Z0-9_]*$|\$\d$|[a-z+]+:|[\w.]+\]?[(\[]|(?i:x{3,}|your[_-]))`)
	// Words joined as programs and vaults join them: DB_PASSWORD_2, cfg.password, prod/db-v2.
	joinedName   = re(`^(?:[A-Z]+\d{0,2}(?:_[A-Z]*\d{0,2})+|[A-Za-z]+\d{0,2}(?:[._/-]+(?:[A-Za-z]+\d{0,2}|\d{1,2}))+)$`)
	portAndQuery = re(`^\d+[?#]\w+=`)
	// The name of a secret that AWS keeps, which reads like an assignment.
	secretsARN = re(`arn:[\w-]+:secretsmanager:\S*:secret:[\w/+=.@-]+`)
	// What stands where a value would, without being one.
	standIn = re(`(?i)^(?:\w*(?:password|passwd|passphrase|pwd)|pass|pw|secret|none|null|nil|true|false|required|optional|redacted|hidden|string|str|text|env|ask|prompt)$`)
	// Names of standards, amounts and dates, which follow "password" in prose.
	technical = re(`(?i)^(?:(?:sha|md|aes|argon|pbkdf|base|utf|oauth|rsa|hs|rs|iso|rfc|v)-?\d+[a-z]*(?:-\w+)*|\d+[+-]?(?:-?[a-z]+)?|\d+(?:[./-]\d+)+)$`)
)

func trim(s string) string { return strings.TrimRight(s, ".:)]}>") }

// literal accepts whatever is not plainly a pointer to a value.
func literal(s string) bool {
	bare := trim(s)
	variable := joinedName.MatchString(bare) && (bare == strings.ToUpper(bare) || !hasDigit(bare) && mentionsStore(bare))
	return bare != "" && !variable && !reference.MatchString(s) && !standIn.MatchString(bare)
}

func mentionsStore(s string) bool {
	return containsAny(strings.ToLower(s), []string{"pass", "pwd", "env", "vault", "config", "settings"})
}

// bareLiteral is for a value without quotes, which in code is often a variable.
func bareLiteral(s string) bool { return literal(s) && len(s) >= 4 && !joinedName.MatchString(trim(s)) }

// passwordLike tells a password from the next word of a sentence.
func passwordLike(s string) bool {
	bare := trim(s)
	if len(bare) >= 6 && strings.Trim(bare, "0123456789") == "" {
		return true
	}
	place := joinedName.MatchString(bare) && mentionsStore(bare)
	return len(bare) >= 6 && literal(s) && hasLetter(bare) && !technical.MatchString(bare) &&
		(hasDigit(bare) && !place || strings.ContainsAny(bare[:len(bare)-1], "!@#$%^"))
}

// random accepts what a machine would draw, and no name that a person would choose.
func random(s string) bool {
	bare := trim(s)
	return len(bare) >= 10 && literal(s) && !technical.MatchString(bare) &&
		(hasDigit(bare) && hasLetter(bare) && !joinedName.MatchString(bare) || changesCaseOften(bare))
}

// issued judges what follows a vendor's prefix, which is evidence already.
func issued(s string) bool {
	longest := 0
	for part := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == '-' || r == '_' }) {
		longest = max(longest, len(part))
	}
	return strings.Trim(s, "xX_-") != "" && (longest >= 16 || hasDigit(s) && !joinedName.MatchString(s))
}

func changesCaseOften(s string) bool {
	changes := 0
	for i := 1; i < len(s); i++ {
		if unicode.IsLower(rune(s[i-1])) && unicode.IsUpper(rune(s[i])) {
			changes++
		}
	}
	return len(s) >= 20 && changes*5 > len(s)
}

func hasDigit(s string) bool  { return strings.ContainsAny(s, "0123456789") }
func hasLetter(s string) bool { return strings.ContainsFunc(s, unicode.IsLetter) }
