openapi: 3.0.3
info:
  title: seqlease
  version: "1"
  description: Unique business numbers. A body is at most 64 KiB. Every answer is sent with `Cache-Control` set to `no-store`.
servers:
  - url: http://127.0.0.1:8080
security:
  - token: []
  - {}
paths:
  /v1/rules/{id}/next:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: next
      summary: Issue numbers with consecutive serials, all or none
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NextRequest"}
      responses:
        "200":
          description: The numbers, in rising order
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Numbers"}
        default: {$ref: "#/components/responses/Problem"}
  /seqno:
    parameters:
      - {name: sysTemNo, in: query, schema: {type: string}, description: "With it the rule id is `sysTemNo.seqName`"}
      - {name: seqName, in: query, schema: {type: string}, description: Required here or in the body}
      - {name: iVar, in: query, schema: {type: string}, description: Bound if the rule has a variable of this name}
    get:
      operationId: seqnoGet
      summary: Issue one number as text. HEAD issues none
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: seqnoPost
      summary: Issue one number as text
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              properties:
                sysTemNo: {type: string}
                seqName: {type: string}
                iVar: {type: string}
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/rules:
    get:
      operationId: listRules
      summary: List the rules of the file and the store, in order of id
      parameters:
        - {name: prefix, in: query, schema: {type: string}, description: Start of the id}
        - {name: key, in: query, schema: {type: string}, description: "The rule's `key`, or the key of today's counter"}
        - {name: reset, in: query, schema: {$ref: "#/components/schemas/Reset"}}
        - {name: width_above, in: query, schema: {type: integer, minimum: 1, maximum: 99}}
        - {name: width_below, in: query, schema: {type: integer, minimum: 1, maximum: 99}}
        - {name: after, in: query, schema: {type: string}, description: "`next` of the page before"}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Page"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/rules/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getRule
      summary: Get a rule as it was written
      responses:
        "200": {$ref: "#/components/responses/Rule"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: putRule
      summary: Create or replace a stored rule
      security: [{adminToken: []}]
      parameters:
        - {$ref: "#/components/parameters/ifMatch"}
        - {name: If-None-Match, in: header, schema: {type: string}, description: "`*` to create only"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Rule"}
      responses:
        "200": {$ref: "#/components/responses/Rule"}
        "201": {$ref: "#/components/responses/Rule"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteRule
      summary: Delete a stored rule. Its counters stay
      security: [{adminToken: []}]
      parameters:
        - {$ref: "#/components/parameters/ifMatch"}
        - {name: forget, in: query, schema: {type: boolean}, description: Also let later rules print its numbers again}
      responses:
        "204": {description: Deleted}
        default: {$ref: "#/components/responses/Problem"}
  /v1/rules/{id}/preview:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: preview
      summary: Show what a rule does, without using a number
      parameters:
        - {name: at, in: query, schema: {$ref: "#/components/schemas/Time"}}
        - {name: var, in: query, schema: {type: array, items: {type: string, example: site=SH}}}
      responses:
        "200":
          description: The preview
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Preview"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/rules/{id}/parse:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: parse
      summary: Read a number back and verify its check digits
      parameters:
        - {name: number, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: What the number says
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Parsed"}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: health
      summary: The process is up
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
  /readyz:
    get:
      operationId: ready
      summary: There is stock to serve, or Redis answers
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "SEQLEASE_TOKEN, if the server has one, or the admin token"}
    adminToken: {type: http, scheme: bearer, description: SEQLEASE_ADMIN_TOKEN}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}, description: At most 128 bytes of UTF-8}
    ifMatch: {name: If-Match, in: header, schema: {type: string}, description: The ETag that the editor read}
  responses:
    Text:
      description: Plain text
      content:
        text/plain:
          schema: {type: string}
    Rule:
      description: The rule
      headers:
        ETag: {schema: {type: string}, description: The revision. A rule from the config file has none}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Rule"}
    Problem:
      description: An error. A 503 comes with Retry-After
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
  schemas:
    Time:
      type: string
      description: RFC 3339; a date and time in the rule's zone; or a date, for the start of that business day
      example: "2026-03-31"
    Reset: {type: string, enum: [hour, day, week, month, year, never]}
    NextRequest:
      type: object
      additionalProperties: false
      properties:
        count: {type: integer, minimum: 1, maximum: 10000, default: 1}
        vars: {type: object, additionalProperties: {type: string}}
        at: {$ref: "#/components/schemas/Time"}
    Numbers:
      type: object
      required: [numbers]
      properties:
        numbers: {type: array, items: {type: string}}
    Rule:
      type: object
      additionalProperties: false
      required: [pattern]
      properties:
        pattern: {type: string, example: "SO{date:yyyyMMdd}{serial:6}"}
        name: {type: string}
        reset: {$ref: "#/components/schemas/Reset"}
        zone: {type: string, example: Asia/Shanghai}
        day_start: {type: string, example: "04:00"}
        year_start: {type: integer, minimum: 1, maximum: 12}
        start: {type: integer, format: int64, minimum: 1}
        key: {type: string}
        retain: {type: string, example: 30d}
        length: {type: integer, minimum: 1}
        max_length: {type: integer, minimum: 1}
        overflow: {type: string, enum: [error, widen]}
        ordered: {type: boolean}
        allow_overlap: {type: boolean}
        lease: {$ref: "#/components/schemas/Lease"}
        on_loss: {type: string, enum: [skip, refuse]}
        loss_skip: {type: integer, format: int64, minimum: 1}
    Lease:
      type: object
      additionalProperties: false
      properties:
        size: {type: integer, minimum: 1}
        min: {type: integer, minimum: 1}
        max: {type: integer, minimum: 1}
        horizon: {type: string, example: 30s}
    Page:
      type: object
      required: [rules, total]
      properties:
        total: {type: integer}
        next: {type: string, description: Absent on the last page}
        rules:
          type: array
          items:
            type: object
            required: [id, source]
            properties:
              id: {type: string}
              source: {type: string, enum: [file, store]}
              revision: {type: string}
              rule: {$ref: "#/components/schemas/Rule"}
              error: {type: string, description: "Why the rule cannot be used, in place of `rule`"}
    Preview:
      type: object
      required: [sample, capacity, reset]
      properties:
        sample: {type: string}
        key: {type: string}
        capacity: {type: integer, format: int64}
        reset: {$ref: "#/components/schemas/Reset"}
        next_reset: {type: string, format: date-time}
    Parsed:
      type: object
      properties:
        date: {type: string, format: date}
        time: {type: string, format: date-time}
        vars: {type: object, additionalProperties: {type: string}}
        serial: {type: integer, format: int64}
        random: {type: string}
    Problem:
      type: object
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
        code:
          type: string
          enum: [invalid_request, invalid_rule, invalid_variable, invalid_time, invalid_number, period_expired,
            unauthorized, forbidden, not_found, unknown_rule, method_not_allowed, exhausted, conflict, overlap, broken_rule,
            precondition_failed, too_large, internal, no_store, unavailable, counter_lost, bad_counter]
