controllers:
  - name: Argo CD
    may_run_outside: true
    charts: [argo-cd, argocd]
    images: [argocd]
    defines: [applications.argoproj.io, applicationsets.argoproj.io, appprojects.argoproj.io]
    finalizers: ["*.argocd.argoproj.io*", argocd.argoproj.io/*]
    recipe: argocd
    source: https://github.com/argoproj/argo-helm/tree/main/charts/argo-cd

finalizers:
  - name: resources-finalizer.argocd.argoproj.io*
    class: guarding
    owner: the Argo CD application controller
    leaks: everything that it deployed, which may be in another cluster
    cloud_id: ['spec.destination.server', 'spec.destination.name']
    source: https://github.com/argoproj/argo-cd/blob/master/pkg/apis/application/v1alpha1/application_defaults.go
  - name: pre-delete-finalizer.argocd.argoproj.io*
    class: guarding
    owner: the Argo CD application controller
    leaks: whatever its PreDelete hooks clean up
    cloud_id: ['spec.destination.server', 'spec.destination.name']
    source: https://github.com/argoproj/argo-cd/blob/master/pkg/apis/application/v1alpha1/application_defaults.go
  - name: post-delete-finalizer.argocd.argoproj.io*
    class: guarding
    owner: the Argo CD application controller
    leaks: whatever its PostDelete hooks clean up
    cloud_id: ['spec.destination.server', 'spec.destination.name']
    source: https://github.com/argoproj/argo-cd/blob/master/pkg/apis/application/v1alpha1/application_defaults.go
  - name: argocd.argoproj.io/hook-finalizer
    class: harmless
    owner: the Argo CD application controller
    source: https://github.com/argoproj/argo-cd/blob/master/gitops-engine/pkg/sync/hook/hook.go

kinds:
  - kinds: [appprojects.argoproj.io]
    effect: frees_infrastructure

ties:
  # An Application is not finalized once its project has gone. Projects are in Argo CD's namespace.
  - { kinds: [applications.argoproj.io], tie: needs_to_finish, targets: [appprojects.argoproj.io], at: [spec.project], in_any_namespace: true }

sources: [appprojects.argoproj.io]
own_cluster: [in-cluster, "https://kubernetes.default.svc", "https://kubernetes.default.svc.cluster.local"]

managers:
  - kind: applications.argoproj.io
    syncs: spec.syncPolicy.automated
    unless: [spec.syncPolicy.automated.enabled=false]
    restores: spec.syncPolicy.automated.selfHeal=true
    pause: {spec: {syncPolicy: {automated: null}}}
    target: [spec.destination.server, spec.destination.name]
    wave: argocd.argoproj.io/sync-wave
    detach: {finalizers: ["*-finalizer.argocd.argoproj.io*"]}
    hook_finalizers: [pre-delete-finalizer.argocd.argoproj.io]
    controller: "*application-controller"
    # To turn off automated sync does not end a sync that waits for a wave, or that retries.
    in_flight:
      - fields: operation!=,status.operationState.phase=Terminating
        remedy: check that the application controller runs, since it has been told to end that sync
      - fields: operation!=,status.operationState.phase=Running
        stop: {status: {operationState: {phase: Terminating}}}
        clears: {operation: null}
        remedy: end that sync with `argocd app terminate-op`
      - fields: operation!=
        stop: {operation: null}
        remedy: remove its `operation`
    source: https://github.com/argoproj/argo-cd/blob/master/controller/appcontroller.go
  # A set whose template cannot be rendered creates, edits, deletes and syncs nothing. Before 2.10 there is no
  # templatePatch, and it only leaves its Applications' edits alone. One that deletes in reverse puts its finalizer back.
  - kind: applicationsets.argoproj.io
    syncs: spec.template
    unless: [spec.ignoreApplicationDifferences.*.jsonPointers.*=/metadata/annotations/teardown~1undo]
    pause: {spec: {ignoreApplicationDifferences: [{jsonPointers: [/spec, /metadata/annotations/teardown~1undo]}], templatePatch: stopped by teardown}}
    detach: {patch: {spec: {strategy: null}}, finalizers: [resources-finalizer.argocd.argoproj.io], orphans: true}
    reverse:
      fields: spec.strategy.type=RollingSync,spec.strategy.deletionOrder~=?everse
      steps: spec.strategy.rollingSync.steps.*
    source: https://github.com/argoproj/argo-cd/blob/master/applicationset/controllers/applicationset_controller.go

approved:
  - kind: applications.argoproj.io
    fields: status.resources.*.requiresDeletionConfirmation=true
    annotation: argocd.argoproj.io/deletion-approved
    source: https://github.com/argoproj/argo-cd/blob/master/controller/appcontroller.go

recipes:
  - name: argocd
    deletes: all that they applied, in other clusters too
    file: |
      description: Stops ApplicationSets and parent Applications from regenerating, then deletes Applications by descending sync wave
      steps:
        # A set undoes edits to its Applications, and a self-healing Application restores the sets that it
        # deploys, so neither can simply go first. Self-healing leaves an added field alone, which breaks the cycle.
        - name: release applications from their sets
          action: patch
          kinds: [applicationsets.argoproj.io]
          namespaces: ["*"]
          patch: '{"spec":{"ignoreApplicationDifferences":[{"jsonPointers":["/spec","/metadata/annotations/teardown~1undo"]}],"templatePatch":"stopped by teardown"}}'
        - name: stop parent applications
          action: patch
          kinds: [applications.argoproj.io]
          namespaces: ["*"]
          children_of: application sets
          fields: status.resources.*.group=argoproj.io
          patch: '{"spec":{"syncPolicy":{"automated":null}}}'
        # A nested parent may have been restored just before its own parent stopped.
        - name: stop restored parent applications
          action: patch
          kinds: [applications.argoproj.io]
          namespaces: ["*"]
          children_of: application sets
          fields: status.resources.*.group=argoproj.io,spec.syncPolicy.automated.selfHeal=true
          patch: '{"spec":{"syncPolicy":{"automated":null}}}'
        # While its finalizer holds it, such a set deletes its own Applications, last step first. `keep` refuses
        # one that would take along an Argo CD in another namespace, and Applications are among the kinds only for that.
        # Argo CD ignores the order of a set with no steps, and also reads `reverse`. A destination is given by server or by name.
        - name: sets that delete in reverse
          action: delete
          kinds: [applicationsets.argoproj.io, applications.argoproj.io]
          namespaces: ["*"]
          fields: spec.strategy.type=RollingSync,spec.strategy.rollingSync.steps.*!=,spec.strategy.deletionOrder~=?everse,spec.template.spec.destination.name=
          finalizers: [resources-finalizer.argocd.argoproj.io]
          keep: spec.destination.server~=https://kubernetes.default.svc*,status.resources.*.name~=*application-controller,status.resources.*.name~=*repo-server
        - name: sets that delete in reverse, by cluster name
          action: delete
          kinds: [applicationsets.argoproj.io, applications.argoproj.io]
          namespaces: ["*"]
          fields: spec.strategy.type=RollingSync,spec.strategy.rollingSync.steps.*!=,spec.strategy.deletionOrder~=?everse,spec.template.spec.destination.name!=
          finalizers: [resources-finalizer.argocd.argoproj.io]
          keep: spec.destination.name=in-cluster,status.resources.*.name~=*application-controller,status.resources.*.name~=*repo-server
        # A cascade would delete all of a set's Applications at once, whatever their waves.
        - name: application sets
          action: delete
          kinds: [applicationsets.argoproj.io]
          namespaces: ["*"]
          propagation: orphan
        # The cascade of an Application that deploys Argo CD itself would stop the controller that must finish it.
        - name: let go of argo cd
          action: patch
          kinds: [applications.argoproj.io]
          namespaces: ["*"]
          children_of: application sets
          fields: spec.destination.server~=https://kubernetes.default.svc*,status.resources.*.name~=*application-controller,status.resources.*.name~=*repo-server
          patch: '{"metadata":{"annotations":{"teardown/no-cascade":"true"}}}'
          remove_finalizers: [resources-finalizer.argocd.argoproj.io, resources-finalizer.argocd.argoproj.io/background, resources-finalizer.argocd.argoproj.io/foreground]
        - name: let go of argo cd, by cluster name
          action: patch
          kinds: [applications.argoproj.io]
          namespaces: ["*"]
          children_of: application sets
          fields: spec.destination.name=in-cluster,status.resources.*.name~=*application-controller,status.resources.*.name~=*repo-server
          patch: '{"metadata":{"annotations":{"teardown/no-cascade":"true"}}}'
          remove_finalizers: [resources-finalizer.argocd.argoproj.io, resources-finalizer.argocd.argoproj.io/background, resources-finalizer.argocd.argoproj.io/foreground]
        # A delete names the resource version that was read, so a finalizer that was put back never cascades.
        - name: applications of argo cd
          action: delete
          kinds: [applications.argoproj.io]
          namespaces: ["*"]
          children_of: application sets
          fields: metadata.annotations.teardown/no-cascade=true
          keep: metadata.finalizers.*~=resources-finalizer.argocd.argoproj.io*
        # No finalizer is added: an Application without one is meant to leave its resources, perhaps in another cluster.
        - name: applications
          action: delete
          kinds: [applications.argoproj.io]
          namespaces: ["*"]
          children_of: application sets
          order_by: argocd.argoproj.io/sync-wave
          keep: metadata.annotations.teardown/no-cascade=true
        # One whose finalizer was put back is not gone.
        - name: restored applications of argo cd
          kinds: [applications.argoproj.io]
          namespaces: ["*"]
          children_of: application sets
          fields: metadata.annotations.teardown/no-cascade=true
