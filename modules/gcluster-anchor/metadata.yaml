spec:
  requirements:
    services:
      - container.googleapis.com

ghpc:
  # The anchor orders nothing unless kubectl-apply uses it.
  has_to_be_used: true
