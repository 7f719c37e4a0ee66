name: agent-reach-test
services:
  localstack:
    # The last release that runs without an account token.
    image: localstack/localstack:4.14.0
    # Any free port, on loopback only.
    ports: ["127.0.0.1::4566"]
    environment:
      SERVICES: dynamodb,sqs,secretsmanager
      EAGER_SERVICE_LOADING: "1"
      DISABLE_EVENTS: "1"
