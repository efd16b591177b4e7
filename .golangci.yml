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
        # Imports point up the list in docs/architecture.md: no folder imports a later one.
        ruleset:    { files: ["**/internal/base/**", "!$test"], deny: [{ pkg: github.com/agent-authority/authority/internal/ruleset }] }
        judge:      { files: ["**/internal/{base,ruleset}/**", "!$test"], deny: [{ pkg: github.com/agent-authority/authority/internal/judge }] }
        events:     { files: ["**/internal/{base,ruleset,judge}/**", "!$test"], deny: [{ pkg: github.com/agent-authority/authority/internal/events }] }
        projection: { files: ["**/internal/{base,ruleset,judge,events}/**", "!$test"], deny: [{ pkg: github.com/agent-authority/authority/internal/projection }] }
        conn:       { files: ["**/internal/{base,ruleset,judge,events,projection}/**", "!$test"], deny: [{ pkg: github.com/agent-authority/authority/internal/conn }] }
        ledger:     { files: ["**/internal/{base,ruleset,judge,events,projection,conn}/**", "!$test"], deny: [{ pkg: github.com/agent-authority/authority/internal/ledger }] }
        chain:      { files: ["**/internal/{base,ruleset,judge,events,projection,conn,ledger}/**", "!$test"], deny: [{ pkg: github.com/agent-authority/authority/internal/chain }] }
        service:    { files: ["**/internal/{base,ruleset,judge,events,projection,conn,ledger,chain}/**", "!$test"], deny: [{ pkg: github.com/agent-authority/authority/internal/service }] }
        agent:      { files: ["**/internal/{base,ruleset,judge,events,projection,conn,ledger,chain,service}/**", "!$test"], deny: [{ pkg: github.com/agent-authority/authority/internal/agent }] }
        audit:      { files: ["**/internal/{base,ruleset,judge,events,projection,conn,ledger,chain,service,agent}/**", "!$test"], deny: [{ pkg: github.com/agent-authority/authority/internal/audit }] }
        ui:         { files: ["**/internal/{base,ruleset,judge,events,projection,conn,ledger,chain,service,agent,audit}/**", "!$test"], deny: [{ pkg: github.com/agent-authority/authority/internal/ui }] }
        client:     { files: ["**/internal/{base,ruleset,judge,events,projection,conn,ledger,chain,service}/**", "!$test"], deny: [{ pkg: github.com/agent-authority/authority/client }] }
        test:       { files: ["**/{client,cmd,config,internal,protocol}/**", "!$test"], deny: [{ pkg: github.com/agent-authority/authority/test }] }
        # Only authority-reviewer links the providers' SDKs.
        providers:
          files: ["$all", "!**/internal/reviewer/**", "!**/cmd/authority-reviewer/**", "!$test"]
          deny:
            - pkg: github.com/anthropics
            - pkg: github.com/openai
            - pkg: github.com/agent-authority/authority/internal/reviewer
        # The pure packages may import only what is listed here, so a new
        # import of a disk, a network or NATS fails by default.
        pure:
          list-mode: strict
          files:
            - "**/protocol/*.go"
            - "**/internal/{ruleset,judge,events,projection,ledger/decide}/**"
            - "**/internal/base/{duration,fail,jsonc,jsonout,nearest,pathtext,shellquote,textfile,visible}/*.go"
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
            - io/fs$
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
            - github.com/hbollon/go-edlib$
            - github.com/oklog/ulid/v2$
            - github.com/tailscale/hujson$
            - golang.org/x/text/encoding$
            - golang.org/x/text/encoding/unicode$
            - mvdan.cc/sh/v3/expand$
            - mvdan.cc/sh/v3/pattern$
            - mvdan.cc/sh/v3/syntax$
            - github.com/agent-authority/authority/config$
            - github.com/agent-authority/authority/protocol$
            - github.com/agent-authority/authority/internal/base/duration$
            - github.com/agent-authority/authority/internal/base/fail$
            - github.com/agent-authority/authority/internal/base/json
            - github.com/agent-authority/authority/internal/base/nearest$
            - github.com/agent-authority/authority/internal/base/pathtext$
            - github.com/agent-authority/authority/internal/base/shellquote$
            - github.com/agent-authority/authority/internal/base/textfile$
            - github.com/agent-authority/authority/internal/base/visible$
            - github.com/agent-authority/authority/internal/ruleset
            - github.com/agent-authority/authority/internal/judge
            - github.com/agent-authority/authority/internal/events$
            - github.com/agent-authority/authority/internal/projection$
        protocol:
          files: ["**/protocol/*.go", "!$test"]
          deny:
            - pkg: github.com/agent-authority/authority
              desc: protocol imports nothing of ours
        shim:
          files:
            - "**/cmd/agent-shim/*.go"
            - "**/client/*.go"
            - "**/internal/{agent,conn/checkpoint,conn/creds,conn/facts,conn/home,conn/transport}/**"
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
            - pkg: github.com/agent-authority/authority/config
              desc: agent-shim judges nothing
            - pkg: github.com/agent-authority/authority/internal/judge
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
        - pattern: ^ulid\.(Now|Make|New|MustNew|MustNewDefault)$
          msg: a pure package is handed its ids
    misspell:
      ignore-rules: [alow, dney]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(protocol|internal/(ruleset|judge|events|projection|ledger/decide))/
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
