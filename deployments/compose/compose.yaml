# A whole cluster on one machine. No port is published. See docs/cluster.md.
#
#   export LEDGER_PASSWORD=$(openssl rand -hex 16) STORE_PASSWORD=$(openssl rand -hex 16) SOURCE=/path/to/papers
#   docker compose up --detach --build --scale worker=4
#   docker compose exec flow corpusmill run /source --name papers
name: corpusmill

x-storage: &storage
  CORPUSMILL_STORAGE__PACKS__URL: s3://corpusmill
  CORPUSMILL_STORAGE__PACKS__ENDPOINT: http://store:9000
  CORPUSMILL_STORAGE__PACKS__KEY: corpusmill
  CORPUSMILL_STORAGE__PACKS__SECRET: ${STORE_PASSWORD:?}

x-corpusmill: &corpusmill
  build: { context: ../.., dockerfile: deployments/compose/Dockerfile }
  init: true
  restart: unless-stopped

services:
  ledger:
    image: postgres:17
    environment:
      POSTGRES_USER: corpusmill
      POSTGRES_PASSWORD: ${LEDGER_PASSWORD:?}
    volumes: [ledger:/var/lib/postgresql/data]
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1, -U, corpusmill], interval: 2s, retries: 30 }
    restart: unless-stopped

  store:
    image: minio/minio
    entrypoint: [sh, -c, mkdir -p /data/corpusmill && exec minio server /data]
    environment:
      MINIO_ROOT_USER: corpusmill
      MINIO_ROOT_PASSWORD: ${STORE_PASSWORD:?}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes: [store:/data]
    restart: unless-stopped

  scheduler:
    <<: *corpusmill
    command: [dask, scheduler, --host, scheduler, --no-dashboard]

  worker:
    <<: *corpusmill
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "2", --interface, eth0, --no-dashboard]
    environment: *storage
    volumes: ["${SOURCE:?}:/source:ro"]

  flow:
    <<: *corpusmill
    command: [sleep, infinity]
    environment:
      <<: *storage
      CORPUSMILL_LEDGER__URL: postgresql://corpusmill:${LEDGER_PASSWORD:?}@ledger/corpusmill
      CORPUSMILL_STORE__URL: s3://corpusmill/packs
      CORPUSMILL_CLUSTER__SCHEDULER: tcp://scheduler:8786
      CORPUSMILL_PREFECT__HOST: flow
    volumes: ["${SOURCE:?}:/source:ro", home:/home/mill/.corpusmill]
    depends_on:
      ledger: { condition: service_healthy }
      store: { condition: service_started }
      scheduler: { condition: service_started }

volumes: { ledger: {}, store: {}, home: {} }
