# A library's gate. It uses every key of the public interface.
database: sqlite:///data/library.db
listen: 127.0.0.1:9100
public_url: https://gate.library.example
signing_key: {file: keys/signing}
vault: {url: "https://127.0.0.1:8200", token: {env: VAULT_TOKEN}}
sign_in:
  issuer: https://127.0.0.1:8443
  client_id: gate
  client_secret: {vault: "kv/gate#oidc"}
policy_source: file
retention: 400d
log_level: info

connections:
  staff:
    type: slack
    bot_token: {env: STAFF_BOT}
    app_token: {env: STAFF_APP}
    api_url: https://127.0.0.1:8001/api/
    link_by_email: [library.example]
  guild:
    type: discord
    token: {env: GUILD}
    api_url: https://127.0.0.1:8002/api/v10
  loans: &gravitee
    type: gravitee
    url: https://127.0.0.1:8003/management
    token: {file: keys/gravitee}
    ca_file: keys/ca.pem
    organization: city
    environment: live
    api: loans-api
    min_ttl: 2d
    max_ttl: 60d
    allow_no_expiry: true
    timeout: 5s
    check_window: 3m
  holds:
    <<: *gravitee
    api: holds-api
  minutes:
    type: setspark
    principal: clerk
    url: https://127.0.0.1:8004
    token: {file: keys/minutes}
  notes:
    type: setspark
    principal: clerk
    local: {approvers: [ines]}
  brain:
    type: model
    model: openai:small
    api_key: {env: MODEL_KEY}
    url: http://127.0.0.1:8005/v1
  fines:
    type: http
    url: http://127.0.0.1:8006
    token: {env: FINES}
    allow_http: true
    actions:
      waive:
        arguments: {fine: string, pence: integer}
        inspect: {path: "/fines/{fine}", show: [reader, state]}
        send: {method: POST, path: "/fines/{fine}/waiver"}
        done_when: target.state == "WAIVED"
      charge:
        arguments: {reader: string}
        send: {method: POST, path: /fines}
        idempotency_header: Idempotency-Key

people:
  ana: {name: Ana Muñoz, email: ana@library.example, accounts: {staff: U0ANA}}
  ines:
    name: Inès Roy
    email: ines@library.example
    accounts: {staff: U0INES, guild: "700100200300400500"}
    admin: true
  tom: {name: Tom Bell}

scopes:
  access:
    requesters: everyone
    approvers: [ines, tom]
    auditors: [ana]
    max_open_tickets: 40
    actions:
      loans.inspect_subscription: allow
      loans.accept_subscription:
        approvals: 2
        requester_may_approve: true
        decide_within: 3d
        remind_every: 12h
  desk:
    requesters: [ana]
    approvers: [ines]
    cards: {connection: staff, channel: C0DESK}
    actions:
      minutes.*: allow
      fines.waive: {approvals: 1, allow_when: "args.pence <= 200"}

agents:
  porter: {scope: access, calls_per_minute: 30}
  clerk:
    scope: desk
    model: brain
    instructions: Keep the minutes.

conversations:
  keys:
    kind: tickets
    connection: staff
    channel: C0KEYS
    run_as: porter
    actions: [loans.accept_subscription]
    open_from: marked_threads
    root_from: U0INTAKE
    match: ["(?i)api key"]
    address_from: U0ROTA
    review_room: C0BACKROOM
    close_with: [lock]
    close_after: 5d
  board:
    kind: chat
    connection: guild
    channel: "700100200300400999"
    run_as: clerk
    respond_to: everything
