# Tradehelm on one Docker host, behind a proxy that ends TLS. See docs/deploy.md.
name: tradehelm

x-settings: &settings
  DATABASE_URL: postgresql://tradehelm_web:${WEB_PASSWORD:?}@postgres:5432/tradehelm
  REDIS_URL: redis://:${VALKEY_PASSWORD:?}@valkey:6379/0
  SECRET_KEY: ${SECRET_KEY:?}
  TRADEHELM_ENCRYPTION_KEYS: ${TRADEHELM_ENCRYPTION_KEYS:?}
  TRADEHELM_SITE_URL: ${TRADEHELM_SITE_URL:?}
  TRADEHELM_RUNTIME_ENABLED: ${TRADEHELM_RUNTIME_ENABLED:-1}
  # A proxy on the host arrives from the network's gateway.
  TRADEHELM_TRUSTED_PROXIES: ${TRADEHELM_TRUSTED_PROXIES:-172.29.0.1}

x-owner-settings: &owner-settings
  <<: *settings
  DATABASE_OWNER_URL: postgresql://tradehelm_owner:${OWNER_PASSWORD:?}@postgres:5432/tradehelm

x-image: &image
  image: tradehelm
  pull_policy: never
  env_file: [{ path: tradehelm.env, required: false }]
  # It reaps the sandboxes of a worker's child that has died.
  init: true
  # The sandbox needs no capability, and no other seccomp profile than the default.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

x-role: &role
  <<: *image
  environment: *settings
  # Only the embedding model, so that it is downloaded once.
  volumes: ["cache:/var/cache/tradehelm"]
  restart: unless-stopped
  depends_on:
    migrate: { condition: service_completed_successfully }
    valkey: { condition: service_started }

services:
  postgres:
    image: pgvector/pgvector:pg18
    command: [postgres, -c, max_connections=300, -c, jit=off]
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      OWNER_PASSWORD: ${OWNER_PASSWORD:?}
      WEB_PASSWORD: ${WEB_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql
      - ./roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro
    # Over TCP, which stays closed until roles.sql has run.
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1], interval: 2s, retries: 60 }
    shm_size: 256m
    stop_grace_period: 60s
    restart: unless-stopped

  valkey:
    image: valkey/valkey:8
    command: [valkey-server, --save, "", --requirepass, "${VALKEY_PASSWORD:?}"]
    restart: unless-stopped

  migrate:
    <<: *image
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [migrate, --no-input]
    environment: *owner-settings
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *role
    command: [run, web, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/healthz")
      start_period: 60s

  ticks: { <<: *role, command: [run, ticks] }
  orders: { <<: *role, command: [run, orders] }
  feeds: { <<: *role, command: [run, feeds] }
  models: { <<: *role, command: [run, models] }
  backtests: { <<: *role, command: [run, backtests] }
  persona-backtests: { <<: *role, command: [run, persona-backtests] }
  housekeeping: { <<: *role, command: [run, housekeeping] }
  beat: { <<: *role, command: [run, beat] }

  # For `backup` and `restore`. It can run as any user, so that the files are yours.
  tools:
    <<: *image
    profiles: [tools]
    environment:
      <<: *owner-settings
      TRADEHELM_HOME: /tmp/home
      TRADEHELM_CACHE: /tmp/cache
    volumes: ["./backups:/backups"]
    depends_on:
      postgres: { condition: service_healthy }

networks:
  default:
    ipam:
      config: [{ subnet: 172.29.0.0/24, gateway: 172.29.0.1 }]

volumes:
  database:
  cache:
