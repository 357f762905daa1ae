# A coordinator with its dashboard, and agents. See docs/fleet.md.
#
#   scripts/build packages
#   docker compose up --detach --scale agent=4
#   docker compose exec -T coordinator reprise token create --role submit | reprise login
name: reprise

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  coordinator:
    <<: *service
    command:
      - reprise-entry
      - coordinator
      - --listen=0.0.0.0:7411
      - --dashboard=0.0.0.0:7412
      - --advertise=${REPRISE_HOST:-127.0.0.1}:7411
    ports:
      - ${REPRISE_BIND:-127.0.0.1}:7411:7411
      - ${REPRISE_BIND:-127.0.0.1}:7412:7412
    volumes:
      - data:/var/lib/reprise
      - join:/run/reprise
    healthcheck:
      test: [CMD, reprise-entry, health]
      interval: 5s
      timeout: 5s
      start_period: 30s

  agent:
    <<: *service
    command: [reprise-entry, agent, "--slots=${REPRISE_AGENT_SLOTS:-2}"]
    depends_on:
      coordinator: {condition: service_healthy}
    volumes:
      - join:/run/reprise:ro
    # An agent finishes the work in hand, and a run may take 300 s.
    stop_grace_period: 330s

volumes:
  data:
  join:
