# GKE's controllers, and how to ask Google Cloud about a resource.

controllers:
  - name: GKE
    finalizers: [networking.gke.io/*, gke.networking.io/*, "*.finalizer.networking.gke.io", accelerator.gke.io/slice-finalizer]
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
  - name: networking.gke.io/gnp-controller
    class: harmless
    owner: GKE's cloud controller manager
    source: https://github.com/kubernetes/cloud-provider-gcp/blob/master/pkg/controller/gkenetworkparamset/gkenetworkparamset_controller.go
  - name: networking.gke.io/high-perf-finalizer
    class: guarding
    owner: GKE's network controller
    leaks: the Network's devices, still set aside on the nodes
  - name: mc*.finalizer.networking.gke.io
    class: guarding
    owner: the Multi Cluster Ingress controller
    leaks: the fleet's load balancer, and the Services that it made in the member clusters
    source: https://cloud.google.com/kubernetes-engine/docs/how-to/multi-cluster-ingress-setup
  - name: accelerator.gke.io/slice-finalizer
    class: guarding
    owner: GKE's slice controller
    leaks: the TPU slice, which still joins its node pools
    cloud_id: ['spec.partitionIds.*']
    source: https://docs.cloud.google.com/kubernetes-engine/docs/how-to/create-dynamic-slices

kinds:
  - kinds: [servicenetworkendpointgroups.networking.gke.io]
    effect: frees_infrastructure
    cloud_ids: [{ type: network_endpoint_group, at: status.networkEndpointGroups.*.selfLink }]
  - kinds: [serviceattachments.networking.gke.io]
    effect: frees_infrastructure
    cloud_ids: [{ type: self_link, at: status.serviceAttachmentURL }]
  - kinds: [slices.accelerator.gke.io]
    effect: frees_infrastructure
  # These balance the traffic of a whole fleet.
  - kinds: [multiclusteringresses.networking.gke.io, multiclusterservices.networking.gke.io]
    effect: reaches_outside
    holds_data: false
  - kinds: [gateways.gateway.networking.k8s.io]
    fields: spec.gatewayClassName~=gke-*-mc
    effect: reaches_outside
    holds_data: false
    source: https://cloud.google.com/kubernetes-engine/docs/how-to/deploying-multi-cluster-gateways

ties:
  # It publishes the Service's forwarding rule. https://github.com/kubernetes/ingress-gce/blob/master/pkg/psc/controller.go
  - { kinds: [serviceattachments.networking.gke.io], tie: needs, targets: [services], at: [spec.resourceRef] }
  - { kinds: [networks.networking.gke.io], tie: needs, targets: [gkenetworkparamsets.networking.gke.io], at: [spec.parametersRef] }
  - { kinds: [nodes], tie: needs, targets: [slices.accelerator.gke.io], label: cloud.google.com/gke-tpu-slice }

node_kinds: [slices.accelerator.gke.io]
# A Network and its parameters only name a subnet that exists already, and pods may still be attached to it.
in_use_finalizers: [networking.gke.io/gnp-controller, networking.gke.io/high-perf-finalizer]
vendor_drivers: ["*.csi.storage.gke.io"]
vendor_roles: ["gce:*", "system:gke-*"]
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
    shapes: ["modeInstance/{zone}/{name}/{share}"]
    commands: ["gcloud filestore instances describe {name} --location={zone}"]
    note: in the cluster's project
    source: https://github.com/kubernetes-sigs/gcp-filestore-csi-driver/blob/master/pkg/csi_driver/volume_id.go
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
