controllers:
  - name: the Slurm operator
    charts: [slurm-operator]
    images: [slurm-operator]
    defines: ["*.slinky.slurm.net"]
    finalizers: [nodeset.slinky.slurm.net/*]
    source: https://github.com/SlinkyProject/slurm-operator/tree/main/helm/slurm-operator

finalizers:
  - name: nodeset.slinky.slurm.net/reservation
    class: guarding
    owner: the Slurm operator
    leaks: the NodeSet's reservation in Slurm, whose controller may run outside the cluster
    source: https://github.com/SlinkyProject/slurm-operator/blob/main/internal/controller/nodeset/nodeset_sync.go

kinds:
  - kinds: [nodesets.slinky.slurm.net]
    effect: frees_infrastructure

ties:
  # Without its Controller, a NodeSet goes and leaves its reservation.
  - { kinds: [nodesets.slinky.slurm.net], tie: needs, targets: [controllers.slinky.slurm.net], at: [spec.controllerRef] }
