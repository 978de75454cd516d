name: homecrew

x-homecrew: &homecrew
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    # The services pair with each other through this shared folder.
    - home:/homecrew
    - cache:/cache
  environment:
    # Lets the services listen beyond loopback without a token. That is safe only while
    # every port below is published on 127.0.0.1.
    HOMECREW_CONTAINER: "1"
    HOMECREW_BIND: 0.0.0.0
    HOMECREW_HOME: /homecrew
    HOMECREW_CACHE: /cache
    OLLAMA_HOST: http://ollama:11434
    # These are passed on from your shell or .env, where they are set.
    HOMECREW_TOKEN:
    HOMECREW_ALLOWED_HOSTS:
    HOMECREW_MODEL:
    MANAGER_MODEL:
    MISTRAL_MODEL:
    LLAMA3_MODEL:
    PHI3_MODEL:
    QWEN_MODEL:
    HOMECREW_JUDGE_MODEL:
    HOMECREW_CLASSIFIER:
    HOMECREW_CONTEXT:
    HOMECREW_REPLY_TOKENS:
    HOMECREW_FIRST_TOKEN_TIMEOUT:
    HOMECREW_SILENCE_TIMEOUT:
    HOMECREW_QUEUE:
    HOMECREW_PARALLEL:
    HOMECREW_MAX_LOADED:
    HOMECREW_SERVER:
    HOMECREW_SERVER_KEY:
    HF_TOKEN:
    LOG_LEVEL:

x-member: &member
  <<: *homecrew
  restart: unless-stopped
  depends_on:
    models:
      condition: service_completed_successfully

x-health: &health
  interval: 10s
  timeout: 10s
  start_period: 30s

services:
  ollama:
    image: ollama/ollama:0.24.0
    command: [serve]
    restart: unless-stopped
    environment:
      OLLAMA_HOST: 0.0.0.0:11434
      OLLAMA_MODELS: /models
      OLLAMA_NO_CLOUD: "1"
      OLLAMA_NUM_PARALLEL: ${OLLAMA_NUM_PARALLEL:-2}
    volumes:
      - models:/models
    healthcheck:
      <<: *health
      test: [CMD, ollama, list]

  models:
    <<: *homecrew
    command: [models, setup, --yes]
    depends_on:
      ollama:
        condition: service_healthy

  manager:
    <<: *member
    command: [serve, manager]
    ports: ["127.0.0.1:${MANAGER_PORT:-3000}:3000"]
    healthcheck:
      <<: *health
      test: 'curl -fsS --noproxy "*" --oauth2-bearer "$${HOMECREW_TOKEN:-none}" 127.0.0.1:3000/status'

  agent-mistral:
    <<: *member
    command: [serve, agent-mistral]
    ports: ["127.0.0.1:${AGENT_MISTRAL_PORT:-3001}:3001"]
    healthcheck:
      <<: *health
      test: 'curl -fsS --noproxy "*" --oauth2-bearer "$${HOMECREW_TOKEN:-none}" 127.0.0.1:3001/status'

  agent-llama3:
    <<: *member
    command: [serve, agent-llama3]
    ports: ["127.0.0.1:${AGENT_LLAMA3_PORT:-3002}:3002"]
    healthcheck:
      <<: *health
      test: 'curl -fsS --noproxy "*" --oauth2-bearer "$${HOMECREW_TOKEN:-none}" 127.0.0.1:3002/status'

  agent-phi3:
    <<: *member
    command: [serve, agent-phi3]
    ports: ["127.0.0.1:${AGENT_PHI3_PORT:-3003}:3003"]
    healthcheck:
      <<: *health
      test: 'curl -fsS --noproxy "*" --oauth2-bearer "$${HOMECREW_TOKEN:-none}" 127.0.0.1:3003/status'

  agent-qwen:
    <<: *member
    command: [serve, agent-qwen]
    ports: ["127.0.0.1:${AGENT_QWEN_PORT:-3004}:3004"]
    healthcheck:
      <<: *health
      test: 'curl -fsS --noproxy "*" --oauth2-bearer "$${HOMECREW_TOKEN:-none}" 127.0.0.1:3004/status'

volumes:
  home:
  cache:
  models:
