# command-compact stays: /compact goes to whichever row provides compaction.
- id: compaction-basic
  disabled: true
- id: tool-result-pruner
  disabled: true

- insert:
    - id: handoff-compaction
      name: handoff-dsh
      config:
        auto: true
        fitToWindow: true
        thresholdRatio: 0.8
        retainTokens: 16000
        maxTokens: 8192
        compactionRetries: 1
        maxOverflowRetries: 1
        summarizationProvider: ""
        summarizationModel: ""
        modelPolicies: []
        summarize: auto
        fallback: true
        tools:
          shorten: auto
          drop: []

    - id: auto-summary
      name: handoff-dsh/relay
      config:
        thresholdTokens: 100000000
        metric: total
        onlyCompletedTurns: true
        summarizeSubagentSessions: false
        maxConsecutiveFailures: 3
        dryRun: false
        summary:
          provider: ""
          model: ""
          maxInputChars: 48000
          maxOutputTokens: 4096
          timeoutMs: 120000
        handoff:
          provider: spawn
          delivery: parent
          labelPrefix: handoff
          promptTemplate: ""
