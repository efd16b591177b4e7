# Authority's settings. Each is shown with its default, commented out: to change
# one, remove the "#" before it.
#
# A flag of `authority serve` wins over a variable, and a variable over this
# file. The variable for ask.timeout is AUTHORITY_ASK_TIMEOUT, and so on. A
# dotted name may also be written as nested groups.
#
# A length of time is written 30s, 90m, 1h30m or 2d; a bare number is minutes.

# --- The service. Restart it after changing realm, listen or advertise.

# The name of this authority and its log.
#realm: default

# Also serve other machines, over TLS, on host:port such as 0.0.0.0:4222.
# Without it, the only way in is the Unix socket in this folder.
#listen: ""

# The names or addresses by which other machines reach this one.
#advertise: []

# Let an agent's hook, or a command that needs the service, start it when it is
# not running. Neither does after `authority stop`.
#autostart: true

# Serve Prometheus metrics and /healthz, over plain HTTP, such as on 127.0.0.1:9464.
#metrics.listen: ""

# How much the service says of itself: debug, info, warn or error.
#log_level: info

# --- The log. Restart the service after changing these.

# How long events are kept, such as 365d. Older ones are dropped for good.
#retention: off

# A folder to which events are copied before they are dropped.
#archive: ""

# --- Asks

# When nobody is there to answer: deny at once, or wait until ask.timeout.
#ask.unattended: deny

# How long an ask stays open before it is denied.
#ask.timeout: 10m

# How long a link may take before it counts as having deferred.
#link.timeout: 30s

# Links that the service runs: links.NAME.command is a program that stays
# connected, and links.NAME.exec one that is run for each ask. Each is a list,
# such as [sh, /home/me/no-publish.sh]. The policy's authorizerChain must name it.

# --- The guard: a tripwire against accidents, not a sandbox

# When it is on: always, yolo-only or off.
#guard.mode: always

# More checks: secrets (reading the protected paths) and work-loss (git commands
# that destroy work).
#guard.packs: []

# This many denials by the guard end a yolo window; 0 is never.
#guard.max_strikes: 3

# Your own paths to protect from any change, such as [~/notes, /srv/data].
#guard.protected_paths: []

# Your own regular expressions for commands to deny, in single quotes, such as
# ['^terraform\s+destroy'].
#guard.patterns: []

# Set these to false to switch off the built-in commands or protected paths.
#guard.builtin_commands: true
#guard.builtin_paths: true

# --- Notifications. `authority notify test` tries each channel.
#
# The events are armed, disarmed:manual, disarmed:expired, disarmed:strikes,
# guard-denied, idle and ask-waiting; "disarmed" and "all" stand for several.

# The desktop of this machine, through notify-send or osascript.
#notify.desktop.enabled: true
#notify.desktop.events: [ask-waiting]

# Your own program in place of those, such as [/usr/local/bin/page-me, --quiet].
# No shell reads it. The title and the text are added as two arguments.
#notify.desktop.command: []

# A webhook is on once it has an address. Its format is json, slack or ntfy, and
# the token, if any, is sent as a bearer token.
#notify.webhook.url: ""
#notify.webhook.format: json
#notify.webhook.token: ""
#notify.webhook.events: [all]

# E-mail is on once it has a server and somebody to write to.
#notify.email.host: ""
#notify.email.to: []
#notify.email.events: [all]

# The sender; by default the first address of notify.email.to.
#notify.email.from: ""

# starttls (port 587), implicit (465) or none (25, and never with a password).
# Each follows the other; with neither it is starttls.
#notify.email.tls: ""
#notify.email.port: ""

# Put the password in quotes, or in AUTHORITY_NOTIFY_EMAIL_PASSWORD.
#notify.email.username: ""
#notify.email.password: ""

# PEM certificates to trust in place of the system's, for a private server.
#notify.email.ca_file: ""

# Answers from Slack, by Socket Mode: on once it has a channel, by its id. Each
# member answers as one operator, as in {U012AB3CD: dev1-operator}. The tokens may
# be in AUTHORITY_CHAT_SLACK_APP_TOKEN and AUTHORITY_CHAT_SLACK_BOT_TOKEN.
#chat.slack.channel: ""
#chat.slack.users: {}
#chat.slack.app_token: ""
#chat.slack.bot_token: ""
#chat.slack.server: https://slack.com

# Answers from ntfy's buttons: on once it has a server, such as https://ntfy.sh.
# Anyone who can read the topic, which is in keys/ntfy-topic, answers as this operator.
#chat.ntfy.server: ""
#chat.ntfy.operator: operator

# The address by which your phone reaches `authority web`, through a tunnel or
# proxy. It is the default of --public-url, and notifications link to it.
#web.public_url: ""
