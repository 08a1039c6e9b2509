package config

import (
	"testing"

	"github.com/spf13/pflag"
)

func TestTokensFlag(t *testing.T) {
	const refused Tokens = -1
	for arg, want := range map[string]Tokens{
		"8192": 8192, "32k": 32768, "32K": 32768, "0": 0, "010": 10,
		"": refused, "k": refused, "-1": refused, "1.5k": refused, "16,000": refused, "16.000": refused,
		"32kb": refused, "2097152k": refused, "99999999999999999999": refused,
	} {
		got := refused
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.Var(&got, "window", "")
		if err := flags.Set("window", arg); got != want || (err != nil) != (want == refused) {
			t.Errorf("--window %q = %v, %v; want %v", arg, got, err, want)
		}
	}
}
