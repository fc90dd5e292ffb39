spec:
  requirements:
    services:
      - container.googleapis.com
