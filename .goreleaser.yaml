# goreleaser release --clean              builds a tagged release into dist/
# goreleaser release --clean --snapshot   builds the commit as it is
version: 2
project_name: authority

before:
  hooks:
    - sh -c 'mkdir -p bin/completions && for shell in bash zsh fish; do go run ./cmd/authority completion $shell >bin/completions/authority.$shell; done'

builds:
  - &program
    id: authority
    main: ./cmd/authority
    binary: authority
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/agent-authority/authority/internal/base/version.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin]
    goarch: [amd64, arm64]
  - <<: *program
    id: agent-shim
    main: ./cmd/agent-shim
    binary: agent-shim
  - <<: *program
    id: authority-reviewer
    main: ./cmd/authority-reviewer
    binary: authority-reviewer

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - docs
      - config/authority.yaml
      - config/services
      - { src: bin/completions/*, dst: completions }

nfpms:
  - formats: [deb]
    description: One permission service for all the coding agents that a person or team runs
    homepage: https://github.com/agent-authority/authority
    maintainer: The Authority authors
    license: MIT
    section: devel
    dependencies: [git]
    recommends: [bubblewrap]
    contents:
      - { src: bin/completions/authority.bash, dst: /usr/share/bash-completion/completions/authority }
      - { src: bin/completions/authority.zsh, dst: /usr/share/zsh/vendor-completions/_authority }
      - { src: bin/completions/authority.fish, dst: /usr/share/fish/vendor_completions.d/authority.fish }
      - { src: config/services/authority.service, dst: /usr/lib/systemd/user/authority.service }
      - { src: config/services/authority-server.service, dst: /usr/lib/systemd/system/authority-server.service }
      - { src: config/authority.yaml, dst: /usr/share/doc/authority/authority.yaml }
      - { src: LICENSE, dst: /usr/share/doc/authority/copyright }
      - { src: docs, dst: /usr/share/doc/authority/docs, type: tree }

snapshot:
  version_template: "{{ incpatch .Version }}-next.{{ .ShortCommit }}"

changelog:
  disable: true

release:
  disable: true
