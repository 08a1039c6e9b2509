package clients

// aider. It rebuilds its examples, its map and the added files for each request.
func init() {
	register(agent{
		name:  "aider",
		signs: []string{"Act as an expert software developer.", "Act as an expert code analyst.", "Act as an expert architect engineer"},
		// The closing reminder, which is a system message or the end of the last user message.
		blocks: []block{
			{open: "# *SEARCH/REPLACE block* Rules:", kind: passing},
			{open: "# File editing rules:\n\nReturn edits similar to unified diffs", kind: passing},
			{open: "# V4A Diff Format Rules:", kind: passing},
			{open: "To suggest changes to a file you MUST return the entire content of the updated file.", kind: passing},
		},
		forms: []form{
			{prefix: "I switched to a new code base. Please don't consider the above files", live: WithAllBefore},
			{prefix: "Here are summaries of some files present in my git repo", live: WithReply},
			{prefix: "I am working with you on code in a git repository.\nHere are summaries", live: WithReply},
			{prefix: "Here are some READ ONLY files, provided for your reference.", live: WithReply},
			{prefix: "I have *added these files to the chat*", live: WithReply},
			{prefix: "These files have been *added these files to the chat*", live: WithReply},
			{prefix: "These are some files we have been discussing that we may want to edit", live: WithReply},
			{
				prefix: "I am not sharing ", live: WithReply,
				pattern: re(`^I am not sharing (?:the full contents of )?any files(?: that you can edit| with you)?(?: yet)?\.$`),
			},
			{prefix: "Don't try and edit any existing code without asking me to add the files to the chat!", live: WithReply},
			{prefix: "I spoke to you previously about a number of things.\n", live: WithReply},

			{prefix: "I committed the changes with git hash ", result: true},
			{prefix: "I updated the files.", pattern: re(`^I updated the files\.$`), result: true},
			{prefix: "# ", pattern: re(`^# \d+ SEARCH/REPLACE blocks? failed to match!`), result: true},
			{prefix: "I didn't see any properly formatted edits in your reply?!", result: true},
			{
				prefix: "I ran this command:\n\n", result: true,
				pattern: re(`(?s)^I ran this command:\n\n(?P<command>.+?)\n\nAnd got this output:\s*(?P<output>.*)`),
			},
			{prefix: "Output from ", suffix: "\n\n", pattern: re(`(?s)^Output from (?P<command>[^\n]+)\n?(?P<output>.*)`), result: true},
			{prefix: "# Fix any errors below, if possible."},
			{prefix: "I added these files to the chat: ", pattern: re(`\nLet me know if there are others we should add\.$`)},
			{prefix: "Here is the content of http", pattern: re(`^Here is the content of \S+:\n\n`)},
			{prefix: "I did `git reset --hard HEAD~1` to discard the last edits."},
			{prefix: "^C KeyboardInterrupt"},
		},
		textCalls: []textCall{
			{"edit", re("(?ms)^(?:```+\\w*\n)?(?P<path>[^\\s`]+)\n(?:```+\\w*\n)?<{5,9} SEARCH\n(?P<old>.*?)^={5,9}\n(?P<new>.*?)^>{5,9} REPLACE")},
			{"edit", re("(?m)^--- \\S+\n\\+\\+\\+ (?P<path>\\S+)\n@@")},
			{"write", re("(?ms)^(?P<path>[\\w./-]*\\w\\.\\w+)\n```+\\w*\n(?P<content>.*?)^```+$")},
		},
		statuses: []status{
			{pattern: re(`^(?:I committed the changes with git hash |I updated the files\.$)`), outcome: Succeeded, of: fileTools},
			{pattern: re(`^(?:# \d+ SEARCH/REPLACE blocks? failed to match|I didn't see any properly formatted edits)`), outcome: Failed, of: fileTools},
		},
	})
}
