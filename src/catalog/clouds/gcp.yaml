cloud: gcp
client: gcloud
options: ["--project={account}", --format=json, --quiet]
# It says so, and exits with 0.
partial_answer: did not succeed
searched_kinds: [Service, Ingress.networking.k8s.io, ServiceNetworkEndpointGroup.networking.gke.io, VolumeAttachment.storage.k8s.io]

live:
  - type: GKE cluster
    list: [container, clusters, list]
    id: /name
    marks: [{by: GKE, has: {/name: "{name}"}}]
  - type: node
    list: [compute, instances, list]
    id: /name
    marks: [{by: its installer, has: {/name: "{instance}"}}]

# In the order of deletion. Every mark has a UID in it, so none is shared with a cluster of the same name.
resources:
  - type: forwarding rule
    list: [compute, forwarding-rules, list]
    names: [/IPAddress]
    answers_for: [IP]
    marks:
      - &hashed {by: GKE's load balancer controllers, has: {/name: "k8s2-*{hash}-*"}}
      - &older {by: GKE's Ingress controller, has: {/name: "k8s-*--{ingress}"}}
      - &service {by: the cloud controller manager, has: {/name: "{service}"}}
    delete: [[compute, forwarding-rules, delete, "{/name}", "--{scope}"]]
  - type: HTTP proxy
    list: [compute, target-http-proxies, list]
    marks: [*hashed, *older]
    delete: [[compute, target-http-proxies, delete, "{/name}", "--{scope}"]]
  - type: HTTPS proxy
    list: [compute, target-https-proxies, list]
    marks: [*hashed, *older]
    delete: [[compute, target-https-proxies, delete, "{/name}", "--{scope}"]]
  - type: URL map
    list: [compute, url-maps, list]
    marks: [*hashed, *older]
    delete: [[compute, url-maps, delete, "{/name}", "--{scope}"]]
  - type: backend service
    list: [compute, backend-services, list]
    marks:
      - *hashed
      - *older
      - *service
      - &by_group {by: GKE's Ingress controller, has: {/name: "k8s1-{short ingress}-*"}}
    delete: [[compute, backend-services, delete, "{/name}", "--{scope}"]]
  - type: target pool
    list: [compute, target-pools, list]
    marks: [*service]
    delete: [[compute, target-pools, delete, "{/name}", "--{scope}"]]
  - type: health check
    list: [compute, health-checks, list]
    marks:
      - *hashed
      - *older
      - *service
      - *by_group
      - &of_nodes {by: the cloud controller manager, has: {/name: "k8s-{ingress}-node*"}}
    delete: [[compute, health-checks, delete, "{/name}", "--{scope}"]]
  - type: legacy health check
    list: [compute, http-health-checks, list]
    marks: [*service, *of_nodes]
    delete: [[compute, http-health-checks, delete, "{/name}"]]
  - type: network endpoint group
    list: [compute, network-endpoint-groups, list]
    answers_for: ["*/projects/{account}/zones/*/networkEndpointGroups/*"]
    marks: [{by: the NEG controller, has: {/description: '*"cluster-uid":*"{uid}"*'}}]
    delete: [[compute, network-endpoint-groups, delete, "{/name}", "--{scope}"]]
  - type: firewall rule
    list: [compute, firewall-rules, list]
    marks: [*hashed, *older, *of_nodes, {by: the cloud controller manager, has: {/name: "k8s-*{service}*"}}]
    delete: [[compute, firewall-rules, delete, "{/name}"]]
  - type: address
    list: [compute, addresses, list]
    names: [/address]
    answers_for: [IP]
    marks: [*hashed, *older, *service]
    delete: [[compute, addresses, delete, "{/name}", "--{scope}"]]
  - type: disk
    list: [compute, disks, list]
    in_use: {/users/0: "*"}
    holds_data: true
    answers_for: ["*projects/{account}/*/disks/*"]
    marks: [{by: the PD CSI driver, has: {/name: "{volume}"}}]
    delete: [[compute, disks, delete, "{/name}", "--{scope}"]]
