openapi: 3.1.0
info:
  title: Martlet
  version: "2"
  description: Rooms, WHIP, WHEP and monitoring. Every route allows any origin, and answers OPTIONS without a token.
servers:
  - url: http://127.0.0.1:4600
security:
  - token: []

paths:
  /v2/rooms:
    post:
      operationId: createRoom
      summary: Create a room, or get the one that has this custom ID
      description: Needs a token without `roomId`. The body may be empty, and unknown fields are ignored.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                customRoomId: { type: [string, integer, "null"], description: At most 256 bytes }
      responses:
        "200": { $ref: "#/components/responses/Room" }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: listRooms
      summary: List rooms, newest first
      description: Needs an admin's token.
      parameters:
        - { name: page, in: query, schema: { type: integer, minimum: 1, default: 1 } }
        - { name: perPage, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 20 } }
      responses:
        "200":
          description: A page of rooms
          content:
            application/json:
              schema:
                type: object
                required: [pageInfo, data]
                properties:
                  pageInfo:
                    type: object
                    required: [currentPage, perPage, lastPage, total]
                    properties:
                      currentPage: { type: integer }
                      perPage: { type: integer }
                      lastPage: { type: integer }
                      total: { type: integer }
                  data: { type: array, items: { $ref: "#/components/schemas/Room" } }
        default: { $ref: "#/components/responses/Error" }

  /v2/rooms/{id}:
    parameters:
      - $ref: "#/components/parameters/Room"
    get:
      operationId: getRoom
      summary: Get a room, even a deactivated one
      responses:
        "200": { $ref: "#/components/responses/Room" }
        default: { $ref: "#/components/responses/Error" }

  /v2/rooms/validate/{id}:
    parameters:
      - $ref: "#/components/parameters/Room"
    get:
      operationId: validateRoom
      summary: Get a room that can be joined
      description: A deactivated room gives 400 `room_disabled`.
      responses:
        "200": { $ref: "#/components/responses/Room" }
        default: { $ref: "#/components/responses/Error" }

  /v2/rooms/deactivate:
    post:
      operationId: deactivateRoom
      summary: End a room's meeting, and shut the room for good
      description: Needs an admin's token.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [roomId]
              properties:
                roomId: { type: [string, integer] }
      responses:
        "200": { $ref: "#/components/responses/Room" }
        default: { $ref: "#/components/responses/Error" }

  /v2/rooms/{id}/invites:
    parameters:
      - $ref: "#/components/parameters/Room"
    post:
      operationId: invite
      summary: Make a guest's token and link for this room
      description: Needs `allow_join` in this room, and no `guest`.
      responses:
        "200":
          description: The invitation, which lasts 24 hours or until the asker's token expires
          content:
            application/json:
              schema:
                type: object
                required: [token, url, expiresAt]
                properties:
                  token: { type: string }
                  url: { type: string, format: uri }
                  expiresAt: { type: string, format: date-time }
        default: { $ref: "#/components/responses/Error" }

  /v2/rooms/{id}/whip:
    parameters:
      - $ref: "#/components/parameters/Room"
    post:
      operationId: publish
      summary: Publish by WHIP, as a participant
      description: Needs `allow_join`, and no `view_only`.
      parameters:
        - { name: participantId, in: query, schema: { type: string }, description: If the token names none }
        - { name: name, in: query, schema: { type: string }, description: What the others see }
      requestBody: { $ref: "#/components/requestBodies/Offer" }
      responses:
        "201": { $ref: "#/components/responses/Answer" }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: probeWhip
      summary: Probe the endpoint
      security: []
      responses:
        "204": { description: It takes offers }

  /v2/rooms/{id}/whep:
    parameters:
      - $ref: "#/components/parameters/Room"
    post:
      operationId: watchSpeaker
      summary: Play whoever speaks, by WHEP
      description: Needs `allow_join`.
      requestBody: { $ref: "#/components/requestBodies/Offer" }
      responses:
        "201": { $ref: "#/components/responses/Answer" }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: probeWhep
      summary: Probe the endpoint
      security: []
      responses:
        "204": { description: It takes offers }

  /v2/rooms/{id}/whep/{participantId}:
    parameters:
      - $ref: "#/components/parameters/Room"
      - { name: participantId, in: path, required: true, schema: { type: string } }
    post:
      operationId: watchParticipant
      summary: Play one participant by WHEP, whenever they are there
      description: Needs `allow_join`.
      requestBody: { $ref: "#/components/requestBodies/Offer" }
      responses:
        "201": { $ref: "#/components/responses/Answer" }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: probeParticipantWhep
      summary: Probe the endpoint
      security: []
      responses:
        "204": { description: It takes offers }

  /v2/connections/{id}:
    description: The `Location` of a WHIP or WHEP answer. It cannot be guessed, and needs no token.
    parameters:
      - { name: id, in: path, required: true, schema: { type: string } }
    get:
      operationId: probeConnection
      summary: Ask whether the connection lasts
      security: []
      responses:
        "204": { description: It does }
        default: { $ref: "#/components/responses/Error" }
    patch:
      operationId: patchConnection
      summary: Trickle candidates, or restart ICE
      security: []
      parameters:
        - { name: If-Match, in: header, required: true, schema: { type: string }, description: The ETag or `*` }
      requestBody:
        required: true
        content:
          application/trickle-ice-sdpfrag: { schema: { type: string } }
      responses:
        "200":
          description: ICE has restarted, with these credentials and candidates
          headers:
            ETag: { schema: { type: string } }
          content:
            application/trickle-ice-sdpfrag: { schema: { type: string } }
        "204": { description: The candidates were taken }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: deleteConnection
      summary: End the connection
      security: []
      responses:
        "200": { description: It has ended }
        default: { $ref: "#/components/responses/Error" }

  /v2/signal:
    get:
      operationId: signal
      summary: Open the meeting WebSocket
      description: The token goes in the `join` request. See protocol.md.
      security: []
      responses:
        "101": { description: The socket is open }
        default: { $ref: "#/components/responses/Error" }

  /healthz:
    get:
      operationId: health
      summary: Ask whether the process answers
      security: []
      responses:
        "200": { description: It does }

  /readyz:
    get:
      operationId: readiness
      summary: Ask whether people can join
      security: []
      responses:
        "200": { description: They can }
        default: { $ref: "#/components/responses/Error" }

  /metrics:
    get:
      operationId: metrics
      summary: Read the metrics
      description: Needs an operator's token.
      responses:
        "200":
          description: Prometheus's text format
          content:
            text/plain: { schema: { type: string } }
        default: { $ref: "#/components/responses/Error" }

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      bearerFormat: JWT
      description: An HS256 token, with or without the word `Bearer`. See tokens.md.

  parameters:
    Room:
      name: id
      in: path
      required: true
      schema: { type: string }
      description: The room's custom ID, or its ID in any letter case, with spaces or nothing for the dashes

  requestBodies:
    Offer:
      required: true
      content:
        application/sdp: { schema: { type: string } }

  responses:
    Room:
      description: The room
      content:
        application/json: { schema: { $ref: "#/components/schemas/Room" } }
    Answer:
      description: The answer, with all of the server's candidates
      headers:
        Location: { schema: { type: string, format: uri } }
        ETag: { schema: { type: string } }
        Link: { schema: { type: string }, description: One for each TURN URL }
      content:
        application/sdp: { schema: { type: string } }
    Error:
      description: A refusal. rest.md lists the codes
      content:
        application/json:
          schema:
            type: object
            required: [statusCode, error, code]
            properties:
              statusCode: { type: integer }
              error: { type: string, description: For people }
              code: { type: string, description: For programs }

  schemas:
    Room:
      type: object
      required: [roomId, id, disabled, createdAt, updatedAt, userId, user, links]
      properties:
        roomId: { type: string, examples: [k3vq-8dmx-2hpa] }
        customRoomId: { type: string }
        id: { type: string, description: The record's own ID }
        disabled: { type: boolean }
        createdAt: { type: string, format: date-time }
        updatedAt: { type: string, format: date-time }
        userId: { type: string, description: The API key }
        user: { type: object, description: Its `id` is the API key }
        links:
          type: object
          properties:
            get_room: { type: string, format: uri }
            get_session: { type: string, format: uri }
        meetingId: { type: string, description: "`roomId` again, in the reply to deactivating" }
        userMeetingId: { type: string, description: "`customRoomId` again, in the reply to deactivating" }
