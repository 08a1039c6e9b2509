# A llama.cpp server for the agent, and a second server that writes the
# handoffs for the smallest model. Every key is optional; see docs/configuration.md.

upstreams:
  default:
    url: http://127.0.0.1:8080
    models:
      qwen3-4b:
        window: 16k # use less than the server offers
  summarizer:
    url: http://127.0.0.1:8081
    apiKeyEnv: SUMMARIZER_API_KEY

history:
  tools: auto

tools:
  shorten: auto # or always, or never
  drop: [] # such as [webfetch], for tools that the model should not be shown

clients:
  injectedTags: [] # such as [build-status], if your agent adds <build-status> blocks
  maxRequestMB: 64 # a larger request is refused; warnings begin at half

compaction:
  thresholdRatio: 0.8
  retainTokens: 16000
  maxTokens: 8k
  summarize: auto # or always, to have the model write every handoff
  modelPolicies:
    - provider: default
      model: qwen3-4b
      retainRatio: 0.1
      summarizationProvider: summarizer
      summarizationModel: qwen3-32b
