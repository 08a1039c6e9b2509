package clients

import (
	"slices"
	"strings"
)

const (
	secretName  = `[\w.-]*(?:passw(?:or)?d|passphrase|secret|token|api[_-]?key|access[_-]?key|private[_-]?key|credentials?|[_-](?:pass|pwd|key|pat|auth)|\bpass)`
	secretValue = `("[^"\n]*"?|'[^'\n]*'?|[^\s"'&;|]+)`
	knownKeys   = `\b((?:sk|pk|rk)[-_][\w-]{16,}|gh[pousr]_\w{16,}|github_pat_\w+|glpat-[\w-]+|xox[a-z]-[\w-]+|(?:hf|npm)_[A-Za-z0-9]{20,}|pypi-[\w-]{30,}|` +
		`A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]+\.[\w-]*)`
)

// secrets match a secret as their last group.
var secrets = patterns(
	`://[^\s/:@]*:([^\s/]+)@`,
	`://([\w-]{20,})@`,
	`(?i)(?:authorization|cookie)["']?: *(?:(?:bearer|basic|token) +)?([^"'\n]+)`,
	`(?i)\bbearer +([\w.~+/=-]{8,})`,
	`(?i)`+secretName+`(?:\\?["'])?(?:=|: +)`+secretValue,
	`(?i)`+secretName+`\\?":\\?"([^"\\\n]+)`,
	`(?i)(?:\s--?`+secretName+`|\b(?:set|config) +`+secretName+`|\bidentified by) +`+secretValue,
	`(?i)\bpassword +('[^'\n]*')`,
	`\b(?:curl|wget|http)\b[^\n|;]*? (?:-u|--user)[ =]?["']?[^\s:]+:([^\s"']+)`,
	`\b(?:mysql\w*|mariadb\S*)\b[^\n|;]*? -p`+secretValue,
	`\b(?:sshpass|login|mongo\w*)\b[^\n|;]*? -p ?`+secretValue,
	`\bredis-cli\b[^\n|;]*? -a +`+secretValue,
	`\b(?:echo|printf) +(?:-n +)?`+secretValue+` *\|[^\n|;]*(?:--password-stdin|--with-token|sudo -S|chpasswd)`,
	knownKeys,
	`(?s)PRIVATE KEY-----(.+)`,
)

// cues spare most commands the patterns: each of those needs one of these, in lower case.
var cues = strings.Fields(`:// auth cookie bearer pass secret token key credential pwd _pat -pat identified curl wget http mysql mariadb
	login mongo redis sudo sk- sk_ pk- pk_ rk- rk_ ghp_ gho_ ghu_ ghs_ ghr_ glpat xox hf_ npm_ pypi- akia asia aiza eyj`)

// Mask replaces the passwords, keys and tokens that it knows by their place or
// their shape. A reference to a variable stays.
func Mask(text string) string {
	if !hintsAtSecret(text) {
		return text
	}
	for _, secret := range secrets {
		var masked strings.Builder
		copied := 0
		for _, at := range secret.FindAllStringSubmatchIndex(text, -1) {
			start, end := at[len(at)-2], at[len(at)-1]
			if !strings.HasPrefix(strings.TrimPrefix(text[start:end], `"`), "$") {
				masked.WriteString(text[copied:start] + "***")
				copied = end
			}
		}
		if copied > 0 {
			text = masked.String() + text[copied:]
		}
	}
	return text
}

func hintsAtSecret(text string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc(cues, func(cue string) bool { return strings.Contains(lower, cue) })
}

// HoldsSecret reports whether text, such as a file's, has a literal that looks
// like a credential. Unlike Mask it spares code that only handles one.
func HoldsSecret(text string) bool {
	for line := range strings.Lines(text) {
		if hintsAtSecret(line) && literalSecret.MatchString(line) {
			return true
		}
	}
	return false
}

var literalSecret = re(`://[^\s/:@]*:[^\s/$@{]+@|PRIVATE KEY-----|` + knownKeys +
	`|(?i:` + secretName + `)["']?\s*[=:]\s*["']?[\w+/-]*\d[\w+/-]{5,}={0,2}["']?[,;]?\s*$` +
	`|(?i:passw(?:or)?d|passphrase|secret|api[_-]?key)["']?\s*[=:]\s*["'][^\s"'$<{][^\s"']{5,}["']` +
	`|\b[A-Z_]*(?:PASSWORD|PASSPHRASE|SECRET|TOKEN|_KEY)=[^\s"'$<{(][^\s(]{5,}\s*$`)

// IsSecret reports whether a word is a credential, by its shape or by its place
// in the text around it.
func IsSecret(word, around string) bool {
	if !hintsAtSecret(around) {
		return false
	}
	if HoldsSecret(around) {
		around = strings.ReplaceAll(around, " = ", "=") // as Mask knows it from commands
	} else if !strings.ContainsAny(word, "0123456789") {
		return false // more likely a variable
	}
	return strings.Count(Mask(around), word) < strings.Count(around, word)
}

// WithoutPrivateKeys returns text without the body of each private key. Its
// first line stays, for HoldsSecret to find.
func WithoutPrivateKeys(text string) string {
	if !strings.Contains(text, "PRIVATE KEY-----") {
		return text
	}
	return privateKey.ReplaceAllString(text, "$1")
}

var privateKey = re(`(?s)(BEGIN [A-Z ]*PRIVATE KEY-----).*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`)
