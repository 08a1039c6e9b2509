version: 2
project_name: handoff

before:
  hooks: [bash .ci/extras]

builds:
  - main: ./cmd/handoff
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
  - format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README*.md
      - CONTRIBUTING.md
      - docs/*
      - examples/*
      - src: bin/NOTICES.txt
        strip_parent: true
      - src: bin/completions/*
        dst: completions
        strip_parent: true

# The DSH tarball holds every binary. This step is the one that runs after all
# the builds and adds its output to the release and the checksums.
sboms:
  - id: dsh
    artifacts: any
    documents: ["handoff-dsh-{{ .Version }}.tgz"]
    cmd: bash
    args:
      - ../.ci/pack-dsh
      - $document
      - "{{ .Runtime.Goos }}_{{ .Runtime.Goarch }}"
      - "{{ if not .IsSnapshot }}{{ .Version }}{{ end }}"
