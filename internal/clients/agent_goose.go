package clients

// goose.
func init() {
	register(agent{
		name:    "goose",
		signs:   []string{"agent called goose"},
		blocks:  tags(passing, "turn-context", "info-msg"),
		folders: patterns(`<working-directory>(?P<path>[^<\n]+)`),
		statuses: []status{
			{pattern: re(`^(?:The tool call returned the following error:\s*(?:-?\d+: )?)?The user has declined to run this tool`), outcome: Refused},
			{pattern: re(`^The tool call returned the following error:`), outcome: Failed},
		},
	})
}
