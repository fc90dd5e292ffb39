controllers:
  - name: the Grafana operator
    charts: [grafana-operator]
    images: [grafana-operator]
    defines: ["*.grafana.integreatly.org"]
    finalizers: [operator.grafana.com/finalizer]
    source: https://github.com/grafana/grafana-operator/tree/master/deploy/helm/grafana-operator

finalizers:
  - name: operator.grafana.com/finalizer
    class: guarding
    owner: the Grafana operator
    leaks: its copy in each Grafana that it selects
    source: https://github.com/grafana/grafana-operator/blob/master/controllers/controller_shared.go

# Each picks its Grafanas by a label selector, and any of those may stand for one outside the cluster.
kinds:
  - kinds:
      - grafanaalertrulegroups.grafana.integreatly.org
      - grafanacontactpoints.grafana.integreatly.org
      - grafanadashboards.grafana.integreatly.org
      - grafanadatasources.grafana.integreatly.org
      - grafanalibrarypanels.grafana.integreatly.org
      - grafanamutetimings.grafana.integreatly.org
      - grafananotificationpolicies.grafana.integreatly.org
      - grafananotificationtemplates.grafana.integreatly.org
      - grafanaserviceaccounts.grafana.integreatly.org
    effect: reaches_outside
    holds_data: false
    source: https://github.com/grafana/grafana-operator/blob/master/controllers/controller_shared.go
  # A folder takes along whatever people put in it, and a manifest may be a folder.
  - kinds: [grafanafolders.grafana.integreatly.org, grafanamanifests.grafana.integreatly.org]
    effect: reaches_outside
    source: https://github.com/grafana/grafana-operator/blob/master/controllers/folder_controller.go

ties:
  # https://github.com/grafana/grafana-operator/blob/master/controllers/serviceaccount_controller.go
  - { kinds: [grafanaserviceaccounts.grafana.integreatly.org], tie: needs, targets: [grafanas.grafana.integreatly.org], at: [spec.instanceName] }
