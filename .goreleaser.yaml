# scripts/release builds from this. Nothing is published.
version: 2
project_name: winnow

builds:
  - main: ./cmd/winnow
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    ignore:
      - {goos: windows, goarch: arm64}
    flags: [-trimpath]
    # gRPC's own tracing is unused, and keeps the linker from dropping dead code.
    tags: [grpcnotrace]
    ldflags: ["-s -w -X main.version={{.Version}} -X main.commit={{.ShortCommit}}"]
    mod_timestamp: "{{.CommitTimestamp}}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files: [README.md, CHANGELOG.md, LICENSE, NOTICES.txt, scorer/NOTICE.md, docs]

nfpms:
  - formats: [deb]
    maintainer: The winnow project
    description: A proxy that keeps an LLM agent's prompts short, with nothing lost
    license: Apache-2.0
    section: utils
    file_name_template: "{{.ConventionalFileName}}"
    contents:
      - {src: LICENSE, dst: /usr/share/doc/winnow/copyright}
      - {src: NOTICES.txt, dst: /usr/share/doc/winnow/NOTICES.txt}
      - {src: README.md, dst: /usr/share/doc/winnow/README.md}
      - {src: docs, dst: /usr/share/doc/winnow/docs, type: tree}

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{incpatch .Version}}-dev.{{.ShortCommit}}"

changelog:
  disable: true

release:
  disable: true
