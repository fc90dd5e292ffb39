storage:
  - { drivers: ["*openebs*"], kinds: ["*.openebs.io"] }
