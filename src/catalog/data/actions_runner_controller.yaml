controllers:
  - name: the runner scale set controller
    charts: [gha-runner-scale-set-controller, gha-runner-scale-set-controller-experimental]
    images: [gha-runner-scale-set-controller]
    defines: ["*.actions.github.com"]
    finalizers: ["*.actions.github.com/*", actions.github.com/cleanup-protection]
    source: https://github.com/actions/actions-runner-controller/tree/master/charts/gha-runner-scale-set-controller
  - name: actions-runner-controller
    charts: [actions-runner-controller]
    images: [actions-runner-controller]
    defines: ["*.actions.summerwind.dev"]
    kinds: [pods]
    finalizers: [runner.actions.summerwind.dev, actions.summerwind.dev/*]
    source: https://github.com/actions/actions-runner-controller/tree/master/charts/actions-runner-controller

finalizers:
  - name: autoscalingrunnerset.actions.github.com/finalizer
    class: guarding
    owner: the runner scale set controller
    leaks: the scale set in GitHub, and the finalizers on its Secret and roles
    cloud_id: [spec.githubConfigUrl, metadata.annotations.runner-scale-set-id]
    source: https://github.com/actions/actions-runner-controller/blob/master/controllers/actions.github.com/autoscalingrunnerset_controller.go
  - name: autoscalinglistener.actions.github.com/finalizer
    class: guarding
    owner: the runner scale set controller
    leaks: the listener's Role and RoleBinding
    source: https://github.com/actions/actions-runner-controller/blob/master/controllers/actions.github.com/autoscalinglistener_controller.go
  - name: ephemeralrunner*.actions.github.com/*
    class: guarding
    owner: the runner scale set controller
    leaks: the registrations of runners in GitHub, and the pods that their jobs started
    cloud_id: [status.runnerName]
    source: https://github.com/actions/actions-runner-controller/blob/master/controllers/actions.github.com/ephemeralrunner_controller.go
  - name: actions.github.com/cleanup-protection
    class: guarding
    owner: the runner scale set controller
    leaks: the scale set in GitHub, which the controller needs this object to remove
    source: https://github.com/actions/actions-runner-controller/blob/master/controllers/actions.github.com/constants.go
  - name: runner.actions.summerwind.dev
    class: guarding
    owner: actions-runner-controller
    leaks: the runner's registration in GitHub
    source: https://github.com/actions/actions-runner-controller/blob/master/controllers/actions.summerwind.net/runner_controller.go
  - name: actions.summerwind.dev/*
    class: guarding
    owner: actions-runner-controller
    leaks: the runner's registration in GitHub, and the pods and Secrets that its jobs made
    source: https://github.com/actions/actions-runner-controller/blob/master/controllers/actions.summerwind.net/runner_pod_controller.go

kinds:
  - kinds: ["*.actions.github.com", "*.actions.summerwind.dev"]
    effect: frees_infrastructure

ties:
  # A listener is in the controller's namespace, so it can have no owner. https://github.com/actions/actions-runner-controller/blob/master/controllers/actions.github.com/resourcebuilder.go
  - kinds: [autoscalinglisteners.actions.github.com]
    tie: made_by
    targets: [autoscalingrunnersets.actions.github.com]
    label: actions.github.com/scale-set-name
    namespace: actions.github.com/scale-set-namespace
  - { kinds: [autoscalingrunnersets.actions.github.com], tie: needs, targets: [secrets], at: [spec.githubConfigSecret] }

# The scale set's delete takes it off the chart's Secret, accounts and roles.
in_use_finalizers: [actions.github.com/cleanup-protection]
