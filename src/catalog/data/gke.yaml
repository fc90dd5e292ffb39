# GKE's controllers, and how to ask Google Cloud about a resource.

controllers:
  - name: GKE
    finalizers: [networking.gke.io/*, gke.networking.io/*, gateway.finalizer.networking.gke.io]
    recipe: load_balancers

finalizers:
  - name: networking.gke.io/ingress-finalizer*
    class: guarding
    owner: the GKE Ingress controller
    leaks: the forwarding rules, backend services, health checks and firewall rules
    cloud_id: ['status.loadBalancer.ingress.*.ip']
    source: https://github.com/kubernetes/ingress-gce/blob/master/pkg/utils/common/finalizer.go
  - name: gke.networking.io/l4-ilb-v*
    class: guarding
    owner: the GKE load balancer controller
    leaks: the forwarding rules, backend services, health checks and firewall rules
    cloud_id: ['status.loadBalancer.ingress.*.ip']
    source: https://github.com/kubernetes/ingress-gce/blob/master/pkg/utils/common/finalizer.go
  - name: gke.networking.io/l4-netlb-v*
    class: guarding
    owner: the GKE load balancer controller
    leaks: the forwarding rules, backend services, health checks and firewall rules
    cloud_id: ['status.loadBalancer.ingress.*.ip']
    source: https://github.com/kubernetes/ingress-gce/blob/master/pkg/utils/common/finalizer.go
  - name: networking.gke.io/neg-finalizer
    class: guarding
    owner: the GKE NEG controller
    leaks: the network endpoint groups
    cloud_id: ['status.networkEndpointGroups.*.selfLink']
    source: https://github.com/kubernetes/ingress-gce/blob/master/pkg/utils/common/finalizer.go
  - name: networking.gke.io/service-attachment-finalizer
    class: guarding
    owner: the GKE Private Service Connect controller
    leaks: the service attachment
    cloud_id: ['status.serviceAttachmentURL']
    source: https://github.com/kubernetes/ingress-gce/blob/master/pkg/psc/controller.go
  - name: gateway.finalizer.networking.gke.io
    class: guarding
    owner: the GKE Gateway controller
    leaks: the forwarding rules, URL maps, backend services and health checks
    cloud_id: ['status.addresses.*.value']
  - name: networking.gke.io/negbinding-cleanup
    class: guarding
    owner: the GKE NEG controller
    leaks: this Service's endpoints in the network endpoint groups
    cloud_id: ['status.networkEndpointGroups.*.resourceURL']
    source: https://github.com/kubernetes/ingress-gce/blob/master/pkg/neg/negbinding_manager.go

kinds:
  - kinds: [servicenetworkendpointgroups.networking.gke.io]
    effect: frees_infrastructure
    cloud_ids: [{ type: network_endpoint_group, at: status.networkEndpointGroups.*.selfLink }]

vendor_drivers: ["*.csi.storage.gke.io"]
vendor_namespaces: ["gke-*", gmp-system, gmp-public]

collected:
  - kind: servicenetworkendpointgroups.networking.gke.io
    labels: networking.gke.io/managed-by=neg-controller
    user: services
    user_label: networking.gke.io/service-name
    annotation: cloud.google.com/neg-status
    names: network_endpoint_groups.*
    source: https://github.com/kubernetes/ingress-gce/blob/master/pkg/neg/manager.go

cloud_commands:
  - type: volume_handle
    shapes:
      - "projects/{project}/zones/{zone}/disks/{name}"
      - "https://www.googleapis.com/compute/{version}/projects/{project}/zones/{zone}/disks/{name}"
    commands: ["gcloud compute disks describe {name} --project={project} --zone={zone}"]
    source: gcloud compute disks describe --help
  - type: volume_handle
    shapes:
      - "projects/{project}/regions/{region}/disks/{name}"
      - "https://www.googleapis.com/compute/{version}/projects/{project}/regions/{region}/disks/{name}"
    commands: ["gcloud compute disks describe {name} --project={project} --region={region}"]
    source: gcloud compute disks describe --help
  - type: snapshot_handle
    shapes: ["projects/{project}/global/snapshots/{name}"]
    commands: ["gcloud compute snapshots describe {name} --project={project}"]
    source: gcloud compute snapshots describe --help
  - type: instance
    shapes: ["gce://{project}/{zone}/{name}"]
    commands: ["gcloud compute instances describe {name} --project={project} --zone={zone}"]
    source: gcloud compute instances describe --help
  - type: network_endpoint_group
    shapes: ["https://www.googleapis.com/compute/{version}/projects/{project}/zones/{zone}/networkEndpointGroups/{name}"]
    commands: ["gcloud compute network-endpoint-groups describe {name} --project={project} --zone={zone}"]
    source: gcloud compute network-endpoint-groups describe --help
  - type: self_link
    shapes: ["https://www.googleapis.com/compute/{version}/projects/{project}/regions/{region}/serviceAttachments/{name}"]
    commands: ["gcloud compute service-attachments describe {name} --project={project} --region={region}"]
    source: gcloud compute service-attachments describe --help
