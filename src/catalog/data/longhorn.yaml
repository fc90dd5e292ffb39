controllers:
  - name: Longhorn
    charts: [longhorn]
    images: [longhorn-manager]
    defines: ["*.longhorn.io"]
    finalizers: [longhorn.io]
    csi_drivers: [driver.longhorn.io]
    pre_delete_hook: removes all of Longhorn's objects, once the Setting deleting-confirmation-flag is true
    source: https://github.com/longhorn/charts/tree/v1.6.x/charts/longhorn

finalizers:
  - name: longhorn.io
    class: guarding
    owner: the Longhorn manager
    leaks: the replicas' data on the hosts, and attached devices
    source: https://github.com/longhorn/longhorn-manager/blob/master/controller/controller_manager.go

kinds:
  - kinds: ["*.longhorn.io"]
    effect: destroys_data
    left_to_hook: true
    source: https://github.com/longhorn/longhorn-manager/blob/master/controller/uninstall_controller.go
  - kinds: ["backup*.longhorn.io", systembackups.longhorn.io, snapshots.longhorn.io]
    effect: out_of_bounds
    source: https://github.com/longhorn/longhorn-manager/blob/master/controller/backup_volume_controller.go

storage:
  - { drivers: [driver.longhorn.io], kinds: ["*.longhorn.io"] }

# Without the chart's hook, nothing tells the webhook that this is an uninstall.
refusals:
  - kinds: [nodes.longhorn.io]
    fields: spec.allowScheduling=true
    remedy: run Longhorn's uninstall job first, or set teardown/protect on its namespace to leave it
    source: https://github.com/longhorn/longhorn-manager/blob/master/webhook/resources/node/validator.go
