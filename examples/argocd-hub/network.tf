locals {
  # The API server refuses to delete `of` while `by` exists.
  usages = {
    address          = { of = "eips.ec2", by = "natgateways.ec2" }
    nat_gateway      = { of = "natgateways.ec2", by = "routes.ec2" }
    internet_gateway = { of = "internetgateways.ec2", by = "routes.ec2" }
    route_table      = { of = "routetables.ec2", by = "routetableassociations.ec2" }
    subnets          = { of = "subnets.ec2", by = "clusters.eks" }
    vpc              = { of = "vpcs.ec2", by = "clusters.eks" }
  }
}

resource "teardown_usage" "network" {
  for_each = local.usages

  of {
    kind   = "${each.value.of}.aws.upbound.io"
    labels = "network=hub"
  }

  by {
    kind   = "${each.value.by}.aws.upbound.io"
    labels = "network=hub"
  }
}

# One step asks for everything at once, and the usages put it in order.
resource "teardown_anchor" "network" {
  holds = [teardown_usage.network]

  step {
    name   = "network"
    action = "delete"
    kinds  = ["category:managed"]
    labels = "network=hub"

    # Crossplane 2 also has namespaced managed resources.
    namespaces = ["*"]
  }
}
