# Like blueprint.yaml, but its destroy also removes the load balancers and disks that users made.
# Run from the root of this repository, since gcluster reads local sources from the working folder:
#   gcluster deploy examples/gcluster/whole-cluster.yaml --vars project_id=PROJECT,authorized_cidr=ADDRESS/32
blueprint_name: gke-teardown

vars:
  project_id:
  authorized_cidr:
  deployment_name: gke-teardown
  region: us-central1

deployment_groups:
  # One group: references between groups order nothing in Terraform.
  - group: primary
    modules:
      - id: network
        source: modules/network/vpc
        settings:
          subnetwork_name: $(vars.deployment_name)
          secondary_ranges_list:
            - subnetwork_name: $(vars.deployment_name)
              ranges:
                - { range_name: pods, ip_cidr_range: 10.64.0.0/14 }
                - { range_name: services, ip_cidr_range: 10.80.0.0/20 }

      - id: cluster
        source: modules/scheduler/gke-cluster
        use: [network]
        settings:
          enable_private_endpoint: false
          master_authorized_networks:
            - { display_name: deployer, cidr_block: $(vars.authorized_cidr) }

      - id: pool
        source: modules/compute/gke-node-pool
        use: [cluster]

      - id: anchor
        source: ./modules/gcluster-anchor
        use: [cluster, pool]

      - id: workloads
        source: modules/management/kubectl-apply
        use: [anchor, cluster] # the anchor comes first
        settings:
          kueue: { install: true }
          jobset: { install: true }

      - id: teardown
        source: ./modules/gcluster-cluster
        use: [cluster, pool, workloads]
        settings:
          data: delete # or keep, which leaves claims and their disks
