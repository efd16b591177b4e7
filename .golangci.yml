version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      rules:
        # The pure packages may import only what is listed here, so a new
        # import of a disk, a network or NATS fails by default.
        pure:
          list-mode: strict
          files:
            - "**/protocol/*.go"
            - "**/internal/{access,decide,events,fail,guard,jsonc,judge,nearest,pathtext,projection,redact,ruleset,shell,shellquote,textfile,visible}/*.go"
            - "!$test"
          allow:
            - bytes$
            - cmp$
            - container/
            - crypto/aes$
            - crypto/cipher$
            - crypto/ed25519$
            - crypto/hmac$
            - crypto/sha256$
            - encoding
            - errors$
            - fmt$
            - io$
            - iter$
            - maps$
            - math$
            - math/bits$
            - net/netip$
            - net/url$
            - path$
            - reflect$
            - regexp
            - slices$
            - sort$
            - strconv$
            - strings$
            - sync$
            - time$
            - unicode
            - github.com/tailscale/hujson$
            - mvdan.cc/sh/v3/expand$
            - mvdan.cc/sh/v3/pattern$
            - mvdan.cc/sh/v3/syntax$
            - github.com/agent-authority/authority/protocol$
            - github.com/agent-authority/authority/internal/access$
            - github.com/agent-authority/authority/internal/events$
            - github.com/agent-authority/authority/internal/fail$
            - github.com/agent-authority/authority/internal/guard$
            - github.com/agent-authority/authority/internal/guard/places$
            - github.com/agent-authority/authority/internal/hosts/known$
            - github.com/agent-authority/authority/internal/jsonc$
            - github.com/agent-authority/authority/internal/judge$
            - github.com/agent-authority/authority/internal/nearest$
            - github.com/agent-authority/authority/internal/pathtext$
            - github.com/agent-authority/authority/internal/projection$
            - github.com/agent-authority/authority/internal/redact$
            - github.com/agent-authority/authority/internal/ruleset$
            - github.com/agent-authority/authority/internal/shell$
            - github.com/agent-authority/authority/internal/shellquote$
            - github.com/agent-authority/authority/internal/textfile$
            - github.com/agent-authority/authority/internal/visible$
        protocol:
          files: ["**/protocol/*.go", "!$test"]
          deny:
            - pkg: github.com/agent-authority/authority
              desc: protocol imports nothing of ours
        shim:
          files:
            - "**/cmd/agent-shim/*.go"
            - "**/client/*.go"
            - "**/internal/{creds,facts,home,hosts,link,shim,transport}/**"
            - "!$test"
          deny:
            - pkg: github.com/nats-io/nats-server
              desc: agent-shim starts on every tool call
            - pkg: github.com/spf13
              desc: agent-shim starts on every tool call
            - pkg: charm.land
              desc: agent-shim starts on every tool call
            - pkg: mvdan.cc/sh
              desc: agent-shim judges nothing
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: a pure package is handed the time
    misspell:
      ignore-rules: [alow, dney]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(protocol|internal/(access|decide|events|fail|guard|jsonc|judge|nearest|pathtext|projection|redact|ruleset|shell|textfile|visible))/
      - linters: [forbidigo, misspell]
        path: _test\.go$

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/agent-authority/authority]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
