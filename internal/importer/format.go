package importer

import "io"

// A format is one way in which conversations are saved.
type format struct {
	// signs are what its first JSON value, or one of a log's first lines, has. Any one will do.
	signs []string
	// log is set if it has a record on each line.
	log bool

	// agent is the program that writes it, if only one does. It goes into session ids, so it never changes.
	agent string
	// dialect is that of its envelope, and of its events unless they are DSH's.
	dialect string
	read    func(*transcript, io.Reader) error

	// foreign names a format that is not read, but would pass for one that is.
	foreign string
}

// list names the member of the envelope that holds the messages.
func (f *format) list() string {
	if f.dialect == "responses" {
		return "input"
	}
	return "messages"
}

// Parts of the signs of bodies.
const (
	roles        = "[].role=system|[].role=developer|[].role=user|[].role=assistant|[].role=tool "
	toolTurns    = "[].role=tool|[].tool_calls[] "
	onlyOllama   = "options|think|keep_alive|format|[].tool_name=*|[].thinking=*|[].images[]=*"
	onlyMessages = "[].content[].type=tool_use|[].content[].type=tool_result|[].content[].thinking=*|[].content[].type=redacted_thinking|" +
		"[].content[].source{|tools[].input_schema|system=*|system[]"
	onlyResponses = "[].type=function_call|[].type=function_call_output|[].type=custom_tool_call|[].type=reasoning|" +
		"[].content[].type=input_text|[].content[].type=output_text|[].content[].type=input_image"
)

// formats are tried in order, so each comes before those that it resembles.
func formats() []format {
	return []format{
		{agent: "dsh", log: true, dialect: "chat", read: readDSH, signs: []string{"type=session version createdAt", "type=user/message"}},
		{agent: "pi", log: true, dialect: "messages", read: readPi, signs: []string{"type=session id timestamp cwd", "type=message parentId message.role"}},
		{agent: "codex", log: true, dialect: "responses", read: readCodex, signs: []string{"type=session_meta|type=response_item"}},
		{agent: "qwen", log: true, dialect: "messages", read: readQwen, signs: []string{"parentUuid message.parts|systemPayload"}},
		{agent: "claude", log: true, dialect: "messages", read: readClaude, signs: []string{"parentUuid|leafUuid", "type=user|type=assistant sessionId"}},
		{agent: "qwen", dialect: "messages", read: readGeminiDocument, signs: []string{"projectHash [].type=qwen"}},
		{agent: "gemini", dialect: "messages", read: readGeminiDocument, signs: []string{"projectHash messages"}},
		{agent: "gemini", log: true, dialect: "messages", read: readGeminiLog, signs: []string{"projectHash sessionId", "type=gemini id timestamp"}},
		{agent: "opencode", dialect: "messages", read: readOpencode, signs: []string{"[].info.role [].parts", "info.id info.projectID messages"}},
		{agent: "cline", dialect: "messages", read: readCline, signs: []string{"sessionId updated_at messages agent|origin"}},

		{foreign: "a list of the Vercel AI SDK's messages", signs: []string{"[].content[].type=tool-call|[].content[].type=tool-result", "[].role [].parts[].type ![].content"}},
		{foreign: "a conversation in the form of the Gemini API", signs: []string{"contents[].parts|history[].parts ![].content", "[].role [].parts ![].content"}},
		{foreign: "a conversation in the form of Bedrock's Converse API", signs: []string{"[].content[].toolUse|[].content[].toolResult", "[].role [].content[].text ![].content[].type ![].role=tool"}},
		{foreign: "a list of pi's messages without its log", signs: []string{"[].role=toolResult|[].content[].type=toolCall"}},
		{foreign: "a conversation of goose", signs: []string{"[].content[].type=toolRequest|conversation[].content[].type=toolRequest"}},
		{foreign: "a list of LangChain's messages", signs: []string{"[].type=human [].type=ai"}},
		{foreign: "the printed output of an agent, not its log", log: true, signs: []string{"type=system subtype=init", "type=thread.started"}},
		{foreign: "a rollout of an early Codex", log: true, signs: []string{"record_type=state"}},
		{foreign: "a mix of Chat Completions and Anthropic Messages", signs: []string{toolTurns + "[].content[].type=tool_use|[].content[].type=tool_result|system=*|system[]"}},
		{foreign: "a mix of Chat Completions and Responses", signs: []string{toolTurns + "input !messages"}},

		{dialect: "responses", read: readBody, signs: []string{roles + "input !messages", "[].role|[].call_id !messages " + onlyResponses}},
		{dialect: "responses", read: readPrompt, signs: []string{"model input=* !messages"}},
		{dialect: "chat", read: readBody, signs: []string{toolTurns + "[].tool_calls[].function.arguments=*|[].content[]"}},
		{dialect: "messages", read: readBody, signs: []string{roles + onlyMessages}},
		{dialect: "chat", read: readBody, signs: []string{roles + "[].content[]|[].reasoning_content=*"}},
		{dialect: "ollama", read: readBody, signs: []string{roles + onlyOllama}},
		{dialect: "chat", read: readBody, signs: []string{roles + "[].tool_calls[].type"}},
		{dialect: "ollama", read: readBody, signs: []string{roles + "[].tool_calls[].function.arguments{"}},
		{dialect: "chat", read: readBody, signs: []string{roles + "[].content|[].tool_calls"}},
	}
}
