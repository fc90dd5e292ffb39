crdVersion: v1
crds:
  - { group: postgresql.cnpg.io, kind: Cluster, plural: clusters }
  - { group: postgresql.cnpg.io, kind: Database, plural: databases }
